//! Sessions and their turns.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::event::{Event, Millis, Seq};
use crate::is_default;
use crate::message::{Part, UserMessage};
use crate::permission::Permission;
use crate::request::{Failure, RequestHeader};

commands! {
    "sessions.list": ListSessions => Vec<SessionSummary>,
    "sessions.active": ListActive => Vec<ActiveSession>,
    "session.get": GetSession => SessionSummary,
    "session.events": ReadEvents => Vec<Event>,
    "session.create": CreateSession => SessionId,
    "session.configure": ConfigureSession => SessionSettings,
    "session.send": SendMessage => (),
    "session.retry": RetryTurn => (),
    "session.stop": StopSession => (),
    "session.wait": WaitForSession => Option<TurnEnd>,
    "session.close": CloseSession => (),
    "session.hasFolder": HasFolder => bool,
    "session.move": MoveSession => (),
    "session.editQueued": EditQueued => (),
    "session.slashCommands": ListSlashCommands => Vec<SlashCommand>,
    "session.preview": PreviewSession => RequestHeader,
}

pub type SessionId = String;

/// The most text in one message from the user: more than any model's window holds.
pub const MAX_MESSAGE_BYTES: usize = 8 << 20;

/// The first event of every session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SessionStart {
    /// Absolute, with links resolved.
    pub workspace: PathBuf,
    /// The session whose subagent this is.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parent: Option<SessionId>,
}

/// A session's choices, logged whole at the start and at each change.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct SessionSettings {
    pub preset: String,
    /// The hash of the preset's folder that this session runs.
    pub generation: Option<String>,
    /// `provider/model`.
    pub model: Option<String>,
    pub effort: Option<String>,
    pub permission: Permission,
    /// Plan mode: read-only, whatever the permission, until a plan is approved.
    pub plan: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SessionTitle {
    pub title: String,
}

/// A line for the user that the model does not see, such as a slash command's answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Notice {
    pub source: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_error: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct TurnStart {
    /// Counted from 1.
    pub turn: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "reason", rename_all = "camelCase")]
pub enum TurnEnd {
    Completed,
    /// The user stopped it.
    Stopped,
    /// The process died in mid-turn; logged when the session is next opened.
    Interrupted,
    Failed {
        failure: Failure,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SessionSummary {
    pub id: SessionId,
    /// The latest `session/title`, or else the start of the first prompt.
    pub title: String,
    pub workspace: PathBuf,
    pub parent: Option<SessionId>,
    pub settings: SessionSettings,
    pub created: Millis,
    pub updated: Millis,
    pub pinned: bool,
    pub archived: bool,
}

/// The most recently updated first. Goes stale with the topic `sessions`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, TS)]
#[serde(default)]
#[ts(optional_fields = nullable)]
pub struct ListSessions {
    pub workspace: Option<PathBuf>,
    /// This session's subagents, in place of top-level sessions.
    pub parent: Option<SessionId>,
    /// Only archived sessions, or only the others; both when absent.
    pub archived: Option<bool>,
    pub limit: Option<usize>,
}

/// Goes stale with the topic `sessions`.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct GetSession {
    pub session: SessionId,
}

/// A part of a log, always returned oldest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
#[ts(optional_fields = nullable)]
pub struct EventQuery {
    pub after: Option<Seq>,
    pub before: Option<Seq>,
    pub types: Option<Vec<String>>,
    /// Whether `limit` and `maxBytes` keep the newest events rather than the oldest.
    pub tail: Option<bool>,
    pub limit: Option<usize>,
    /// At least one event is returned, whatever its size.
    pub max_bytes: Option<usize>,
    /// Whether to include events that a rewind has undone.
    pub undone: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ReadEvents {
    pub session: SessionId,
    pub query: EventQuery,
}

/// Choices to make; one left out stays as it is, or takes its default.
#[derive(Debug, Clone, Default, Serialize, Deserialize, TS)]
#[serde(default)]
#[ts(optional_fields = nullable)]
pub struct Choices {
    /// Only a blank session can change its preset.
    pub preset: Option<String>,
    pub model: Option<String>,
    /// Empty for the model's own default.
    pub effort: Option<String>,
    pub permission: Option<Permission>,
    pub plan: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, TS)]
pub struct CreateSession {
    pub workspace: PathBuf,
    pub choices: Choices,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ConfigureSession {
    pub session: SessionId,
    pub choices: Choices,
}

/// When a message reaches the model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Delivery {
    /// In a turn of its own, after the running one.
    #[default]
    Queue,
    /// With the next request, starting a turn if none runs.
    Steer,
    /// With the next request, whenever something else causes one.
    Quiet,
}

/// Returns once the message is accepted. Text that starts with a known `/name` runs that slash command instead.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct SendMessage {
    pub session: SessionId,
    pub content: Vec<Part>,
    pub delivery: Delivery,
}

/// Goes on after a failed or stopped turn, with no new message.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct RetryTurn {
    pub session: SessionId,
}

/// Stops the turn and the session's subagents. Queued messages stay, and wait for the next message or retry.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct StopSession {
    pub session: SessionId,
}

/// Returns how the last turn ended, once neither the session nor its subagents have work left.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct WaitForSession {
    pub session: SessionId,
}

/// Stops the session and lets go of it, so that another process can open it.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct CloseSession {
    pub session: SessionId,
}

/// The sessions of this process that run or have messages waiting. Goes stale with the topic `active`.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ListActive {}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ActiveSession {
    pub session: SessionId,
    pub running: bool,
    pub queue: Vec<Queued>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Queued {
    pub id: u64,
    pub message: UserMessage,
    pub delivery: Delivery,
}

/// The text of the user's messages that wait for their turn, so that a crash does not lose it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct QueueChanged {
    pub waiting: Vec<String>,
}

/// Changes a waiting message or, with no `content`, removes it.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct EditQueued {
    pub session: SessionId,
    pub id: u64,
    pub content: Option<Vec<Part>>,
    pub delivery: Delivery,
}

/// Whether the session's workspace is still there. Goes stale with the topic `sessions`.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct HasFolder {
    pub session: SessionId,
}

/// Gives a session whose workspace is gone, or was on another machine, a new one.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct MoveSession {
    pub session: SessionId,
    pub workspace: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SessionMoved {
    pub workspace: PathBuf,
}

/// An existing session, or one that the user is about to create.
#[derive(Debug, Clone, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Target {
    Session(SessionId),
    New(CreateSession),
}

/// Goes stale with the topic `skills`.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ListSlashCommands {
    pub target: Target,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SlashCommand {
    pub name: String,
    pub description: String,
    /// What may follow the name, such as `[focus]`.
    pub hint: Option<String>,
}

/// The exact system prompt and tools that such a session would send.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct PreviewSession {
    pub target: Target,
}
