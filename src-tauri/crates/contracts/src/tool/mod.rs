//! Tools, and the one pipeline that every call takes.

mod typed;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
pub use typed::{NoArgs, Output, TypedTool, erase, register, schema_of};
use weft_kernel::{Key, Registry, Waterfall};
use weft_protocol::ask::{Answer, Approval, Ask};
use weft_protocol::card::Card;
use weft_protocol::message::Part;
use weft_protocol::provider::Route;
use weft_protocol::push::Stream;
use weft_protocol::request::ToolSpec;

use crate::agent::AgentRef;
use crate::policy::Policy;
use crate::turn::Turn;

/// The host provides the registry.
pub const TOOLS: Key<Registry<dyn Tool>> = Key::new("tools");

pub const PIPELINE: Key<dyn Pipeline> = Key::new("pipeline");

pub const ASKER: Key<dyn Asker> = Key::new("asker");

/// Wraps each call whose arguments are valid, around its approval and its run: a guard refuses by not calling `next`, an
/// observer adds to the outcome. The result is bounded, redacted and logged afterwards.
pub const AROUND_CALL: Waterfall<Invocation, Result<Outcome, ToolError>> = Waterfall::new("tool/call");

/// Wraps only the run, once any approval is given: what happens while the user decides is not the call's doing.
pub const AROUND_RUN: Waterfall<Invocation, Result<Outcome, ToolError>> = Waterfall::new("tool/run");

/// A tool whose schema is known only at run time. Built-in tools implement `TypedTool` instead.
#[async_trait]
pub trait Tool: Send + Sync {
    fn spec(&self) -> &Arc<ToolSpec>;

    /// JSON Schema of `Outcome::value`.
    fn returns(&self) -> Option<Value>;

    fn manner(&self) -> Manner;

    /// Whether this agent has the tool at all; asked whenever the prompt is composed, and before each call.
    fn is_available(&self, _agent: &AgentRef, _route: &Route) -> bool {
        true
    }

    /// `None` has the pipeline check the arguments against `spec().parameters`.
    fn check(&self, _args: &Value) -> Option<Result<(), ToolError>> {
        None
    }

    /// What the call needs beyond its policy. The pipeline asks for what is not granted yet, and adds it to the call's policy.
    async fn approval(&self, _args: &Value, _call: &Call) -> Result<Option<Approval>, ToolError> {
        Ok(None)
    }

    /// The future is dropped at the deadline or when the turn is stopped, so dropping it must end the work.
    async fn run(&self, args: &Value, call: &Call) -> Result<Outcome, ToolError>;
}

#[derive(Debug, Clone, Copy)]
pub struct Manner {
    /// It may run beside its neighbours that also may. Other calls run alone, in order.
    pub overlaps: bool,
    /// It may itself change the workspace, so a rewind must cover it.
    pub writes: bool,
    /// `None` for a tool that has limits of its own, or waits on the user or on other agents.
    pub deadline: Option<Duration>,
}

impl Manner {
    const MINUTE: Option<Duration> = Some(Duration::from_secs(60));
    /// Looks and changes nothing.
    pub const READS: Self = Self { overlaps: true, writes: false, deadline: Self::MINUTE };
    /// Changes the session's state, not files.
    pub const UPDATES: Self = Self { overlaps: false, writes: false, deadline: Self::MINUTE };
    pub const WRITES: Self = Self { overlaps: false, writes: true, deadline: Self::MINUTE };

    pub const fn deadline(self, deadline: Option<Duration>) -> Self {
        Self { deadline, ..self }
    }
}

#[derive(Clone)]
pub struct Call {
    pub id: String,
    pub tool: String,
    /// The call whose program made this one.
    pub parent: Option<String>,
    pub agent: AgentRef,
    /// The turn's number, and whether a person started it.
    pub turn: u32,
    pub by_human: bool,
    pub policy: Policy,
    /// Fires when the call is over, however it ended: for work on other threads.
    pub cancel: CancellationToken,
}

impl Call {
    /// A call in `turn`, under the agent's policy as it is now.
    pub fn new(turn: &Turn, id: String, tool: String) -> Self {
        let (agent, cancel) = (turn.agent.clone(), turn.cancel.child_token());
        Self { id, tool, parent: None, policy: agent.policy(), agent, turn: turn.number, by_human: turn.by_human, cancel }
    }

    /// Shows output while the call runs.
    pub fn print(&self, text: &str) {
        self.agent.stream(Stream::Output { call: self.id.clone() }, text);
    }
}

#[derive(Clone)]
pub struct Invocation {
    pub call: Call,
    pub args: Arc<Value>,
    pub manner: Manner,
}

#[derive(Debug, Clone, Default)]
pub struct Outcome {
    /// For programs. It may be left null when the call has no `parent`.
    pub value: Value,
    /// For the model.
    pub content: Vec<Part>,
    /// For the window.
    pub card: Option<Card>,
}

/// A failure, in words that tell the model what to do next.
#[derive(Debug, Clone, PartialEq)]
pub struct ToolError {
    pub message: String,
    pub card: Option<Box<Card>>,
}

impl ToolError {
    pub fn new(message: impl std::fmt::Display) -> Self {
        Self { message: message.to_string(), card: None }
    }
}

// Not itself an `Error`, so that `?` can turn any error into one.
impl<E: std::error::Error> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

#[async_trait]
pub trait Pipeline: Send + Sync {
    /// Runs a reply's calls, overlapping those that may, and logs each one's start and result. Only `offered` tools run.
    async fn run_step(&self, turn: &Turn, calls: &[weft_protocol::message::ToolCall], offered: &[Arc<ToolSpec>]) -> StepResult;

    /// Runs a call for the program or plugin that `parent` is running, and gives its value. Calls under one parent overlap,
    /// within a bound; only brief ones that change something run alone, in the order in which their futures were first polled.
    async fn run_inner(&self, parent: &Call, tool: &str, args: Value) -> Result<Value, ToolError>;

    /// Checks that a JSON Schema is one.
    fn check_schema(&self, schema: &Value) -> Result<(), ToolError>;

    /// Checks a value against a JSON Schema, or says what does not fit.
    fn validate(&self, schema: &Value, value: &Value) -> Result<(), ToolError>;
}

/// A step fails only when its log cannot be written.
pub type StepResult = Result<(), crate::store::StoreError>;

#[async_trait]
pub trait Asker: Send + Sync {
    /// Logs the ask, shows it, and waits for the user.
    async fn ask(&self, call: &Call, ask: Ask) -> Result<Answer, ToolError>;

    /// Asks for the needs that the call's policy lacks, remembering the answer if told to, and gives the policy with them.
    /// The pipeline does this for `Tool::approval`; call it for a need that shows only in mid-run.
    async fn approve(&self, call: &Call, approval: Approval) -> Result<Policy, ToolError>;

    /// What the user allowed always in this workspace.
    fn workspace_grants(&self, workspace: &std::path::Path) -> Vec<weft_protocol::permission::Need>;
}
