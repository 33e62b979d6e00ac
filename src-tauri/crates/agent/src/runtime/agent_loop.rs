//! The loop: ask the model, run its calls, and go on until it calls nothing. It knows no tool.

use std::sync::Arc;

use async_trait::async_trait;
use weft_contracts::agent::AgentRef;
use weft_contracts::llm::{Conversation, LLM, Llm, Progress, Request};
use weft_contracts::prompt::{CONTEXT, ContextSource};
use weft_contracts::secrets::{SECRETS, Secrets};
use weft_contracts::tool::{PIPELINE, Pipeline};
use weft_contracts::turn::{AgentLoop, BEFORE_REQUEST, Inbox, LOOP, REQUEST_FAILED, Step, Turn};
use weft_kernel::{Ctx, NoConfig, Plugin, Registry};
use weft_protocol::event::Payload;
use weft_protocol::message::{AssistantMessage, Part, UserMessage};
use weft_protocol::push::Stream;
use weft_protocol::request::{Failure, RequestStart};

/// How often in a row plugins may mend a failed request and have it sent again.
const MAX_RECOVERIES: u32 = 8;

pub(super) fn plugin() -> Plugin {
    Plugin::new("agent-loop", "Asks the model, runs its calls, and repeats.", |ctx: Ctx, _: NoConfig| async move {
        let agent_loop =
            ToolLoop { llm: ctx.get(LLM)?, pipeline: ctx.get(PIPELINE)?, context: ctx.get(CONTEXT)?, secrets: ctx.get(SECRETS)? };
        Ok(ctx.provide(LOOP, Arc::new(agent_loop))?)
    })
    .inject(CONTEXT)
    .inject(LLM)
    .inject(PIPELINE)
    .inject(SECRETS)
    .provides(LOOP)
}

struct ToolLoop {
    llm: Arc<dyn Llm>,
    pipeline: Arc<dyn Pipeline>,
    context: Arc<Registry<dyn ContextSource>>,
    secrets: Arc<dyn Secrets>,
}

/// Kept with the session, so that each message is encoded once in its life.
#[derive(Default)]
struct SessionConversation(tokio::sync::Mutex<Option<Box<dyn Conversation>>>);

#[async_trait]
impl AgentLoop for ToolLoop {
    async fn run(&self, turn: Turn, inbox: &dyn Inbox) -> Result<(), Failure> {
        let agent = &turn.agent;
        let mut recoveries = 0;
        for index in 0.. {
            let step = self.prepare(&turn, index, inbox).await?;
            let reply = match self.request(&step).await {
                Ok(reply) => Arc::new(reply),
                Err(failure) if recoveries < MAX_RECOVERIES => {
                    REQUEST_FAILED.run(agent.ctx(), (step, failure.clone())).await.unwrap_or(Err(failure))?;
                    recoveries += 1;
                    continue;
                }
                Err(failure) => return Err(failure),
            };
            recoveries = 0;
            agent.append(vec![Payload::AssistantMessage(reply.clone())])?;
            if reply.calls.is_empty() && !inbox.is_steered() {
                break;
            }
            self.pipeline.run_step(&turn, &reply.calls, &step.header.tools).await?;
        }
        Ok(())
    }
}

impl ToolLoop {
    /// Logs all that the next request will hold.
    async fn prepare(&self, turn: &Turn, index: u32, inbox: &dyn Inbox) -> Result<Step, Failure> {
        let agent = &turn.agent;
        inbox.deliver(self.changed_context(agent, index == 0).await)?;
        let header = agent.header().await?;
        if agent.surface().header().is_none_or(|logged| !Arc::ptr_eq(logged, &header) && *logged != header) {
            agent.append(vec![Payload::RequestHeader(header.clone())])?;
        }
        let step = Step { turn: turn.clone(), index, header };
        let replacements = agent.surface().replacements();
        if let Some(failure) = BEFORE_REQUEST.run(agent.ctx(), step.clone()).await {
            return Err(failure);
        }
        if agent.surface().replacements() != replacements {
            inbox.deliver(self.changed_context(agent, false).await)?;
        }
        Ok(step)
    }

    async fn changed_context(&self, agent: &AgentRef, turn_start: bool) -> Vec<UserMessage> {
        let scope = agent.ctx().scope();
        let mut changed = Vec::new();
        for (name, _) in self.context.list(scope) {
            let Some(source) = self.context.get(scope, &name) else { continue };
            let Some(mut text) = source.current(agent, turn_start).await else { continue };
            // As the log would, or a text that holds a key would never match its logged self.
            self.secrets.redact(&mut text);
            let content = vec![Part::Text(text)];
            if agent.surface().injected(&name).is_none_or(|last| last.content != content) {
                changed.push(UserMessage { content, source: Some(name.to_string()) });
            }
        }
        changed
    }

    async fn request(&self, Step { turn, header, .. }: &Step) -> Result<AssistantMessage, Failure> {
        let agent = &turn.agent;
        let prompt_tokens = agent.surface().prompt_tokens();
        agent.append(vec![RequestStart { prompt_tokens }.into()])?;
        let mut show = |progress: Progress<'_>| match progress {
            Progress::Text(text) => agent.stream(Stream::Text, text),
            Progress::Reasoning(text) => agent.stream(Stream::Reasoning, text),
            Progress::Call(tool) => agent.stream(Stream::Call, tool),
            Progress::Retry(retry) => {
                if let Err(error) = agent.append(vec![retry.into()]) {
                    log::error!("a retry was not logged: {error}");
                }
            }
        };
        let kept = agent.slots().get::<SessionConversation>();
        let mut conversation = kept.0.lock().await;
        let surface = agent.surface();
        let request = Request { header, messages: surface.messages(), prompt_tokens, text_only: false };
        conversation.get_or_insert_with(|| self.llm.conversation()).complete(request, &mut show).await
    }
}
