//! Past sessions: finding, keeping, copying and rewinding them.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::event::Seq;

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
