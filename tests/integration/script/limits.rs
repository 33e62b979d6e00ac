use std::time::Duration;

use serde_json::json;
use weft_protocol::ask::GrantSpan;
use weft_tests::{Provider, Reply, Scratch, assert_says, bash, call, patiently};

use super::{open, play, start, tool_plugin, view};

fn to_reach(server: &Provider) -> String {
    format!("http:{}", server.url.split('/').nth(2).unwrap())
}

async fn pass(seconds: u64) {
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(seconds)).await;
    tokio::time::resume();
}

#[tokio::test]
async fn storage_has_a_quota_and_deleting_makes_room() {
    let scratch = Scratch::new();
    let code = tool_plugin("t", "({ key, mb }) => mb ? ctx.storage.set(key, 'x'.repeat(mb << 20)) : ctx.storage.delete(key)");
    let set = |key: &str, mb: u32| call("t", json!({ "key": key, "mb": mb }));
    let steps = vec![
        (start("p", &code, &["storage"]), "running"),
        (set("a", 1), "Done"),
        (set("b", 7), "may store 8 MB"),
        (set("a", 0), "Done"),
        (set("b", 7), "Done"),
    ];
    play(&scratch, &open(&scratch, "cordis").await, steps).await;
}

#[tokio::test]
async fn a_long_response_and_endless_redirects_are_refused() {
    let scratch = Scratch::new();
    let server = Provider::serving(|request| match request.path.ends_with("again") {
        true => Reply { status: Some(302), ..Reply::json(&json!({})) }.header("location", "again"),
        false => Reply::wire(vec![vec![b'x'; 1 << 20]; 17]),
    })
    .await;
    let get = |path: &str| call("t", json!({ "url": format!("{}/{path}", server.url) }));
    let steps = vec![
        (
            start("p", &tool_plugin("t", "({ url }) => fetch(url, { method: 'POST', body: '0' })"), &[&to_reach(&server)]),
            "running",
        ),
        (get("long"), "longer than 16 MB"),
        (get("again"), "too many redirects"),
    ];
    play(&scratch, &open(&scratch, "cordis").await, steps).await;
}

#[tokio::test]
async fn registrations_are_limited_in_number_and_size() {
    let scratch = Scratch::new();
    let applying = |body: &str| start("p", &format!("export function apply(ctx) {{ {body} }}"), &[]);
    let listeners = |count: u32| applying(&format!("for (let i = 0; i < {count}; i++) ctx.on('e', () => {{}})"));
    let steps = vec![
        (listeners(1001), "may register 1000 things"),
        (applying("ctx.prompt.section('s', 'x'.repeat(256 << 10))"), "may hold 256 KB"),
        (listeners(1000), "running"),
    ];
    play(&scratch, &open(&scratch, "cordis").await, steps).await;
}

#[tokio::test]
async fn a_guard_that_never_answers_refuses_and_such_a_listener_is_left_behind() {
    let cases =
        [("guard", "ctx.tools.guard(hang)", 15, "gave no answer in 15s"), ("watch", "ctx.on('tool/result', hang)", 5, "ran")];
    for (capability, registration, seconds, expected) in cases {
        let scratch = Scratch::new();
        let code = format!(
            "const hang = ({{ tool }}) => tool === 'bash' ? new Promise(() => console.log('hangs')) : undefined
            export function apply(ctx) {{ {registration} }}"
        );
        let provider = scratch.script([start("p", &code, &[capability]), bash("echo ran")]).await;
        let chat = scratch.chat("cordis").await;
        chat.send("Go.").await;
        chat.allow(GrantSpan::Once).await;
        provider.step(1).await;
        patiently(async || view(&chat, "p").await.logs.pop()).await.unwrap();
        pass(seconds).await;
        chat.wait().await;
        assert_says(provider.last().results().last().unwrap(), expected);
    }
}

#[tokio::test]
async fn a_start_and_a_call_that_never_end_are_given_up() {
    for (seconds, step, expected) in [(30, 1, "did not finish in 30s"), (120, 2, "120")] {
        let scratch = Scratch::new();
        let server = Provider::serving(|_| Reply::json(&json!({}))).await;
        let hang = format!(
            "async () => {{ await fetch('{}', {{ method: 'POST', body: '0' }}); await new Promise(() => {{}}) }}",
            server.url
        );
        let code = if step == 1 { format!("export const apply = {hang}") } else { tool_plugin("t", &hang) };
        let provider = scratch.script([start("p", &code, &[&to_reach(&server)]), call("t", json!({}))]).await;
        let chat = scratch.chat("cordis").await;
        chat.send("Go.").await;
        chat.allow(GrantSpan::Once).await;
        patiently(async || server.requests().pop()).await.unwrap();
        pass(seconds).await;
        assert_says(provider.step(step).await.results().last().unwrap(), expected);
    }
}

#[tokio::test]
async fn a_plugins_console_keeps_its_last_lines_and_their_starts() {
    let scratch = Scratch::new();
    let code = "export function apply() { for (let i = 0; i <= 100; i++) console.log(i + 'x'.repeat(3000)) }";
    let chat = open(&scratch, "cordis").await;
    play(&scratch, &chat, vec![(start("p", code, &[]), "running")]).await;
    let logs = view(&chat, "p").await.logs;
    assert_eq!((logs.len(), logs[0].len(), &logs[0][..2]), (100, 2000, "1x"));
}
