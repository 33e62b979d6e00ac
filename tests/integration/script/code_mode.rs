use serde_json::json;
use weft_protocol::ask::GrantSpan;
use weft_protocol::message::{CallStart, ToolResult};
use weft_protocol::session::TurnEnd;
use weft_tests::{Reply, Scratch, assert_says, call, patiently};

const CODE: &[&str] = &["--preset", "code"];

fn program(code: &str) -> Reply {
    call("run_code", json!({ "code": code }))
}

/// Runs the programs in one session, and looks in each result for its text.
async fn check(scratch: &Scratch, flags: &[&str], cases: &[(&str, &str)]) {
    let results = scratch.results(flags, cases.iter().map(|(code, _)| program(code))).await;
    assert_eq!(results.len(), cases.len());
    let misses = cases.iter().zip(&results).filter(|((_, expected), result)| !result.contains(expected));
    let misses: Vec<_> =
        misses.map(|((code, expected), result)| format!("{code:.200}\n  wanted {expected}\n  got {result:.400}")).collect();
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[tokio::test]
async fn only_logs_and_the_result_reach_the_model_and_inner_calls_are_logged_under_their_program() {
    let scratch = Scratch::new();
    (0..20).for_each(|index| drop(scratch.write(format!("f{index}.txt"), "bulk-text\n")));
    let code = "const files = await Promise.all([...Array(20).keys()].map((i: number) => tools.read({ file_path: `f${i}.txt` })))
        console.log('read', files.length)
        return { lines: files.reduce((sum, file) => sum + file.totalLines, 0) }";
    let provider = scratch.script([program(code)]).await;
    let chat = scratch.chat("code").await;
    chat.turn("Count.").await;

    assert_eq!(provider.steps()[0].tools(), ["run_code"]);
    assert_eq!(provider.last().results(), ["read 20\n{\"lines\":20}"]);
    assert!(!provider.last().holds("bulk-text"));
    let calls = chat.records::<CallStart>().await;
    assert_eq!(calls.iter().filter(|inner| inner.parent.as_ref() == Some(&calls[0].id)).count(), 20);
}

#[tokio::test]
async fn the_sdk_has_return_types_and_costs_no_more_than_the_tools_that_it_replaces() {
    let scratch = Scratch::new();
    let (code, standard) = (scratch.run(CODE, []).await.last(), scratch.run(&[], []).await.last());
    let system = code.texts("system").concat();
    for tool in standard.tools().into_iter().filter(|tool| *tool != "read_image") {
        assert_says(&system, &format!("\n{tool}("));
    }
    assert_says(&system, "):{content:string,firstLine:number");
    assert!(code.raw.len() < standard.raw.len() * 11 / 10, "{} against {}", code.raw.len(), standard.raw.len());
}

#[tokio::test]
async fn presentation_is_a_row() {
    let scratch = Scratch::new();
    for (mode, expected) in [("native", &["glob", "grep"][..]), ("code", &["run_code"]), ("both", &["glob", "grep", "run_code"])]
    {
        let rows = format!(
            "- {{ id: a, name: tool-fs-search }}\n- {{ id: b, name: agent-tool-presentation, config: {{ mode: {mode} }} }}"
        );
        scratch.write_home("presets/mine/agent.cordis.yml", rows);
        assert_eq!(scratch.run(&["--preset", "mine"], []).await.last().tools(), expected);
    }
}

#[tokio::test]
async fn programs_find_the_language_and_the_globals_that_they_expect() {
    let cases = [
        ("interface A { n: number }\nconst a = { n: 2 } satisfies A\nreturn (a.n as number) * 21", "42"),
        ("enum Colour { Red, Blue }\nclass P { constructor(public x: number) {} }\nreturn new P(Colour.Blue).x + 'x'", "1x"),
        ("\u{feff}const a = 1\r\nreturn `é${a}中` // done", "é1中"),
        ("await new Promise(done => setTimeout(done, 5)); return 'slept'", "slept"),
        ("async function main() { await new Promise(done => setTimeout(done, 5)); console.log('late') }\nmain()", "late"),
        ("setTimeout(() => {}, 500_000); return 'at once'", "at once"),
        ("return [new Map([['a', 1n]]), new Set([2]), /x/]", r#"[{"a":1},[2],"/x/"]"#),
        ("const a: any = { b: [] }, c = {}; a.b.push(a, c, c); return a", r#"{"b":["[circular]",{},{}]}"#),
        ("return '😀'.slice(0, 1) + 'ok'", "\u{fffd}ok"),
        ("return new TextDecoder().decode(new TextEncoder().encode('中文')) + btoa('a')", "中文YQ=="),
        (
            "const u = new URL('../b?x=1#h', 'https://a.example/c/d/'); u.searchParams.set('y', 'a b'); return u.href",
            "https://a.example/c/b?x=1&y=a+b#h",
        ),
        ("const a = { m: new Map([[1, [2]]]) }, b = structuredClone(a); b.m.get(1)[0] = 3; return a.m.get(1)", "[2]"),
        ("return crypto.randomUUID().length", "36"),
        ("globalThis.kept = 1; Array.prototype.map = null", "no output"),
        ("return [typeof kept].map(String)", "undefined"),
        ("try { await tools.read({ file_path: 'none' }) } catch (e) { return e instanceof ToolCallError }", "true"),
        ("void tools.read({ file_path: 'none' })", "Unhandled rejection: ToolCallError"),
    ];
    check(&Scratch::new(), CODE, &cases).await;
}

#[tokio::test]
async fn a_last_expression_is_the_result_and_cuts_nothing_short() {
    let scratch = Scratch::new();
    let cases = [
        ("async function main() { await tools.glob({ pattern: '*' }); return '中' + 1 }\r\nmain(); // go", "中1"),
        ("main()\nfunction main(): number { return 6 * 7 }", "42"),
        ("const a = 2\n;(async () => ({ a }))()", r#"{"a":2}"#),
        ("async () => { return await 'called' }", "called"),
        ("enum E { A, B }\nif (E.A) return 'early'\nE.B + 'late'", "1late"),
        ("['a', 'b'].map(async name => name + await 1)", r#"["a1","b1"]"#),
        ("tools.bash({ command: 'sleep 0.1; touch slow' }); 'soon'", "soon"),
        ("let a; a = 5", "no output"),
        ("async function main() {\n throw new Error('inner') }\nmain()", "Error: inner\n  at line 2"),
    ];
    check(&scratch, CODE, &cases).await;
    assert!(scratch.workspace.join("slow").exists());
}

#[tokio::test]
async fn each_program_has_its_own_random_numbers() {
    let results = Scratch::new().results(CODE, [program("return Math.random()"), program("return Math.random()")]).await;
    assert!(results.iter().all(|result| (0.0..1.0).contains(&result.parse::<f64>().unwrap())));
    assert_ne!(results[0], results[1]);
}

#[tokio::test]
async fn errors_point_at_the_line_that_the_model_wrote() {
    let cases = [
        ("const a: number = 1\n\nconst b: any = null; b.c", "at line 3: const b: any = null; b.c"),
        ("enum E {\n A }\ninterface I {\n}\n\n\nthrow new Error('x' + E.A)", "at line 7: throw new Error"),
        ("let a = 1\nlet b = = 2", "at line 2: let b = = 2"),
        ("const a = 1\nawait tools.read({ file_path: 'none' })", "at line 2: await tools.read"),
        ("console.log('before')\nthrow new Error('after')", "before\nError: after"),
        ("await tools.nothing({})", "There is no tool named nothing"),
        ("await tools.read({})", "file_path"),
        ("await new Promise(() => {})", "nothing will settle"),
        ("await new Promise(done => setTimeout(done, 1e9))", "more than 10 minutes"),
    ];
    check(&Scratch::new(), CODE, &cases).await;
}

#[tokio::test]
async fn a_program_has_no_authority_of_its_own_and_ends_at_its_limits() {
    let scratch = Scratch::new();
    let rows = "- { id: a, name: tool-fs }\n- { id: b, name: agent-tool-presentation, config: { memoryMb: 32 } }";
    scratch.write_home("presets/small/agent.cordis.yml", rows);
    let (nested, chained, long) = ("(".repeat(100_000), format!("return {}0", "!".repeat(20_000)), "1;".repeat(200_000));
    let cases = [
        ("await tools.write({ file_path: '../outside', content: 'x' })", "ToolCallError: write"),
        ("await import('node:fs')", "no packages or Node modules"),
        ("require('fs')", "this is not Node"),
        ("return typeof process + typeof weft + typeof std", "undefinedundefinedundefined"),
        ("await tools.run_code({ code: '' })", "cannot call run_code"),
        ("const all = []; for (;;) all.push(new Uint8Array(1 << 22))", "more than 32 MB of memory"),
        ("const f = () => f() + 1; f()", "RangeError"),
        ("for (;;) console.log('x'.repeat(1 << 20))", "Log less"),
        ("for (let i = 0; i < 3; i++) console.log('x'.repeat(1 << 19)); return 'end'", "bytes of logs were dropped]\nend"),
        (&nested, "brackets nest"),
        (&chained, "Error"),
        (&long, "longer than 256 KB"),
        ("const all = Array.from({ length: 10_001 }, () => tools.run_code().catch(String)); all.at(-1)", "More than 10000 calls"),
        ("return 6 * 7", "42"),
    ];
    check(&scratch, &["--preset", "small"], &cases).await;
    assert!(!scratch.root.join("outside").exists());
}

#[tokio::test]
async fn computing_is_limited_and_waiting_is_not() {
    let scratch = Scratch::new();
    scratch
        .write_home("presets/quick/agent.cordis.yml", "- { id: b, name: agent-tool-presentation, config: { computeMs: 500 } }");
    let cases = [
        ("for (;;) {}", "after computing for 500ms"),
        ("for (;;) try { await null } catch {}", "after computing"),
        ("/(a+)+b/.test('a'.repeat(64))", "after computing"),
        ("await new Promise(done => setTimeout(done, 700)); return 'waited'", "waited"),
    ];
    check(&scratch, &["--preset", "quick"], &cases).await;
}

#[tokio::test]
async fn calls_started_together_overlap() {
    let scratch = Scratch::new();
    // Neither command can end unless the other runs beside it.
    let code = "const meet = (a, b) => tools.bash({ command: `touch ${a}; until [ -e ${b} ]; do sleep 0.01; done` })
        await Promise.all([meet('x', 'y'), meet('y', 'x')]); return 'met'";
    check(&scratch, CODE, &[(code, "met")]).await;
}

#[tokio::test]
async fn an_inner_call_asks_for_approval() {
    let scratch = Scratch::new();
    let outside = scratch.root.join("outside/note.txt");
    let write =
        json!({ "file_path": outside, "content": "x", "sandbox_permissions": "workspace-write", "justification": "test" });
    let _provider = scratch.script([program(&format!("await tools.write({write})"))]).await;
    let chat = scratch.chat("code").await;
    chat.send("Write.").await;
    assert_eq!(chat.allow(GrantSpan::Once).await.opened.tool, "write");
    chat.wait().await;
    assert!(outside.exists());
}

#[tokio::test]
async fn stop_ends_a_spinning_program_and_its_calls() {
    let scratch = Scratch::new();
    let code = "tools.bash({ command: 'sleep 600' }); await tools.glob({ pattern: '*' }); for (;;) {}";
    let provider = scratch.script([program(code), program("return 'next'")]).await;
    let chat = scratch.chat("code").await;
    chat.send("Spin.").await;
    patiently(async || chat.records::<ToolResult>().await.pop()).await.unwrap();
    chat.call("session.stop", json!({})).await;
    assert_eq!(chat.wait().await, Some(TurnEnd::Stopped));
    assert_eq!(chat.records::<ToolResult>().await.len(), 3);
    chat.turn("Go on.").await;
    assert_eq!(provider.last().results()[1], "next");
}

#[tokio::test]
async fn a_program_that_reads_a_file_and_writes_it_back_loses_nothing() {
    let scratch = Scratch::new();
    let files = [format!("old\n{}{}\n\n", "line\n".repeat(30_000), "x".repeat(9000)), "old\r\nb\r\n".into(), "old\nb".into()];
    files.iter().enumerate().for_each(|(name, text)| drop(scratch.write(name.to_string(), text)));
    scratch.write("huge", "x".repeat(9 << 20));
    let rewrite = "```ts
        for (const file_path of '012') {
            await tools.write({ file_path, content: (await tools.read({ file_path })).content.replace('old', 'new') })
        }
        return 'rewritten'\n```";
    check(&scratch, CODE, &[(rewrite, "rewritten"), ("await tools.read({ file_path: 'huge' })", "too long for one read")]).await;
    for (name, text) in files.iter().enumerate() {
        assert!(scratch.read(name.to_string()) == text.replace("old", "new"), "file {name}");
    }
}
