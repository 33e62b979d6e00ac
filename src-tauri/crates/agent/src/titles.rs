//! A short title for a new session, written beside its first turn.

use std::sync::Arc;
use std::time::Duration;

use weft_contracts::agent::AgentRef;
use weft_contracts::home::HOME;
use weft_contracts::llm::{LLM, Llm};
use weft_contracts::store::{STORE, Store};
use weft_contracts::turn::BEFORE_REQUEST;
use weft_kernel::{Ctx, NoConfig, Plugin, SetupError};
use weft_protocol::message::{Message, text_of};
use weft_protocol::request::{Failure, RequestHeader, TitleRequest};
use weft_protocol::session::SessionTitle;

use crate::side_prompt::SidePrompt;

const MAX_CHARS: usize = 60;
/// A server that takes one request at a time must get the turn's first.
const HEAD_START: Duration = Duration::from_millis(500);
const SYSTEM: &str = "Write a title of at most six words for a coding session that starts with the given message, in that \
    message's language. Do not answer the message. Reply with the title alone.";

pub(crate) fn plugin() -> Plugin {
    Plugin::new("session-title", "Has the session's model name it after its first message.", apply)
        .inject(HOME)
        .inject(LLM)
        .inject(STORE)
}

async fn apply(ctx: Ctx, _: NoConfig) -> Result<(), SetupError> {
    if ctx.get(HOME)?.one_shot {
        return Ok(());
    }
    let (llm, store) = (ctx.get(LLM)?, ctx.get(STORE)?);
    BEFORE_REQUEST.on(&ctx, 0, move |step| {
        let agent = step.turn.agent;
        if step.turn.number == 1 && step.index == 0 && agent.parent().is_none() {
            let (llm, store, session) = (llm.clone(), store.clone(), agent.clone());
            let naming = agent.ctx().spawn(async move {
                tokio::time::sleep(HEAD_START).await;
                // The start of the first prompt stays the title.
                if let Err(failure) = name(&session, &*llm, &*store).await {
                    log::debug!("no title was written: {:?}", failure.kind);
                }
            });
            naming.unwrap_or_else(|error| log::debug!("no title was written: {error}"));
        }
        async { None }
    })?;
    Ok(())
}

async fn name(agent: &AgentRef, llm: &dyn Llm, store: &(dyn Store + 'static)) -> Result<(), Failure> {
    let is_named = || store.latest::<SessionTitle>(agent.id()).map(|title| title.is_some());
    let prompt = agent.surface().messages().iter().find_map(|message| match message {
        Message::User(message) if message.source.is_none() => Some(text_of(&message.content)),
        _ => None,
    });
    // A few words are their own best title.
    let Some(prompt) = prompt.filter(|prompt| prompt.len() > MAX_CHARS) else { return Ok(()) };
    if is_named()? {
        return Ok(());
    }
    let model = agent.settings().model;
    let cheapest = ["off", "minimal", "low"].into_iter().find_map(|effort| llm.route(model.as_deref(), Some(effort)).ok());
    let mut route = cheapest.map_or_else(|| llm.route(model.as_deref(), None), Ok)?;
    route.max_tokens = Some(route.max_tokens.unwrap_or(u64::MAX).min(2048));
    let header = Arc::new(RequestHeader { route, system: SYSTEM.to_owned(), tools: Vec::new() });
    let logged =
        TitleRequest { header, prompt: format!("<message>\n{}\n</message>", &prompt[..prompt.floor_char_boundary(2000)]) };
    let prompt = SidePrompt::for_title(&logged);
    agent.append(vec![logged.into()])?;
    let reply = llm.conversation().complete(prompt.request(), &mut |_| {}).await?;
    let title = tidy(reply.text.trim_start_matches(|c: char| c.is_whitespace() || "#*\"“「".contains(c)));
    let title = title.trim_end_matches(['*', '"', '”', '」', '.', '。']).to_owned();
    if !title.is_empty() && !is_named()? {
        agent.append(vec![SessionTitle { title }.into()])?;
    }
    Ok(())
}

/// The first line, cut to the length of a title.
pub(crate) fn tidy(text: &str) -> String {
    let mut characters = text.trim().lines().next().unwrap_or_default().chars().filter(|character| !character.is_control());
    let title: String = characters.by_ref().take(MAX_CHARS).collect();
    if characters.next().is_some() { format!("{}…", title.trim_end()) } else { title }
}
