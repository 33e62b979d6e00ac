use serde_json::json;
use weft_contracts::store::{STORE, now};
use weft_host::{Host, Options, Profile};
use weft_protocol::schedule::{ListSchedules, Schedule};
use weft_tests::{Chat, Provider, Scratch, assert_says, call, say};

use super::chat_with;

const ROWS: &str = "- { id: schedule, name: schedule }";

async fn listed(chat: &Chat) -> Vec<Schedule> {
    chat.host.call(ListSchedules { session: chat.session.clone() }).await.unwrap()
}

#[tokio::test]
async fn a_schedule_that_cannot_be_kept_is_refused_with_the_reason() {
    let cases = [
        (json!({}), "Give `after_seconds` or `at`"),
        (json!({ "at": "tomorrow" }), "a date and a time"),
        (json!({ "at": "2001-01-01T09:00" }), "within the coming year"),
        (json!({ "after_seconds": u64::MAX }), "within the coming year"),
        (json!({ "every_seconds": 1 }), "60 seconds to a year"),
    ];
    let calls = cases.clone().map(|(mut arguments, _)| {
        arguments["prompt"] = json!("p");
        call("schedule_create", arguments)
    });
    let scratch = Scratch::new();
    let (provider, chat) = (scratch.script(calls).await, chat_with(&scratch, ROWS).await);
    chat.turn("Go.").await;
    assert_eq!(provider.last().results().len(), cases.len());
    provider.last().results().iter().zip(cases).for_each(|(result, (_, expected))| assert_says(result, expected));
    assert_eq!(listed(&chat).await, []);
}

#[tokio::test]
async fn schedules_outlive_a_restart_and_a_day_of_missed_times_fires_once() {
    let scratch = Scratch::new();
    let create = call("schedule_create", json!({ "prompt": "often", "every_seconds": 600 }))
        .and_call("schedule_create", json!({ "prompt": "once", "after_seconds": 0 }))
        .and_call("schedule_create", json!({ "prompt": "never", "after_seconds": 1 }));
    let (provider, chat) = (scratch.script([create, say("Set.")]).await, chat_with(&scratch, ROWS).await);
    chat.turn("Go.").await;
    let [_, never, often] = listed(&chat).await.try_into().unwrap();
    chat.call("schedules.delete", json!({ "id": never.id })).await;
    let (store, key) = (chat.host.ctx().get(STORE).unwrap(), format!("{}/{}", often.session, often.id));
    let mut missed = store.get("schedules/1", &key).unwrap().unwrap();
    missed["schedule"]["due"] = json!(now() - 86_400_000);
    store.put("schedules/1", &key, Some(&missed)).unwrap();
    chat.host.shutdown().await;

    let host = Host::boot(Options { profile: Profile::Desktop, ..scratch.options() }).await.unwrap();
    let chat = Chat { host, session: chat.session };
    let said = provider.step(3).await.texts("user");
    let fired: Vec<&str> = said.iter().filter(|text| text.contains("Sent by")).filter_map(|text| text.lines().next()).collect();
    assert_eq!(fired, ["often", "once"]);
    let [left] = listed(&chat).await.try_into().unwrap();
    assert!(left.prompt == "often" && left.due > now() + 300_000);
}

#[tokio::test]
async fn a_rewind_undoes_the_making_and_the_cancelling_of_schedules() {
    let create = |prompt: &str| call("schedule_create", json!({ "prompt": prompt, "after_seconds": 600 }));
    let provider = Provider::answering(move |request| match request.step {
        0 => create("first"),
        2 => create("second").and_call("schedule_delete", json!({ "id": request.results()[0].split(' ').next() })),
        _ => say("Done."),
    })
    .await;
    let scratch = Scratch::new();
    scratch.point_at(&provider);
    let chat = chat_with(&scratch, ROWS).await;
    let prompts = async || listed(&chat).await.into_iter().map(|schedule| schedule.prompt).collect::<Vec<_>>();
    chat.turn("One.").await;
    chat.turn("Two.").await;
    assert_eq!(prompts().await, ["second"]);
    chat.call("rewind.apply", json!({ "turn": 2, "files": true, "conversation": true, "overwrite": [] })).await;
    assert_eq!(prompts().await, ["first"]);
    chat.call("rewind.undo", json!({})).await;
    assert_eq!(prompts().await, ["second"]);
}
