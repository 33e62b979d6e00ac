//! The tools that the model calls, one module each.

mod escalation;

use weft_kernel::Plugin;

pub fn plugins() -> Vec<Plugin> {
    vec![]
}
