//! A file's errors and warnings.

use std::time::Duration;

use lsp_types::request::{DocumentDiagnosticRequest, DocumentSymbolRequest, ExecuteCommand};
use lsp_types::{Diagnostic, DiagnosticSeverity, DocumentDiagnosticReport, DocumentDiagnosticReportResult};
use serde_json::json;
use tokio::time::timeout;

use crate::LspError;
use crate::server::{Document, Server};

/// The TypeScript server publishes in stages and never says that it is done, but it can be asked through this command.
const TSSERVER: &str = "typescript.tsserverRequest";
/// How long a server that can only publish gets to do so, and then to add to it.
const FIRST_WORD: Duration = Duration::from_millis(2500);
const LAST_WORD: Duration = Duration::from_millis(200);
const MESSAGE_BYTES: usize = 600;

#[derive(Debug, Clone)]
pub struct Problem {
    /// Counted from 1.
    pub line: u32,
    /// Starts with `error` or `warning`.
    pub text: String,
}

impl Problem {
    fn new(line: u32, is_error: bool, message: &str) -> Self {
        let message = message[..message.floor_char_boundary(MESSAGE_BYTES)].split_whitespace().collect::<Vec<_>>().join(" ");
        Self { line, text: format!("{}: {message}", if is_error { "error" } else { "warning" }) }
    }
}

/// Errors first. `None` if the server has said nothing about this text.
pub async fn problems(server: &mut Server, document: &Document) -> Result<Option<Vec<Problem>>, LspError> {
    server.show(document);
    let commands = server.capabilities.execute_command_provider.iter().flat_map(|provider| &provider.commands);
    let mut problems = if { commands }.any(|command| command == TSSERVER) {
        Some(ask_tsserver(server, document).await?)
    } else if server.capabilities.diagnostic_provider.is_some() {
        match server.connection.request::<DocumentDiagnosticRequest>(json!({ "textDocument": document.id() })).await? {
            DocumentDiagnosticReportResult::Report(DocumentDiagnosticReport::Full(full)) => {
                Some(serious(&full.full_document_diagnostic_report.items))
            }
            _ => None,
        }
    } else {
        published(server, document).await
    };
    problems.iter_mut().for_each(|problems| problems.sort_by_key(|problem| (!problem.text.starts_with("error"), problem.line)));
    Ok(problems)
}

async fn ask_tsserver(server: &Server, document: &Document) -> Result<Vec<Problem>, LspError> {
    let mut problems = Vec::new();
    for kind in ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"] {
        let params = json!({ "command": TSSERVER, "arguments": [kind, { "file": document.id()["uri"] }] });
        let response = server.connection.request::<ExecuteCommand>(params).await?.unwrap_or_default();
        let found = response["body"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|found| found["category"] == "error" || found["category"] == "warning");
        problems.extend(found.map(|found| {
            let line = found["start"]["line"].as_u64().unwrap_or(1) as u32;
            Problem::new(line, found["category"] == "error", found["text"].as_str().unwrap_or_default())
        }));
    }
    Ok(problems)
}

async fn published(server: &Server, document: &Document) -> Option<Vec<Problem>> {
    let mut news = server.connection.news().subscribe();
    let now = || Some(serious(server.connection.news().borrow().published.get(&document.path)?.1.as_ref()?));
    if now().is_none() {
        // Any answer, even a refusal, shows that the server has got as far as this text.
        drop(server.connection.request::<DocumentSymbolRequest>(json!({ "textDocument": document.id() })).await);
        drop(
            timeout(FIRST_WORD, news.wait_for(|news| news.published.get(&document.path).is_some_and(|(_, said)| said.is_some())))
                .await,
        );
        tokio::time::sleep(LAST_WORD).await;
    }
    now()
}

fn serious(diagnostics: &[Diagnostic]) -> Vec<Problem> {
    let problems = diagnostics.iter().filter_map(|diagnostic| {
        let severity = diagnostic.severity.unwrap_or(DiagnosticSeverity::ERROR);
        let problem = || {
            Problem::new(
                diagnostic.range.start.line.saturating_add(1),
                severity == DiagnosticSeverity::ERROR,
                &diagnostic.message,
            )
        };
        (severity <= DiagnosticSeverity::WARNING).then(problem)
    });
    problems.collect()
}
