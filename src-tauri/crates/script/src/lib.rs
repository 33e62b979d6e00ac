//! Code that models and users write, run in wasmtime with no authority of its own: Code Mode, workflows and plugins.

mod code_mode;
mod engine;
mod program;
mod sdk;
mod workflow;

use weft_kernel::Plugin;

pub fn plugins() -> Vec<Plugin> {
    vec![code_mode::plugin(), workflow::plugin()]
}
