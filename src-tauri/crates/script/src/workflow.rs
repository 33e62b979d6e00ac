//! `workflow`: a script that hands tasks to many subagents and combines their answers.

use std::sync::Arc;

use async_trait::async_trait;
use futures::FutureExt;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::sync::Semaphore;
use weft_contracts::delegate::{DELEGATES, Delegate, Task};
use weft_contracts::tool::{self, Call, Manner, TOOLS, ToolError, TypedTool};
use weft_kernel::{Ctx, Plugin, Registry};
use weft_protocol::workflow::{WorkflowProgress, WorkflowStep};

use crate::engine::answered;
use crate::program::{Budget, Program, Report, parse};

const MOST_CHILDREN: u32 = 1000;
const MOST_PHASES: usize = 1000;
const LABEL_CHARS: usize = 60;
const FAILURES_TOLD: usize = 10;

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    /// What runs the children: `spawn` for clean ones, `fork` for ones that know the conversation.
    provider: String,
    /// How many children run at once.
    concurrency: std::num::NonZeroU8,
    #[serde(flatten)]
    budget: Budget,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            provider: "spawn".to_owned(),
            concurrency: const { std::num::NonZeroU8::new(8).unwrap() },
            budget: Budget::default(),
        }
    }
}

pub fn plugin() -> Plugin {
    Plugin::new("tool-workflow", "Lets the model direct many subagents with a script.", |ctx: Ctx, config: Config| async move {
        Ok(tool::register(&ctx, Workflow { delegates: ctx.get(DELEGATES)?, config }).map(drop)?)
    })
    .inject(DELEGATES)
    .inject(TOOLS)
}

struct Workflow {
    delegates: Arc<Registry<dyn Delegate>>,
    config: Config,
}

#[derive(Deserialize, JsonSchema)]
struct Args {
    script: String,
    #[serde(rename = "meta")]
    _meta: Option<Meta>,
    args: Option<Map<String, Value>>,
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "the window reads it from the call")]
struct Meta {
    name: String,
    description: Option<String>,
}

#[derive(Deserialize)]
struct Child {
    prompt: String,
    label: Option<String>,
    phase: Option<String>,
    schema: Option<Map<String, Value>>,
    provider: Option<String>,
    model: Option<String>,
}

#[async_trait]
impl TypedTool for Workflow {
    type Args = Args;
    type Output = Report;
    const MANNER: Manner = Manner::UPDATES.deadline(None);

    fn name(&self) -> &str {
        "workflow"
    }

    fn description(&self) -> &str {
        "Runs a JavaScript body that fans work out to subagents, and gives what it returns. Globals: \
         await agent(prompt, {label?, schema?, model?}) gives text, a value fitting the JSON Schema, or null if it failed; \
         parallel(thunks); pipeline(items, ...stages), a stage being (previous, item, index); phase(title); log(text); args."
    }

    async fn run(&self, args: Args, call: &Call) -> Result<Report, ToolError> {
        let places = Semaphore::new(self.config.concurrency.get().into());
        let run = Run { workflow: self, call, places, failures: Mutex::default() };
        let (mut children, mut phases) = (0, 0);
        let (body, budget) = (args.script, self.config.budget);
        let program = Program { entry: "workflow", args: Value::Object(args.args.unwrap_or_default()), body, budget };
        let serving = program.run(call, |operation, request| match (operation, request) {
            ("phase", Value::String(title)) if phases < MOST_PHASES => {
                phases += 1;
                run.log(WorkflowStep::Phase { title: label_of(&title) });
                answered(Ok(Value::Null))
            }
            ("agent", request) if children < MOST_CHILDREN => {
                children += 1;
                run.child(children, request).boxed()
            }
            _ => answered(Err(format!("A workflow may start at most {MOST_CHILDREN} agents."))),
        });
        let ended = serving.await;

        let failures = run.failures.into_inner();
        let told: String = failures.iter().take(FAILURES_TOLD).map(|failure| format!("- {failure}\n")).collect();
        let summary = if told.is_empty() { told } else { format!("{} of {children} agents failed:\n{told}", failures.len()) };
        match ended {
            Ok(report) if children == 0 || failures.len() < children as usize => {
                Ok(Report { logs: summary + &report.logs, ..report })
            }
            Ok(report) => Err(ToolError::new(summary + &tool::Output::text(&report))),
            Err(error) => Err(ToolError::new(summary + &error.message)),
        }
    }
}

struct Run<'a> {
    workflow: &'a Workflow,
    call: &'a Call,
    places: Semaphore,
    failures: Mutex<Vec<String>>,
}

impl Run<'_> {
    /// A mistake in the request is thrown in the script. A child that fails gives null.
    async fn child(&self, child: u32, request: Value) -> Result<Value, String> {
        let Child { prompt, label, phase, schema, provider, model } =
            parse(request).map_err(|error| format!("agent(): {error}"))?;
        let name = &self.workflow.config.provider;
        let delegate = self.workflow.delegates.get(self.call.agent.ctx().scope(), name);
        let delegate = delegate.ok_or_else(|| format!("This preset has no subagent provider named {name}."))?;
        let label = label_of(label.as_deref().unwrap_or(&prompt));
        if provider.is_some() && model.is_none() {
            return Err("agent(): a provider needs a model too.".to_owned());
        }
        let model = model.map(|model| provider.map_or_else(|| model.clone(), |provider| format!("{provider}/{model}")));
        self.log(WorkflowStep::ChildQueued { child, label: label.clone(), phase: phase.as_deref().map(label_of) });

        let _place = self.places.acquire().await;
        let task = Task { label: label.clone(), prompt, model, schema: schema.map(Value::Object) };
        let started = |session: &String| self.log(WorkflowStep::ChildStarted { child, session: session.clone() });
        let answer = delegate.run(self.call, task, &started).await.map_err(|error| error.message);
        self.log(WorkflowStep::ChildEnded { child, error: answer.as_ref().err().cloned() });
        Ok(answer.unwrap_or_else(|error| {
            self.failures.lock().push(format!("{label}: {error}"));
            Value::Null
        }))
    }

    fn log(&self, step: WorkflowStep) {
        if let Err(error) = self.call.agent.append(vec![WorkflowProgress { call: self.call.id.clone(), step }.into()]) {
            log::error!("a workflow's progress was not logged: {error}");
        }
    }
}

fn label_of(text: &str) -> String {
    text.trim().lines().next().unwrap_or_default().chars().take(LABEL_CHARS).collect()
}
