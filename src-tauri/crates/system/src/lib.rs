//! Files, processes, terminals and the sandbox.

mod files;
mod rules;
mod search;

use weft_kernel::Plugin;

pub fn plugins() -> Vec<Plugin> {
    vec![files::plugin()]
}

/// Becomes the helper that starts commands, and never returns, if this process was started as one.
pub fn run_helper_if_asked() {}
