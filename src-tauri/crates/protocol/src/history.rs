//! Past sessions: finding, keeping, copying and rewinding them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::event::{Millis, Seq};
use crate::message::Part;
use crate::session::{SessionId, SessionSummary};

commands! {
    "sessions.search": SearchSessions => Vec<SessionHit>,
    "sessions.import": ImportSessions => Vec<ImportedSession>,
    "session.rename": RenameSession => (),
    "session.mark": MarkSession => (),
    "session.delete": DeleteSession => (),
    "session.export": ExportSession => Option<String>,
    "session.fork": ForkSession => SessionId,
    "session.resend": ResendTurn => SessionId,
    "store.check": CheckStore => StoreHealth,
    "store.rescue": RescueStore => Rescued,
}

/// Takes the conversation back, or forward again. The latest of these says all that is undone; nothing is deleted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct SessionRewind {
    /// The turn that the conversation went back to just before. Absent when this undoes a rewind.
    pub turn: Option<u32>,
    /// The first and last seq of each undone run of events.
    pub undone: Vec<(Seq, Seq)>,
}

impl SessionRewind {
    /// A session keeps its title and its choices through a rewind.
    pub fn undoes(&self, seq: Seq, event_type: &str) -> bool {
        self.undone.iter().any(|(first, last)| (*first..=*last).contains(&seq))
            && !matches!(event_type, "session/start" | "session/settings" | "session/title")
    }
}

/// Where a search found its words. Ordered from the best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum HitKind {
    Title,
    Prompt,
    Reply,
    Call,
    Result,
}

/// Finds the sessions that have all the words in one title, message, call or result; the best first, and each once. A word may be
/// any part of a longer one, and quotes keep words together. Goes stale with the topic `sessions`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, TS)]
#[ts(optional_fields)]
pub struct SearchSessions {
    pub query: String,
    pub workspace: Option<PathBuf>,
    pub preset: Option<String>,
    /// `provider/model`.
    pub model: Option<String>,
    /// Only sessions that were in use between these times.
    pub since: Option<Millis>,
    pub until: Option<Millis>,
    /// 50 when absent.
    pub limit: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SessionHit {
    /// A top-level session.
    #[serde(flatten)]
    pub session: SessionSummary,
    /// The session whose event `seq` matched: that one, or one of its subagents.
    pub holder: SessionId,
    pub seq: Seq,
    pub kind: HitKind,
    pub snippet: Vec<SnippetPart>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SnippetPart {
    pub text: String,
    pub matched: bool,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct RenameSession {
    pub session: SessionId,
    pub title: String,
}

/// A mark that is left out stays as it is.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(optional_fields)]
pub struct MarkSession {
    pub session: SessionId,
    pub pinned: Option<bool>,
    pub archived: Option<bool>,
}

/// For good, with its subagents, its part of the search index, its snapshots and its temporary files.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct DeleteSession {
    pub session: SessionId,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum ExportFormat {
    /// The conversation, to read.
    Markdown,
    /// Every event of the session and of its subagents, to import again.
    Jsonl,
}

/// Writes the file at `path` or, with none, returns the text.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(optional_fields)]
pub struct ExportSession {
    pub session: SessionId,
    pub format: ExportFormat,
    pub path: Option<PathBuf>,
}

/// Reads a JSON Lines export.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ImportSessions {
    pub path: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ImportedSession {
    pub id: SessionId,
    /// False when a session with this id was here already, and was left as it is.
    pub added: bool,
}

/// A new session with a copy of the conversation up to the end of `turn`, or of all of it. Files are not touched.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(optional_fields)]
pub struct ForkSession {
    pub session: SessionId,
    pub turn: Option<u32>,
}

/// Forks from just before `turn`, and sends `content` there or, with none, that turn's own message again.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(optional_fields)]
pub struct ResendTurn {
    pub session: SessionId,
    pub turn: u32,
    pub content: Option<Vec<Part>>,
}

/// Reads all of the log's and the snapshots' databases.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct CheckStore {}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct StoreHealth {
    pub path: PathBuf,
    pub bytes: u64,
    pub sessions: usize,
    /// Each names its cure.
    pub problems: Vec<String>,
}

/// Sets a damaged database aside, and fills a new one with what can be read from it.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct RescueStore {}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Rescued {
    /// Where the damaged files now are. Empty when nothing was damaged.
    pub set_aside: Vec<PathBuf>,
    pub sessions: usize,
    /// Events that are known to be missing; a notice stands in the place of each run of them.
    pub lost_events: usize,
}
