use std::sync::Arc;

use serde_json::{Value, json};
use weft_contracts::delegate::{DELEGATES, Delegate, OnStarted, Task};
use weft_contracts::tool::{Call, ToolError};
use weft_host::{Host, Options, Profile};
use weft_protocol::session::TurnEnd;
use weft_protocol::subagent::SubagentStart;
use weft_tests::{Chat, Ending, Provider, Reply, Request, Scratch, assert_says, call, patiently, refuse, say};

fn spawn(prompt: &str, background: bool) -> Reply {
    call("subagent", json!({ "prompt": prompt, "run_in_background": background }))
}

fn stall() -> Reply {
    say("…").ending(Ending::Stalled)
}

/// Each agent is told apart by its latest `task:` message, and its steps by the replies that it has made.
async fn cast(scratch: &Scratch, script: impl Fn(&str, usize, &Request) -> Reply + Send + Sync + 'static) -> Provider {
    let provider = Provider::answering(move |request| {
        let task = request.texts("user").into_iter().rfind(|text| text.starts_with("task:")).unwrap_or("task:root".into());
        script(&task[5..], request.texts("assistant").len(), request)
    })
    .await;
    scratch.point_at(&provider);
    provider
}

async fn states(chat: &Chat) -> Vec<String> {
    let listed = chat.call("subagents.list", json!({})).await;
    listed.as_array().unwrap().iter().map(|child| child["state"].as_str().unwrap().to_owned()).collect()
}

fn started_id(request: &Request) -> Value {
    json!(request.results()[0].split(' ').nth(2).unwrap().trim_end_matches('.'))
}

#[tokio::test]
async fn a_fork_knows_the_conversation_and_a_spawned_child_does_not() {
    let scratch = Scratch::new();
    scratch.write("a.txt", "fact-9");
    let fork = call("subagent_fork", json!({ "prompt": "second", "run_in_background": false }));
    let replies = [call("read", json!({ "file_path": "a.txt" })), spawn("first", false), say("one"), fork, say("two")];
    let steps = scratch.run(&[], replies).await.steps();
    assert!(
        !steps[2].holds("fact-9")
            && !steps[2].holds("Do the task.")
            && steps[4].holds("fact-9")
            && steps[4].holds("Do the task.")
    );
    assert_eq!(steps[5].results()[1..], ["one", "two"]);
}

#[tokio::test]
async fn a_failure_reaches_the_parent_with_its_cause() {
    for background in [false, true] {
        let scratch = Scratch::new();
        let provider = cast(&scratch, move |task, step, _| match (task, step) {
            ("root", 0) => spawn("task:child", background),
            ("root", _) => say("Noted."),
            _ => refuse(400, "cause-41"),
        })
        .await;
        let chat = scratch.chat("standard").await;
        chat.turn("Go.").await;
        assert!(provider.last().holds("cause-41"));
        assert_eq!(states(&chat).await, ["failed"]);
    }
}

#[tokio::test]
async fn a_run_waits_for_background_children_and_theirs() {
    let scratch = Scratch::new();
    let _provider = cast(&scratch, |task, step, request| match (task, step) {
        ("root", 0) => spawn("task:child", true),
        ("root", _) if request.holds("child-answer") && request.holds("early-news") => say("all in"),
        ("child", 0) => call("report", json!({ "output": "early-news" })),
        ("child", 1) => spawn("task:grandchild", true),
        ("child", _) if request.holds("grand-answer") => say("child-answer"),
        ("grandchild", _) => say("grand-answer"),
        _ => say("waiting"),
    })
    .await;
    assert!(scratch.weft(&["run", "Go."]).await.ok().trim_end().ends_with("all in"));
}

#[tokio::test]
async fn a_child_can_be_listed_interrupted_and_sent_more_work() {
    let scratch = Scratch::new();
    let provider = cast(&scratch, |task, step, request| match (task, step) {
        ("root", 0) => spawn("task:slow", true),
        ("root", 1) => call("list_agents", json!({})).and_call("interrupt_agent", json!({ "agent_id": started_id(request) })),
        ("root", 2) => call("send_message", json!({ "subagent_id": "nobody", "message": "x" }))
            .and_call("send_message", json!({ "subagent_id": started_id(request), "message": "task:quick" })),
        ("slow", _) => stall(),
        ("quick", _) => say("quick-answer"),
        _ => say("Noted."),
    })
    .await;
    let chat = scratch.chat("standard").await;
    chat.turn("Go.").await;
    let results = provider.last().results();
    assert_says(&results[1], "\"task:slow\" running");
    assert_says(&results[3], "no subagent `nobody`");
    assert!(provider.last().holds("quick-answer") && !provider.last().holds("did not finish"));
    assert_eq!(states(&chat).await, ["done"]);
}

#[tokio::test]
async fn stopping_the_parent_stops_its_children_and_stopping_a_child_tells_the_parent() {
    let scratch = Scratch::new();
    let provider = cast(&scratch, |task, step, _| match (task, step) {
        ("root", 0) => Reply { calls: [spawn("task:a", true).calls, spawn("task:b", false).calls].concat(), ..say("") },
        ("root", 1) => spawn("task:c", false),
        _ => stall(),
    })
    .await;
    let chat = scratch.chat("standard").await;
    chat.send("Go.").await;
    provider.step(2).await;
    let started = chat.records::<SubagentStart>().await;
    chat.call("session.stop", json!({ "session": started.iter().find(|it| it.label == "task:b").unwrap().session })).await;
    assert_says(&provider.step(3).await.results()[1], "It was stopped.");
    provider.step(4).await;
    chat.call("session.stop", json!({})).await;
    assert_eq!(chat.wait().await, Some(TurnEnd::Stopped));
    assert_eq!((states(&chat).await, provider.steps().len()), (vec!["stopped".to_owned(); 3], 5));
}

#[tokio::test]
async fn a_full_tree_on_one_seat_a_level_ends_at_the_depth_limit() {
    let scratch = Scratch::new();
    let _provider = cast(&scratch, |_, step, request| match step {
        0 if request.tools().contains(&"subagent") => Reply { calls: vec![spawn("task:x", false).calls.remove(0); 2], ..say("") },
        0 => say("x"),
        _ => say(request.results().concat()),
    })
    .await;
    let options = Options { patch: "- { id: subagents, config: { maxConcurrent: 1 } }".into(), ..scratch.options() };
    let chat = scratch.chat_on(Host::boot(options).await.unwrap(), "standard").await;
    chat.turn("Go.").await;
    assert_eq!(states(&chat).await, ["done"; 2 + 4 + 8]);
}

#[tokio::test]
async fn only_ten_children_run_at_once() {
    let scratch = Scratch::new();
    let provider = cast(&scratch, |task, step, _| match (task, step) {
        ("root", 0) => Reply { calls: vec![spawn("task:x", true).calls.remove(0); 33], ..say("") },
        _ => stall(),
    })
    .await;
    let chat = scratch.chat("standard").await;
    chat.send("Go.").await;
    let parent = patiently(async || provider.steps().into_iter().find(|step| step.results().len() == 33)).await.unwrap();
    assert_eq!(parent.results().iter().filter(|result| result.starts_with("Started")).count(), 32);
    provider.step(11).await;
    chat.call("session.stop", json!({})).await;
    chat.wait().await;
    assert_eq!(provider.steps().iter().filter(|step| step.texts("assistant").is_empty()).count(), 1 + 10);
}

#[tokio::test]
async fn ralph_hands_a_note_from_round_to_round_and_has_a_bad_answer_mended() {
    let first = say("Here:\n```json\n{\"status\":\"continue\",\"handoff\":\"note-1\"}\n```");
    let (bad, last) = (say(r#"{"status":"fine"}"#), say(r#"{"status":"complete","handoff":"note-2"}"#));
    let steps = Scratch::new().run(&[], [call("ralph", json!({ "objective": "aim-3" })), first, bad, last]).await.steps();
    assert!(steps[2].holds("aim-3") && steps[2].holds("note-1") && steps[2].texts("assistant").is_empty());
    assert!(steps[3].holds("does not fit"));
    assert_eq!(steps[4].results(), ["Complete in round 2. The last agent's note:\n\nnote-2"]);
}

/// Answers with its prompt, except that it never finishes `hang`.
struct Echo;

#[async_trait::async_trait]
impl Delegate for Echo {
    async fn run(&self, _: &Call, task: Task, _: &OnStarted<'_>) -> Result<Value, ToolError> {
        if task.prompt == "hang" { std::future::pending().await } else { Ok(json!(format!("echo-{}", task.prompt))) }
    }
}

#[tokio::test]
async fn an_outside_agent_works_in_the_foreground_or_the_background_and_can_be_interrupted() {
    let scratch = Scratch::new();
    let ask = |prompt: &str, background: bool| call("echo", json!({ "prompt": prompt, "run_in_background": background }));
    let provider = cast(&scratch, move |_, step, request| match step {
        0 => ask("hang", true),
        1 => call("list_agents", json!({})).and_call("interrupt_agent", json!({ "agent_id": started_id(request) })),
        2 => ask("now", false),
        3 => ask("later", true),
        _ => say("Noted."),
    })
    .await;
    let rows =
        "- { id: a, name: tool-subagent, config: { provider: echo, toolName: echo } }\n- { id: b, name: tool-subagent-control }";
    scratch.write_home("presets/own/agent.cordis.yml", rows);
    let host = Host::boot(Options { profile: Profile::Desktop, ..scratch.options() }).await.unwrap();
    host.ctx().get(DELEGATES).unwrap().register(&host.ctx(), "echo", Arc::new(Echo)).unwrap();
    let chat = scratch.chat_on(host, "own").await;
    chat.send("Go.").await;
    let last = patiently(async || provider.steps().into_iter().find(|step| step.holds("echo-later"))).await.unwrap();
    assert_says(&last.results()[1], "\"hang\" running");
    assert_eq!(last.results()[2..4], ["Stopped.", "echo-now"]);
}
