//! Starting a child session, and waiting for its answer.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use weft_contracts::agent::{AgentRef, Agents};
use weft_contracts::delegate::{Delegate, OnStarted, Task};
use weft_contracts::store::Store;
use weft_contracts::tool::{Call, Pipeline, ToolError};
use weft_protocol::card::Card;
use weft_protocol::event::Payload;
use weft_protocol::message::{AssistantMessage, Message, UserMessage};
use weft_protocol::session::{Choices, Delivery, SessionTitle};
use weft_protocol::subagent::SubagentStart;

use super::family;
use crate::titles::tidy;

/// How often a child may mend an answer that does not fit its schema.
const MENDS: u32 = 2;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Spawn,
    Fork,
}

impl Origin {
    pub const ALL: [Self; 2] = [Self::Spawn, Self::Fork];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|origin| origin.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Spawn => "spawn",
            Self::Fork => "fork",
        }
    }
}

pub(super) struct Spawner {
    pub agents: Arc<dyn Agents>,
    pub store: Arc<dyn Store>,
    pub pipeline: Arc<dyn Pipeline>,
    pub max_depth: usize,
}

impl Spawner {
    /// A child that has not been given its task yet.
    pub async fn create(&self, call: &Call, origin: Origin, task: &Task) -> Result<AgentRef, ToolError> {
        if call.agent.depth() >= self.max_depth {
            return Err(ToolError::new(format!("Subagents may nest only {} deep. Do this task yourself.", self.max_depth)));
        }
        if task.prompt.trim().is_empty() {
            return Err(ToolError::new("The prompt is empty. Say what the subagent should do."));
        }
        let label = label(task);
        let mut history = vec![SessionTitle { title: label.clone() }.into()];
        if origin == Origin::Fork {
            history.extend(known_to(&call.agent));
        }
        let choices = Choices { model: task.model.clone(), ..Choices::default() };
        let child = self.agents.create_child(&call.agent, choices, history).await?;
        call.agent.append(vec![SubagentStart { call: call.id.clone(), session: child.id().clone(), label }.into()])?;
        Ok(child)
    }

    async fn converse(&self, child: &AgentRef, task: Task) -> Result<Value, String> {
        let Some(schema) = task.schema else {
            child.send(UserMessage::human(task.prompt), Delivery::Queue);
            return family::finished(child).await.map(Value::String);
        };
        let prompt = format!("{}\n\nYour last message must be only JSON that fits this JSON Schema:\n{schema}", task.prompt);
        let (mut message, mut mends) = (UserMessage::human(prompt), 0);
        loop {
            child.send(message, Delivery::Queue);
            let checked = json_in(&family::finished(child).await?)
                .and_then(|value| self.pipeline.validate(&schema, &value).map(|()| value).map_err(|error| error.message));
            let problem = match checked {
                Ok(value) => return Ok(value),
                Err(problem) if mends == MENDS => return Err(format!("Its answer does not fit the schema. {problem}")),
                Err(problem) => problem,
            };
            mends += 1;
            message = UserMessage::injected("schema", format!("That does not fit. {problem}\nSend only the mended JSON."));
        }
    }
}

pub(super) fn label(task: &Task) -> String {
    tidy(if task.label.trim().is_empty() { &task.prompt } else { &task.label })
}

/// The parent's history, up to the reply whose calls are running.
fn known_to(parent: &AgentRef) -> Vec<Payload> {
    let surface = parent.surface();
    let messages = surface.messages();
    let end = messages.iter().rposition(|message| matches!(message, Message::Assistant(_))).unwrap_or(messages.len());
    let copy = |message: &Message| match message {
        // The child is told its role afresh, so that the task comes straight after it.
        Message::User(message) if message.source.as_deref() == Some("role") => None,
        Message::User(message) => Some(Payload::UserMessage(message.clone())),
        Message::Tool(result) => Some(Payload::ToolResult(result.clone())),
        // The parent has paid for these already.
        Message::Assistant(reply) => Some(AssistantMessage { usage: None, ..AssistantMessage::clone(reply) }.into()),
    };
    messages[..end].iter().filter_map(copy).collect()
}

/// Models put JSON in a fence, or after a sentence, however they are asked.
fn json_in(text: &str) -> Result<Value, String> {
    let fenced = text.split("```").nth(1).map(|block| block.strip_prefix("json").unwrap_or(block));
    let between = |open: char, close: char| text.get(text.find(open)?..=text.rfind(close)?);
    let mut candidates = [Some(text), fenced, between('{', '}'), between('[', ']')].into_iter().flatten();
    candidates.find_map(|json| serde_json::from_str(json).ok()).ok_or_else(|| "It is not JSON.".to_owned())
}

pub(super) struct Starter {
    pub spawner: Arc<Spawner>,
    pub origin: Origin,
}

#[async_trait]
impl Delegate for Starter {
    async fn run(&self, call: &Call, task: Task, started: &OnStarted<'_>) -> Result<Value, ToolError> {
        let child = self.spawner.create(call, self.origin, &task).await?;
        let _closer = Closer { agents: self.spawner.agents.clone(), child: child.clone() };
        started(child.id());
        let answer = call.cancel.run_until_cancelled(self.spawner.converse(&child, task)).await;
        answer.unwrap_or_else(|| Err("It was stopped.".to_owned())).map_err(|cause| ToolError {
            message: format!("The subagent did not finish. {cause}"),
            card: Some(Box::new(Card::Child { session: child.id().clone() })),
        })
    }
}

/// Ends a foreground child with its call, however that ends.
struct Closer {
    agents: Arc<dyn Agents>,
    child: AgentRef,
}

impl Drop for Closer {
    fn drop(&mut self) {
        self.child.stop();
        let (agents, child) = (self.agents.clone(), self.child.clone());
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move {
                // Unless `send_message` has put it back to work meanwhile.
                if child.parent().is_none_or(|parent| family::label(parent, child.id()).is_none()) {
                    agents.close(child.id()).await;
                }
            });
        }
    }
}
