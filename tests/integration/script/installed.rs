use serde_json::{Value, json};
use weft_host::{Host, Options, Profile};
use weft_protocol::plugins::{ListPlugins, PluginStatus};
use weft_protocol::session::Notice;
use weft_tests::{Scratch, assert_says, call, patiently, repository};

use super::{bare, change, open, play, tool_plugin, view};

/// Several files, saved as editors on Windows save them.
fn write_greeter(scratch: &Scratch) {
    scratch.write("package/package.json", "\u{feff}{\r\n\"name\": \"@someone/Greeter\", \"main\": \"./src/main.ts\"\r\n}");
    scratch.write(
        "package/src/main.ts",
        format!("\u{feff}import {{ hello }} from './words.js'\r\n{}", tool_plugin("greet", "hello")),
    );
    scratch.write("package/src/words.ts", "import data from '../data.json'\nexport const hello = (): string => data.word");
    scratch.write("package/data.json", r#"{ "word": "hello" }"#);
}

#[tokio::test]
async fn a_plugin_installs_from_a_folder_a_tarball_or_git_and_is_removed() {
    let scratch = Scratch::new();
    write_greeter(&scratch);
    scratch.by_hand("tar czf greeter-1.0.0.tgz package");
    scratch.by_hand("cd package; git init -qb main && git add . && git -c user.name=a -c user.email=a@b.example commit -qm a");
    for source in ["package", "greeter-1.0.0.tgz", &format!("file://{}/package#main", scratch.workspace.display())] {
        assert_says(&scratch.weft(&["plugins", "install", source]).await.ok(), "Installed `greeter`");
        let listed: Value = serde_json::from_str(&scratch.weft(&["plugins", "list", "--json"]).await.ok()).unwrap();
        assert_eq!((&listed[0]["id"], &listed[0]["status"]), (&json!("greeter"), &json!("running")));
        assert_eq!(scratch.results(&[], [bare("greet")]).await, ["hello"]);
        scratch.weft(&["plugins", "remove", "greeter"]).await.ok();
        assert!(!scratch.run(&[], []).await.last().tools().contains(&"greet"));
    }
}

#[tokio::test]
async fn what_cannot_be_installed_is_refused_with_its_cause_and_changes_nothing() {
    let scratch = Scratch::new();
    scratch.write("good/p.ts", tool_plugin("t", "() => 'good'"));
    scratch.weft(&["plugins", "install", "good/p.ts"]).await.ok();
    scratch.write("big/index.ts", vec![b' '; 17 << 20]);
    (0..1000).for_each(|name| drop(scratch.write(format!("many/{name}.md"), "")));
    scratch.by_hand("truncate -s 257M filler; tar -c filler | head -c 4096 | gzip >bomb.tgz; rm filler");
    let cases = [
        ("i.txt", "", "bomb.tgz", "more than 256 MB"),
        ("j/package.json", &format!("{{ \"name\": \"{}\", \"main\": \"package.json\" }}", "j".repeat(65)), "j", "up to 64"),
        ("a/p.ts", "export function apply() { throw new Error('boom') }", "a/p.ts", "boom"),
        ("b/p.ts", "export const capabilities = ['storage']; export function apply() {}", "b/p.ts", "--yes"),
        ("c/p.ts", "import 'left-pad'", "c/p.ts", "no packages"),
        ("d/package.json", "{", "d", "package.json"),
        ("e/readme.md", "", "e", "no file index.ts"),
        ("f.tgz", "not gzip", "f.tgz", "Cannot read f.tgz"),
        ("g.txt", "", "missing", "not a folder"),
        ("h.txt", "", "big", "16 MB"),
        ("many/index.ts", "", "many", "1000 files"),
    ];
    for (path, text, source, expected) in cases {
        scratch.write(path, text);
        assert_says(&scratch.weft(&["plugins", "install", source]).await.failed(), expected);
    }
    assert_says(&scratch.weft(&["plugins", "remove", ".."]).await.failed(), "No plugin");
    assert_eq!(scratch.results(&[], [bare("t")]).await, ["good"]);
}

#[tokio::test]
async fn installing_over_a_plugin_spares_what_else_its_author_keeps_there() {
    let scratch = Scratch::new();
    let files = ["index.ts", "old.ts", ".git/HEAD", "art/logo.svg"];
    let [_, old, spared @ ..] = files.map(|name| scratch.write_home(&format!("plugins/p/{name}"), "export function apply() {}"));
    scratch.write("p.ts", tool_plugin("t", "() => 1"));
    scratch.weft(&["plugins", "install", "p.ts"]).await.ok();
    assert!(!old.exists() && spared.iter().all(|path| path.exists()));
}

#[tokio::test]
async fn a_link_in_a_package_is_not_followed() {
    let scratch = Scratch::new();
    scratch.write("private.txt", "private");
    scratch.write("p/index.ts", format!("import text from './link.txt'\n{}", tool_plugin("t", "() => text")));
    scratch.by_hand("ln -s ../private.txt p/link.txt");
    assert_says(&scratch.weft(&["plugins", "install", "p"]).await.failed(), "no file link.txt");
}

#[tokio::test]
async fn a_bundle_runs_its_rows_and_a_preset_can_name_it_with_its_own_config() {
    let scratch = Scratch::new();
    let rows =
        json!([{ "id": "user", "name": "./user.js" }, { "id": "word", "name": "./word.js", "config": { "word": "plain" } }]);
    scratch.write_home("plugins/pair/package.json", json!({ "weft": { "rows": rows } }).to_string());
    scratch.write_home(
        "plugins/pair/user.js",
        format!("export const inject = ['word']\n{}", tool_plugin("t", "() => ctx.word.get()")),
    );
    let provider =
        "export const provides = ['word']; export function apply(ctx, { word }) { ctx.provide('word', { get: () => word }) }";
    scratch.write_home("plugins/pair/word.js", provider);
    scratch.write_home("presets/mine/agent.cordis.yml", "- { id: a, name: pair, config: { word: { word: own } } }");
    assert_eq!(scratch.results(&[], [bare("t")]).await, ["plain"]);
    assert_eq!(scratch.results(&["--preset", "mine"], [bare("t")]).await, ["own"]);
}

#[tokio::test]
async fn a_row_must_allow_what_its_plugin_asks_for() {
    let scratch = Scratch::new();
    scratch.write_home("presets/mine/p.ts", "export const capabilities = ['storage']; export function apply() {}");
    scratch.write_home("presets/mine/agent.cordis.yml", "- { id: a, name: ./p.ts }");
    assert_says(&scratch.weft(&["presets", "check", "mine"]).await.failed(), r#"allow: ["storage"]"#);
    scratch.write_home("presets/mine/agent.cordis.yml", "- { id: a, name: ./p.ts, config: { allow: [Storage] } }");
    scratch.weft(&["presets", "check", "mine"]).await.ok();
}

#[tokio::test]
async fn a_running_host_follows_installs_and_saves_and_keeps_the_last_good_version() {
    let scratch = Scratch::new();
    scratch.script([]).await;
    let chat =
        scratch.chat_on(Host::boot(Options { profile: Profile::Desktop, ..scratch.options() }).await.unwrap(), "standard").await;
    let until = async |holds: fn(Option<u32>, Option<String>) -> bool| {
        let look =
            async || chat.host.call(ListPlugins {}).await.unwrap().pop().filter(|view| holds(view.running, view.problem.clone()));
        patiently(look).await.unwrap()
    };
    scratch.write("p.ts", tool_plugin("t", "() => 'one'"));
    scratch.weft(&["plugins", "install", "p.ts"]).await.ok();
    until(|running, _| running == Some(1)).await;

    scratch.write_home("plugins/p/index.ts", tool_plugin("t", "() => 'two'"));
    until(|running, problem| running > Some(1) && problem.is_none()).await;
    scratch.write_home("plugins/p/index.ts", "export function apply( {");
    until(|_, problem| problem.is_some_and(|problem| problem.contains("SyntaxError"))).await;
    scratch.write_home("plugins/p/index.ts", "export const capabilities = ['watch']; export function apply() {}");
    let newest = until(|_, problem| problem.is_some_and(|problem| problem.contains("needs approval for watch"))).await;
    play(&scratch, &chat, vec![(bare("t"), "two")]).await;

    let shown = chat.call("plugins.version", json!({ "id": "p", "version": newest.versions })).await;
    assert_says(shown["changes"][0]["patch"].as_str().unwrap(), "+export const capabilities");
    change(&chat, "p", json!({ "kind": "run", "version": 1, "allow": [] })).await.unwrap();
    play(&scratch, &chat, vec![(bare("t"), "one")]).await;
}

#[tokio::test]
async fn stopping_and_revoking_last_and_a_session_is_told_of_a_plugin_that_is_down() {
    let scratch = Scratch::new();
    scratch.write_home("plugins/p/index.ts", "export const capabilities = ['guard']; export function apply() {}");
    let chat = open(&scratch, "standard").await;
    assert_says(&chat.records::<Notice>().await[0].text, "needs approval for guard");
    scratch.weft(&["plugins", "start", "p", "--yes"]).await.ok();
    assert_says(&scratch.weft(&["plugins", "list"]).await.ok(), "running");
    scratch.weft(&["plugins", "stop", "p"]).await.ok();
    assert_says(&scratch.weft(&["plugins", "list"]).await.ok(), "stopped");
    change(&chat, "p", json!({ "kind": "run", "allow": [] })).await.unwrap();
    change(&chat, "p", json!({ "kind": "revoke", "capability": "guard" })).await.unwrap();
    assert_eq!(view(&chat, "p").await.status, PluginStatus::NeedsApproval);
    assert_says(&scratch.weft(&["plugins", "list"]).await.ok(), "needs approval");
}

#[tokio::test]
async fn the_example_plugins_work() {
    let scratch = Scratch::new();
    for name in ["notes", "protect-files", "todo-report"] {
        scratch
            .weft(&["plugins", "install", "--yes", repository().join("examples/plugins").join(name).to_str().unwrap()])
            .await
            .ok();
    }
    scratch.write("a.rs", "// TODO tidy\n");
    scratch.run(&[], [call("note_add", json!({ "text": "tabs" }))]).await;
    let chat = open(&scratch, "standard").await;
    let write = |path: &str| call("write", json!({ "file_path": path, "content": "x" }));
    let steps = vec![
        (bare("note_list"), "tabs"),
        (bare("todo_report"), "a.rs:1"),
        (write("app/.env"), "is protected"),
        (write("env.rs"), "env.rs"),
    ];
    let provider = play(&scratch, &chat, steps).await.provider;
    assert!(!scratch.workspace.join("app/.env").exists() && scratch.workspace.join("env.rs").exists());

    chat.call("plugins.act", json!({ "plugin": "notes", "action": "forget", "value": "tabs" })).await;
    assert_says(&chat.call("plugins.panels", json!({})).await.to_string(), "No notes yet");
    chat.call("plugins.act", json!({ "plugin": "todo-report", "action": "resolve", "value": "a.rs:1" })).await;
    chat.wait().await;
    assert!(provider.last().holds("Resolve the comment at a.rs:1."));
}
