//! Other agents as subagents.

use serde_json::{Value, json};
use weft_protocol::ask::{Answer, Ask, GrantSpan};
use weft_protocol::permission::Need;
use weft_tests::{Provider, Reply, Scratch, assert_says, binary, call, patiently, say};

const FULL_ACCESS: [&str; 4] = ["--preset", "boss", "--permission", "full-access"];

fn with_other_agent(scratch: &Scratch, agent: Value) {
    let rows = json!([
        { "id": "agents", "name": "acp-agents", "config": { "agents": { "other": agent } } },
        { "id": "tool", "name": "tool-subagent", "config": { "provider": "other", "toolName": "other", "backgroundMode": "one-shot" } },
    ]);
    scratch.write_home("presets/boss/agent.cordis.yml", rows.to_string());
}

fn hand_over() -> Reply {
    call("other", json!({ "prompt": "child-task-5" }))
}

#[tokio::test]
async fn another_agent_starts_with_leave_and_its_own_asks_reach_the_user() {
    let (scratch, other) = (Scratch::new(), Scratch::new());
    let outside = scratch.root.join("outside.txt");
    let write = call("write", json!({ "file_path": outside, "content": "x", "sandbox_permissions": "unconfined" }));
    let own_provider = other.script([Reply { text: "Let me see.".into(), ..write.clone() }, write, say("child-answer-6")]).await;
    with_other_agent(&scratch, json!({ "command": binary("weft"), "args": ["acp"], "env": { "WEFT_HOME": other.home } }));
    let provider = scratch.script([hand_over()]).await;
    let chat = scratch.chat("boss").await;
    chat.send("Go.").await;

    let Ask::Approval(start) = chat.allow(GrantSpan::Once).await.opened.ask else { panic!("not an approval") };
    assert_eq!(start.needs, [Need::Unconfined]);
    assert_says(&format!("{:?}", chat.answer(Answer::Deny { feedback: String::new() }).await), "outside.txt");
    chat.ask().await;
    assert!(!outside.exists());
    chat.allow(GrantSpan::Once).await;
    chat.wait().await;
    assert!(outside.exists() && own_provider.last().holds("child-task-5"));
    assert_eq!(provider.last().results(), ["child-answer-6"]);
}

#[tokio::test]
async fn an_agent_that_is_missing_or_broken_costs_one_clear_error() {
    let shell = |script: &str| json!({ "command": "sh", "args": ["-c", script], "timeoutSeconds": 3 });
    let cases = [
        (json!({ "command": "no-such-agent" }), "must be installed"),
        (shell("echo out of cheese >&2"), "out of cheese"),
        (shell("echo '<html>'; sleep 600"), "silent for 3 s"),
        (shell("cat /dev/zero"), "did not finish"),
    ];
    for (agent, expected) in cases {
        let scratch = Scratch::new();
        with_other_agent(&scratch, agent);
        assert_says(&scratch.results(&FULL_ACCESS, [hand_over()]).await[0], expected);
    }
}

#[tokio::test]
async fn stopping_the_turn_ends_the_other_agent() {
    let scratch = Scratch::new();
    with_other_agent(&scratch, json!({ "command": "sh", "args": ["-c", "echo $$ >pid; exec sleep 600"] }));
    let _provider = scratch.script([hand_over()]).await;
    let chat = scratch.chat("boss").await;
    chat.send("Go.").await;
    chat.allow(GrantSpan::Once).await;
    let pid = patiently(async || std::fs::read_to_string(scratch.workspace.join("pid")).ok()?.trim().parse().ok()).await.unwrap();
    chat.call("session.stop", json!({})).await;
    assert!(patiently(async || nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), None).err()).await.is_some());
}

#[tokio::test]
#[ignore = "`make test` runs it in a network namespace that has only loopback"]
async fn opencode_does_a_task() {
    let interfaces = std::fs::read_to_string("/proc/net/dev").unwrap();
    assert!(interfaces.lines().skip(2).all(|line| line.trim().starts_with("lo:")), "opencode would reach the network");
    let scratch = Scratch::new();
    let path = scratch.write("note.txt", "note-text-7\n");
    let own_provider = Provider::scripted([call("read", json!({ "filePath": path })), say("child-answer-6")]).await;
    let own = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": { "baseURL": own_provider.url, "apiKey": "none" },
        "models": { "m": { "limit": { "context": 200_000, "output": 4096 } } },
    });
    let settings = json!({ "provider": { "own": own }, "model": "own/m", "share": "disabled" });
    scratch.write(scratch.user.join(".config/opencode/opencode.json"), settings.to_string());
    let off =
        ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"].map(|what| (format!("OPENCODE_DISABLE_{what}"), "1"));
    let command = std::env::var("WEFT_TEST_OPENCODE").unwrap();
    with_other_agent(&scratch, json!({ "command": command, "args": ["acp"], "env": Value::from_iter(off) }));
    assert_eq!(scratch.results(&FULL_ACCESS, [hand_over()]).await, ["child-answer-6"]);
    assert!(own_provider.last().holds("child-task-5") && own_provider.last().holds("note-text-7"));
}
