//! Interactive programs that the agent and the user can both type into. They end with their session's process.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::session::SessionId;

commands! {
    "terminals.list": ListTerminals => Vec<TerminalSummary>,
    "terminals.read": ReadTerminal => TerminalOutput,
    "terminals.write": WriteTerminal => (),
    "terminals.resize": ResizeTerminal => (),
    "terminals.close": CloseTerminal => (),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct TerminalSummary {
    pub id: String,
    pub command: String,
    /// Absent while its program runs.
    pub exit_code: Option<i32>,
}

/// The terminals of a session and its subagents, oldest first. Goes stale with the topic `terminals`.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ListTerminals {
    pub session: SessionId,
}

/// Waits a while for output past `from`, and gives what there is.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ReadTerminal {
    pub session: SessionId,
    pub id: String,
    /// The last reply's `next`. Without it, what has been kept is given at once.
    pub from: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct TerminalOutput {
    /// With its control sequences.
    pub text: String,
    pub next: u64,
    pub is_over: bool,
}

/// The user's keys.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct WriteTerminal {
    pub session: SessionId,
    pub id: String,
    pub text: String,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ResizeTerminal {
    pub session: SessionId,
    pub id: String,
    pub rows: u16,
    pub columns: u16,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct CloseTerminal {
    pub session: SessionId,
    pub id: String,
}
