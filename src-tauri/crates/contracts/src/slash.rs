//! What the user can type after `/`. The host provides the registry.

use async_trait::async_trait;
use weft_kernel::{Key, Registry};
use weft_protocol::CommandError;
use weft_protocol::session::SlashCommand;

use crate::agent::AgentRef;

pub const SLASH: Key<Registry<dyn SlashSource>> = Key::new("slashCommands");

/// One command, or a changing list of them.
#[async_trait]
pub trait SlashSource: Send + Sync {
    async fn list(&self, agent: &AgentRef) -> Vec<SlashCommand>;

    /// Runs a command that `list` gave, and returns soon. It acts through the agent: `send` a message, `append` a notice,
    /// or work `between_turns`.
    async fn run(&self, agent: &AgentRef, name: &str, input: &str) -> Result<(), CommandError>;
}
