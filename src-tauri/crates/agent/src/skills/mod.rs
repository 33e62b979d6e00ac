//! Skills: their names and descriptions come first, and a body when the model or the user calls for it.

mod file;
mod library;

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use library::{Found, Library, SKILLS};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::agent::AgentRef;
use weft_contracts::prompt::{CONTEXT, ContextSource};
use weft_contracts::slash::{SLASH, SlashSource};
use weft_contracts::tool::{self, Call, Manner, TOOLS, ToolError, TypedTool};
use weft_kernel::{Ctx, Plugin, SetupError};
use weft_protocol::CommandError;
use weft_protocol::message::{Part, UserMessage};
use weft_protocol::session::{Delivery, SlashCommand};

use crate::notice;

pub(crate) const TOOL: &str = "skill";
const SOURCE: &str = "skills";
/// With very many skills, each description gets a share of this many characters.
const CATALOG_CHARS: usize = 16_000;

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    /// The most characters of one description that the model's list holds.
    catalog_description_max_length: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self { catalog_description_max_length: 500 }
    }
}

pub(crate) fn plugins() -> [Plugin; 2] {
    let tool = Plugin::new("tool-skill", "Lists the skills to the model, and loads one on `skill` or /name", apply);
    [library::plugin(), tool.inject(SKILLS).inject(CONTEXT).inject(SLASH).inject(TOOLS)]
}

async fn apply(ctx: Ctx, config: Config) -> Result<(), SetupError> {
    let skills = Skills { library: ctx.get(SKILLS)?, description_chars: config.catalog_description_max_length };
    ctx.get(CONTEXT)?.register(&ctx, SOURCE, Arc::new(skills.clone()))?;
    ctx.get(SLASH)?.register(&ctx, SOURCE, Arc::new(skills.clone()))?;
    tool::register(&ctx, skills)?;
    Ok(())
}

#[derive(Clone)]
struct Skills {
    library: Arc<Library>,
    description_chars: usize,
}

#[derive(Default)]
struct Memory {
    catalog: Mutex<Option<String>>,
    reported: Mutex<HashSet<String>>,
}

impl Skills {
    fn refresh(&self, agent: &AgentRef, memory: &Memory) {
        let found = self.library.scan(agent);
        for problem in found.problems {
            if memory.reported.lock().insert(problem.clone()) {
                notice::warn(agent, SOURCE, problem);
            }
        }
        let offered: Vec<_> = found.skills.values().filter(|skill| skill.for_model).collect();
        let mut catalog = memory.catalog.lock();
        if offered.is_empty() {
            *catalog = catalog.as_ref().map(|_| "There are now no skills.".to_owned());
            return;
        }
        let chars = self.description_chars.min((CATALOG_CHARS / offered.len()).max(60));
        let lines = offered
            .iter()
            .map(|skill| format!("\n- {}: {}", skill.name, skill.description.chars().take(chars).collect::<String>()));
        *catalog = Some(format!(
            "The skills available now. When one fits the task, load it with `skill` before you start.{}",
            lines.collect::<String>()
        ));
    }
}

#[async_trait]
impl ContextSource for Skills {
    async fn current(&self, agent: &AgentRef, turn_start: bool) -> Option<String> {
        let memory = agent.slots().get::<Memory>();
        if turn_start {
            self.refresh(agent, &memory);
        }
        memory.catalog.lock().clone()
    }
}

#[async_trait]
impl SlashSource for Skills {
    async fn list(&self, agent: &AgentRef) -> Vec<SlashCommand> {
        self.library.follow(agent);
        let skills = self.library.scan(agent).skills.into_values().filter(|skill| skill.for_user);
        skills.map(|skill| SlashCommand { name: skill.name, description: skill.description, hint: skill.hint }).collect()
    }

    async fn run(&self, agent: &AgentRef, name: &str, input: &str) -> Result<(), CommandError> {
        let Some(skill) = self.library.scan(agent).skills.remove(&file::normal_name(name)) else {
            return Err(CommandError::new(format!("The skill `{name}` is no longer on disk.")));
        };
        let (typed, body) = (format!("/{name} {input}").trim_end().to_owned(), skill.render(Some(input)));
        if agent.is_running() {
            // Sent apart, the body would reach the running turn and not the one that it is for.
            agent.send(UserMessage { content: vec![Part::Text(typed), Part::Text(body)], source: None }, Delivery::Queue);
        } else {
            agent.send(UserMessage::injected(TOOL, body), Delivery::Quiet);
            agent.send(UserMessage::human(typed), Delivery::Queue);
        }
        Ok(())
    }
}

#[derive(Deserialize, JsonSchema)]
struct Args {
    name: String,
}

#[async_trait]
impl TypedTool for Skills {
    type Args = Args;
    type Output = String;
    const MANNER: Manner = Manner::READS;

    fn name(&self) -> &str {
        TOOL
    }

    fn description(&self) -> &str {
        "Load a listed skill's instructions. Do so before a task that its description fits."
    }

    async fn run(&self, args: Args, call: &Call) -> Result<String, ToolError> {
        let Found { skills, problems } = self.library.scan(&call.agent);
        match skills.get(&file::normal_name(&args.name)) {
            Some(skill) if skill.for_model => Ok(skill.render(None)),
            Some(skill) => Err(ToolError::new(format!("Only the user can start this skill, by typing /{}.", skill.name))),
            None if let Some(problem) = problems.iter().find(|problem| problem.contains(&args.name)) => {
                Err(ToolError::new(problem))
            }
            None => {
                let names: Vec<&str> = skills.values().filter(|skill| skill.for_model).map(|skill| &*skill.name).collect();
                let cure =
                    if names.is_empty() { "Go on without one".to_owned() } else { format!("There are: {}", names.join(", ")) };
                Err(ToolError::new(format!("There is no skill `{}`. {cure}.", args.name)))
            }
        }
    }
}
