//! A running server, and the files that it has open.

use std::path::{Path, PathBuf};
use std::time::Duration;

use lsp_types::notification::{DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, Initialized};
use lsp_types::request::Initialize;
use lsp_types::{ServerCapabilities, Url};
use serde_json::{Value, json};
use weft_contracts::files::{FileError, Files};
use weft_contracts::policy::Policy;
use weft_contracts::processes::{Processes, Program};

use crate::LspError;
use crate::config::{ServerConfig, language_of};
use crate::connection::Connection;

const FILE_BYTES: u64 = 4 << 20;
const OPEN_FILES: usize = 16;

#[derive(Clone, PartialEq)]
pub struct Document {
    /// Absolute, with links resolved.
    pub path: PathBuf,
    pub text: String,
}

impl Document {
    pub fn read(files: &dyn Files, policy: &Policy, path: &Path) -> Result<Self, FileError> {
        let contents = files.read(Some(policy), path, FILE_BYTES)?;
        Ok(Self { path: contents.path, text: String::from_utf8_lossy(&contents.bytes).trim_start_matches('\u{feff}').to_owned() })
    }

    /// As a request names it.
    pub fn id(&self) -> Value {
        json!({ "uri": Url::from_file_path(&self.path).ok() })
    }
}

pub struct Server {
    pub connection: Connection,
    pub capabilities: ServerCapabilities,
    /// What its sandbox was built from.
    pub policy: Policy,
    /// The least recently used first.
    open: Vec<Document>,
    version: i32,
}

impl Server {
    pub async fn start(processes: &dyn Processes, config: &ServerConfig, policy: Policy) -> Result<Self, LspError> {
        let argv = [&config.command].into_iter().chain(&config.args).cloned().collect();
        let program = Program { argv, cwd: policy.workspace.clone(), env: Vec::new(), policy: Some(policy.clone()) };
        let missing = |error| {
            LspError(format!("The language server {} could not be started: {error}. It must be on the PATH.", config.command))
        };
        let connection = Connection::new(config.command.clone(), processes.spawn(program).await.map_err(missing)?);
        let root = Url::from_file_path(&policy.workspace).ok();
        let initialize = json!({
            // Weft's process id means nothing inside the sandbox, where a server would take it for dead.
            "processId": null,
            "rootUri": root,
            "workspaceFolders": [{ "uri": root, "name": "workspace" }],
            "initializationOptions": config.initialization_options,
            "capabilities": {
                "window": { "workDoneProgress": true },
                "textDocument": {
                    "publishDiagnostics": { "versionSupport": true },
                    "diagnostic": {},
                    "hover": { "contentFormat": ["markdown", "plaintext"] },
                    "documentSymbol": { "hierarchicalDocumentSymbolSupport": true },
                },
            },
        });
        let capabilities = connection.request::<Initialize>(initialize).await?.capabilities;
        connection.notify::<Initialized>(json!({}));
        Ok(Self { connection, capabilities, policy, open: Vec::new(), version: 0 })
    }

    /// Tells the server of what commands and the user have done to its other open files.
    pub fn refresh(&mut self, files: &dyn Files, but: &Path) {
        for path in self.open.iter().map(|open| open.path.clone()).filter(|path| path != but).collect::<Vec<_>>() {
            match Document::read(files, &self.policy, &path) {
                Ok(now) if now.path == path => self.show(&now),
                _ => self.close(&path),
            }
        }
    }

    /// Makes this the text that the server has for the file.
    pub fn show(&mut self, document: &Document) {
        let earlier = self.open.extract_if(.., |open| open.path == document.path).next();
        self.open.push(document.clone());
        if earlier.as_ref() == Some(document) {
            return;
        }
        self.version += 1;
        self.connection.news().send_modify(|news| drop(news.published.insert(document.path.clone(), (self.version, None))));
        let mut id = document.id();
        id["version"] = self.version.into();
        if earlier.is_some() {
            self.connection
                .notify::<DidChangeTextDocument>(json!({ "textDocument": id, "contentChanges": [{ "text": document.text }] }));
        } else {
            (id["languageId"], id["text"]) = (language_of(&document.path).into(), document.text.as_str().into());
            self.connection.notify::<DidOpenTextDocument>(json!({ "textDocument": id }));
        }
        if self.open.len() > OPEN_FILES {
            self.close(&self.open[0].path.clone());
        }
    }

    fn close(&mut self, path: &Path) {
        for closed in self.open.extract_if(.., |open| open.path == path) {
            self.connection.news().send_modify(|news| drop(news.published.remove(path)));
            self.connection.notify::<DidCloseTextDocument>(json!({ "textDocument": closed.id() }));
        }
    }

    /// Waits for indexing to end, because until then servers answer with less than there is. False if it goes on.
    pub async fn settle(&self, limit: Duration) -> bool {
        let mut news = self.connection.news().subscribe();
        let quiet = async {
            loop {
                let is_open = news
                    .wait_for(|news| news.busy_with.is_empty() || news.ended.is_some())
                    .await
                    .is_ok_and(|news| news.ended.is_none());
                // One stage often ends just before the next begins.
                let resumes = tokio::time::timeout(Duration::from_millis(50), news.wait_for(|news| !news.busy_with.is_empty()))
                    .await
                    .is_ok();
                if !is_open || !resumes {
                    return;
                }
            }
        };
        tokio::time::timeout(limit, quiet).await.is_ok()
    }
}
