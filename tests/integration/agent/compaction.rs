use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use weft_protocol::context::{CompactionEnd, MeasureContext};
use weft_protocol::message::{SurfaceReplace, ToolResult};
use weft_tests::{Chat, Provider, Reply, Request, Scratch, assert_says, call, refuse, say};

use super::{chat_with, failure_of, notices};

const ROWS: &str = "
- { id: persona, name: persona }
- { id: instructions, name: agent-instructions }
- { id: fs, name: tool-fs }
- { id: basic, name: compaction-basic }
- { id: command, name: command-compact }
- { id: pruner, name: compaction-tool-result-pruner }
";

async fn open(scratch: &Scratch, provider: &Provider, window: usize) -> Chat {
    scratch.configure(provider, |settings| settings["providers"]["test"]["models"][0]["contextWindow"] = json!(window));
    for kilobytes in [1, 4, 7, 20, 40] {
        scratch.write(format!("{kilobytes}.txt"), format!("{}\n", "中x".repeat(24)).repeat(kilobytes * 10));
    }
    chat_with(scratch, ROWS).await
}

fn read(kilobytes: usize) -> Reply {
    call("read", json!({ "file_path": format!("{kilobytes}.txt") }))
}

fn too_long() -> Reply {
    refuse(400, "The input exceeds the context window of this model.")
}

/// Holds every request to `limit` tokens, and answers the steps that fit with `replies`, in order.
async fn limited(limit: usize, replies: Vec<Reply>) -> Provider {
    let next = AtomicUsize::new(0);
    Provider::serving(move |request| match request {
        _ if request.raw.len() / 4 > limit => too_long(),
        _ if request.is_step() => replies.get(next.fetch_add(1, Ordering::SeqCst)).cloned().unwrap_or_else(|| say("finished")),
        _ => say("the notes"),
    })
    .await
}

fn summaries(provider: &Provider) -> Vec<Request> {
    provider.requests().into_iter().filter(|request| !request.is_step()).collect()
}

async fn reasons(chat: &Chat) -> Vec<String> {
    chat.records::<SurfaceReplace>().await.iter().map(|replace| replace.reason.clone()).collect()
}

#[tokio::test]
async fn forty_large_reads_in_one_turn_never_overflow_and_the_request_stays() {
    let (scratch, provider) = (Scratch::new(), limited(32_000, vec![read(20); 40]).await);
    scratch.write("AGENTS.md", "rule-81");
    let chat = open(&scratch, &provider, 32_000).await;
    chat.turn("Read them all, exactly so.").await;
    assert_eq!(provider.steps().len(), 41, "a request was refused");
    for step in provider.steps() {
        let said = step.texts("user");
        assert_eq!(said.iter().filter(|text| *text == "Read them all, exactly so.").count(), 1);
        assert_eq!(said.iter().filter(|text| text.contains("rule-81")).count(), 1);
        assert!(step.results().last().is_none_or(|latest| latest.len() > 19_000), "the unread result was cut");
    }
    let reasons = reasons(&chat).await;
    assert!(reasons[0] == "prune" && reasons.contains(&"summary".to_owned()), "{reasons:?}");
    assert_eq!(chat.records::<ToolResult>().await.len(), 40, "the log lost a result");
}

#[tokio::test]
async fn a_summary_request_is_the_cached_prefix_and_an_instruction() {
    let (scratch, provider) = (Scratch::new(), limited(100_000, vec![read(4); 6]).await);
    let chat = open(&scratch, &provider, 100_000).await;
    chat.send("/compact").await;
    chat.wait().await;
    assert_says(&notices(&chat).await, "too short");
    chat.turn("Go.").await;
    chat.turn("/compact the parser").await;
    let (summary, last) = (summaries(&provider).remove(0), provider.last());
    let (instruction, prefix) = summary.messages().split_last().unwrap();
    assert!(last.messages().starts_with(prefix) && summary.body["tools"] == last.body["tools"]);
    assert_eq!(summary.body["tool_choice"], "none");
    assert_says(&instruction.to_string(), "the parser");

    chat.turn("More.").await;
    let before = provider.last();
    assert!(before.holds("the notes") && before.raw.len() < last.raw.len() * 2 / 3);
    chat.call("session.close", json!({})).await;
    chat.turn("Again.").await;
    assert!(provider.last().messages().starts_with(before.messages()), "the reopened history differs");
}

#[tokio::test]
async fn usage_that_stays_near_full_stops_the_turn_and_says_why() {
    let scratch = Scratch::new();
    let provider = Provider::answering(|_| Reply { prompt_tokens: Some(95_000), ..read(4) }).await;
    let chat = open(&scratch, &provider, 100_000).await;
    assert_says(&failure_of(&chat, "Go.").await, "3 compactions in a row freed too little");
    assert!(provider.steps().len() <= 6 && summaries(&provider).len() <= 4);
}

#[tokio::test]
async fn a_floor_above_the_window_is_named_before_any_request() {
    let (scratch, provider) = (Scratch::new(), Provider::scripted([]).await);
    scratch.write("AGENTS.md", "A rule. ".repeat(5000));
    let chat = open(&scratch, &provider, 8000).await;
    assert_says(&failure_of(&chat, "Go.").await, "room for 8000. The largest parts are the `instructions` context");
    assert!(provider.requests().is_empty());
}

#[tokio::test]
async fn a_summary_that_is_too_long_to_ask_for_is_written_in_pieces() {
    let scratch = Scratch::new();
    let provider = Provider::serving(|request| match request {
        _ if request.is_step() => {
            if request.step < 12 {
                read(7)
            } else {
                say("finished")
            }
        }
        _ if request.raw.len() > 20_000 => too_long(),
        _ => say("the notes"),
    })
    .await;
    let chat = open(&scratch, &provider, 20_000).await;
    chat.turn("Go.").await;
    assert!(provider.last().holds("the notes"));
    assert!(summaries(&provider).iter().any(|request| request.holds("[earlier notes]") && request.tools().is_empty()));
}

#[tokio::test]
async fn a_failed_summary_keeps_the_history_and_says_why() {
    let scratch = Scratch::new();
    let provider = Provider::serving(|request| match request.step {
        _ if !request.is_step() => refuse(400, "no summaries today"),
        0..6 => read(4),
        _ => say("finished"),
    })
    .await;
    let chat = open(&scratch, &provider, 100_000).await;
    chat.turn("Go.").await;
    chat.turn("/compact").await;
    assert_says(chat.records::<CompactionEnd>().await[0].problem.as_ref().unwrap(), "no summaries today");
    assert!(reasons(&chat).await.is_empty());
}

#[tokio::test]
async fn a_provider_that_always_overflows_ends_the_turn() {
    let scratch = Scratch::new();
    let provider = Provider::answering(|request| if request.step < 8 { read(7) } else { too_long() }).await;
    let chat = open(&scratch, &provider, 200_000).await;
    assert_says(&failure_of(&chat, "Go.").await, "exceeds the context window");
    assert!(provider.steps().len() <= 12 && provider.last().raw.len() < provider.steps()[8].raw.len() / 2);
}

/// The provider refuses a history that parts a call from its result, so each turn completing shows that none did.
#[tokio::test]
async fn random_sessions_go_on_with_their_latest_request_whatever_the_window() {
    let mut summaries = 0;
    for seed in 0..10 {
        let mut random = fastrand::Rng::with_seed(seed);
        let limit = random.usize(6000..30_000);
        let mut replies = Vec::new();
        for _ in 0..4 {
            for _ in 0..random.usize(0..9) {
                let calls = (0..random.usize(1..5)).flat_map(|_| read([1, 4, 7, 20, 40][random.usize(..5)]).calls).collect();
                replies.push(Reply { calls, ..say("Reading.".repeat(random.usize(..200))) });
            }
            replies.push(say("Done."));
        }
        let (scratch, provider) = (Scratch::new(), limited(limit, replies).await);
        // In every other session the settings promise more room than there is.
        let chat = open(&scratch, &provider, if seed % 2 == 0 { limit } else { 200_000 }).await;
        for turn in 0..4 {
            let (request, first) = (format!("Request {turn} of seed {seed}."), provider.steps().len());
            chat.turn(&request).await;
            assert!(provider.steps()[first..].iter().all(|step| step.texts("user").contains(&request)), "{request}");
        }
        summaries += provider.requests().len() - provider.steps().len();
    }
    assert!(summaries >= 10, "these sessions were hardly compacted");
}

#[tokio::test]
async fn the_meter_follows_the_history_and_adds_up_every_request() {
    let (scratch, provider) = (Scratch::new(), limited(100_000, vec![read(7); 6]).await);
    let chat = open(&scratch, &provider, 100_000).await;
    let measure = async || chat.host.call(MeasureContext { session: chat.session.clone() }).await.unwrap();
    chat.turn("Go.").await;
    let full = measure().await;
    assert_eq!(full.window, 100_000);
    assert!(full.used.abs_diff(provider.last().raw.len() as u64 / 4) < 50 && full.parts.results > full.used * 3 / 4, "{full:?}");
    chat.turn("/compact").await;
    let compacted = measure().await;
    assert!(compacted.used < full.used / 2);
    assert_eq!(compacted.total.input, provider.requests().iter().map(|request| request.raw.len() as u64 / 4).sum::<u64>());
}

#[tokio::test]
async fn notes_that_the_output_limit_cut_off_say_so() {
    let provider = Provider::serving(|request| match request.step {
        _ if !request.is_step() => Reply::wire([weft_tests::chunk(json!({ "content": "Done: half" }), Some("length"))]),
        0..6 => read(7),
        _ => say("Done."),
    })
    .await;
    let scratch = Scratch::new();
    let chat = open(&scratch, &provider, 100_000).await;
    for text in ["Go.", "/compact", "More."] {
        chat.turn(text).await;
    }
    assert_says(&provider.last().texts("user").concat(), "Done: half\n[The notes were cut off");
}
