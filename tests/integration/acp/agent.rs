//! `weft acp`, with the protocol's TypeScript SDK as the editor.

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use weft_tests::{Provider, Ran, Reply, Scratch, assert_says, bash, call, fixture, refuse, say};

struct Seen(Value);

impl Seen {
    fn updates(&self, kind: &str) -> Vec<&Value> {
        self.0["updates"].as_array().unwrap().iter().filter(|update| update["sessionUpdate"] == kind).collect()
    }

    fn text(&self, kind: &str) -> String {
        self.updates(kind).iter().map(|update| update["content"]["text"].as_str().unwrap()).collect()
    }

    fn answer(&self, step: usize) -> &Value {
        &self.0["answers"][step]
    }
}

/// See `acp-editor.mjs` for the script.
async fn editor(scratch: &Scratch, script: Value) -> Seen {
    let mut child = super::node(scratch, fixture("acp-editor.mjs")).arg("weft").spawn().unwrap();
    child.stdin.take().unwrap().write_all(script.to_string().as_bytes()).await.unwrap();
    let ran = Ran::finish(child).await;
    assert_eq!(ran.stderr, "", "the SDK or Weft complained");
    let seen: Value = serde_json::from_str(&ran.ok()).unwrap();
    assert_eq!(seen["exit"], 0);
    Seen(seen)
}

fn new() -> Value {
    json!(["session/new", {}])
}

fn prompt(text: &str) -> Value {
    json!(["session/prompt", { "prompt": [{ "type": "text", "text": text }] }])
}

fn choose(option: &str, value: &str) -> Value {
    json!(["session/set_config_option", { "configId": option, "value": value }])
}

#[tokio::test]
async fn an_editor_sees_a_turn_as_it_runs_and_again_when_it_loads_the_session() {
    let scratch = Scratch::new();
    let path = scratch.write("a b.txt", "one\ntwo\n");
    let edit = call("edit", json!({ "file_path": "a b.txt", "old_string": "two", "new_string": "2" }));
    let provider = scratch.script([Reply { reasoning: "Hm.".into(), ..edit }, bash("echo '```'"), say("Fixed.")]).await;
    let link = json!({ "type": "resource_link", "name": "a", "uri": format!("file://{}", path.display()).replace(' ', "%20") });
    let ask = json!(["session/prompt", { "prompt": [{ "type": "text", "text": "Fix" }, link] }]);
    let live = editor(&scratch, json!({ "steps": [new(), ask] })).await;
    assert_eq!(live.answer(1), &json!({ "stopReason": "end_turn" }));
    assert!(provider.last().holds(&format!("Fix @{}", path.display())));

    let session = &live.answer(0)["sessionId"];
    let loaded = editor(&scratch, json!({ "sessionId": session, "steps": [["session/list", {}], ["session/load", {}]] })).await;
    assert_eq!(&loaded.answer(0)["sessions"][0]["sessionId"], session);
    assert_says(&loaded.text("user_message_chunk"), "Fix @");
    for seen in [&live, &loaded] {
        assert_eq!([seen.text("agent_thought_chunk"), seen.text("agent_message_chunk")], ["Hm.", "Fixed."]);
        let calls: Vec<_> = seen.updates("tool_call").iter().map(|call| json!([call["kind"], call["title"]])).collect();
        assert_eq!(calls, [json!(["edit", "edit a b.txt"]), json!(["execute", "echo '```'"])]);
        let done: Vec<_> =
            seen.updates("tool_call_update").into_iter().filter(|update| update["status"] == "completed").collect();
        assert_eq!(done[0]["content"], json!([{ "type": "diff", "path": path, "oldText": "one\ntwo\n", "newText": "one\n2\n" }]));
        assert_eq!(done[1]["content"][0]["content"]["text"], "````\n```\n````");
    }
    editor(&scratch, json!({ "sessionId": session, "steps": [["session/resume", {}], prompt("More.")] })).await;
    assert!(provider.last().holds("Fixed.") && provider.last().holds("More."));
}

#[tokio::test]
async fn approvals_go_to_the_editor() {
    let scratch = Scratch::new();
    let outside = |name: &str| {
        call(
            "write",
            json!({ "file_path": scratch.root.join("out").join(name), "content": "x\n", "sandbox_permissions": "unconfined" }),
        )
    };
    let provider = scratch.script([outside("a"), outside("b"), outside("c")]).await;
    let seen = editor(&scratch, json!({ "steps": [new(), prompt("Go.")], "picks": ["deny", "allow-session"] })).await;
    let asks = seen.0["asks"].as_array().unwrap();
    assert_eq!(asks.len(), 2);
    assert_eq!(asks[0]["toolCall"]["toolCallId"], seen.updates("tool_call")[0]["toolCallId"]);
    assert_eq!(asks[0]["toolCall"]["content"][1]["newText"], "x\n");
    assert_says(&provider.last().results()[0], "refused");
    assert_eq!(["a", "b", "c"].map(|name| scratch.root.join("out").join(name).exists()), [false, true, true]);
}

#[tokio::test]
async fn a_cancelled_or_failed_prompt_says_so_and_the_session_goes_on() {
    let scratch = Scratch::new();
    let _provider = scratch.script([bash("echo started-$((1+1)); sleep 600"), refuse(401, "Bad key."), say("Back.")]).await;
    let steps = [new(), prompt("Go."), prompt("Again."), prompt("And again."), json!(["session/close", {}]), prompt("Closed.")];
    let seen = editor(&scratch, json!({ "steps": steps, "cancelOn": "started-2" })).await;
    assert_eq!(seen.answer(1)["stopReason"], "cancelled");
    assert_says(seen.answer(2)["error"].as_str().unwrap(), "Bad key");
    assert_eq!(seen.answer(3)["stopReason"], "end_turn");
    assert_says(seen.answer(5)["error"].as_str().unwrap(), "not open");
}

#[tokio::test]
async fn presets_models_and_modes_are_choices() {
    let (scratch, provider) = (Scratch::new(), Provider::scripted([bash("touch made")]).await);
    scratch.configure(&provider, |settings| settings["providers"]["test"]["models"] = json!([{ "id": "m" }, { "id": "big" }]));
    let mode = json!(["session/set_mode", { "modeId": "read-only" }]);
    let steps =
        [new(), choose("preset", "minimal"), choose("model", "test/big"), mode, prompt("Go."), choose("preset", "standard")];
    let seen = editor(&scratch, json!({ "steps": steps })).await;
    let current = |step| {
        seen.answer(step)["configOptions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|option| option["currentValue"].clone())
            .collect::<Value>()
    };
    assert_eq!(current(0), json!(["workspace-write", "test/m", "standard"]));
    assert_eq!(current(2), json!(["workspace-write", "test/big", "minimal"]));
    assert_eq!(seen.updates("current_mode_update").last().unwrap()["currentModeId"], "read-only");
    assert_eq!((provider.last().tools(), &provider.last().body["model"]), (vec!["bash", "str_replace_editor"], &json!("big")));
    assert!(!scratch.workspace.join("made").exists());
    assert_says(seen.answer(5)["error"].as_str().unwrap(), "Only a blank session");
}

#[tokio::test]
async fn the_editors_mcp_servers_serve_its_session() {
    let scratch = Scratch::new();
    let provider = scratch.script([call("mcp__own__env", json!({}))]).await;
    let server = json!({ "name": "own", "command": "node", "args": [fixture("mcp-server.mjs")], "env": [{ "name": "A", "value": "${b}" }] });
    let steps = [json!(["session/new", { "mcpServers": [server] }]), prompt("Go."), new(), prompt("Another.")];
    editor(&scratch, json!({ "steps": steps, "picks": ["allow"] })).await;
    assert_says(&provider.steps()[1].results()[0], r#""A":"${b}""#);
    assert!(!provider.last().tools().contains(&"mcp__own__env"));
}

#[tokio::test]
async fn plans_questions_todos_and_slash_commands_reach_the_editor() {
    let scratch = Scratch::new();
    let question =
        json!({ "questions": [{ "id": "q", "question": "Which?", "options": [{ "label": "Red" }, { "label": "Blue" }] }] });
    let todos = json!({ "todos": [{ "content": "Paint it", "status": "in_progress" }] });
    let replies =
        [call("ask_user_question", question), call("exit_plan_mode", json!({ "plan": "# Paint" })), call("todo_write", todos)];
    let provider = scratch.script(replies).await;
    let seen =
        editor(&scratch, json!({ "steps": [new(), choose("mode", "plan"), prompt("Go.")], "picks": ["Blue", "allow"] })).await;
    assert_says(&provider.last().results()[0], "Blue");
    assert_eq!(seen.0["asks"][1]["toolCall"]["content"][0]["content"]["text"], "# Paint");
    assert_eq!(seen.updates("current_mode_update").last().unwrap()["currentModeId"], "workspace-write");
    assert_eq!(
        seen.updates("plan")[0]["entries"],
        json!([{ "content": "Paint it", "priority": "medium", "status": "in_progress" }])
    );
    assert_says(&seen.updates("available_commands_update")[0].to_string(), "compact");
}
