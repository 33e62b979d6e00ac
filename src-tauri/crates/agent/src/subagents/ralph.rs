//! `ralph`: one objective, a fresh agent for each round, and a note from each to the next.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use weft_contracts::agent::AgentRef;
use weft_contracts::delegate::{DELEGATES, Delegate, Task};
use weft_contracts::tool::{self, Call, Manner, Output, TOOLS, ToolError, TypedTool, schema_of};
use weft_kernel::{Ctx, Plugin, Registry};
use weft_protocol::provider::Route;

use super::spawner::Origin;

const MAX_HANDOFF_CHARS: usize = 16_384;

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    /// Who works each round: `spawn`, or an outside agent's name.
    subagent_provider: String,
    /// The most rounds that one call may take.
    max_rounds: u32,
}

impl Default for Config {
    fn default() -> Self {
        Self { subagent_provider: "spawn".to_owned(), max_rounds: 64 }
    }
}

pub(super) fn plugin() -> Plugin {
    Plugin::new(
        "tool-ralph",
        "Works on an objective in rounds, with a fresh agent for each.",
        |ctx: Ctx, config: Config| async move {
            let delegates = ctx.get(DELEGATES)?;
            match Origin::named(&config.subagent_provider) {
                Some(_) => tool::register(&ctx, Ralph::<false> { delegates, config })?,
                None => tool::register(&ctx, Ralph::<true> { delegates, config })?,
            };
            Ok(())
        },
    )
    .inject(DELEGATES)
    .inject(TOOLS)
}

/// An outside agent changes files unseen, so then a rewind must cover the whole call.
struct Ralph<const OUTSIDE: bool> {
    delegates: Arc<Registry<dyn Delegate>>,
    config: Config,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Args {
    objective: String,
    max_rounds: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    Continue,
    Complete,
    Blocked,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Round {
    status: Status,
    /// What is done and how it was checked, what you learned, and what is left or what blocks it
    handoff: String,
}

#[derive(Serialize, JsonSchema)]
struct Ending {
    rounds: u32,
    last: Round,
}

impl Output for Ending {
    fn text(&self) -> String {
        let verdict = match self.last.status {
            Status::Complete => "Complete",
            Status::Blocked => "Blocked",
            Status::Continue => "Not finished: the limit was reached",
        };
        format!("{verdict} in round {}. The last agent's note:\n\n{}", self.rounds, self.last.handoff)
    }
}

#[async_trait]
impl<const OUTSIDE: bool> TypedTool for Ralph<OUTSIDE> {
    type Args = Args;
    type Output = Ending;
    const MANNER: Manner = Manner { overlaps: false, writes: OUTSIDE, deadline: None };

    fn name(&self) -> &str {
        "ralph"
    }

    fn description(&self) -> &str {
        "Loop fresh agents over one objective, each leaving a note for the next, until it is met or blocked. Use only when the \
         user asks for such a loop."
    }

    fn is_available(&self, agent: &AgentRef, _: &Route) -> bool {
        agent.parent().is_none()
    }

    async fn run(&self, args: Args, call: &Call) -> Result<Ending, ToolError> {
        let limit = args.max_rounds.unwrap_or(self.config.max_rounds);
        if !(1..=self.config.max_rounds).contains(&limit) || args.objective.trim().is_empty() {
            return Err(ToolError::new(format!("Give an objective, and a maxRounds from 1 to {}.", self.config.max_rounds)));
        }
        let delegate = super::tool::delegate(&self.delegates, &call.agent, &self.config.subagent_provider)?;
        let last = Round { status: Status::Continue, handoff: "None: you are the first.".to_owned() };
        let mut ending = Ending { rounds: 0, last };
        while ending.last.status == Status::Continue && ending.rounds < limit {
            ending.rounds += 1;
            let (round, note) = (ending.rounds, &ending.last.handoff);
            let prompt = format!(
                "Objective:\n{}\n\nThis is round {round} of at most {limit}. Each round is a new agent that has only the workspace \
                 and the last note. Check the note against the workspace, do the next solid piece of work, and test it. Answer \
                 `complete` only when you have seen the whole objective met, and `blocked` only when it needs the user.\n\n\
                 The last note:\n{note}",
                args.objective
            );
            let task = Task { label: format!("Round {round}"), prompt, model: None, schema: Some(schema_of::<Round>()) };
            let failed = |error: ToolError| format!("Round {round} failed. {}\n\nThe note before it:\n{note}", error.message);
            let answer = delegate.run(call, task, &|_| {}).await.map_err(|error| ToolError::new(failed(error)))?;
            ending.last = serde_json::from_value(answer)?;
            ending.last.handoff = ending.last.handoff.chars().take(MAX_HANDOFF_CHARS).collect();
        }
        Ok(ending)
    }
}
