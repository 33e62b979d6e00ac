//! What a running workflow logs for its live view.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::session::SessionId;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct WorkflowProgress {
    /// The `workflow` call.
    pub call: String,
    pub step: WorkflowStep,
}

/// Children are numbered from 1, in the order in which the script asked for them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum WorkflowStep {
    Phase { title: String },
    ChildQueued { child: u32, label: String, phase: Option<String> },
    ChildStarted { child: u32, session: SessionId },
    ChildEnded { child: u32, error: Option<String> },
}
