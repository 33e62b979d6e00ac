//! Files, processes, terminals and the sandbox.

mod files;
#[cfg(unix)]
mod helper;
mod process;
mod rules;
#[cfg(unix)]
mod sandbox;
mod search;
mod shell;
mod spill;
#[cfg(unix)]
mod terminal;

use weft_kernel::Plugin;

pub fn plugins() -> Vec<Plugin> {
    vec![
        files::plugin(),
        process::plugin(),
        shell::plugin(),
        #[cfg(unix)]
        terminal::plugin(),
    ]
}

/// Becomes the helper that starts commands, and never returns, if this process was started as one.
pub fn run_helper_if_asked() {
    #[cfg(unix)]
    helper::run_if_asked();
}
