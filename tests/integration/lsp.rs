//! Language servers, with the real one for TypeScript.

#![cfg(unix)]

use serde_json::{Value, json};
use weft_tests::{Reply, Scratch, assert_says, bash, call, repository};

const MATH: &str =
    "export function add(a: number, b: number): number {\r\n  return a + b\r\n}\r\nexport class Sum { total = 0 }\r\n";
const MAIN: &str = "import { add } from './math'\nconst old: string = 1\nconst 说明 = '😀', sum = add(1, 2)\n";

fn project(servers: Value) -> Scratch {
    let scratch = Scratch::new();
    let rows = json!([
        { "id": "files", "name": "tool-fs" },
        { "id": "bash", "name": "tool-bash" },
        { "id": "lsp", "name": "tool-lsp", "config": { "servers": servers } },
    ]);
    scratch.write_home("presets/typed/agent.cordis.yml", rows.to_string());
    scratch.write("tsconfig.json", r#"{ "compilerOptions": { "strict": true, "lib": ["es5"], "types": [] } }"#);
    scratch.write("math.ts", MATH);
    scratch.write("main.ts", MAIN);
    scratch
}

/// A copy, because the sandbox would hide a checkout that is under `/tmp`.
fn install_server(scratch: &Scratch) {
    let (packages, bin) = (scratch.root.join("node_modules"), scratch.root.join("bin"));
    [&packages, &bin].iter().for_each(|folder| std::fs::create_dir(folder).unwrap());
    let sources = ["typescript", "typescript-language-server"].map(|name| repository().join("node_modules").join(name));
    assert!(std::process::Command::new("cp").arg("-RL").args(sources).arg(&packages).status().unwrap().success());
    std::os::unix::fs::symlink(packages.join("typescript-language-server/lib/cli.mjs"), bin.join("typescript-language-server"))
        .unwrap();
}

async fn results(scratch: &Scratch, replies: impl IntoIterator<Item = Reply>) -> Vec<String> {
    let provider = scratch.script(replies).await;
    let path = format!("{}:{}", scratch.root.join("bin").display(), std::env::var("PATH").unwrap());
    weft_tests::Ran::finish(scratch.command(&["run", "Go.", "--preset", "typed"]).env("PATH", path).spawn().unwrap()).await.ok();
    provider.last().results()
}

fn lsp(operation: &str, file: &str, symbol: Option<&str>, line: Option<u32>) -> Reply {
    call("lsp", json!({ "operation": operation, "file_path": file, "symbol": symbol, "line": line }))
}

fn edit(file: &str, old: &str, new: &str) -> Reply {
    call("edit", json!({ "file_path": file, "old_string": old, "new_string": new }))
}

#[tokio::test]
async fn a_real_server_answers_questions_and_checks_edits() {
    let steps = [
        (lsp("definition", "main.ts", Some("add"), Some(3)), "math.ts:1: export function add("),
        (lsp("references", "math.ts", Some("add"), None), "main.ts:1: import { add } from './math'\nmain.ts:3: const"),
        (lsp("hover", "main.ts", Some("sum"), None), "const sum: number"),
        (lsp("symbols", "math.ts", None, None), "math.ts:1: Function add\nmath.ts:4: Class Sum\nmath.ts:4: Property Sum.total"),
        (lsp("symbols", "main.ts", Some("Sum"), None), "math.ts:4: export class Sum"),
        (lsp("diagnostics", "main.ts", None, None), "main.ts:2: error: Type 'number' is not assignable"),
        (lsp("hover", "main.ts", Some("add"), Some(2)), "not on that line, but on 1, 3"),
        (lsp("hover", "tsconfig.json", Some("strict"), None), "No language server"),
        (edit("main.ts", "const old", "\nadd(1)\nconst old"), "New problems in main.ts:\nline 3: error: Expected 2 arguments"),
        (bash("sed -i 's/b: number/b = 0/' math.ts"), ""),
        (edit("main.ts", "add(1)", "add(7)"), "Changed"),
        (lsp("diagnostics", "main.ts", None, None), "main.ts:4: error"),
    ];
    let scratch = project(json!({}));
    install_server(&scratch);
    let results = results(&scratch, steps.iter().map(|(reply, _)| reply.clone())).await;
    steps.iter().enumerate().for_each(|(at, (_, expected))| assert_says(&results[at], expected));
    assert!(!results[8].contains("not assignable"), "an old problem was called new");
    assert!(!results[10].contains("New problems") && !results[11].contains("Expected 2"), "a command's change was missed");
}

#[tokio::test]
async fn a_server_is_confined_and_a_broken_one_costs_one_clear_error() {
    let cases = [
        ("touch inside ../outside; echo out of cheese >&2", "out of cheese"),
        ("printf 'Content-Length: 99999999999\\r\\n\\r\\n'; sleep 600", "not LSP"),
        ("yes", "not LSP"),
        ("sleep 600", "no answer in 5 s"),
    ];
    for (script, expected) in cases {
        let scratch =
            project(json!({ "bad": { "command": "sh", "args": ["-c", script], "extensions": ["ts"], "timeoutSeconds": 5 } }));
        let results = results(&scratch, [lsp("symbols", "main.ts", None, None), edit("main.ts", "old", "older")]).await;
        assert_says(&results[0], expected);
        assert_eq!(results[1], "Changed main.ts (+1 -1).");
        assert_eq!(scratch.workspace.join("inside").exists(), script.starts_with("touch"));
        assert!(!scratch.root.join("outside").exists());
    }
}
