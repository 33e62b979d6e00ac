//! Requests to a model, as the log records them. With the history at that point, these rebuild the exact body.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::is_default;
use crate::provider::Route;

/// All of a request but its messages. Logged when it differs from the last one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct RequestHeader {
    pub route: Route,
    pub system: String,
    pub tools: Vec<Arc<ToolSpec>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// JSON Schema.
    pub parameters: Value,
}

/// A step begins: the latest header and the history as it stands go to the model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RequestStart {
    /// About how many tokens the prompt holds; adapters fit the output limit into what is left of the window.
    pub prompt_tokens: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RequestRetry {
    /// The retry that comes next, counted from 1.
    pub attempt: u32,
    pub of: u32,
    pub delay_ms: u64,
    pub failure: Failure,
}

/// The model is asked to name the session, with one message and none of the history.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct TitleRequest {
    pub header: Arc<RequestHeader>,
    pub prompt: String,
}

/// Why a request or a turn failed. The message names the cause and the cure, and holds no key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// The context window that an overflow error named.
    #[serde(default, skip_serializing_if = "is_default")]
    pub window: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum FailureKind {
    /// No model is chosen, or the provider's settings are wrong.
    Settings,
    Key,
    Quota,
    RateLimit,
    /// The history does not fit the model's window.
    Overflow,
    /// The provider refused the request as it stands.
    Rejected,
    Server,
    Network,
    /// The log could not be written.
    Storage,
    Other,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string(), window: None }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
