//! Commands that run in the background. They end with their session's process, and are not in the log.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::event::Millis;
use crate::session::SessionId;

commands! {
    "jobs.list": ListJobs => Vec<JobSummary>,
    "jobs.read": ReadJob => String,
    "jobs.kill": KillJob => (),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct JobSummary {
    pub id: String,
    pub command: String,
    pub started: Millis,
    pub ended: Option<Millis>,
    pub state: JobState,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum JobState {
    Running,
    Exited { code: i32 },
    Killed,
}

/// The jobs of a session and its subagents, oldest first. Goes stale with the topic `jobs`.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ListJobs {
    pub session: SessionId,
}

/// The end of a job's output. Goes stale with the topic `jobOutput`.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ReadJob {
    pub session: SessionId,
    pub id: String,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct KillJob {
    pub session: SessionId,
    pub id: String,
}
