//! Sessions that work for another session.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::event::Millis;
use crate::session::SessionId;

commands! {
    "subagents.list": ListSubagents => Vec<Subagent>,
}

/// In the parent's log: a call has started a child.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SubagentStart {
    pub call: String,
    pub session: SessionId,
    pub label: String,
}

/// A session's descendants, each after its parent and its older siblings. Goes stale with the topic `active`.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ListSubagents {
    pub session: SessionId,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Subagent {
    pub session: SessionId,
    pub label: String,
    /// 1 for a child, 2 for a grandchild.
    pub depth: usize,
    pub created: Millis,
    pub state: SubagentState,
    /// The cause, if it failed.
    pub failure: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum SubagentState {
    Running,
    Done,
    Stopped,
    Failed,
}
