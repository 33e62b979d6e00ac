use serde_json::json;
use weft_protocol::card::Card;
use weft_tests::assert_says;

use super::*;

const SETTINGS: &str = "\u{feff}llm-pi-ai:\r
  providers:\r
    gate:\r
      api: openai-completions\r
      baseURL: https://gate.example/v1\r
      apiKeyEnv: GATE_API_KEY\r
      defaultContextWindow: 5000\r
      compat: { supportsStore: false, supportsStrictMode: true }\r
      models:\r
        - { id: seer, input: [text, image], reasoningEfforts: { off: null, high: deep } }\r
    listed: { apiKeyEnv: X }\r
agent-default-model: { provider: gate, model: seer }\r
";

/// A header, and each event with its seq and time, one line each.
fn lines(header: Value, events: &[(&str, Value)]) -> Vec<String> {
    let numbered = events.iter().enumerate().map(|(seq, (name, data))| {
        let operation =
            data.get("replaces").map_or(json!("append"), |ends| json!({ "op": "replace", "start": ends[0], "end": ends[1] }));
        json!({ "type": name, "seq": seq, "time": 1000 + seq, "data": data, "surfaceOp": operation })
    });
    std::iter::once(header).chain(numbered).map(|line| format!("{line}\n")).collect()
}

fn user(text: &str) -> (&'static str, Value) {
    ("user/message", json!({ "content": [{ "type": "text", "text": text }], "source": { "kind": "user" } }))
}

fn calls(id: &str, tool: &str) -> [(&'static str, Value); 2] {
    let content = json!([{ "type": "tool-call", "id": id, "name": tool, "arguments": "{}" }]);
    [("assistant/message", json!({ "message": { "content": content } })), ("tool/call", json!({ "callId": id, "name": tool }))]
}

fn make_home(scratch: &Scratch) -> std::path::PathBuf {
    let home = scratch.user.join(".dsh");
    let header = |id: &str| json!({ "type": "session", "version": 0, "id": id, "createdAt": 900, "cwd": scratch.workspace, "agentPreset": "standard" });
    let zstd =
        |lines: Vec<String>| lines.iter().flat_map(|line| zstd::encode_all(line.as_bytes(), 1).unwrap()).collect::<Vec<u8>>();
    let (start, end) = (("turn/start", json!({})), ("turn/end", json!({ "reason": { "kind": "completed" } })));
    let answer =
        json!({ "message": { "content": [{ "toolCallId": "a", "content": [{ "type": "text", "text": "child says hi" }] }] } });
    let summary =
        json!({ "content": [{ "text": "the gist" }], "source": { "kind": "plugin", "plugin": "compact" }, "replaces": [1, 4] });
    let route = ("request/header", json!({ "header": { "config": { "provider": "test", "model": "m" }, "system": "x" } }));
    let events = [
        &[start.clone(), user("about the pangolin")][..],
        &calls("a", "subagent"),
        &[("tool/result", answer), end.clone(), ("user/message", summary), start.clone(), user("second"), route.clone()],
        &calls("never-answered", "bash"),
        &[end, ("agent-preset/selected", json!({ "agentPreset": "mine" })), ("team/unknown", json!({}))],
    ];
    scratch.write(home.join("sessions/--w--/main/session.jsonl.zstd"), zstd(lines(header("main"), &events.concat())));
    let mut child = header("child");
    child.as_object_mut().unwrap().extend([
        ("parentSession".into(), json!("main")),
        ("delegationDepth".into(), json!(1)),
        ("createdAt".into(), json!(1003)),
    ]);
    scratch.write(home.join("sessions/--w--/child/session.jsonl"), lines(child, &[start.clone(), user("child task")]).concat());
    let torn = zstd(lines(
        header("torn"),
        &[&[start, route, user("before the tear")][..], &calls("t", "bash"), &[user("lost")]].concat(),
    ));
    scratch.write(home.join("sessions/--w--/torn/session.jsonl.zstd"), &torn[..torn.len() - 20]);
    scratch.write(home.join("sessions/--w--/junk/session.jsonl.zstd"), "not zstd");
    scratch.write(home.join("storages/workspace.json"), json!({ "global": { "archivedSessionIds": ["torn"] } }).to_string());
    scratch.write(home.join(".agent-presets/mine/agent.cordis.yml"), "- id: shell\n  name: '@deepseek-ai/dsh-tool-bash'\n");
    scratch.write(home.join(".credentials.yaml"), "GATE_API_KEY: sk-never-copied");
    scratch.write(home.join("settings.yaml"), SETTINGS);
    home
}

#[tokio::test]
async fn a_home_is_imported_once_with_a_report_and_is_never_written() {
    let scratch = Scratch::new();
    assert_says(&scratch.weft(&["import", "dsh"]).await.failed(), "not a DSH home");
    let home = make_home(&scratch);
    let source = bytes_in(&home);
    let report = scratch.weft(&["import", "dsh"]).await.ok();
    for line in [
        "Providers: 1 added, 0 here already, 1 failed",
        "supportsStrictMode",
        "Presets: 1 added",
        "Sessions: 3 added",
        "torn: The file is torn",
        "junk: ",
    ] {
        assert_says(&report, line);
    }
    let settings = scratch.read(scratch.home.join("settings.yaml"));
    assert_says(&scratch.weft(&["import", "dsh"]).await.ok(), "Sessions: 0 added, 3 here already, 1 failed");
    assert_eq!((scratch.read(scratch.home.join("settings.yaml")), bytes_in(&home)), (settings.clone(), source));
    assert!(!String::from_utf8_lossy(&bytes_in(&scratch.home)).contains("sk-never-copied"));

    let settings: Value = serde_yaml::from_str(&settings).unwrap();
    let model =
        json!({ "id": "seer", "contextWindow": 5000, "images": true, "reasoningEfforts": { "high": "deep", "off": null } });
    assert_eq!((&settings["defaultModel"], &settings["providers"]["gate"]["models"][0]), (&json!("gate/seer"), &model));
    assert_eq!(settings["providers"]["gate"]["compat"], json!({ "supportsStore": false }));
    assert_eq!(listed(&scratch, &["list"]).await, ["main"]);
    assert_eq!(listed(&scratch, &["list", "--archived"]).await, ["torn"]);
    assert_eq!(listed(&scratch, &["search", "child task"]).await, ["main"]);
    let (_host, store) = boot(&scratch).await;
    assert_eq!(store.records::<ToolResult>("main").unwrap()[0].card, Some(Card::Child { session: "child".into() }));
}

#[tokio::test]
async fn an_imported_session_goes_on_from_its_compacted_history() {
    let scratch = Scratch::new();
    let provider = scratch.script([]).await;
    scratch.weft(&["import", "dsh", make_home(&scratch).to_str().unwrap()]).await.ok();
    assert_says(&scratch.read(scratch.home.join("settings.yaml")), "defaultModel: test/m");
    scratch.weft(&["run", "Go on.", "--resume", "main"]).await.ok();
    let request = provider.last();
    assert_eq!((&request.texts("user")[..2], request.tools()), (&["the gist".to_owned(), "second".to_owned()][..], vec!["bash"]));
    assert!(!request.holds("pangolin"));
    scratch.weft(&["run", "Go on.", "--resume", "torn"]).await.ok();
    assert!(provider.last().holds("before the tear"));
}
