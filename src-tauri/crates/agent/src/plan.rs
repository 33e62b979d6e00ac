//! Plan mode. The policy is what makes it read-only; this tells the model, and brings its plan to the user.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::agent::AgentRef;
use weft_contracts::prompt::{CONTEXT, ContextSource};
use weft_contracts::slash::{SLASH, SlashSource};
use weft_contracts::tool::{self, ASKER, Asker, Call, Manner, TOOLS, ToolError, TypedTool};
use weft_kernel::{Ctx, Plugin, SetupError};
use weft_protocol::CommandError;
use weft_protocol::ask::{Answer, Ask};
use weft_protocol::message::UserMessage;
use weft_protocol::provider::Route;
use weft_protocol::session::{Choices, Delivery, SlashCommand};

use crate::notice;

const NAME: &str = "plan";

#[derive(Deserialize, JsonSchema)]
#[serde(default)]
struct PlanMode {
    /// What the model is told while plan mode is on.
    section: String,
}

impl Default for PlanMode {
    fn default() -> Self {
        let section = "Plan mode is on: nothing can be written until the user approves a plan. Read the code concerned, and ask \
            about choices that only the user can make. Then call `exit_plan_mode` with a plan that names the files to change, what \
            changes in each and why, the risks, and how you will check the result. A plain question needs only its answer.";
        Self { section: section.to_owned() }
    }
}

pub(crate) fn plugin() -> Plugin {
    Plugin::new("plan-mode", "Has the agent propose a plan, and change nothing until you approve it.", apply)
        .inject(ASKER)
        .inject(CONTEXT)
        .inject(SLASH)
        .inject(TOOLS)
}

async fn apply(ctx: Ctx, mode: PlanMode) -> Result<(), SetupError> {
    let mode = Arc::new(mode);
    ctx.get(CONTEXT)?.register(&ctx, NAME, mode.clone())?;
    ctx.get(SLASH)?.register(&ctx, NAME, mode)?;
    tool::register(&ctx, ExitPlanMode(ctx.get(ASKER)?))?;
    Ok(())
}

fn switch(plan: bool) -> Choices {
    Choices { plan: Some(plan), ..Choices::default() }
}

#[async_trait]
impl ContextSource for PlanMode {
    async fn current(&self, agent: &AgentRef, _: bool) -> Option<String> {
        if agent.settings().plan {
            return Some(self.section.trim().to_owned());
        }
        agent.surface().injected(NAME).map(|_| "Plan mode is off.".to_owned())
    }
}

#[async_trait]
impl SlashSource for PlanMode {
    async fn list(&self, _: &AgentRef) -> Vec<SlashCommand> {
        let description = "Plan first, and change nothing until you approve".to_owned();
        vec![SlashCommand { name: NAME.to_owned(), description, hint: Some("[task | off]".to_owned()) }]
    }

    async fn run(&self, agent: &AgentRef, _: &str, input: &str) -> Result<(), CommandError> {
        let is_on = !input.eq_ignore_ascii_case("off");
        agent.configure(switch(is_on))?;
        if !is_on {
            notice::inform(agent, NAME, "Plan mode is off.");
        } else if input.is_empty() || input.eq_ignore_ascii_case("on") {
            notice::inform(agent, NAME, "Plan mode is on: the agent changes nothing until you approve its plan.");
        } else {
            agent.send(UserMessage::human(input), Delivery::Queue);
        }
        Ok(())
    }
}

struct ExitPlanMode(Arc<dyn Asker>);

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// Markdown, starting with a # title
    plan: String,
}

#[async_trait]
impl TypedTool for ExitPlanMode {
    type Args = Args;
    type Output = String;
    const MANNER: Manner = Manner::UPDATES.deadline(None);

    fn name(&self) -> &str {
        "exit_plan_mode"
    }

    fn description(&self) -> &str {
        "Only in plan mode: put your finished plan to the user for approval."
    }

    // Offered outside plan mode too, so that switching the mode keeps the provider's cache.
    fn is_available(&self, agent: &AgentRef, _: &Route) -> bool {
        agent.parent().is_none()
    }

    async fn run(&self, args: Args, call: &Call) -> Result<String, ToolError> {
        if !call.agent.settings().plan {
            return Err(ToolError::new("Plan mode is off, so no approval is needed. Go on with the work."));
        }
        if args.plan.trim().is_empty() {
            return Err(ToolError::new("The plan is empty. Put all of it in `plan`."));
        }
        Ok(match self.0.ask(call, Ask::Plan { plan: args.plan }).await? {
            Answer::Allow { .. } => {
                call.agent.configure(switch(false))?;
                "The user approved the plan. Carry it out now.".to_owned()
            }
            Answer::Deny { feedback } if !feedback.trim().is_empty() => {
                format!("The user sent the plan back. Revise it and submit it again. They said:\n{feedback}")
            }
            Answer::Deny { .. } => "The user did not approve the plan. Ask what should change, and end your turn.".to_owned(),
            _ => "No one is there to approve it, so plan mode stays on. Give the whole plan as your answer.".to_owned(),
        })
    }
}
