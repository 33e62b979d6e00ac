//! A session's log as a timeline: one row for each thing that happened.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::context::ContextSize;
use crate::event::{Millis, Seq};
use crate::is_default;
use crate::message::Usage;
use crate::session::SessionId;

commands! {
    "trajectory.rows": ReadTrace => Trace,
    "trajectory.search": SearchTrace => Vec<Seq>,
    "trajectory.request": RebuildRequest => RebuiltRequest,
}

/// The rows that are new, or have changed, since the event `after`. With 0, all of them.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ReadTrace {
    pub session: SessionId,
    pub after: Seq,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct Trace {
    pub rows: Vec<TraceRow>,
    /// The last event that the rows take in.
    pub through: Seq,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum TraceKind {
    Turn,
    User,
    Context,
    /// The system prompt, tools and model were set or changed.
    Header,
    /// A request together with its reply.
    Request,
    Tool,
    Ask,
    Retry,
    /// A request beside the steps: for a compaction's summary, or for the title.
    Summary,
    Compaction,
    Plugin,
    #[default]
    Other,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
pub struct TraceRow {
    /// Of the event that began it.
    pub seq: Seq,
    pub kind: TraceKind,
    pub turn: u32,
    /// The number of the turn's latest request.
    pub step: u32,
    pub start: Millis,
    /// Absent while it goes on.
    pub end: Option<Millis>,
    /// The tool, model, source or event type.
    pub label: String,
    /// The start of what went in, on one line.
    pub text: String,
    /// The start of what came out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub result: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub failed: bool,
    /// How many calls it is nested in.
    #[serde(default, skip_serializing_if = "is_default")]
    pub depth: u32,
    /// The event that ended it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub end_seq: Option<Seq>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub call: Option<TracedCall>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub first_token: Option<Millis>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: Option<Usage>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub context: Option<ContextSize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct TracedCall {
    pub id: String,
    /// The event that holds the arguments.
    pub arguments: Seq,
    /// The event that holds the schema.
    pub header: Seq,
    /// The part of the call's time that went to waiting for the user.
    pub waited: Millis,
}

/// The rows whose whole text holds `query`, in any letter case.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct SearchTrace {
    pub session: SessionId,
    pub query: String,
}

/// The request that began with the `request/start`, `compaction/request` or `title/request` event `seq`.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct RebuildRequest {
    pub session: SessionId,
    pub seq: Seq,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct RebuiltRequest {
    pub url: String,
    /// A secret's value is a reference such as `$API_KEY`.
    pub headers: Vec<(String, String)>,
    pub body: String,
    /// Absent for a session's first request, and for a summary's.
    pub change: Option<RequestChange>,
}

/// How a request differs from the one before it.
#[derive(Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct RequestChange {
    /// Messages at the start that both hold.
    pub kept: usize,
    /// The start of each message after those.
    pub added: Vec<String>,
    /// What kept the provider from reusing its cache of the previous prompt. Empty when the request only grew.
    pub breaks: Vec<CacheBreak>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum CacheBreak {
    Model {
        from: String,
        to: String,
    },
    Effort {
        from: Option<String>,
        to: Option<String>,
    },
    System {
        from: String,
        to: String,
    },
    Tools {
        added: Vec<String>,
        removed: Vec<String>,
        changed: Vec<String>,
    },
    /// Earlier messages were replaced.
    History {
        reason: String,
        replaced: usize,
    },
}
