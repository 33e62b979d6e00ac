//! Any ACP agent as a subagent.

mod conversation;

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Semaphore;
use weft_contracts::delegate::{DELEGATES, Delegate, OnStarted, Task};
use weft_contracts::processes::{Child, PROCESSES, Processes, Program, StderrTail};
use weft_contracts::tool::{ASKER, Asker, Call, PIPELINE, Pipeline, ToolError};
use weft_kernel::{Ctx, Plugin, SetupError};
use weft_protocol::ask::Approval;
use weft_protocol::card::Card;
use weft_protocol::permission::Need;

use conversation::Conversation;

/// Processes of one agent at a time.
const CONCURRENT: usize = 4;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Config {
    /// By the name that a `tool-subagent` row gives as its `provider`.
    agents: BTreeMap<String, AgentConfig>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct AgentConfig {
    /// A program that speaks ACP on its standard streams.
    command: String,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// How long the agent may stay silent before it is stopped.
    #[serde(default = "default_timeout")]
    timeout_seconds: u32,
}

fn default_timeout() -> u32 {
    600
}

pub fn plugin() -> Plugin {
    Plugin::new("acp-agents", "Other agents that speak ACP, for subagent rows to hand tasks to", apply)
        .inject(ASKER)
        .inject(DELEGATES)
        .inject(PIPELINE)
        .inject(PROCESSES)
}

async fn apply(ctx: Ctx, config: Config) -> Result<(), SetupError> {
    for (name, config) in config.agents {
        let (asker, pipeline, processes) = (ctx.get(ASKER)?, ctx.get(PIPELINE)?, ctx.get(PROCESSES)?);
        let agent = OutsideAgent { name: name.clone(), config, asker, pipeline, processes, places: Semaphore::new(CONCURRENT) };
        ctx.get(DELEGATES)?.register(&ctx, name, Arc::new(agent))?;
    }
    Ok(())
}

struct OutsideAgent {
    name: String,
    config: AgentConfig,
    asker: Arc<dyn Asker>,
    pipeline: Arc<dyn Pipeline>,
    processes: Arc<dyn Processes>,
    places: Semaphore,
}

#[async_trait]
impl Delegate for OutsideAgent {
    async fn run(&self, call: &Call, task: Task, _: &OnStarted<'_>) -> Result<Value, ToolError> {
        if task.model.is_some() {
            return Err(ToolError::new(format!("{} picks its own model. Leave the model out.", self.name)));
        }
        let mut prompt = task.prompt;
        if let Some(schema) = &task.schema {
            prompt += &format!("\n\nYour last message must be only JSON that fits this schema: {schema}");
        }
        let answer = call.cancel.run_until_cancelled(self.ask(call, prompt)).await;
        let answer = answer.ok_or_else(|| ToolError::new(format!("{} was stopped.", self.name)))??;
        let Some(schema) = task.schema else { return Ok(answer.into()) };
        let json = answer.trim().trim_start_matches("```json").trim_matches('`');
        let misfit =
            |problem: &str| ToolError::new(format!("{}'s answer does not fit the schema ({problem}):\n{answer}", self.name));
        let value = serde_json::from_str(json).map_err(|error| misfit(&error.to_string()))?;
        self.pipeline.validate(&schema, &value).map_err(|error| misfit(&error.message))?;
        Ok(value)
    }
}

impl OutsideAgent {
    async fn ask(&self, call: &Call, prompt: String) -> Result<String, ToolError> {
        let Self { name, config, .. } = self;
        // It needs its own sign-in and the network, and Weft cannot see what it does to files.
        let reason = format!("Hand this task to {name}, which has its own permissions.");
        let preview = Some(Card::Code { language: "text".to_owned(), text: prompt.clone() });
        self.asker.approve(call, Approval { needs: vec![Need::Unconfined], reason, preview }).await?;

        let _place = self.places.acquire().await?;
        let argv = [&config.command].into_iter().chain(&config.args).cloned().collect();
        let program =
            Program { argv, cwd: call.agent.workspace().to_owned(), env: config.env.clone().into_iter().collect(), policy: None };
        let Child { stdin, stdout, stderr, mut handle } = self.processes.spawn(program).await.map_err(|error| {
            ToolError::new(format!(
                "{name} could not be started: `{}`: {error}. Tell the user that it must be installed.",
                config.command
            ))
        })?;
        let printed = Arc::new(StderrTail::default());
        printed.follow(stderr, || {});
        let conversation = Conversation::new(name.clone(), call.clone(), self.asker.clone());
        let exited = async {
            let code = handle.wait().await;
            // What it wrote just before is still on its way.
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
            code.map_or_else(|error| error.to_string(), |code| format!("it exited with code {code}"))
        };
        let problem = tokio::select! {
            answer = conversation.hold(stdout, stdin, prompt) => match answer {
                Ok(answer) => return Ok(answer),
                Err(problem) => problem,
            },
            () = conversation.silence(config.timeout_seconds) => format!("it was silent for {} s", config.timeout_seconds),
            problem = exited => problem,
        };
        Err(ToolError::new(format!("{name} did not finish: {}.{}", problem.trim_end_matches('.'), printed.last_words().await)))
    }
}
