//! What the host tells its clients unasked.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::event::Event;
use crate::session::SessionId;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Push {
    /// Committed events, in order. A client that sees a gap in `seq` reads the rest with `session.events`.
    Events { session: SessionId, events: Vec<Event> },
    /// Provisional text, never stored. A reply's ends with its `assistant/message`, `request/retry` or `turn/end`, and a call's
    /// with its `tool/result`.
    Delta { session: SessionId, stream: Stream, text: String },
    /// Answers to the commands that name this topic are out of date: for one session, or for all.
    /// The topic `transcript` means that a session's earlier events changed, so a client reads them afresh.
    Stale { topic: String, session: Option<SessionId> },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Stream {
    Text,
    Reasoning,
    /// The model has begun to write a call; the text is the tool's name.
    Call,
    /// What a running call has printed.
    Output {
        call: String,
    },
}
