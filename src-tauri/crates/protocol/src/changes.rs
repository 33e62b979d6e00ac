//! What a session's calls did to its workspace, and taking it back. Paths are relative to the workspace; a folder's ends in `/`.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::card::FileDiff;
use crate::session::SessionId;

commands! {
    "changes.list": ListChanges => Vec<ChangedFile>,
    "changes.diff": ReadChange => FileDiff,
    "changes.revert": RevertFile => RewindPlan,
    "rewind.preview": PreviewRewind => RewindPlan,
    "rewind.apply": ApplyRewind => RewindPlan,
    "rewind.last": ReadLastRewind => Option<LastRewind>,
    "rewind.undo": UndoRewind => UndoneRewind,
}

/// The net change of one turn, or of all, by file. Goes stale with the topic `changes`.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(optional_fields)]
pub struct ListChanges {
    pub session: SessionId,
    pub turn: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ChangedFile {
    pub path: String,
    pub kind: ChangeKind,
    /// Lines; absent when it is not text.
    pub added: Option<usize>,
    pub removed: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
    /// It changed, but is too large for a snapshot.
    NotCovered,
}

/// Goes stale with the topic `changes`.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(optional_fields)]
pub struct ReadChange {
    pub session: SessionId,
    pub turn: Option<u32>,
    pub path: String,
}

/// Takes back what one turn, or all of them, did to one file. A conflict changes nothing unless `overwrite` is set.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(optional_fields)]
pub struct RevertFile {
    pub session: SessionId,
    pub turn: Option<u32>,
    pub path: String,
    pub overwrite: bool,
}

/// What going back to just before `turn` would do.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct PreviewRewind {
    pub session: SessionId,
    pub turn: u32,
}

/// Stops the session, and takes its files, its conversation or both back to just before `turn`.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ApplyRewind {
    pub session: SessionId,
    pub turn: u32,
    pub files: bool,
    pub conversation: bool,
    /// The conflicts to settle for the earlier content.
    pub overwrite: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RewindPlan {
    /// How many turns leave the conversation.
    pub turns: usize,
    pub files: Vec<PlannedFile>,
    /// What snapshots leave out for its size, whether or not it changed: the first hundred.
    pub not_covered: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct PlannedFile {
    pub path: String,
    pub action: FileAction,
    /// Why it failed.
    pub error: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum FileAction {
    Restore,
    Remove,
    /// The agent's lines are taken out, and someone else's changes stay.
    Merge,
    /// Left alone: someone else has changed the same lines.
    Conflict,
    /// Left alone: another session's command ran at the same time, or Weft was killed, so the change may not be this session's.
    Uncertain,
    /// Left alone: it is too large for a snapshot.
    NotCovered,
    Failed,
}

/// The rewind or revert that `rewind.undo` would undo. Goes stale with the topic `changes`.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ReadLastRewind {
    pub session: SessionId,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct LastRewind {
    /// The turn of a rewind, or the path of a revert.
    pub turn: Option<u32>,
    pub path: Option<String>,
    /// Whether a turn has begun since.
    pub went_on: bool,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct UndoRewind {
    pub session: SessionId,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct UndoneRewind {
    pub files: Vec<PlannedFile>,
    /// The fork that keeps the turns made since the rewind, if there were any.
    pub kept_as: Option<SessionId>,
}
