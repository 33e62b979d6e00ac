//! The one way in which a tool changes a file: plan the new bytes, show them if approval is needed, write them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use weft_contracts::files::{Contents, FileError, Files, Version};
use weft_contracts::tool::{Call, Output, ToolError};
use weft_protocol::ask::Approval;
use weft_protocol::card::{Card, FileDiff};

use super::diff::diff;
use super::splice;

/// The largest file that a tool changes.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// The version of each file as this session's model last saw it.
#[derive(Default)]
pub struct Seen(Mutex<HashMap<PathBuf, Version>>);

impl Seen {
    pub fn of(call: &Call) -> Arc<Self> {
        call.agent.slots().get()
    }

    pub fn note(&self, path: PathBuf, version: Version) {
        self.0.lock().insert(path, version);
    }

    fn version(&self, path: &Path) -> Option<Version> {
        self.0.lock().get(path).copied()
    }
}

pub struct Change {
    pub path: PathBuf,
    pub kind: ChangeKind,
}

pub enum ChangeKind {
    /// Creates the file, or replaces one that the model has read.
    Write(String),
    Create(String),
    Replace { old: String, new: String, all: bool },
    Insert { after: usize, text: String },
}

#[derive(Serialize, JsonSchema)]
pub struct Changed {
    pub created: bool,
    /// Lines.
    pub added: usize,
    pub removed: usize,
    pub path: String,
    #[serde(skip)]
    patch: String,
}

impl Output for Changed {
    fn text(&self) -> String {
        let verb = if self.created { "Created" } else { "Changed" };
        format!("{verb} {} (+{} -{}).", self.path, self.added, self.removed)
    }

    fn card(&self) -> Option<Card> {
        let file = FileDiff { path: self.path.clone(), patch: self.patch.clone(), added: self.added, removed: self.removed };
        Some(Card::Diff { files: vec![file] })
    }
}

struct Plan {
    before: Option<Contents>,
    after: Vec<u8>,
    /// Whether the model will know the file as it is afterwards.
    is_known: bool,
}

#[derive(Clone)]
pub struct Editor(pub Arc<dyn Files>);

impl Editor {
    /// A change that cannot be made fails here, before the user is asked about it.
    pub async fn approval(&self, call: &Call, change: Change, reason: Option<String>) -> Result<Option<Approval>, ToolError> {
        let Some(reason) = reason else { return Ok(None) };
        let destination = self.0.destination(&call.policy, &change.path)?;
        let Some(need) = destination.need else { return Ok(None) };
        let (editor, call) = (self.clone(), call.clone());
        tokio::task::spawn_blocking(move || {
            let preview = editor.plan(&call, &change)?.describe(&call, &destination.path).card();
            Ok(Some(Approval { needs: vec![need], reason, preview }))
        })
        .await?
    }

    pub async fn apply(&self, call: &Call, change: Change) -> Result<Changed, ToolError> {
        let (editor, call) = (self.clone(), call.clone());
        tokio::task::spawn_blocking(move || {
            let path = editor.0.destination(&call.policy, &change.path)?.path;
            let plan = editor.plan(&call, &change)?;
            let changed = plan.describe(&call, &path);
            if call.cancel.is_cancelled() {
                return Err(ToolError::new("The call was stopped before it changed the file."));
            }
            let version = editor.0.write(&call.policy, &change.path, &plan.after, plan.before.map(|file| file.version))?;
            if plan.is_known {
                Seen::of(&call).note(path, version);
            }
            Ok(changed)
        })
        .await?
    }

    fn plan(&self, call: &Call, Change { path, kind }: &Change) -> Result<Plan, ToolError> {
        let file = match (self.0.read(Some(&call.policy), path, MAX_FILE_BYTES), kind) {
            (Err(FileError::NotFound { .. }), ChangeKind::Write(content) | ChangeKind::Create(content)) => {
                return Ok(Plan { before: None, after: content.clone().into_bytes(), is_known: true });
            }
            (file, _) => file?,
        };
        let seen = Seen::of(call).version(&file.path);
        let after = match kind {
            ChangeKind::Create(_) => {
                return Err(ToolError::new(format!("{} exists already. Change it, or pick another path.", path.display())));
            }
            _ if seen.is_some_and(|seen| seen != file.version) => return Err(FileError::Changed { path: path.clone() }.into()),
            // An edit proves by its match that the model knows what it replaces. A write has no such proof.
            ChangeKind::Write(_) if seen.is_none() && !file.bytes.is_empty() => {
                return Err(ToolError::new(format!("{} exists and you have not read it. Read it first.", path.display())));
            }
            ChangeKind::Write(content) => splice::rewrite(&file.bytes, content)?,
            ChangeKind::Replace { old, new, all } => splice::replace(&file.bytes, old, new, *all)?,
            ChangeKind::Insert { after, text } => splice::insert(&file.bytes, *after, text)?,
        };
        Ok(Plan { is_known: seen.is_some() || file.bytes.is_empty(), before: Some(file), after })
    }
}

impl Plan {
    /// Names the real file, so that a link cannot disguise where a change lands.
    fn describe(&self, call: &Call, real: &Path) -> Changed {
        let path = real.strip_prefix(&call.policy.workspace).unwrap_or(real).display().to_string();
        let FileDiff { path, patch, added, removed } = diff(path, self.before.as_ref().map_or(&[], |file| &file.bytes), &self.after);
        Changed { created: self.before.is_none(), added, removed, path, patch }
    }
}
