//! Code that models and users write, run in wasmtime with no authority of its own: Code Mode, workflows and plugins.

mod code_mode;
mod creator;
mod engine;
mod plugin;
mod program;
mod sdk;
mod workflow;

use weft_kernel::Plugin;

/// The declarations that plugins are written against.
pub const PLUGIN_TYPES: &str = include_str!("../plugin.d.ts");

pub fn plugins() -> Vec<Plugin> {
    vec![code_mode::plugin(), creator::plugin(), plugin::manager::plugin(), plugin::runtime::plugin(), workflow::plugin()]
}
