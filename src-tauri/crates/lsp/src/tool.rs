use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use lsp_types::request::{DocumentSymbolRequest, GotoDefinition, HoverRequest, References, WorkspaceSymbolRequest};
use lsp_types::{
    DocumentSymbol, DocumentSymbolResponse, GotoDefinitionResponse, HoverContents, Location, MarkedString, OneOf,
    WorkspaceSymbolResponse,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use weft_contracts::tool::{Call, Manner, Output, ToolError, TypedTool};

use crate::diagnostics::problems;
use crate::pool::{AfterFailure, Servers, within_limit};
use crate::server::{Document, Server};

const SHOWN: usize = 200;
const LINE_BYTES: usize = 200;

pub struct Lsp(pub Arc<Servers>);

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Operation {
    Definition,
    References,
    Hover,
    Symbols,
    Diagnostics,
}

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    operation: Operation,
    file_path: PathBuf,
    /// The name as the file has it. With `symbols`, searches the project.
    symbol: Option<String>,
    /// Where it stands, from 1.
    line: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct Findings {
    results: Vec<Finding>,
    /// More than `results` holds, if the list was cut.
    total: usize,
    /// The server is still reading the project, so there may be more.
    indexing: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
struct Finding {
    path: String,
    line: u32,
    text: String,
}

impl Output for Findings {
    fn text(&self) -> String {
        let mut lines: Vec<String> =
            self.results.iter().map(|found| format!("{}:{}: {}", found.path, found.line, found.text)).collect();
        lines.extend((self.total == 0).then(|| "None found.".to_owned()));
        lines.extend((self.total > self.results.len()).then(|| format!("[The first {} of {}.]", self.results.len(), self.total)));
        lines.extend(self.indexing.then(|| "[The server is still indexing, so this may be incomplete.]".to_owned()));
        lines.join("\n")
    }
}

#[async_trait]
impl TypedTool for Lsp {
    type Args = Args;
    type Output = Findings;
    const MANNER: Manner = Manner::READS.deadline(None);

    fn name(&self) -> &str {
        "lsp"
    }

    fn description(&self) -> &str {
        "Ask a language server for a symbol's definition, references or type (hover), or for a file's symbols or diagnostics."
    }

    async fn run(&self, args: Args, call: &Call) -> Result<Findings, ToolError> {
        let document = Document::read(&*self.0.files, &call.policy, &args.file_path)?;
        let unserved =
            || ToolError::new(format!("No language server is set up for files like {}. Use grep.", args.file_path.display()));
        let config = self.0.config_for(&document.path).ok_or_else(unserved)?;
        let mut server = self.0.hold(&call.agent, config, AfterFailure::TryAgain).await?;
        server.refresh(&*self.0.files, &document.path);
        server.show(&document);
        let indexing = !server.settle(Duration::from_secs((config.timeout_seconds / 2).into())).await;
        match within_limit(config, self.find(&mut server, &document, &args, call)).await {
            Ok(found) => {
                let mut results = found?;
                let total = results.len();
                results.truncate(SHOWN);
                Ok(Findings { results, total, indexing })
            }
            Err(late) => {
                // So that the next call starts it afresh.
                server.connection.news().send_modify(|news| news.ended = (!indexing).then(|| late.clone()));
                Err(late.into())
            }
        }
    }
}

impl Lsp {
    async fn find(&self, server: &mut Server, document: &Document, args: &Args, call: &Call) -> Result<Vec<Finding>, ToolError> {
        let here = |line, text| Finding { path: name_of(&document.path, call), line, text };
        let (connection, symbol) = (&server.connection, args.symbol.as_deref().filter(|symbol| !symbol.is_empty()));
        let places = match (args.operation, symbol) {
            (Operation::Diagnostics, _) => {
                let silent = || {
                    ToolError::new("The language server has said nothing about this file yet. Try again, or run the compiler.")
                };
                let problems = problems(server, document).await?.ok_or_else(silent)?;
                return Ok(problems.into_iter().map(|problem| here(problem.line, problem.text)).collect());
            }
            (Operation::Symbols, None) => {
                let mut outline = Vec::new();
                match connection.request::<DocumentSymbolRequest>(json!({ "textDocument": document.id() })).await? {
                    Some(DocumentSymbolResponse::Nested(symbols)) => flatten(&symbols, "", &mut outline),
                    Some(DocumentSymbolResponse::Flat(symbols)) => {
                        outline.extend(
                            symbols
                                .iter()
                                .map(|symbol| (symbol.location.range.start.line, format!("{:?} {}", symbol.kind, symbol.name))),
                        );
                    }
                    None => {}
                }
                outline.sort_by_key(|(line, _)| *line);
                return Ok(outline.into_iter().map(|(line, text)| here(line.saturating_add(1), text)).collect());
            }
            (Operation::Symbols, Some(query)) => {
                match connection.request::<WorkspaceSymbolRequest>(json!({ "query": query })).await? {
                    Some(WorkspaceSymbolResponse::Flat(symbols)) => symbols.into_iter().map(|symbol| symbol.location).collect(),
                    Some(WorkspaceSymbolResponse::Nested(symbols)) => symbols
                        .into_iter()
                        .filter_map(|symbol| if let OneOf::Left(place) = symbol.location { Some(place) } else { None })
                        .collect(),
                    None => Vec::new(),
                }
            }
            (_, None) => return Err(ToolError::new("This operation needs `symbol`: the name as it is written in the file.")),
            (Operation::Hover, Some(symbol)) => {
                let (line, at) = locate(document, symbol, args.line)?;
                return Ok(connection
                    .request::<HoverRequest>(at)
                    .await?
                    .map(|hover| here(line, hover_text(hover.contents)))
                    .into_iter()
                    .collect());
            }
            (Operation::Definition, Some(symbol)) => {
                match connection.request::<GotoDefinition>(locate(document, symbol, args.line)?.1).await? {
                    Some(GotoDefinitionResponse::Scalar(place)) => vec![place],
                    Some(GotoDefinitionResponse::Array(places)) => places,
                    Some(GotoDefinitionResponse::Link(links)) => {
                        links.into_iter().map(|link| Location::new(link.target_uri, link.target_selection_range)).collect()
                    }
                    None => Vec::new(),
                }
            }
            (Operation::References, Some(symbol)) => {
                let (_, mut at) = locate(document, symbol, args.line)?;
                at["context"] = json!({ "includeDeclaration": true });
                connection.request::<References>(at).await?.unwrap_or_default()
            }
        };
        Ok(self.quote(places, call))
    }

    /// Each place with its line, where the session may read that.
    fn quote(&self, places: Vec<Location>, call: &Call) -> Vec<Finding> {
        let mut found: Vec<Finding> = (places.into_iter())
            .map(|place| Finding {
                path: place.uri.to_file_path().map_or_else(|()| place.uri.to_string(), |path| name_of(&path, call)),
                line: place.range.start.line.saturating_add(1),
                text: String::new(),
            })
            .collect();
        found.sort();
        found.dedup();
        let mut documents = HashMap::new();
        for found in found.iter_mut().take(SHOWN) {
            let read = || Document::read(&*self.0.files, &call.policy, Path::new(&found.path)).ok();
            let document = documents.entry(found.path.clone()).or_insert_with(read);
            let line = document
                .as_ref()
                .and_then(|document| document.text.lines().nth(found.line as usize - 1))
                .unwrap_or_default()
                .trim();
            found.text = line[..line.floor_char_boundary(LINE_BYTES)].to_owned();
        }
        found
    }
}

fn name_of(path: &Path, call: &Call) -> String {
    path.strip_prefix(&call.policy.workspace).unwrap_or(path).display().to_string()
}

/// The line, from 1, and the position of a symbol. Models count columns badly, so they name the symbol instead.
fn locate(document: &Document, symbol: &str, line: Option<usize>) -> Result<(u32, Value), ToolError> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    let column_in = |text: &str| {
        let stands_alone = |at: &usize| !text[..*at].ends_with(is_word) && !text[at + symbol.len()..].starts_with(is_word);
        let start = text.match_indices(symbol).map(|(at, _)| at).find(stands_alone)?;
        // Of `a.b`, it is `b` that is meant. The protocol counts in UTF-16.
        let last_part = symbol.trim_end_matches(|c| !is_word(c)).trim_end_matches(is_word).len();
        Some(text[..start + last_part].encode_utf16().count())
    };
    let places: Vec<(usize, usize)> =
        document.text.lines().enumerate().filter_map(|(at, text)| Some((at, column_in(text)?))).collect();
    let Some((at, character)) = places.iter().find(|(at, _)| line.is_none_or(|line| line == at + 1)) else {
        let lines: Vec<String> = places.iter().take(20).map(|(at, _)| (at + 1).to_string()).collect();
        let elsewhere = if lines.is_empty() {
            "nowhere in the file".to_owned()
        } else {
            format!("not on that line, but on {}", lines.join(", "))
        };
        return Err(ToolError::new(format!("{symbol} is {elsewhere}.")));
    };
    Ok((*at as u32 + 1, json!({ "textDocument": document.id(), "position": { "line": at, "character": character } })))
}

fn flatten(symbols: &[DocumentSymbol], within: &str, outline: &mut Vec<(u32, String)>) {
    for symbol in symbols {
        outline.push((symbol.selection_range.start.line, format!("{:?} {within}{}", symbol.kind, symbol.name)));
        // What a function holds are its locals.
        if !matches!(
            symbol.kind,
            lsp_types::SymbolKind::FUNCTION | lsp_types::SymbolKind::METHOD | lsp_types::SymbolKind::CONSTRUCTOR
        ) {
            flatten(symbol.children.as_deref().unwrap_or_default(), &format!("{within}{}.", symbol.name), outline);
        }
    }
}

fn hover_text(contents: HoverContents) -> String {
    let plain = |marked| match marked {
        MarkedString::String(text) => text,
        MarkedString::LanguageString(code) => code.value,
    };
    match contents {
        HoverContents::Scalar(marked) => plain(marked),
        HoverContents::Array(all) => all.into_iter().map(plain).collect::<Vec<_>>().join("\n"),
        HoverContents::Markup(markup) => markup.value,
    }
}
