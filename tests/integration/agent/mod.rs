mod compaction;
mod context;
mod schedules;
mod steering;
mod subagents;

use weft_protocol::session::{Notice, TurnEnd};
use weft_tests::{Chat, Scratch};

/// A session of a preset with just these rows.
async fn chat_with(scratch: &Scratch, rows: &str) -> Chat {
    scratch.write_home("presets/own/agent.cordis.yml", rows);
    scratch.chat("own").await
}

async fn notices(chat: &Chat) -> String {
    chat.records::<Notice>().await.iter().map(|notice| format!("{}\n", notice.text)).collect()
}

async fn failure_of(chat: &Chat, text: &str) -> String {
    chat.send(text).await;
    match chat.wait().await {
        Some(TurnEnd::Failed { failure }) => failure.message,
        other => panic!("the turn should have failed, and ended with {other:?}"),
    }
}
