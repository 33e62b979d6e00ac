//! Handing a task to another agent and waiting for its answer.

use async_trait::async_trait;
use serde_json::Value;
use weft_kernel::{Key, Registry};
use weft_protocol::session::SessionId;

use crate::tool::{Call, ToolError};

/// By the name that a row's `provider` gives: `spawn` (a clean child), `fork` (one that knows the parent's history), or an
/// outside agent. The host provides the registry.
pub const DELEGATES: Key<Registry<dyn Delegate>> = Key::new("delegates");

#[async_trait]
pub trait Delegate: Send + Sync {
    /// Runs the task to its end within the limits on depth and concurrency, and stops it when the call is cancelled or the
    /// future dropped. `started` gets the child's session, if it has one. The answer is text, or a value that fits `schema`.
    async fn run(&self, call: &Call, task: Task, started: &OnStarted<'_>) -> Result<Value, ToolError>;
}

pub type OnStarted<'a> = dyn Fn(&SessionId) + Send + Sync + 'a;

#[derive(Debug, Clone, Default)]
pub struct Task {
    /// A few words; the child's title.
    pub label: String,
    pub prompt: String,
    /// `provider/model`, in place of the parent's.
    pub model: Option<String>,
    /// JSON Schema for the answer.
    pub schema: Option<Value>,
}
