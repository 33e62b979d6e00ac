//! The one way in which a tool changes a file: plan the new bytes, show them if approval is needed, write them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use weft_contracts::diff::diff;
use weft_contracts::files::{Destination, FileError, Files, Version};
use weft_contracts::secrets::{REDACTED, Secrets};
use weft_contracts::spill::has_cut_line;
use weft_contracts::tool::{Call, Output, ToolError};
use weft_protocol::ask::Approval;
use weft_protocol::card::{Card, FileDiff};

use super::splice;
use crate::escalation::Escalation;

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
    Replace {
        old: String,
        new: String,
        all: bool,
    },
    Insert {
        after: usize,
        text: String,
    },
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
    before: Vec<u8>,
    /// `None` for a new file.
    version: Option<Version>,
    after: Vec<u8>,
    /// Whether the model will know the file as it is afterwards.
    is_known: bool,
}

#[derive(Clone)]
pub struct Editor {
    pub files: Arc<dyn Files>,
    pub secrets: Arc<dyn Secrets>,
}

impl Editor {
    /// A change that cannot be made fails here, before the user is asked about it.
    pub async fn approval(&self, call: &Call, change: Change, escalation: &Escalation) -> Result<Option<Approval>, ToolError> {
        let Err(FileError::Denied(denial)) = self.files.destination(&call.policy, &change.path) else { return Ok(None) };
        let Some(approval) = escalation.past(denial, None)? else { return Ok(None) };
        let (editor, call) = (self.clone(), call.clone());
        tokio::task::spawn_blocking(move || {
            let mut granted = call.policy.clone();
            granted.grants.extend(approval.needs.iter().cloned());
            let destination = editor.files.destination(&granted, &change.path)?;
            // A hidden file is not read until the user agrees, because a failed match would quote it to the model.
            let is_hidden = matches!(editor.files.open(Some(&call.policy), &change.path), Err(FileError::Denied(_)));
            let plan = if is_hidden { Plan::from_arguments(change.kind) } else { editor.plan(&call, &change, &destination)? };
            Ok(Some(Approval { preview: plan.describe(&call, &destination).card(), ..approval }))
        })
        .await?
    }

    pub async fn apply(&self, call: &Call, change: Change) -> Result<Changed, ToolError> {
        let (editor, call) = (self.clone(), call.clone());
        tokio::task::spawn_blocking(move || {
            let destination = editor.files.destination(&call.policy, &change.path)?;
            let plan = editor.plan(&call, &change, &destination)?;
            let changed = plan.describe(&call, &destination);
            if call.cancel.is_cancelled() {
                return Err(ToolError::new("The call was stopped before it changed the file."));
            }
            let version = editor.files.write(&call.policy, &change.path, &plan.after, plan.version)?;
            if plan.is_known {
                Seen::of(&call).note(destination.path, version);
            }
            Ok(changed)
        })
        .await?
    }

    /// Writing the file back as the model read it would destroy the user's key.
    fn mistakes_a_key(&self, text: &str, file: &[u8]) -> bool {
        text.contains(REDACTED) && {
            let real = String::from_utf8_lossy(file);
            let mut shown = real.to_string();
            self.secrets.redact(&mut shown);
            shown != real && text.matches(REDACTED).count() > real.matches(REDACTED).count()
        }
    }

    fn plan(&self, call: &Call, Change { path, kind }: &Change, destination: &Destination) -> Result<Plan, ToolError> {
        if let (ChangeKind::Write(content) | ChangeKind::Create(content), false) = (kind, destination.exists) {
            return Ok(Plan { before: Vec::new(), version: None, after: content.clone().into_bytes(), is_known: true });
        }
        let file = self.files.read(Some(&call.policy), path, MAX_FILE_BYTES)?;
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
            ChangeKind::Write(text) | ChangeKind::Replace { old: text, .. } if self.mistakes_a_key(text, &file.bytes) => {
                return Err(ToolError::new(format!(
                    "{} holds a key that you see as {REDACTED}, so nothing was changed. Edit only the text around the key.",
                    path.display()
                )));
            }
            ChangeKind::Write(text) if has_cut_line(text.as_bytes()) && !has_cut_line(&file.bytes) => {
                return Err(ToolError::new(format!(
                    "You saw only the start of a long line of {}, and writing that back would lose the rest. Use edit.",
                    path.display()
                )));
            }
            ChangeKind::Write(content) => splice::rewrite(&file.bytes, content)?,
            ChangeKind::Replace { old, new, all } => splice::replace(&file.bytes, old, new, *all)?,
            ChangeKind::Insert { after, text } => splice::insert(&file.bytes, *after, text)?,
        };
        Ok(Plan { is_known: seen.is_some() || file.bytes.is_empty(), before: file.bytes, version: Some(file.version), after })
    }
}

impl Plan {
    /// Only for showing: the change as far as the call itself tells it.
    fn from_arguments(kind: ChangeKind) -> Self {
        let (before, after) = match kind {
            ChangeKind::Write(text) | ChangeKind::Create(text) | ChangeKind::Insert { text, .. } => (String::new(), text),
            ChangeKind::Replace { old, new, .. } => (old, new),
        };
        Self { before: before.into_bytes(), version: None, after: after.into_bytes(), is_known: false }
    }

    /// Names the real file, so that a link cannot disguise where a change lands.
    fn describe(&self, call: &Call, destination: &Destination) -> Changed {
        let path = destination.path.strip_prefix(&call.policy.workspace).unwrap_or(&destination.path).display().to_string();
        let FileDiff { path, patch, added, removed } = diff(path, &self.before, &self.after);
        Changed { created: !destination.exists, added, removed, path, patch }
    }
}
