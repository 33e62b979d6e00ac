//! What the model is told besides the conversation. The host provides the registries.

use std::sync::Arc;

use async_trait::async_trait;
use weft_kernel::{Key, Registry, Waterfall};
use weft_protocol::provider::Route;

use crate::agent::AgentRef;
use crate::tool::Tool;

/// Parts of the system prompt. A change here breaks the provider's prompt cache, so they hold only what lasts.
pub const SECTIONS: Key<Registry<Section>> = Key::new("promptSections");

/// Facts that change, sent as appended messages whose `source` is the name that they are registered under.
pub const CONTEXT: Key<Registry<dyn ContextSource>> = Key::new("contextSources");

/// Shapes the system prompt and the offered tools: at each turn's start, and whenever the tools or sections change.
pub const COMPOSE: Waterfall<Offer, Offer> = Waterfall::new("prompt/compose");

pub struct Section {
    /// Lower comes first; the persona is 0.
    pub rank: i32,
    pub text: String,
}

#[async_trait]
pub trait ContextSource: Send + Sync {
    /// Asked before every request, so it must be quick; look at the disk only at `turn_start`. The text is sent when it differs
    /// from this source's last message in the history, so also after a compaction took that away. `None` sends nothing.
    async fn current(&self, agent: &AgentRef, turn_start: bool) -> Option<String>;
}

#[derive(Clone)]
pub struct Offer {
    pub agent: AgentRef,
    pub route: Route,
    /// In order; joined by blank lines.
    pub sections: Vec<String>,
    /// Sorted by name. The model can call only these; programs can call every tool in scope.
    pub tools: Vec<Arc<dyn Tool>>,
}
