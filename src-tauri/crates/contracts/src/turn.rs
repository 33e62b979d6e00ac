//! The agent loop, and the points in a turn where other plugins step in.

use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;
use weft_kernel::{Key, Parallel, Serial};
use weft_protocol::message::UserMessage;
use weft_protocol::request::{Failure, RequestHeader};
use weft_protocol::session::TurnEnd;

use crate::agent::AgentRef;
use crate::store::StoreError;

pub const LOOP: Key<dyn AgentLoop> = Key::new("agentLoop");

/// Before each request, with its messages and header logged. An answer ends the turn with that failure.
pub const BEFORE_REQUEST: Serial<Step, Failure> = Serial::new("turn/before-request");

/// A request failed for good. A listener that has changed the history so that it may now pass answers `Ok`, and it is sent
/// again; `Err` ends the turn with a better reason.
pub const REQUEST_FAILED: Serial<(Step, Failure), Result<(), Failure>> = Serial::new("turn/request-failed");

/// After `turn/end` is logged and before the agent counts as idle, so a listener can `send` to keep it going.
pub const TURN_ENDED: Parallel<(Turn, TurnEnd)> = Parallel::new("turn/ended");

#[async_trait]
pub trait AgentLoop: Send + Sync {
    /// Runs one turn; the future is dropped when the turn is stopped. The caller logs the turn's start and end, and gives a
    /// result to any call left without one.
    async fn run(&self, turn: Turn, inbox: &dyn Inbox) -> Result<(), Failure>;
}

pub trait Inbox: Send + Sync {
    /// Logs `context`, and after it the messages that belong in the next request: at first the turn's own, then those that
    /// steer it.
    fn deliver(&self, context: Vec<UserMessage>) -> Result<(), StoreError>;

    /// Whether a message wants an answer in this turn.
    fn is_steered(&self) -> bool;
}

#[derive(Clone)]
pub struct Turn {
    pub agent: AgentRef,
    /// Counted from 1.
    pub number: u32,
    /// Whether a person's message started it.
    pub by_human: bool,
    pub cancel: CancellationToken,
}

#[derive(Clone)]
pub struct Step {
    pub turn: Turn,
    /// The requests that this turn has made so far.
    pub index: u32,
    pub header: Arc<RequestHeader>,
}
