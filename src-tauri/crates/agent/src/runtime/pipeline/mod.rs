//! The one path of every call: visible? valid? guards, approval, run, then bound, redact and log.

mod arguments;
mod lane;
mod record;

use std::num::NonZeroU8;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::try_join_all;
use lane::Lane;
use record::CallRecord;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use weft_contracts::agent::AgentRef;
use weft_contracts::secrets::{SECRETS, Secrets};
use weft_contracts::spill::{SPILL, Spill};
use weft_contracts::tool::{
    AROUND_CALL, AROUND_RUN, ASKER, Asker, Call, Invocation, Outcome, PIPELINE, Pipeline, StepResult, TOOLS, Tool, ToolError,
};
use weft_contracts::turn::Turn;
use weft_kernel::{Ctx, Leased, Plugin, Registry};
use weft_protocol::message::{Part, ToolCall};
use weft_protocol::request::ToolSpec;

/// How deep programs and plugins may call tools that call tools.
const MAX_DEPTH: u32 = 8;

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    /// How many calls of one reply or program run at once.
    max_parallel_calls: NonZeroU8,
    /// A longer result goes to a file, and the model gets its start and end.
    max_result_bytes: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self { max_parallel_calls: const { NonZeroU8::new(10).unwrap() }, max_result_bytes: 64_000 }
    }
}

pub(super) fn plugin() -> Plugin {
    Plugin::new(
        "tool-pipeline",
        "Checks, approves, runs, bounds and logs every tool call.",
        |ctx: Ctx, config: Config| async move {
            let (asker, secrets, spill, tools) = (ctx.get(ASKER)?, ctx.get(SECRETS)?, ctx.get(SPILL)?, ctx.get(TOOLS)?);
            Ok(ctx.provide(PIPELINE, Arc::new(ToolPipeline { config, asker, secrets, spill, tools }))?)
        },
    )
    .inject(ASKER)
    .inject(SECRETS)
    .inject(SPILL)
    .inject(TOOLS)
    .provides(PIPELINE)
}

struct ToolPipeline {
    config: Config,
    asker: Arc<dyn Asker>,
    secrets: Arc<dyn Secrets>,
    spill: Arc<dyn Spill>,
    tools: Arc<Registry<dyn Tool>>,
}

#[async_trait]
impl Pipeline for ToolPipeline {
    async fn run_step(&self, turn: &Turn, calls: &[ToolCall], offered: &[Arc<ToolSpec>]) -> StepResult {
        let lane = &Lane::new(self.width(), 0);
        let run = async |ToolCall { id, name, arguments }: &ToolCall| {
            let _place = lane.enter(self.find(&turn.agent, name).is_none_or(|tool| tool.manner().overlaps)).await;
            let call = Call::new(turn, id.clone(), name.clone());
            let mut record = CallRecord::start(self, &call, None)?;
            let tool = offered.iter().any(|spec| spec.name == *name).then(|| self.find(&turn.agent, name)).flatten();
            record.finish(match tool {
                Some(tool) => async { self.invoke(tool, &call, arguments::parse(arguments)?).await }.await,
                None => Err(unknown_tool(name, offered.iter().map(|spec| &*spec.name).filter(|other| other != name))),
            })
        };
        let running: Vec<_> = calls.iter().map(|call| run(call).boxed()).collect();
        try_join_all(running).await.map(drop)
    }

    async fn run_inner(&self, parent: &Call, name: &str, args: Value) -> Result<Value, ToolError> {
        let agent = &parent.agent;
        let lane = Lane::under(parent, self.width());
        if lane.depth > MAX_DEPTH {
            return Err(ToolError::new(format!("Tools call tools more than {MAX_DEPTH} deep here. Does {name} call itself?")));
        }
        let id = format!("{}.{}", parent.id, lane.next_number());
        // A program that starts slow calls together means them to overlap.
        let manner = self.find(agent, name).map(|tool| tool.manner());
        let _place = lane.enter(manner.is_none_or(|manner| manner.overlaps || manner.deadline.is_none())).await;
        let (parent_id, cancel) = (Some(parent.id.clone()), parent.cancel.child_token());
        let call = Call {
            id,
            tool: name.to_owned(),
            parent: parent_id,
            agent: agent.clone(),
            policy: agent.policy(),
            cancel,
            ..*parent
        };
        let mut record = CallRecord::start(self, &call, Some(args.clone()))?;
        let mut ended = match self.find(agent, name) {
            Some(tool) => {
                let ended = parent.cancel.run_until_cancelled(self.invoke(tool, &call, args)).await;
                ended.ok_or_else(|| ToolError::new("The program that made this call has ended."))?
            }
            None => Err(unknown_tool(name, self.tools.list(agent.ctx().scope()).iter().map(|(name, _)| &**name))),
        };
        let mut value = ended.as_mut().map(|outcome| outcome.value.take()).map_err(|error| error.clone());
        match &mut value {
            Ok(value) => self.redact(value),
            Err(error) => self.secrets.redact(&mut error.message),
        }
        record.finish(ended)?;
        value
    }

    fn check_schema(&self, schema: &Value) -> Result<(), ToolError> {
        validator_for(schema).map(drop)
    }

    fn validate(&self, schema: &Value, value: &Value) -> Result<(), ToolError> {
        let validator = validator_for(schema)?;
        let describe =
            |error: jsonschema::ValidationError<'_>| format!("{} {}", error.instance_path(), error.masked()).trim().to_owned();
        let problems: Vec<String> = validator.iter_errors(value).take(5).map(describe).collect();
        if problems.is_empty() { Ok(()) } else { Err(ToolError::new(problems.join("; "))) }
    }
}

impl ToolPipeline {
    fn width(&self) -> u32 {
        self.config.max_parallel_calls.get().into()
    }

    fn find(&self, agent: &AgentRef, name: &str) -> Option<Leased<dyn Tool>> {
        let header = agent.surface().header().cloned();
        self.tools
            .get(agent.ctx().scope(), name)
            .filter(|tool| header.is_none_or(|header| tool.is_available(agent, &header.route)))
    }

    async fn invoke(&self, tool: Leased<dyn Tool>, call: &Call, mut args: Value) -> Result<Outcome, ToolError> {
        let name = &call.tool;
        if !args.is_object() {
            return Err(ToolError::new(format!("The arguments of {name} must be a JSON object.")));
        }
        let mut unknown = Vec::new();
        arguments::settle(&mut args, &tool.spec().parameters, &mut unknown)?;
        if unknown.is_empty() {
            return self.check_and_run(tool, call, args).await;
        }
        let remark = arguments::describe(name, &tool.spec().parameters, &unknown);
        // A program gets only the value, and would never see a remark.
        if call.parent.is_some() {
            return Err(ToolError::new(format!("Nothing was run: {remark}")));
        }
        let mut ended = self.check_and_run(tool, call, args).await;
        add_remark(&mut ended, format!("[Part of the call had no effect: {remark}]"));
        ended
    }

    async fn check_and_run(&self, tool: Leased<dyn Tool>, call: &Call, args: Value) -> Result<Outcome, ToolError> {
        let name = &call.tool;
        // A tool that checks its own arguments is typed, and so is what it returns.
        let checked = tool.check(&args);
        let returns = checked.is_none().then(|| tool.returns()).flatten();
        checked.unwrap_or_else(|| {
            let misfit = |error: ToolError| ToolError::new(format!("The arguments do not fit {name}: {}.", error.message));
            self.validate(&tool.spec().parameters, &args).map_err(misfit)
        })?;

        let (asker, invocation) =
            (self.asker.clone(), Invocation { call: call.clone(), args: Arc::new(args), manner: tool.manner() });
        let guarded =
            async { AROUND_CALL.run(call.agent.ctx(), invocation, |invocation| approve_and_run(asker, tool, invocation)).await };
        let crashed = |_| ToolError::new(format!("{name} crashed. This is a fault in the tool: do the job another way."));
        let outcome = AssertUnwindSafe(guarded).catch_unwind().await.map_err(crashed)??;
        if let Some(schema) = returns.filter(|_| !outcome.value.is_null()) {
            let misfit = |error: ToolError| {
                ToolError::new(format!("{name} ran, but its result is not what it declares: {}.", error.message))
            };
            self.validate(&schema, &outcome.value).map_err(misfit)?;
        }
        Ok(outcome)
    }

    fn redact(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.secrets.redact(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.redact(field)),
            _ => {}
        }
    }
}

/// Adds words for the model to a call's result, however it ended.
pub(crate) fn add_remark(ended: &mut Result<Outcome, ToolError>, remark: String) {
    match ended {
        Ok(outcome) => outcome.content.push(Part::Text(remark)),
        Err(error) => error.message.extend(["\n\n", &remark]),
    }
}

async fn approve_and_run(asker: Arc<dyn Asker>, tool: Leased<dyn Tool>, invocation: Invocation) -> Result<Outcome, ToolError> {
    let Invocation { mut call, args, manner } = invocation;
    if let Some(approval) = tool.approval(&args, &call).await? {
        call.policy = asker.approve(&call, approval).await?;
    }
    let ctx = call.agent.ctx().clone();
    AROUND_RUN.run(&ctx, Invocation { call, args, manner }, |invocation| run_in_time(tool, invocation)).await
}

async fn run_in_time(tool: Leased<dyn Tool>, Invocation { call, args, manner }: Invocation) -> Result<Outcome, ToolError> {
    let Some(deadline) = manner.deadline else { return tool.run(&args, &call).await };
    let late = |_| ToolError::new(format!("{} was stopped after {} s. Try a smaller job.", call.tool, deadline.as_secs()));
    tokio::time::timeout(deadline, tool.run(&args, &call)).await.map_err(late)?
}

fn validator_for(schema: &Value) -> Result<jsonschema::Validator, ToolError> {
    jsonschema::validator_for(schema).map_err(|error| ToolError::new(format!("the schema is not valid: {error}")))
}

fn unknown_tool<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> ToolError {
    ToolError::new(format!(
        "There is no tool named {name} here. The tools are: {}.",
        known.take(100).collect::<Vec<_>>().join(", ")
    ))
}
