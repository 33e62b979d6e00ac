//! The Agent Client Protocol, in both directions: Weft as an editor's agent, and other agents as Weft's subagents.

mod agent;
mod delegate;
mod wire;

pub use agent::serve;
use weft_kernel::Plugin;

pub fn plugins() -> Vec<Plugin> {
    vec![delegate::plugin()]
}
