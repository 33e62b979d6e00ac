//! What the model sees and says, in no provider's format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::card::Card;
use crate::event::{Millis, Seq};
use crate::is_default;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "role", rename_all = "camelCase")]
pub enum Message {
    User(Arc<UserMessage>),
    Assistant(Arc<AssistantMessage>),
    Tool(Arc<ToolResult>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Part {
    Text(String),
    /// `data` is base64.
    Image {
        media_type: String,
        data: String,
    },
}

/// The text parts, a blank line between them.
pub fn text_of(parts: &[Part]) -> String {
    let texts: Vec<&str> =
        parts.iter().filter_map(|part| if let Part::Text(text) = part { Some(&**text) } else { None }).collect();
    texts.join("\n\n")
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct UserMessage {
    pub content: Vec<Part>,
    /// What injected it (`instructions`, `skills`, `job`, `summary`…). Absent when a person wrote it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: Option<String>,
}

impl UserMessage {
    pub fn human(text: impl Into<String>) -> Self {
        Self { content: vec![Part::Text(text.into())], source: None }
    }

    pub fn injected(source: impl Into<String>, text: impl Into<String>) -> Self {
        Self { content: vec![Part::Text(text.into())], source: Some(source.into()) }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
pub struct AssistantMessage {
    pub text: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reasoning: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub calls: Vec<ToolCall>,
    /// `provider/model`.
    pub model: String,
    /// What the adapter must send back to that same model: signatures, encrypted reasoning, field names.
    #[serde(default, skip_serializing_if = "is_default")]
    pub replay: Option<Value>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: Option<Usage>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub finish: Finish,
    #[serde(default, skip_serializing_if = "is_default")]
    pub first_token: Option<Millis>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Finish {
    #[default]
    Complete,
    /// The output limit cut it off.
    Length,
    /// The user stopped the turn; this is the text that had arrived.
    Stopped,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, so not always JSON.
    pub arguments: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    /// All of the prompt, cached or not.
    pub input: u64,
    /// All of the reply, reasoning included.
    pub output: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cache_read: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cache_write: u64,
    /// In US dollars, where the model's prices are known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cost: Option<f64>,
}

/// A call is about to run. A program's inner calls name their `parent` and carry their own arguments.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct CallStart {
    pub id: String,
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub parent: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub arguments: Option<Value>,
}

/// Logged when its call ends. The model's history orders results as their calls were, and leaves out inner ones.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    pub id: String,
    pub name: String,
    pub content: Vec<Part>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_error: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub card: Option<Card>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub parent: Option<String>,
}

/// Changes the model's history from here on. The replaced events stay in the log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SurfaceReplace {
    /// `summary`, `prune`, `attachment`…
    pub reason: String,
    pub spans: Vec<Span>,
    /// What writing a summary cost.
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: Option<Usage>,
}

/// The messages from the one whose seq is `first` to the one whose seq is `last`, in the history's order, give way to `with`,
/// which takes over the seq `first`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Span {
    pub first: Seq,
    pub last: Seq,
    pub with: Message,
}
