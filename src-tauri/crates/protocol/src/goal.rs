//! An objective that a session keeps working on, a turn a round, within a budget.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::is_default;

/// The session's goal, logged whole at each change; absent once it is cleared.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct GoalChange {
    pub goal: Option<Goal>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Goal {
    pub id: String,
    /// Rises when the objective or the budget changes.
    pub revision: u32,
    pub objective: String,
    pub status: GoalStatus,
    /// The rounds that have begun.
    pub round: u32,
    pub max_rounds: u32,
    /// Why it is paused or blocked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum GoalStatus {
    Active,
    Paused,
    Blocked,
    /// Its rounds are used up.
    Spent,
    Complete,
}
