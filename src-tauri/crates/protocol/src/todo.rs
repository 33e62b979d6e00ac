//! The agent's checklist.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// The whole list, logged at each change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct TodoList {
    pub todos: Vec<Todo>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Todo {
    pub content: String,
    pub status: TodoStatus,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    Pending,
    InProgress,
    Completed,
}
