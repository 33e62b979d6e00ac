//! What fills the model's window, and the compactions that make room in it.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::is_default;
use crate::message::Usage;
use crate::session::SessionId;

commands! {
    "session.context": MeasureContext => ContextMeter,
}

/// The history is about to shrink. Its `surface/replace` events follow, then `compaction/end`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct CompactionStart {
    pub cause: CompactionCause,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum CompactionCause {
    /// The window is nearly full.
    Threshold,
    /// The provider refused a request as too long.
    Overflow,
    /// The user asked.
    Request,
}

/// The model is asked for a summary: the first `prefix` messages of the history, then `prompt`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SummaryRequest {
    pub prefix: usize,
    pub prompt: String,
    /// Sent with no tools, in place of the session's system prompt and tools.
    pub system: Option<String>,
    pub max_tokens: Option<u64>,
    pub prompt_tokens: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct CompactionEnd {
    /// The prompt's tokens, before and after.
    pub before: u64,
    pub after: u64,
    /// Why no summary was written, if one was needed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub problem: Option<String>,
}

/// Out of date with each of the session's events.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct MeasureContext {
    pub session: SessionId,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct ContextMeter {
    /// In tokens; 0 until the session has made a request.
    pub window: u64,
    pub used: u64,
    /// They add up to about `used`.
    pub parts: ContextSize,
    /// Of every request so far, summaries included.
    pub total: Usage,
}

/// Estimated tokens of a prompt, by what they hold.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct ContextSize {
    pub system: u64,
    pub tools: u64,
    /// Instructions, the skill list, summaries and notices.
    pub injected: u64,
    pub user: u64,
    pub assistant: u64,
    pub results: u64,
}
