//! The checklist, plan mode, questions, goals, the repeat reminder and titles.

use serde_json::json;
use weft_host::{Host, Options, Profile};
use weft_protocol::ask::{Answer, Chosen, GrantSpan};
use weft_protocol::goal::{Goal, GoalChange, GoalStatus};
use weft_protocol::session::SessionTitle;
use weft_protocol::todo::TodoList;
use weft_tests::{Chat, Ending, Reply, Scratch, assert_says, call, patiently, say};

async fn goal(chat: &Chat) -> Goal {
    chat.records::<GoalChange>().await.pop().unwrap().goal.clone().unwrap()
}

fn work() -> [Reply; 2] {
    [call("get_goal", json!({})), say("Not yet.")]
}

#[tokio::test]
async fn the_checklist_is_logged_whole_and_a_bad_one_changes_nothing() {
    let scratch = Scratch::new();
    let write = |status: &str| {
        call("todo_write", json!({ "todos": [{ "content": "a", "status": "completed" }, { "content": "b", "status": status }] }))
    };
    let (provider, chat) = (scratch.script([write("in_progress"), write("later")]).await, scratch.chat("standard").await);
    chat.turn("Go.").await;
    assert_eq!(provider.last().results()[0], "1 of 2 done.");
    assert_says(&provider.last().results()[1], "in_progress");
    assert_eq!(chat.records::<TodoList>().await.len(), 1);
}

#[tokio::test]
async fn plan_mode_writes_nothing_until_a_plan_is_approved() {
    let scratch = Scratch::new();
    let write = |name: &str| call("write", json!({ "file_path": name, "content": "x" }));
    let plan = || call("exit_plan_mode", json!({ "plan": "# Plan" }));
    let provider = scratch.script([write("a"), plan(), write("b"), plan(), write("c")]).await;
    let chat = scratch.chat("standard").await;
    chat.send("/plan Add a file.").await;
    chat.answer(Answer::Deny { feedback: "smaller-7".into() }).await;
    provider.step(3).await;
    chat.allow(GrantSpan::Once).await;
    chat.wait().await;
    assert_eq!(["a", "b", "c"].map(|name| scratch.workspace.join(name).exists()), [false, false, true]);
    let steps = provider.steps();
    assert!(steps[0].holds("Plan mode is on") && steps[2].holds("smaller-7") && steps[4].holds("Plan mode is off"));
    assert_eq!(steps[0].body["tools"], steps[5].body["tools"]);
}

#[tokio::test]
async fn a_question_waits_for_its_answer_and_is_not_offered_with_no_one_there() {
    let scratch = Scratch::new();
    assert!(!scratch.run(&[], []).await.last().tools().contains(&"ask_user_question"));
    let question = json!({ "id": "db", "question": "Which?", "options": [{ "label": "SQLite" }] });
    let ask = |questions| call("ask_user_question", json!({ "questions": questions }));
    let provider = scratch.script([ask(json!([question, question])), ask(json!([question]))]).await;
    let chat = scratch.chat("standard").await;
    chat.send("Go.").await;
    chat.answer(Answer::Chosen {
        answers: vec![Chosen { id: "db".into(), selected: vec!["SQLite".into(), "in memory".into()] }],
    })
    .await;
    chat.wait().await;
    assert_says(&provider.last().results()[0], "an id of its own");
    assert_eq!(provider.last().results()[1], "db: SQLite; in memory");
}

#[tokio::test]
async fn a_goal_runs_to_its_budget_which_only_the_user_can_raise() {
    let scratch = Scratch::new();
    let create = [call("create_goal", json!({ "objective": "aim-5", "max_goal_rounds": 2 })), say("Started.")];
    let raise = [call("update_goal", json!({ "action": "edit", "max_goal_rounds": 9 })), say("Tried.")];
    let complete = [call("update_goal", json!({ "action": "complete", "revision": 2 })), say("Met.")];
    let (provider, chat) = (scratch.script([create, raise, work(), complete].concat()).await, scratch.chat("standard").await);
    chat.turn("Go.").await;
    assert_eq!((goal(&chat).await.status, provider.steps().len()), (GoalStatus::Spent, 4));
    assert!(provider.last().holds("Round 2 of 2") && provider.last().holds("Only a turn that the user started"));
    chat.call("session.close", json!({})).await;
    let resume = json!({ "content": [{ "text": "/goal resume" }], "delivery": "queue" });
    assert_says(&chat.try_call("session.send", resume).await.unwrap_err(), "/goal budget 4");
    chat.send("/goal budget 9").await;
    chat.turn("/goal resume").await;
    let ended = goal(&chat).await;
    assert_eq!((ended.status, ended.round, provider.steps().len()), (GoalStatus::Complete, 4, 8));
}

#[tokio::test]
async fn a_goal_pauses_when_it_is_stopped_or_its_rounds_do_nothing() {
    let scratch = Scratch::new();
    let (provider, chat) = (scratch.script([say("…").ending(Ending::Stalled)]).await, scratch.chat("standard").await);
    chat.send("/goal Make it fast").await;
    assert!(provider.step(0).await.holds("Round 1 of 256"));
    chat.call("session.stop", json!({})).await;
    chat.wait().await;
    assert_eq!(goal(&chat).await.status, GoalStatus::Paused);
    let stop = json!({ "content": [{ "text": "/goal stop" }], "delivery": "queue" });
    assert_says(&chat.try_call("session.send", stop).await.unwrap_err(), "pause, resume");
    chat.turn("/goal resume").await;
    assert_eq!((goal(&chat).await.reason.unwrap(), provider.steps().len()), ("The last rounds did no work.".to_owned(), 4));
}

#[tokio::test]
async fn the_same_call_with_the_same_result_earns_a_reminder() {
    let results = Scratch::new().results(&[], vec![call("read", json!({ "file_path": "none" })); 9]).await;
    let reminded: Vec<usize> = (1..=9).filter(|count| results[count - 1].contains("times in a row")).collect();
    assert_eq!(reminded, [3, 5, 8]);
}

#[tokio::test]
async fn a_title_is_written_beside_the_turn_unless_the_user_gave_one_or_the_run_is_one_shot() {
    let (scratch, prompt) = (Scratch::new(), "Find out why the parser drops the last line of a file, and mend it.");
    let provider = scratch.script([say("Done."), say("Done."), say("…").ending(Ending::Stalled)]).await;
    scratch.weft(&["run", prompt]).await.ok();
    let host = Host::boot(Options { profile: Profile::Desktop, ..scratch.options() }).await.unwrap();
    let (named, unnamed) = (scratch.chat_on(host.clone(), "standard").await, scratch.chat_on(host, "standard").await);
    named.call("session.rename", json!({ "title": "Mine" })).await;
    named.turn(prompt).await;
    unnamed.send(prompt).await;
    assert_eq!(patiently(async || unnamed.records::<SessionTitle>().await.pop()).await.unwrap().title, "A short summary");
    assert_eq!(named.call("session.get", json!({})).await["title"], "Mine");
    let [asked] = provider.requests().into_iter().filter(|request| !request.is_step()).collect::<Vec<_>>().try_into().unwrap();
    let seq = unnamed.events().await.iter().find(|event| event.payload.name() == "title/request").unwrap().seq;
    assert_eq!(unnamed.call("trajectory.request", json!({ "seq": seq })).await["body"].as_str().unwrap().as_bytes(), asked.raw);
}
