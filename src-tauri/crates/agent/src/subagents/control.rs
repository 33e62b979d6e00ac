//! Looking at subagents, talking to them and stopping them.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::agent::AgentRef;
use weft_contracts::tool::{self, Call, Manner, TOOLS, ToolError, TypedTool};
use weft_kernel::{Ctx, NoConfig, Plugin};
use weft_protocol::message::UserMessage;
use weft_protocol::provider::Route;
use weft_protocol::session::Delivery;
use weft_protocol::subagent::SubagentState;

use super::family::{self, Awaited, Child};
use super::spawner::Spawner;
use super::{SUBAGENTS, roster};

pub(super) fn plugin() -> Plugin {
    let summary = "Lets the model list its subagents, message them and stop them.";
    Plugin::new("tool-subagent-control", summary, |ctx: Ctx, _: NoConfig| async move {
        let spawner = ctx.get(SUBAGENTS)?;
        tool::register(&ctx, ListAgents(spawner.clone()))?;
        tool::register(&ctx, SendMessage(spawner.clone()))?;
        tool::register(&ctx, InterruptAgent(spawner))?;
        Ok(())
    })
    .inject(SUBAGENTS)
    .inject(TOOLS)
}

/// The title of a session that is the caller's own child.
fn own_child(spawner: &Spawner, call: &Call, id: &str) -> Result<String, ToolError> {
    let child = spawner.store.summary(id).ok().filter(|child| child.parent.as_ref() == Some(call.agent.id()));
    child
        .map(|child| child.title)
        .ok_or_else(|| ToolError::new(format!("You have no subagent `{id}`. `list_agents` gives the ids.")))
}

struct ListAgents(Arc<Spawner>);

#[derive(Deserialize, JsonSchema)]
struct ListArgs {
    scope: Option<Scope>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Scope {
    Children,
    Descendants,
}

#[async_trait]
impl TypedTool for ListAgents {
    type Args = ListArgs;
    type Output = String;
    const MANNER: Manner = Manner::READS;

    fn name(&self) -> &str {
        "list_agents"
    }

    fn description(&self) -> &str {
        "List your subagents' ids and states."
    }

    async fn run(&self, args: ListArgs, call: &Call) -> Result<String, ToolError> {
        let levels = if args.scope == Some(Scope::Descendants) { usize::MAX } else { 1 };
        let mut lines = Vec::new();
        for child in roster::list(&self.0, call.agent.id(), levels)? {
            let state = match child.state {
                SubagentState::Running => "running".to_owned(),
                SubagentState::Done => "idle".to_owned(),
                SubagentState::Stopped => "stopped".to_owned(),
                SubagentState::Failed => format!("failed: {}", child.failure.unwrap_or_default()),
            };
            lines.push(format!("{}{} \"{}\" {state}", "  ".repeat(child.depth - 1), child.session, child.label));
        }
        let awaited = call.agent.slots().get::<Awaited>();
        let awaited = awaited.0.borrow();
        let outside = awaited.iter().filter(|(_, child)| child.outside.is_some());
        lines.extend(outside.map(|(id, child)| format!("{id} \"{}\" running", child.label)));
        Ok(if lines.is_empty() { "You have no subagents.".to_owned() } else { lines.join("\n") })
    }
}

struct SendMessage(Arc<Spawner>);

#[derive(Deserialize, JsonSchema)]
struct SendArgs {
    subagent_id: String,
    message: String,
}

#[async_trait]
impl TypedTool for SendMessage {
    type Args = SendArgs;
    type Output = String;
    const MANNER: Manner = Manner::UPDATES;

    fn name(&self) -> &str {
        "send_message"
    }

    fn description(&self) -> &str {
        "Redirect a running subagent, or give a finished one more work. Its answer arrives as a message."
    }

    async fn run(&self, args: SendArgs, call: &Call) -> Result<String, ToolError> {
        let label = own_child(&self.0, call, &args.subagent_id)?;
        if args.message.trim().is_empty() {
            return Err(ToolError::new("The message is empty."));
        }
        let child = self.0.agents.open(&args.subagent_id).await?;
        let wait_for_it = || family::expect(&call.agent, child.id(), Child { label: label.clone(), outside: None });
        wait_for_it();
        child.send(UserMessage::human(args.message), Delivery::Steer);
        // A turn of the child's that ended just now has settled the first.
        if child.is_running() {
            wait_for_it();
        }
        Ok("Sent. Its answer will wake you.".to_owned())
    }
}

struct InterruptAgent(Arc<Spawner>);

#[derive(Deserialize, JsonSchema)]
struct InterruptArgs {
    agent_id: String,
}

#[async_trait]
impl TypedTool for InterruptAgent {
    type Args = InterruptArgs;
    type Output = String;
    const MANNER: Manner = Manner::UPDATES;

    fn name(&self) -> &str {
        "interrupt_agent"
    }

    fn description(&self) -> &str {
        "Stop a subagent's turn. send_message can start it again."
    }

    async fn run(&self, args: InterruptArgs, call: &Call) -> Result<String, ToolError> {
        match family::forget(&call.agent, &args.agent_id) {
            Some(Child { outside: Some(cancel), .. }) => cancel.cancel(),
            Some(_) => {
                if let Some(child) = self.0.agents.get(&args.agent_id) {
                    child.stop();
                    child.idle().await;
                }
            }
            None => return own_child(&self.0, call, &args.agent_id).map(|_| "It was not running.".to_owned()),
        }
        Ok("Stopped.".to_owned())
    }
}

/// Only a background child has it: a foreground child's parent could not listen.
pub(super) struct Report;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ReportArgs {
    output: String,
}

#[async_trait]
impl TypedTool for Report {
    type Args = ReportArgs;
    type Output = String;
    const MANNER: Manner = Manner::UPDATES;

    fn name(&self) -> &str {
        "report"
    }

    fn description(&self) -> &str {
        "Tell the agent that started you something it can use before you finish. Your last message reaches it anyway."
    }

    fn is_available(&self, agent: &AgentRef, _: &Route) -> bool {
        agent.parent().is_some_and(|parent| family::label(parent, agent.id()).is_some())
    }

    async fn run(&self, args: ReportArgs, call: &Call) -> Result<String, ToolError> {
        call.agent
            .parent()
            .inspect(|parent| family::tell(parent, call.agent.id(), "is still at work, and reports", &args.output));
        Ok("Delivered.".to_owned())
    }
}
