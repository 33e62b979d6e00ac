//! The event log in SQLite, search over it, and the snapshots that a rewind restores.

mod database;
mod event_log;
mod fault;
mod private_files;
mod search;

use weft_kernel::Plugin;

pub fn plugins() -> Vec<Plugin> {
    vec![event_log::plugin()]
}
