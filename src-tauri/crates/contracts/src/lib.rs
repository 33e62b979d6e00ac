//! The seams between plugins: one module each, with its trait, its key and its live events.

pub mod agent;
pub mod api;
pub mod bus;
pub mod delegate;
pub mod diff;
pub mod files;
pub mod home;
pub mod http;
pub mod llm;
pub mod policy;
pub mod presets;
pub mod processes;
pub mod prompt;
pub mod scripts;
pub mod search;
pub mod secrets;
pub mod settings;
pub mod shell;
pub mod slash;
pub mod spill;
pub mod store;
pub mod surface;
pub mod terminals;
pub mod tool;
pub mod turn;
pub mod watch;
