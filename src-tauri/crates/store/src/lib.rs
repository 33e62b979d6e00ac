//! The event log in SQLite, search over it, and the snapshots that a rewind restores.

mod database;
mod event_log;
mod fault;
mod history;
mod private_files;
mod rescue;
mod rewind;
mod search;
mod session_tools;

use weft_kernel::Plugin;
use weft_protocol::CommandError;

pub fn plugins() -> Vec<Plugin> {
    vec![event_log::plugin(), history::plugin(), rewind::plugin(), session_tools::plugin()]
}

type Reply<T> = Result<T, CommandError>;

/// For work that grows with a session or a workspace.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> Reply<T> + Send + 'static) -> Reply<T> {
    tokio::task::spawn_blocking(work).await?
}
