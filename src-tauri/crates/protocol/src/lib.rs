//! Data only: what the log stores, and what passes between the host and its clients.

#[macro_use]
mod command;
mod typescript;

pub mod ask;
pub mod card;
pub mod changes;
pub mod context;
pub mod event;
pub mod files;
pub mod goal;
pub mod history;
pub mod import;
pub mod job;
pub mod mcp;
pub mod message;
pub mod permission;
pub mod plugins;
pub mod presets;
pub mod provider;
pub mod provider_setup;
pub mod push;
pub mod request;
pub mod runtime;
pub mod sandbox;
pub mod schedule;
pub mod session;
pub mod settings;
pub mod subagent;
pub mod terminal;
pub mod todo;
pub mod trajectory;
pub mod web;
pub mod workflow;

pub use command::{Command, CommandError};
use typescript::Declarations;

/// Every type and command, as one TypeScript module.
pub fn typescript() -> String {
    let mut all = Declarations::new();
    all.add::<CommandError>();
    all.add::<push::Push>();
    ask::declare(&mut all);
    changes::declare(&mut all);
    history::declare(&mut all);
    import::declare(&mut all);
    files::declare(&mut all);
    plugins::declare(&mut all);
    presets::declare(&mut all);
    mcp::declare(&mut all);
    runtime::declare(&mut all);
    provider::declare(&mut all);
    session::declare(&mut all);
    settings::declare(&mut all);
    trajectory::declare(&mut all);
    job::declare(&mut all);
    sandbox::declare(&mut all);
    terminal::declare(&mut all);
    provider_setup::declare(&mut all);
    context::declare(&mut all);
    schedule::declare(&mut all);
    subagent::declare(&mut all);
    web::declare(&mut all);
    all.finish()
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
