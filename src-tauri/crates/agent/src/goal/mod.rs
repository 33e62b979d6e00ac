//! Goals: when a turn ends with the objective unmet, the session starts another, within a budget of rounds.

mod command;
mod tools;

use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::agent::{AgentRef, OPENED, Opened};
use weft_contracts::slash::SLASH;
use weft_contracts::tool::{self, TOOLS};
use weft_contracts::turn::{TURN_ENDED, Turn};
use weft_kernel::{Ctx, Plugin, SetupError};
use weft_protocol::event::Record;
use weft_protocol::goal::{Goal, GoalChange, GoalStatus};
use weft_protocol::message::{Message, UserMessage};
use weft_protocol::session::{Delivery, TurnEnd};

use crate::subagents::awaits_children;

const NAME: &str = "goal";
const DEFAULT_ROUNDS: u32 = 256;
const MAX_ROUNDS: u32 = 10_000;
/// Rounds in a row that call no tool, after which the goal pauses.
const MAX_IDLE_ROUNDS: u32 = 3;

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    /// The rounds that the model must try before it may call a goal blocked.
    blocked_after_consecutive_rounds: u32,
}

impl Default for Config {
    fn default() -> Self {
        Self { blocked_after_consecutive_rounds: 3 }
    }
}

pub(crate) fn plugin() -> Plugin {
    Plugin::new("tool-goal", "Keeps a session working on an objective, turn after turn.", apply).inject(SLASH).inject(TOOLS)
}

async fn apply(ctx: Ctx, config: Config) -> Result<(), SetupError> {
    ctx.get(SLASH)?.register(&ctx, NAME, Arc::new(command::Command))?;
    tool::register(&ctx, tools::CreateGoal)?;
    tool::register(&ctx, tools::GetGoal)?;
    tool::register(&ctx, tools::UpdateGoal { rounds_before_blocked: config.blocked_after_consecutive_rounds })?;
    OPENED.on(&ctx, 0, |Opened { agent, events }| async move {
        let logged = events.iter().rev().find_map(|event| GoalChange::of(&event.payload));
        agent.slots().get::<Memory>().0.lock().goal = logged.and_then(|change| change.goal.clone());
        // Opening a session must not start spending.
        Ok(change(&agent, |state| {
            state.halt(GoalStatus::Paused, "The session was closed.");
            Ok(())
        })?)
    })?;
    TURN_ENDED.on(&ctx, 0, |(turn, end)| async move {
        Ok(change(&turn.agent, |state| {
            state.after(&turn, &end);
            Ok(())
        })?)
    })?;
    Ok(())
}

#[derive(Default)]
struct Memory(Mutex<State>);

#[derive(Clone, Default)]
struct State {
    goal: Option<Goal>,
    idle_rounds: u32,
    /// A round is in the inbox, behind the user's own messages.
    is_round_queued: bool,
    /// Set by an edit, to have the round's prompt sent once the edit is logged.
    starts_round: bool,
}

/// Applies `edit` if it succeeds and can be logged.
fn change<T>(agent: &AgentRef, edit: impl FnOnce(&mut State) -> Result<T, String>) -> Result<T, String> {
    let memory = agent.slots().get::<Memory>();
    let mut state = memory.0.lock();
    let mut next = state.clone();
    let result = edit(&mut next)?;
    if next.goal != state.goal {
        agent.append(vec![GoalChange { goal: next.goal.clone() }.into()]).map_err(|error| error.to_string())?;
    }
    if let (Some(goal), true) = (&next.goal, std::mem::take(&mut next.starts_round)) {
        next.is_round_queued = true;
        agent.send(UserMessage::injected(NAME, round_prompt(goal)), Delivery::Queue);
    }
    *state = next;
    Ok(result)
}

impl State {
    fn active(&mut self) -> Option<&mut Goal> {
        self.goal.as_mut().filter(|goal| goal.status == GoalStatus::Active)
    }

    fn unfinished(&mut self) -> Result<&mut Goal, String> {
        self.goal.as_mut().filter(|goal| goal.status != GoalStatus::Complete).ok_or_else(|| "There is no open goal.".to_owned())
    }

    /// The turn that is under way, or about to begin, is its first round.
    fn create(&mut self, objective: &str, max_rounds: Option<u32>) -> Result<(), String> {
        let (id, objective) = (format!("goal-{:04x}", fastrand::u16(..)), checked_objective(objective)?);
        let max_rounds = checked_rounds(max_rounds.unwrap_or(DEFAULT_ROUNDS))?;
        self.goal = Some(Goal { id, revision: 1, objective, status: GoalStatus::Active, round: 1, max_rounds, reason: None });
        self.idle_rounds = 0;
        Ok(())
    }

    fn edit(&mut self, objective: Option<&str>, max_rounds: Option<u32>) -> Result<(), String> {
        let goal = self.unfinished()?;
        goal.objective = objective.map_or_else(|| Ok(goal.objective.clone()), checked_objective)?;
        goal.max_rounds = max_rounds.map_or(Ok(goal.max_rounds), checked_rounds)?;
        goal.revision += 1;
        Ok(())
    }

    fn resume(&mut self) -> Result<(), String> {
        let goal = self.unfinished()?;
        if goal.round >= goal.max_rounds {
            return Err(format!(
                "All {} rounds are used. Raise the budget first, as in `/goal budget {}`.",
                goal.round,
                goal.round * 2
            ));
        }
        (goal.status, goal.reason) = (GoalStatus::Active, None);
        self.idle_rounds = 0;
        Ok(())
    }

    fn halt(&mut self, status: GoalStatus, reason: &str) {
        if let Some(goal) = self.active() {
            (goal.status, goal.reason) = (status, Some(reason.to_owned()).filter(|reason| !reason.is_empty()));
        }
    }

    fn after(&mut self, turn: &Turn, end: &TurnEnd) {
        self.is_round_queued &= turn.by_human;
        if self.active().is_none() {
            return;
        }
        let surface = turn.agent.surface();
        let made_no_call = !matches!(surface.messages(), [.., Message::Tool(_), _]);
        self.idle_rounds = if made_no_call && !turn.by_human { self.idle_rounds + 1 } else { 0 };
        match end {
            TurnEnd::Stopped | TurnEnd::Interrupted => self.halt(GoalStatus::Paused, ""),
            TurnEnd::Failed { .. } => self.halt(GoalStatus::Paused, "The last turn failed."),
            _ if turn.agent.settings().plan => self.halt(GoalStatus::Paused, "Plan mode is on."),
            // A subagent's answer starts the next turn.
            _ if self.is_round_queued || awaits_children(&turn.agent) => self.idle_rounds = 0,
            _ if self.idle_rounds >= MAX_IDLE_ROUNDS => self.halt(GoalStatus::Paused, "The last rounds did no work."),
            _ => self.begin_round(),
        }
    }

    fn begin_round(&mut self) {
        match self.active() {
            Some(goal) if goal.round < goal.max_rounds => goal.round += 1,
            _ => return self.halt(GoalStatus::Spent, ""),
        }
        self.starts_round = true;
    }
}

fn checked_objective(objective: &str) -> Result<String, String> {
    Some(objective.trim().to_owned()).filter(|text| !text.is_empty()).ok_or_else(|| "The objective is empty.".to_owned())
}

fn checked_rounds(rounds: u32) -> Result<u32, String> {
    Some(rounds)
        .filter(|rounds| (1..=MAX_ROUNDS).contains(rounds))
        .ok_or_else(|| format!("A budget is 1 to {MAX_ROUNDS} rounds."))
}

fn round_prompt(Goal { id, revision, objective, round, max_rounds, .. }: &Goal) -> String {
    format!(
        "Round {round} of {max_rounds} towards: {objective}\n\nThis is {id}, revision {revision}. See what is still missing \
         and work on it. Once you have checked that all of it is met, call `update_goal` with `complete`; if only the user can unblock it, \
         with `blocked`. Otherwise another round follows this turn."
    )
}

fn describe(goal: Option<&Goal>) -> String {
    let Some(Goal { id, revision, objective, status, round, max_rounds, reason }) = goal else {
        return "There is no goal.".to_owned();
    };
    let status = format!("{status:?}").to_lowercase();
    let reason = reason.as_ref().map(|reason| format!(" {reason}")).unwrap_or_default();
    format!("{id}, revision {revision}, is {status} in round {round} of {max_rounds}.{reason}\n{objective}")
}
