//! Prompts that a session sends itself later.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::event::Millis;
use crate::session::SessionId;

commands! {
    "schedules.list": ListSchedules => Vec<Schedule>,
    "schedules.delete": DeleteSchedule => (),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Schedule {
    pub id: String,
    pub session: SessionId,
    pub prompt: String,
    pub due: Millis,
    /// Absent for one that fires once.
    pub every_seconds: Option<u64>,
}

/// The soonest first. Goes stale with the topic `schedules`.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ListSchedules {
    pub session: SessionId,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct DeleteSchedule {
    pub session: SessionId,
    pub id: String,
}
