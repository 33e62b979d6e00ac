use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use weft_contracts::agent::AGENTS;
use weft_contracts::tool::Manner;
use weft_contracts::turn::{AgentLoop, Inbox, LOOP, Turn};
use weft_host::{Host, Options};
use weft_kernel::{Ctx, NoConfig, Plugin};
use weft_protocol::message::{AssistantMessage, Finish};
use weft_protocol::push::Push;
use weft_protocol::request::Failure;
use weft_protocol::session::{Notice, TurnEnd, TurnStart};
use weft_tests::{Chat, Ending, Scratch, assert_says, call, patiently, refuse, say};

use super::offer;

/// Offers `wait`, whose calls each end when the test adds a permit.
fn gate(chat: &Chat) -> Arc<Semaphore> {
    let gate = Arc::new(Semaphore::new(0));
    let permits = gate.clone();
    offer(&chat.host, "wait", Manner::READS, move |_, _| {
        let permits = permits.clone();
        async move { Ok(permits.acquire().await.map(|permit| permit.forget()).map(|()| json!("waited"))?) }
    });
    gate
}

async fn until_called(chat: &Chat) {
    patiently(async || chat.events().await.iter().any(|event| event.payload.name() == "tool/call").then_some(())).await.unwrap();
}

#[tokio::test]
async fn a_steering_message_joins_the_turn_and_a_queued_one_gets_its_own() {
    let scratch = Scratch::new();
    let provider = scratch.script([call("wait", json!({}))]).await;
    let chat = scratch.chat("standard").await;
    let gate = gate(&chat);
    chat.send("first").await;
    until_called(&chat).await;
    chat.send("queued").await;
    chat.call("session.send", json!({ "content": [{ "text": "steered" }], "delivery": "steer" })).await;
    gate.add_permits(1);
    chat.wait().await;
    let last_words: Vec<String> = provider.steps().iter().map(|step| step.texts("user").pop().unwrap()).collect();
    assert_eq!(last_words, ["first", "steered", "queued"]);
    assert_eq!(chat.records::<TurnStart>().await.len(), 2);
}

#[tokio::test]
async fn stopping_answers_every_call_and_holds_the_queue() {
    let scratch = Scratch::new();
    let provider = scratch.script([call("wait", json!({})).and_call("write", json!({ "file_path": "a", "content": "" }))]).await;
    let chat = scratch.chat("standard").await;
    let _gate = gate(&chat);
    chat.send("first").await;
    until_called(&chat).await;
    chat.send("queued").await;
    chat.call("session.stop", json!({})).await;
    assert_eq!(chat.wait().await, Some(TurnEnd::Stopped));
    assert!(!scratch.workspace.join("a").exists());

    let id = chat.call("sessions.active", json!({})).await[0]["queue"][0]["id"].clone();
    chat.call("session.editQueued", json!({ "id": id, "content": [{ "text": "edited" }], "delivery": "steer" })).await;
    assert_eq!(chat.wait().await, Some(TurnEnd::Completed));
    let request = provider.last();
    assert_says(&request.results()[0], "may have run in part");
    assert_says(&request.results()[1], "before this call began");
    assert_eq!(request.texts("user").last().unwrap(), "edited");
}

#[tokio::test]
async fn stopping_a_reply_keeps_what_had_arrived() {
    let scratch = Scratch::new();
    let _provider = scratch.script([say("half of it").ending(Ending::Stalled)]).await;
    let chat = scratch.chat("standard").await;
    let mut pushes = chat.host.subscribe();
    chat.send("go").await;
    while !matches!(pushes.recv().await.unwrap(), Push::Delta { text, .. } if text.ends_with("it")) {}
    chat.call("session.stop", json!({})).await;
    chat.wait().await;
    let reply = chat.records::<AssistantMessage>().await.pop().unwrap();
    assert_eq!((&*reply.text, reply.finish), ("half of it", Finish::Stopped));
}

#[tokio::test]
async fn a_message_still_queued_at_exit_is_given_back() {
    let scratch = Scratch::new();
    let provider = scratch.script([say("…").ending(Ending::Stalled)]).await;
    let chat = scratch.chat("standard").await;
    chat.send("first").await;
    provider.step(0).await;
    chat.send("do not lose me").await;
    chat.host.shutdown().await;

    let chat = Chat { host: Host::boot(scratch.options()).await.unwrap(), ..chat };
    chat.turn("again").await;
    assert_says(&chat.records::<Notice>().await[0].text, "do not lose me");
}

#[tokio::test]
async fn a_failed_turn_can_be_retried_without_repeating_its_message() {
    let scratch = Scratch::new();
    let provider = scratch.script([refuse(401, "wrong key")]).await;
    let chat = scratch.chat("standard").await;
    chat.send("go").await;
    assert!(matches!(chat.wait().await, Some(TurnEnd::Failed { .. })));
    chat.call("session.retry", json!({})).await;
    assert_eq!(chat.wait().await, Some(TurnEnd::Completed));
    assert_eq!(provider.steps()[0].raw, provider.steps()[1].raw);
}

#[tokio::test]
async fn a_changed_permission_reaches_the_model_without_changing_the_prefix() {
    let scratch = Scratch::new();
    let provider = scratch.script([]).await;
    let chat = scratch.chat("standard").await;
    chat.turn("one").await;
    chat.call("session.configure", json!({ "choices": { "permission": "read-only" } })).await;
    chat.turn("two").await;
    let [first, second] = &provider.steps()[..] else { panic!("two steps") };
    assert!(second.messages().starts_with(first.messages()) && first.body["tools"] == second.body["tools"]);
    assert_says(&Value::from(&second.messages()[first.messages().len()..]).to_string(), "read-only");
}

#[tokio::test]
async fn only_a_blank_session_changes_its_preset() {
    let scratch = Scratch::new();
    scratch.write_home(
        "presets/pirate/agent.cordis.yml",
        "- {id: persona, name: persona, config: {text: Arr}}\n- {id: fs, name: tool-fs}",
    );
    let provider = scratch.script([]).await;
    let chat = scratch.chat("standard").await;
    chat.call("session.configure", json!({ "choices": { "preset": "pirate" } })).await;
    chat.turn("go").await;
    assert_eq!(provider.last().texts("system"), ["Arr"]);
    assert_says(&chat.try_call("session.configure", json!({ "choices": { "preset": "standard" } })).await.unwrap_err(), "blank");
}

#[tokio::test]
async fn empty_and_oversized_messages_are_refused() {
    let scratch = Scratch::new();
    let _provider = scratch.script([]).await;
    let chat = scratch.chat("standard").await;
    for (text, cause) in [(" \n".to_owned(), "empty"), ("x".repeat((8 << 20) + 1), "8 MiB")] {
        assert_says(
            &chat.try_call("session.send", json!({ "content": [{ "text": text }], "delivery": "queue" })).await.unwrap_err(),
            cause,
        );
    }
}

struct Parrot;

#[async_trait]
impl AgentLoop for Parrot {
    async fn run(&self, turn: Turn, inbox: &dyn Inbox) -> Result<(), Failure> {
        inbox.deliver(Vec::new())?;
        turn.agent.append(vec![AssistantMessage { text: "Polly".to_owned(), ..AssistantMessage::default() }.into()])?;
        Ok(())
    }
}

#[tokio::test]
async fn another_loop_can_take_the_loops_row() {
    let scratch = Scratch::new();
    let provider = scratch.script([]).await;
    let parrot =
        Plugin::new("parrot", "", |ctx: Ctx, _: NoConfig| async move { Ok(ctx.provide(LOOP, Arc::new(Parrot))?) }).provides(LOOP);
    let options = Options { plugins: vec![parrot], patch: "- {id: agent-loop, name: parrot}".to_owned(), ..scratch.options() };
    let chat = scratch.chat_on(Host::boot(options).await.unwrap(), "standard").await;
    chat.turn("hello").await;
    assert_eq!(chat.records::<AssistantMessage>().await[0].text, "Polly");
    assert!(provider.steps().is_empty());
}

#[tokio::test]
async fn unloading_the_loop_stops_its_agents_and_waits_for_them() {
    let scratch = Scratch::new();
    let _provider = scratch.script([call("wait", json!({}))]).await;
    let chat = scratch.chat("standard").await;
    let _gate = gate(&chat);
    chat.send("go").await;
    until_called(&chat).await;
    let agent = chat.host.ctx().get(AGENTS).unwrap().get(&chat.session).unwrap();
    chat.host.row("agent-loop").await.unwrap().dispose().await;
    assert!(!agent.is_running());
    assert_eq!(*chat.records::<TurnEnd>().await[0], TurnEnd::Stopped);
    assert!(agent.surface().open_calls().is_empty());
}

#[tokio::test]
async fn a_session_has_one_writer_until_it_is_closed() {
    let scratch = Scratch::new();
    let _provider = scratch.script([]).await;
    let chat = scratch.chat("standard").await;
    chat.turn("go").await;
    assert_says(&scratch.weft(&["run", "--continue", "more"]).await.failed(), "another Weft process");
    chat.call("session.close", json!({})).await;
    scratch.weft(&["run", "--continue", "more"]).await.ok();
}
