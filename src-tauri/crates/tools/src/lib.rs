//! The tools that the model calls, one module each.

mod escalation;
mod files;
mod shell;

use weft_kernel::Plugin;

pub fn plugins() -> Vec<Plugin> {
    [vec![files::file_tools(), files::search_tools(), files::editor_tool()], shell::plugins()].concat()
}
