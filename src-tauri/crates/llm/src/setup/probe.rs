//! "Test and detect": tiny requests that show what a model takes, and what has an effect.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use serde_json::json;
use weft_contracts::llm::Request;
use weft_protocol::CommandError;
use weft_protocol::message::{Finish, Message, UserMessage};
use weft_protocol::provider::{MaxTokensField, Model, Route, ThinkingFormat};
use weft_protocol::provider_setup::{ProbeCheck, ProbeFinding, ProbeModel, ProbeReport, ProbeVerdict};
use weft_protocol::request::{FailureKind, RequestHeader, ToolSpec};

use super::keys;
use crate::body::Encoder;
use crate::connection::Connection;
use crate::fault::Fault;
use crate::routes::{self, LEVELS};
use crate::service::Providers;
use crate::stream::Assembly;

const PATIENCE: Duration = Duration::from_secs(90);
/// The least that every protocol allows.
const TINY_LIMIT: u64 = 16;
const SHORT_LIMIT: u64 = 256;
/// Anthropic thinks only with room for its smallest budget.
const MESSAGES_THINKING_LIMIT: u64 = 2048;
/// A server that takes this level does not look at levels.
const NONSENSE_LEVEL: &str = "no-such-level";

type Attempt = Result<Assembly, Fault>;

struct Prober<'a> {
    connection: Connection<'a>,
    /// What is known to work so far.
    route: Route,
    model: Model,
    findings: Vec<ProbeFinding>,
}

pub async fn probe(providers: Providers, ProbeModel { draft, model }: ProbeModel) -> Result<ProbeReport, CommandError> {
    let adapter = providers.adapter(&draft.id, routes::api_of(&draft.provider))?;
    let completed = Model { default_effort: None, ..routes::completed(&*adapter, &draft.provider, model.clone()) };
    let route = Route { max_tokens: Some(SHORT_LIMIT), ..routes::route(&draft.id, &draft.provider, completed, None)? };
    let mut prober =
        Prober { connection: keys::connect(&providers, &draft, &*adapter).await?, route, model, findings: Vec::new() };
    prober.basics().await.map_err(|fault| prober.connection.explain(&fault))?;
    prober.system_role().await;
    prober.tools().await;
    prober.reasoning().await;
    Ok(ProbeReport { findings: prober.findings, model: prober.model })
}

fn is_rejected(attempt: &Attempt) -> bool {
    attempt.as_ref().is_err_and(|fault| fault.failure.kind == FailureKind::Rejected)
}

fn has_reasoned(attempt: &Attempt) -> bool {
    attempt.as_ref().is_ok_and(|reply| !reply.reasoning.trim().is_empty())
}

impl Prober<'_> {
    async fn send(&self, route: Route, system: &str, tools: Vec<Arc<ToolSpec>>, text: &str) -> Attempt {
        let header = Arc::new(RequestHeader { route, system: system.to_owned(), tools });
        let messages = [Message::User(Arc::new(UserMessage::human(text)))];
        let request = Request { header: &header, messages: &messages, prompt_tokens: 100, text_only: false };
        let body = Encoder::default().encode(self.connection.adapter, &request);
        let late = |_| Fault::lasting(FailureKind::Network, format!("no reply within {} s", PATIENCE.as_secs()));
        tokio::time::timeout(PATIENCE, self.connection.exchange(body, &mut |_| {})).await.map_err(late)?
    }

    fn note(&mut self, check: ProbeCheck, tried: &str, attempt: &Attempt, has_effect: bool, seen: impl Fn(&Assembly) -> String) {
        let (verdict, evidence) = match attempt {
            Ok(reply) => (if has_effect { ProbeVerdict::Effect } else { ProbeVerdict::Accepted }, seen(reply)),
            Err(fault) => {
                (if is_rejected(attempt) { ProbeVerdict::Rejected } else { ProbeVerdict::Unknown }, fault.failure.message.clone())
            }
        };
        self.findings.push(ProbeFinding { check, tried: tried.to_owned(), verdict, evidence: self.connection.quote(&evidence) });
    }

    fn is_chat(&self) -> bool {
        self.connection.adapter.path("") == "chat/completions"
    }

    /// Finds a way of streaming and a token-limit field that the server takes. Nothing else can be tried without them.
    async fn basics(&mut self) -> Result<(), Fault> {
        let fields = [(MaxTokensField::MaxTokens, "max_tokens"), (MaxTokensField::MaxCompletionTokens, "max_completion_tokens")];
        let (is_chat, mut refusal) = (self.is_chat(), None);
        for (streams, usage, tried) in
            [(true, true, "stream"), (true, false, "stream, without stream_options"), (false, false, "no stream")]
        {
            let mut route = Route { max_tokens: Some(TINY_LIMIT), ..self.route.clone() };
            (route.compat.supports_streaming, route.compat.supports_usage_in_streaming) = (Some(streams), Some(usage));
            let mut attempts = Vec::new();
            for (field, name) in fields.into_iter().take(if is_chat { 2 } else { 1 }) {
                route.compat.max_tokens_field = Some(field);
                let attempt = match self.send(route.clone(), "", Vec::new(), "Count from 1 to 60.").await {
                    Err(fault) if fault.failure.kind != FailureKind::Rejected => return Err(fault),
                    attempt => attempt,
                };
                let was_cut = attempt.as_ref().is_ok_and(|reply| reply.finish == Some(Finish::Length));
                attempts.push((field, name, was_cut, attempt));
                if was_cut {
                    break;
                }
            }
            let worked = attempts.iter().filter(|(.., attempt)| attempt.is_ok()).min_by_key(|(_, _, was_cut, _)| !was_cut);
            let Some((field, .., attempt)) = worked else {
                let (.., attempt) = attempts.swap_remove(0);
                self.note(ProbeCheck::Streaming, tried, &attempt, false, |_| String::new());
                refusal = refusal.or(attempt.err());
                continue;
            };
            let streamed = attempt.as_ref().is_ok_and(|reply| reply.streamed);
            self.note(ProbeCheck::Streaming, tried, attempt, streamed, |_| {
                format!("the reply came {}", if streamed { "as events" } else { "whole" })
            });
            for (_, name, was_cut, attempt) in &attempts {
                let tried = if is_chat { format!("{name}: {TINY_LIMIT}") } else { TINY_LIMIT.to_string() };
                self.note(ProbeCheck::TokenLimit, &tried, attempt, *was_cut, |reply| {
                    let length = reply
                        .usage
                        .map_or_else(|| format!("{} characters", reply.text.len()), |usage| format!("{} tokens", usage.output));
                    format!("{} after {length}", if *was_cut { "cut off" } else { "ended by itself" })
                });
            }
            // Only what differs from the provider's setting is written on the model.
            let (own, shared) = (&mut self.model.compat, &self.connection.provider.compat);
            own.supports_streaming = (streams != shared.supports_streaming.unwrap_or(true)).then_some(streams);
            own.supports_usage_in_streaming =
                (streams && usage != shared.supports_usage_in_streaming.unwrap_or(true)).then_some(usage);
            own.max_tokens_field =
                (is_chat && *field != shared.max_tokens_field.unwrap_or(MaxTokensField::MaxTokens)).then_some(*field);
            self.route.compat = route.compat;
            self.route.compat.max_tokens_field = Some(*field);
            return Ok(());
        }
        refusal.map_or(Ok(()), Err)
    }

    async fn system_role(&mut self) {
        let mut route = self.route.clone();
        (route.compat.supports_system_role, route.compat.supports_developer_role) = (Some(true), None);
        let attempt = self.send(route, "Whatever you are asked, answer with the one word PLUM.", Vec::new(), "Say hello.").await;
        let obeyed = attempt.as_ref().is_ok_and(|reply| reply.text.to_lowercase().contains("plum"));
        self.note(ProbeCheck::SystemRole, "system", &attempt, obeyed, |reply| {
            format!("told to say PLUM, it said: {}", start_of(&reply.text))
        });
        if is_rejected(&attempt) {
            self.model.compat.supports_system_role = Some(false);
        } else if attempt.is_ok() {
            self.model.compat.supports_system_role = self.connection.provider.compat.supports_system_role.map(|_| true);
        }
    }

    async fn tools(&mut self) {
        let parameters = json!({ "type": "object", "properties": { "city": { "type": "string" } }, "required": ["city"] });
        let tool = Arc::new(ToolSpec { name: "get_time".to_owned(), description: "The time in a city.".to_owned(), parameters });
        let attempt = self.send(self.route.clone(), "", vec![tool], "What time is it in Oslo? Use the tool.").await;
        let called = attempt.as_ref().is_ok_and(|reply| !reply.calls.is_empty());
        self.note(ProbeCheck::Tools, "get_time", &attempt, called, |reply| match reply.calls.first() {
            Some(call) => format!("it called {} {}", call.name, start_of(&call.arguments)),
            None => format!("it made no call, and said: {}", start_of(&reply.text)),
        });
    }

    fn wire_value(&self, level: &str) -> String {
        let known = self.model.reasoning_efforts.get(level).cloned().flatten();
        known.unwrap_or_else(|| if level == "off" { "none" } else { level }.to_owned())
    }

    async fn think(&self, format: Option<ThinkingFormat>, level: &str) -> Attempt {
        let limit = if self.route.api == "anthropic-messages" { MESSAGES_THINKING_LIMIT } else { SHORT_LIMIT };
        let (effort, effort_value) = (Some(level.to_owned()), Some(self.wire_value(level)));
        let mut route = Route { effort, effort_value, reasons: true, max_tokens: Some(limit), ..self.route.clone() };
        route.compat.thinking_format = format;
        self.send(route, "", Vec::new(), "Is 391 a prime? Answer yes or no.").await
    }

    async fn reasoning(&mut self) {
        let mut format = self.route.compat.thinking_format;
        let mut off = self.think(format, "off").await;
        if has_reasoned(&off) && self.is_chat() && format.is_none() {
            for other in [ThinkingFormat::ChatTemplate, ThinkingFormat::Deepseek, ThinkingFormat::Qwen] {
                let attempt = self.think(Some(other), "off").await;
                if attempt.is_ok() && !has_reasoned(&attempt) {
                    (format, off, self.model.compat.thinking_format) = (Some(other), attempt, Some(other));
                    break;
                }
            }
        }
        let checks_levels = is_rejected(&self.think(format, NONSENSE_LEVEL).await);
        let levels = if checks_levels { &LEVELS[1..] } else { &LEVELS[2..5] };
        let sending: Vec<_> = levels.iter().map(|level| self.think(format, level)).collect();
        let attempts: Vec<Attempt> = stream::iter(sending).buffered(3).collect().await;

        let switches = off.is_ok() && !has_reasoned(&off) && attempts.iter().any(has_reasoned);
        let mut found = Vec::new();
        for (level, attempt) in std::iter::once((&"off", &off)).chain(levels.iter().zip(&attempts)) {
            let caveat = if checks_levels { "" } else { "; the server takes any level" };
            self.note(ProbeCheck::Reasoning, level, attempt, switches && (*level == "off" || has_reasoned(attempt)), |reply| {
                format!("{} characters of reasoning{caveat}", reply.reasoning.trim().chars().count())
            });
            // A level whose request failed for another reason stays as it was.
            if attempt.is_ok() || (!is_rejected(attempt) && self.model.reasoning_efforts.contains_key(*level)) {
                found.push(((*level).to_owned(), Some(self.wire_value(level))));
            }
        }
        if checks_levels || switches {
            let untried = self
                .model
                .reasoning_efforts
                .clone()
                .into_iter()
                .filter(|(level, _)| level != "off" && !levels.contains(&&**level));
            found.retain(|(level, _)| level != "off" || (attempts.iter().any(Result::is_ok) && !has_reasoned(&off)));
            self.model.reasoning_efforts = found.into_iter().chain(untried).collect();
            self.model.default_effort.take_if(|level| !self.model.reasoning_efforts.contains_key(level));
        }
    }
}

fn start_of(text: &str) -> &str {
    let text = text.trim();
    &text[..text.floor_char_boundary(80)]
}
