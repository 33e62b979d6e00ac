//! The agent: its loop, its prompt, and the features that shape a session. It knows no concrete tool, HTTP or SQL.

mod runtime;
mod trajectory;

use weft_kernel::Plugin;

pub fn plugins() -> Vec<Plugin> {
    [runtime::plugins(), vec![trajectory::plugin()]].concat()
}
