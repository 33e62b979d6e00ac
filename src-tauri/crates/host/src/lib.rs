//! The one crate that names implementations: it boots the rows, and is the door through which clients reach them.

mod catalog;
mod composition;
mod diagnostics;
mod host;
mod presets;
mod rows;
mod runtime;
mod settings;
mod text_file;
mod watch;
mod yaml;

pub use host::{BootError, Host, Options, Profile};
use weft_contracts::spelling;
pub use weft_script::PLUGIN_TYPES;
pub use weft_system::run_helper_if_asked;
