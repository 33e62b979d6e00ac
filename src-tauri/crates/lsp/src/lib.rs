//! Language servers, inside the sandbox: the `lsp` tool, and the problems that an edit brings, added to its result.

mod after_edit;
mod config;
mod connection;
mod diagnostics;
mod pool;
mod server;
mod tool;

use std::sync::Arc;

use weft_contracts::files::FILES;
use weft_contracts::processes::PROCESSES;
use weft_contracts::tool::{AROUND_CALL, TOOLS, register};
use weft_kernel::{Ctx, Plugin, SetupError};

use config::Config;
use pool::Servers;

/// Inside the guards, so that a refused call starts no server.
const AFTER_EDIT_RANK: i32 = 100;

pub fn plugins() -> Vec<Plugin> {
    let plugin = Plugin::new("tool-lsp", "Definitions, references and new errors after an edit, from language servers", apply);
    vec![plugin.inject(FILES).inject(PROCESSES).inject(TOOLS)]
}

async fn apply(ctx: Ctx, config: Config) -> Result<(), SetupError> {
    let checks_edits = config.check_edits;
    let servers = Arc::new(Servers { configs: config.servers(), files: ctx.get(FILES)?, processes: ctx.get(PROCESSES)? });
    register(&ctx, tool::Lsp(servers.clone()))?;
    if checks_edits {
        AROUND_CALL.on(&ctx, AFTER_EDIT_RANK, move |invocation, next| after_edit::check(servers.clone(), invocation, next))?;
    }
    Ok(())
}

/// In words for the model.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
struct LspError(String);

impl LspError {
    fn of(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}
