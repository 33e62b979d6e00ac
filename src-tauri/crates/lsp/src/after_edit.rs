//! Adding to an edit's result the problems that the file did not have before.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use weft_contracts::tool::{Call, Invocation, Outcome, ToolError};
use weft_kernel::Next;
use weft_protocol::message::Part;

use crate::LspError;
use crate::config::ServerConfig;
use crate::diagnostics::{Problem, problems};
use crate::pool::{AfterFailure, Servers};
use crate::server::Document;

/// The longest that a result is held back. A server that is still starting then serves a later edit.
const WAIT: Duration = Duration::from_secs(10);
const SHOWN: usize = 20;

type Ended = Result<Outcome, ToolError>;

pub async fn check(servers: Arc<Servers>, invocation: Invocation, next: Next<Invocation, Ended>) -> Ended {
    let (call, args) = (invocation.call.clone(), invocation.args.clone());
    // A program gets only an edit's value, so there would be no one to read this.
    let edits = call.parent.is_none() && matches!(call.tool.as_str(), "edit" | "write" | "str_replace_editor");
    let path = args["file_path"].as_str().or(args["path"].as_str()).map(Path::new).filter(|_| edits);
    let Some((path, config)) = path.and_then(|path| Some((path, servers.config_for(path)?))) else {
        return next.run(invocation).await;
    };
    let read = || Document::read(&*servers.files, &call.policy, path).ok();
    let before = read();
    let mut outcome = next.run(invocation).await?;
    let Some(after) = read().filter(|after| Some(after) != before.as_ref()) else { return Ok(outcome) };
    match tokio::time::timeout(WAIT, new_problems(&servers, &call, config, before, after)).await {
        Ok(Ok(new)) if new.is_empty() => {}
        Ok(Ok(new)) => {
            let lines: String =
                new.iter().take(SHOWN).map(|problem| format!("\nline {}: {}", problem.line, problem.text)).collect();
            let more = if new.len() > SHOWN { format!("\n[{} more]", new.len() - SHOWN) } else { String::new() };
            outcome.content.push(Part::Text(format!("New problems in {}:{lines}{more}", path.display())));
        }
        Ok(Err(error)) => log::info!("an edit was not checked: {error}"),
        Err(_) => outcome.content.push(Part::Text("[The language server was too slow to check this change.]".to_owned())),
    }
    Ok(outcome)
}

async fn new_problems(
    servers: &Servers,
    call: &Call,
    config: &Arc<ServerConfig>,
    before: Option<Document>,
    after: Document,
) -> Result<Vec<Problem>, LspError> {
    let mut server = servers.hold(&call.agent, config, AfterFailure::GiveUp).await?;
    server.refresh(&*servers.files, &after.path);
    let mut old = match before {
        Some(before) => problems(&mut server, &before).await?.unwrap_or_default(),
        None => Vec::new(),
    };
    let mut new = problems(&mut server, &after).await?.unwrap_or_default();
    // Lines move, so a problem is known by its words; of several alike, those that stayed in place are the old ones.
    for in_place in [true, false] {
        new.retain(|new| {
            let same = old.iter().position(|old| old.text == new.text && (!in_place || old.line == new.line));
            same.map(|at| old.swap_remove(at)).is_none()
        });
    }
    Ok(new)
}
