//! The tools that the model calls, one module each.

mod escalation;
mod files;
mod images;
mod shell;
mod web;

pub use web::is_private_address;
use weft_kernel::Plugin;

pub fn plugins() -> Vec<Plugin> {
    [vec![files::file_tools(), files::search_tools(), files::editor_tool(), images::plugin()], shell::plugins(), web::plugins()]
        .concat()
}
