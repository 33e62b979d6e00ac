//! Keeping a session's history inside its model's window.

mod compactor;
mod layout;
mod meter;
mod prune;
mod summary;

use std::sync::Arc;

use async_trait::async_trait;
use compactor::Compactor;
use futures::FutureExt;
use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::agent::AgentRef;
use weft_contracts::llm::LLM;
use weft_contracts::prompt::CONTEXT;
use weft_contracts::slash::{SLASH, SlashSource};
use weft_contracts::turn::{BEFORE_REQUEST, REQUEST_FAILED};
use weft_kernel::{Ctx, Key, NoConfig, Plugin, SetupError};
use weft_protocol::CommandError;
use weft_protocol::provider::Route;
use weft_protocol::request::FailureKind;
use weft_protocol::session::SlashCommand;

use crate::notice;

const COMPACTION: Key<Compactor> = Key::new("compaction");

pub(crate) fn plugins() -> [Plugin; 4] {
    let basic = Plugin::new("compaction-basic", "Replaces old history with a summary when the window fills", apply);
    let command = Plugin::new("command-compact", "/compact, which makes room on request", apply_command);
    [
        basic.inject(LLM).inject(CONTEXT).provides(COMPACTION),
        command.inject(COMPACTION).inject(SLASH),
        prune::plugin(),
        meter::plugin(),
    ]
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    #[serde(flatten)]
    general: Choices,
    /// The same choices for particular models; the first that matches wins.
    model_policies: Vec<ModelPolicy>,
}

#[derive(Deserialize, JsonSchema)]
struct ModelPolicy {
    provider: Option<String>,
    model: Option<String>,
    #[serde(flatten)]
    choices: Choices,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Choices {
    /// The share of the window at which compaction starts; 0.8 by default.
    threshold_ratio: Option<f64>,
    /// The share of the window that recent history keeps; 0.16 by default.
    retain_ratio: Option<f64>,
    /// In place of `retainRatio`.
    retain_tokens: Option<u64>,
    /// The longest summary; 8192 by default.
    max_tokens: Option<u64>,
    /// Further tries after an empty summary; 1 by default.
    compaction_retries: Option<u32>,
    /// Compactions for one request that the provider refuses as too long; 3 by default.
    max_overflow_retries: Option<u32>,
}

struct Limits {
    threshold_ratio: f64,
    retain_ratio: f64,
    retain_tokens: Option<u64>,
    max_tokens: u64,
    compaction_retries: u32,
    max_overflow_retries: u32,
}

impl Config {
    fn limits(&self, route: &Route) -> Limits {
        let fits = |wanted: &Option<String>, actual: &str| wanted.as_deref().is_none_or(|wanted| wanted == actual);
        let policy = self.model_policies.iter().find(|it| fits(&it.provider, &route.provider) && fits(&it.model, &route.model));
        let (own, general) = (policy.map(|policy| policy.choices).unwrap_or_default(), self.general);
        Limits {
            threshold_ratio: own.threshold_ratio.or(general.threshold_ratio).unwrap_or(0.8),
            retain_ratio: own.retain_ratio.or(general.retain_ratio).unwrap_or(0.16),
            retain_tokens: own.retain_tokens.or(general.retain_tokens.filter(|_| own.retain_ratio.is_none())),
            max_tokens: own.max_tokens.or(general.max_tokens).unwrap_or(8192),
            compaction_retries: own.compaction_retries.or(general.compaction_retries).unwrap_or(1),
            max_overflow_retries: own.max_overflow_retries.or(general.max_overflow_retries).unwrap_or(3),
        }
    }
}

async fn apply(ctx: Ctx, config: Config) -> Result<(), SetupError> {
    let choices = config.model_policies.iter().map(|policy| &policy.choices).chain([&config.general]);
    if let Some(ratio) = choices.flat_map(|it| [it.threshold_ratio, it.retain_ratio]).flatten().find(|it| *it <= 0.0 || *it > 1.0)
    {
        return Err(format!("thresholdRatio and retainRatio are shares of the window, above 0 and up to 1, not {ratio}").into());
    }
    let compactor = Arc::new(Compactor { llm: ctx.get(LLM)?, sources: ctx.get(CONTEXT)?, config });
    ctx.provide(COMPACTION, compactor.clone())?;
    let checker = compactor.clone();
    BEFORE_REQUEST.on(&ctx, 0, move |step| {
        let compactor = checker.clone();
        async move { compactor.before_request(&step).await.err() }
    })?;
    REQUEST_FAILED.on(&ctx, 0, move |(step, failure)| {
        let compactor = compactor.clone();
        async move { if failure.kind == FailureKind::Overflow { Some(compactor.after_overflow(&step, &failure).await) } else { None } }
    })?;
    Ok(())
}

async fn apply_command(ctx: Ctx, _: NoConfig) -> Result<(), SetupError> {
    ctx.get(SLASH)?.register(&ctx, "compact", Arc::new(Command(ctx.get(COMPACTION)?)))?;
    Ok(())
}

struct Command(Arc<Compactor>);

#[async_trait]
impl SlashSource for Command {
    async fn list(&self, _: &AgentRef) -> Vec<SlashCommand> {
        let description = "Replace older history with a summary".to_owned();
        vec![SlashCommand { name: "compact".to_owned(), description, hint: Some("[focus]".to_owned()) }]
    }

    async fn run(&self, agent: &AgentRef, _: &str, input: &str) -> Result<(), CommandError> {
        let (compactor, session, focus) = (self.0.clone(), agent.clone(), input.trim().to_owned());
        agent.between_turns(Box::new(|cancel| {
            async move {
                match compactor.on_request(&session, &focus, &cancel).await {
                    Ok(true) => {}
                    Ok(false) => notice::inform(&session, "compact", "The history is too short to compact."),
                    Err(failure) => notice::warn(&session, "compact", failure.message),
                }
            }
            .boxed()
        }));
        Ok(())
    }
}
