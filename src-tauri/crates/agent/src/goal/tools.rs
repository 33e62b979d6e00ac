//! `create_goal`, `get_goal` and `update_goal`.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::agent::AgentRef;
use weft_contracts::tool::{Call, Manner, NoArgs, ToolError, TypedTool};
use weft_protocol::goal::GoalStatus;
use weft_protocol::provider::Route;

use super::{State, change, describe};

/// Or the model could raise its own budget, or bend the objective to what it has done.
const NEEDS_USER: &str = "Only a turn that the user started may do that. Go on with the goal as it stands.";

fn answer(call: &Call, edit: impl FnOnce(&mut State) -> Result<(), String>) -> Result<String, ToolError> {
    change(&call.agent, |state| edit(state).map(|()| describe(state.goal.as_ref()))).map_err(ToolError::new)
}

pub(super) struct CreateGoal;

#[derive(Deserialize, JsonSchema)]
pub(super) struct CreateArgs {
    objective: String,
    max_goal_rounds: Option<u32>,
}

#[async_trait]
impl TypedTool for CreateGoal {
    type Args = CreateArgs;
    type Output = String;
    const MANNER: Manner = Manner::UPDATES;

    fn name(&self) -> &str {
        "create_goal"
    }

    fn description(&self) -> &str {
        "Set a checkable objective that starts new turns until you mark it complete. Only when the user wants long unattended work."
    }

    fn is_available(&self, agent: &AgentRef, _: &Route) -> bool {
        agent.parent().is_none()
    }

    async fn run(&self, args: CreateArgs, call: &Call) -> Result<String, ToolError> {
        answer(call, |state| match state.active() {
            _ if !call.by_human => Err(NEEDS_USER.to_owned()),
            Some(goal) => Err(format!("{} is still active. Edit or complete it with `update_goal`.", goal.id)),
            None => state.create(&args.objective, args.max_goal_rounds),
        })
    }
}

pub(super) struct GetGoal;

#[async_trait]
impl TypedTool for GetGoal {
    type Args = NoArgs;
    type Output = String;
    const MANNER: Manner = Manner::READS;

    fn name(&self) -> &str {
        "get_goal"
    }

    fn description(&self) -> &str {
        "Show the goal and its rounds."
    }

    fn is_available(&self, agent: &AgentRef, _: &Route) -> bool {
        agent.parent().is_none()
    }

    async fn run(&self, _: NoArgs, call: &Call) -> Result<String, ToolError> {
        answer(call, |_| Ok(()))
    }
}

pub(super) struct UpdateGoal {
    pub rounds_before_blocked: u32,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct UpdateArgs {
    action: Action,
    goal_id: Option<String>,
    revision: Option<u32>,
    objective: Option<String>,
    max_goal_rounds: Option<u32>,
    blocked_reason: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Edit,
    Pause,
    Resume,
    Complete,
    Blocked,
}

#[async_trait]
impl TypedTool for UpdateGoal {
    type Args = UpdateArgs;
    type Output = String;
    const MANNER: Manner = Manner::UPDATES;

    fn name(&self) -> &str {
        "update_goal"
    }

    fn description(&self) -> &str {
        "Mark the goal complete once checked, or blocked if only the user can help. Edit, pause or resume it when the user asks."
    }

    fn is_available(&self, agent: &AgentRef, _: &Route) -> bool {
        agent.parent().is_none()
    }

    async fn run(&self, args: UpdateArgs, call: &Call) -> Result<String, ToolError> {
        answer(call, |state| {
            let goal = state.unfinished()?;
            if args.goal_id.is_some_and(|id| id != goal.id) || args.revision.is_some_and(|revision| revision != goal.revision) {
                return Err(format!("That is not the goal as it stands. {}", describe(Some(goal))));
            }
            match args.action {
                Action::Edit | Action::Pause | Action::Resume if !call.by_human => return Err(NEEDS_USER.to_owned()),
                Action::Edit => state.edit(args.objective.as_deref(), args.max_goal_rounds)?,
                Action::Pause => state.halt(GoalStatus::Paused, ""),
                Action::Resume => state.resume()?,
                Action::Complete => (goal.status, goal.reason) = (GoalStatus::Complete, None),
                Action::Blocked if goal.round < self.rounds_before_blocked.min(goal.max_rounds) => {
                    return Err(format!("Try other ways first: it can be blocked from round {}.", self.rounds_before_blocked));
                }
                Action::Blocked => {
                    let reason = args.blocked_reason.filter(|reason| !reason.trim().is_empty());
                    state.halt(GoalStatus::Blocked, &reason.ok_or("Say in `blocked_reason` what the user must do.")?);
                }
            }
            Ok(())
        })
    }
}
