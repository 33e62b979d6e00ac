//! `subagent`, `subagent_fork`, and the same tool for any outside agent.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use weft_contracts::agent::AgentRef;
use weft_contracts::delegate::{DELEGATES, Delegate, Task};
use weft_contracts::home::HOME;
use weft_contracts::tool::{self, Call, Manner, Output, TOOLS, ToolError, TypedTool};
use weft_kernel::{Ctx, Leased, Plugin, Registry, SetupError};
use weft_protocol::card::Card;
use weft_protocol::message::UserMessage;
use weft_protocol::provider::Route;
use weft_protocol::session::Delivery;

use super::SUBAGENTS;
use super::family::{self, Awaited, Child};
use super::spawner::{Origin, Spawner, label};

const MAX_BACKGROUND: usize = 32;

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    /// `spawn` for a clean subagent, `fork` for one that knows the conversation, or an outside agent's name.
    provider: String,
    /// What the model calls the tool.
    tool_name: String,
    /// Whether a subagent runs in the background unless the model says otherwise (`continuable`), or in the foreground.
    background_mode: BackgroundMode,
    /// Subagents this deep do not get the tool. `provider-managed` leaves only the general limit.
    max_depth: Option<Depth>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum BackgroundMode {
    Continuable,
    OneShot,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Depth {
    ProviderManaged,
    #[serde(untagged)]
    Levels(usize),
}

impl Default for Config {
    fn default() -> Self {
        let (provider, tool_name) = ("spawn".to_owned(), "subagent".to_owned());
        Self { provider, tool_name, background_mode: BackgroundMode::Continuable, max_depth: None }
    }
}

pub(super) fn plugin() -> Plugin {
    Plugin::new("tool-subagent", "Lets the model hand a task to another agent.", apply)
        .inject(DELEGATES)
        .inject(HOME)
        .inject(SUBAGENTS)
        .inject(TOOLS)
}

async fn apply(ctx: Ctx, config: Config) -> Result<(), SetupError> {
    let origin = Origin::named(&config.provider);
    let purpose = match origin {
        Some(Origin::Spawn) => "Give a self-contained task to a new agent with your tools and none of this conversation: a wide \
             search, a review, or one of several independent jobs. Say all it needs and what to send back."
            .to_owned(),
        Some(Origin::Fork) => "Give a task to a copy of you that knows this conversation so far.".to_owned(),
        None => format!("Give a self-contained task to the outside agent {}, which sees only the prompt.", config.provider),
    };
    let (one_shot, is_background) = (ctx.get(HOME)?.one_shot, config.background_mode == BackgroundMode::Continuable);
    let manner = if is_background {
        " It runs in the background and its answer arrives as a message. Do not have two edit the same files."
    } else {
        ""
    };
    let (spawner, delegates, description) = (ctx.get(SUBAGENTS)?, ctx.get(DELEGATES)?, format!("{purpose}{manner}"));
    match origin {
        Some(_) => tool::register(&ctx, Subagent::<false> { spawner, delegates, origin, config, description, one_shot })?,
        None => tool::register(&ctx, Subagent::<true> { spawner, delegates, origin, config, description, one_shot })?,
    };
    Ok(())
}

pub(super) fn delegate(all: &Registry<dyn Delegate>, agent: &AgentRef, name: &str) -> Result<Leased<dyn Delegate>, ToolError> {
    all.get(agent.ctx().scope(), name).ok_or_else(|| {
        let names: Vec<_> = all.list(agent.ctx().scope()).into_iter().map(|(name, _)| name).collect();
        ToolError::new(format!("The preset names the subagent provider `{name}`, but there are only: {}.", names.join(", ")))
    })
}

/// A child session's own calls tell a rewind what they change. For an outside agent, this call has to.
struct Subagent<const OUTSIDE: bool> {
    spawner: Arc<Spawner>,
    delegates: Arc<Registry<dyn Delegate>>,
    /// `None` for an outside agent.
    origin: Option<Origin>,
    config: Config,
    description: String,
    one_shot: bool,
}

/// Held from counting the background children to adding one, since calls overlap.
#[derive(Default)]
struct Starting(tokio::sync::Mutex<()>);

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// A title of a few words
    description: Option<String>,
    prompt: String,
    /// false to wait, when your next step needs the answer
    run_in_background: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
struct Handed {
    id: Option<String>,
    /// Absent while it runs in the background.
    answer: Option<String>,
    #[serde(skip)]
    has_session: bool,
}

impl Output for Handed {
    fn text(&self) -> String {
        self.answer.clone().unwrap_or_else(|| {
            let id = self.id.as_deref().unwrap_or_default();
            format!("Started subagent {id}. Do not poll: do other work or end your turn, and its answer will wake you.")
        })
    }

    fn card(&self) -> Option<Card> {
        self.id.clone().filter(|_| self.has_session).map(|session| Card::Child { session })
    }
}

#[async_trait]
impl<const OUTSIDE: bool> TypedTool for Subagent<OUTSIDE> {
    type Args = Args;
    type Output = Handed;
    const MANNER: Manner = Manner { overlaps: true, writes: OUTSIDE, deadline: None };

    fn name(&self) -> &str {
        &self.config.tool_name
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn is_available(&self, agent: &AgentRef, _: &Route) -> bool {
        let own = if let Some(Depth::Levels(levels)) = self.config.max_depth { levels } else { usize::MAX };
        agent.depth() < own.min(self.spawner.max_depth)
    }

    async fn run(&self, args: Args, call: &Call) -> Result<Handed, ToolError> {
        let task = Task { label: args.description.unwrap_or_default(), prompt: args.prompt, ..Task::default() };
        // A program wants the answer as its value, and a one-shot run would end without waiting for an outside agent.
        let by_default = self.config.background_mode == BackgroundMode::Continuable && call.parent.is_none();
        let is_background = args.run_in_background.unwrap_or(by_default) && (self.origin.is_some() || !self.one_shot);
        let delegate = delegate(&self.delegates, &call.agent, &self.config.provider)?;
        if !is_background {
            let session = OnceLock::new();
            let answer = delegate.run(call, task, &|id| drop(session.set(id.clone()))).await?;
            return Ok(Handed { id: session.into_inner(), answer: Some(text(answer)), has_session: true });
        }
        let starting = call.agent.slots().get::<Starting>();
        let _alone = starting.0.lock().await;
        if call.agent.slots().get::<Awaited>().0.borrow().len() >= MAX_BACKGROUND {
            return Err(ToolError::new(format!("{MAX_BACKGROUND} subagents are at work already. Wait for some to finish.")));
        }
        let id = match self.origin {
            Some(origin) => {
                let child = self.spawner.create(call, origin, &task).await?;
                family::expect(&call.agent, child.id(), Child { label: label(&task), outside: None });
                child.send(UserMessage::human(task.prompt), Delivery::Queue);
                child.id().clone()
            }
            None => detach(delegate, call, task)?,
        };
        Ok(Handed { id: Some(id), answer: None, has_session: self.origin.is_some() })
    }
}

/// Runs an outside agent past the end of its call.
fn detach(delegate: Leased<dyn Delegate>, call: &Call, task: Task) -> Result<String, ToolError> {
    let (id, parent) = (format!("outside-{:06x}", fastrand::u32(..1 << 24)), call.agent.clone());
    let call = Call { cancel: CancellationToken::new(), ..call.clone() };
    family::expect(&parent, &id, Child { label: label(&task), outside: Some(call.cancel.clone()) });
    let name = id.clone();
    parent.ctx().spawn(async move {
        let _held = (call.agent.keep_open(), call.cancel.clone().drop_guard());
        let answer = call.cancel.run_until_cancelled(delegate.run(&call, task, &|_| {})).await;
        let answer = answer.unwrap_or_else(|| Err(ToolError::new("It was stopped.")));
        family::settle(&call.agent, &name, answer.map(text).map_err(|error| error.message));
    })?;
    Ok(id)
}

fn text(answer: Value) -> String {
    if let Value::String(text) = answer { text } else { answer.to_string() }
}
