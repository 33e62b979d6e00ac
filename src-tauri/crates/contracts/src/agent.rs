//! Open sessions.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use weft_kernel::{Ctx, Emit, KernelError, Key, Parallel};
use weft_protocol::event::{Event, Payload};
use weft_protocol::message::UserMessage;
use weft_protocol::push::Stream;
use weft_protocol::request::{Failure, RequestHeader};
use weft_protocol::session::{Choices, CreateSession, Delivery, SessionId, SessionSettings, Target, TurnEnd};

use crate::policy::Policy;
use crate::presets::PresetError;
use crate::store::StoreError;
use crate::surface::Surface;

pub const AGENTS: Key<dyn Agents> = Key::new("agents");

/// A session was created or reopened, and has not run yet: the time to restore a plugin's state from the log.
pub const OPENED: Parallel<Opened> = Parallel::new("agent/opened");

/// A session's work was stopped by its user or its parent.
pub const STOPPED: Emit<AgentRef> = Emit::new("agent/stopped");

pub type AgentRef = Arc<dyn Agent>;

#[derive(Clone)]
pub struct Opened {
    pub agent: AgentRef,
    /// The log so far, without what a rewind has undone.
    pub events: Arc<[Event]>,
}

#[async_trait]
pub trait Agents: Send + Sync {
    async fn create(&self, new: CreateSession) -> Result<AgentRef, AgentError>;

    /// A subagent, with the parent's workspace, preset generation and model, and always under the parent's policy.
    /// `history` is appended first, for a child that starts from what its parent knows.
    async fn create_child(&self, parent: &AgentRef, choices: Choices, history: Vec<Payload>) -> Result<AgentRef, AgentError>;

    /// The open agent, opened from the log if need be.
    async fn open(&self, session: &str) -> Result<AgentRef, AgentError>;

    /// Only an agent that is open already.
    fn get(&self, session: &str) -> Option<AgentRef>;

    /// An agent to ask what it would offer. One for a session that is not open has no log and cannot run.
    async fn sketch(&self, target: Target) -> Result<AgentRef, AgentError>;

    /// Stops the session and its subagents, unloads their scopes and frees their logs.
    async fn close(&self, session: &str);
}

/// Work to do between turns, such as a compaction on request. The token fires when the user stops it.
pub type Chore = Box<dyn FnOnce(CancellationToken) -> BoxFuture<'static, ()> + Send>;

#[async_trait]
pub trait Agent: Send + Sync {
    fn id(&self) -> &SessionId;

    fn workspace(&self) -> &Path;

    fn parent(&self) -> Option<&AgentRef>;

    /// The session's own scope, inside its preset's. Its events are dispatched here, and what is registered here ends with it.
    fn ctx(&self) -> &Ctx;

    /// What plugins keep for this session while it is open.
    fn slots(&self) -> &Slots;

    fn settings(&self) -> SessionSettings;

    /// Checks and logs the change, which holds from the next request and the next call.
    fn configure(&self, choices: Choices) -> Result<SessionSettings, AgentError>;

    fn policy(&self) -> Policy;

    /// Commits events, then shows them. To add a message to the history, use `send`, which waits for a point where one fits.
    fn append(&self, payloads: Vec<Payload>) -> Result<Vec<Event>, StoreError>;

    /// The model's history now. Let go of it soon: an append while it is held copies it.
    fn surface(&self) -> Arc<Surface>;

    /// The route, system prompt and tools of the next request: the same `Arc` until one of them changes.
    async fn header(&self) -> Result<Arc<RequestHeader>, Failure>;

    /// Shows provisional text.
    fn stream(&self, stream: Stream, text: &str);

    fn send(&self, message: UserMessage, delivery: Delivery);

    /// Runs when no turn does, and holds the next one back.
    fn between_turns(&self, chore: Chore);

    /// Keeps the session open while idle, for as long as the guard lives: for a job, a terminal or a timer.
    fn keep_open(&self) -> Box<dyn Any + Send + Sync>;

    fn is_running(&self) -> bool;

    /// Cancels the turn, and those of its subagents. `idle` tells when they have ended.
    fn stop(&self);

    /// Waits until nothing runs or is due to, and gives the end of the last turn that ran since the session was opened.
    async fn idle(&self) -> Option<TurnEnd>;
}

impl dyn Agent {
    /// How many agents are above this one.
    pub fn depth(&self) -> usize {
        self.parent().map_or(0, |parent| parent.depth() + 1)
    }
}

/// The top-level session above an agent, or the agent itself.
pub fn root_of(agent: &AgentRef) -> &AgentRef {
    agent.parent().map_or(agent, root_of)
}

/// One value for each type.
#[derive(Default)]
pub struct Slots(Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>);

impl Slots {
    pub fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let slot = self.0.lock().entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default())).clone();
        slot.downcast().expect("a slot holds the type that it is keyed by")
    }

    /// Drops every value, when the session closes, so that one that holds its agent does not keep it alive.
    pub fn clear(&self) {
        let values = std::mem::take(&mut *self.0.lock());
        drop(values);
    }
}

#[derive(Debug, thiserror::Error)]
pub enum AgentError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Preset(#[from] PresetError),
    #[error(transparent)]
    Model(#[from] Failure),
    #[error(transparent)]
    Kernel(#[from] KernelError),
    #[error("The folder {path} cannot be a workspace: {cause}. Pick a folder that exists.")]
    Workspace { path: String, cause: String },
    #[error("Only a blank session can change its preset. Start a new session to use another.")]
    PresetIsFixed,
}
