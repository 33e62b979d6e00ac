//! What clients ask of sessions.

use std::sync::Arc;

use futures::future::join_all;
use weft_contracts::agent::{Agent, AgentError, AgentRef, Agents};
use weft_contracts::api::API;
use weft_contracts::images;
use weft_kernel::{Ctx, KernelError};
use weft_protocol::CommandError;
use weft_protocol::message::{Part, UserMessage};
use weft_protocol::request::RequestHeader;
use weft_protocol::session::{
    ActiveSession, CloseSession, ConfigureSession, CreateSession, EditQueued, HasFolder, ListActive, ListSlashCommands,
    MAX_MESSAGE_BYTES, MoveSession, PreviewSession, RetryTurn, SendMessage, SessionMoved, SessionSettings, SlashCommand,
    StopSession, TurnEnd, WaitForSession,
};

use super::agents::{Sessions, resolve};

type Reply<T> = Result<T, CommandError>;

pub(super) fn answer(ctx: &Ctx, sessions: &Arc<Sessions>) -> Result<(), KernelError> {
    let api = ctx.get(API)?;
    api.handle(ctx, sessions, |sessions, new: CreateSession| async move { Ok(sessions.create(new).await?.id().clone()) })?;
    api.handle(ctx, sessions, |sessions, RetryTurn { session }| async move {
        sessions.session(&session).await?.with_driver(|driver| driver.inbox.retry());
        Ok(())
    })?;
    api.handle(ctx, sessions, |sessions, StopSession { session }| async move {
        sessions.find(&session).inspect(|session| session.stop());
        Ok(())
    })?;
    api.handle(ctx, sessions, |sessions, CloseSession { session }| async move {
        sessions.close(&session).await;
        Ok(())
    })?;
    api.handle(ctx, sessions, |sessions, HasFolder { session }| async move {
        Ok(sessions.services.store.summary(&session)?.workspace.is_dir())
    })?;
    api.handle(ctx, sessions, move_session)?;
    api.handle(ctx, sessions, |sessions, PreviewSession { target }| async move {
        Ok(RequestHeader::clone(&*sessions.sketch(target).await?.header().await?))
    })?;
    api.handle(ctx, sessions, configure)?;
    api.handle(ctx, sessions, send)?;
    api.handle(ctx, sessions, wait)?;
    api.handle(ctx, sessions, list_active)?;
    api.handle(ctx, sessions, edit_queued)?;
    api.handle(ctx, sessions, list_slash_commands)
}

async fn configure(
    sessions: Arc<Sessions>,
    ConfigureSession { session: id, choices }: ConfigureSession,
) -> Reply<SessionSettings> {
    let mut session = sessions.session(&id).await?;
    let current = session.settings();
    if let Some(preset) = choices.preset.clone().filter(|preset| *preset != current.preset) {
        if session.is_running() || !session.surface().messages().is_empty() {
            return Err(AgentError::PresetIsFixed.into());
        }
        let mut switched = SessionSettings { preset, generation: None, ..current };
        let mount = sessions.mount(&switched).await?;
        switched.generation = mount.generation().map(str::to_owned);
        session.append(vec![switched.into()])?;
        sessions.close(&id).await;
        session = sessions.session(&id).await?;
    }
    Ok(session.configure(choices)?)
}

async fn move_session(sessions: Arc<Sessions>, MoveSession { session, workspace }: MoveSession) -> Reply<()> {
    let moved = SessionMoved { workspace: resolve(&workspace)? };
    sessions.close(&session).await;
    sessions.services.store.open(&session)?.append(vec![moved.into()])?;
    Ok(())
}

async fn send(sessions: Arc<Sessions>, SendMessage { session, content, delivery }: SendMessage) -> Reply<()> {
    check_message(&content)?;
    let agent: AgentRef = sessions.session(&session).await?;
    if let [Part::Text(text)] = &content[..]
        && let Some(line) = text.trim().strip_prefix('/')
    {
        let (name, input) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let (slash, scope) = (&sessions.services.slash, agent.ctx().scope());
        for source in slash.list(scope).iter().filter_map(|(source, _)| slash.get(scope, source)) {
            if source.list(&agent).await.iter().any(|command| command.name == name) {
                return source.run(&agent, name, input.trim()).await;
            }
        }
    }
    let content = images::fitted(&agent, content).await?;
    agent.send(UserMessage { content, source: None }, delivery);
    Ok(())
}

fn check_message(content: &[Part]) -> Reply<()> {
    if content.iter().all(|part| matches!(part, Part::Text(text) if text.trim().is_empty())) {
        return Err(CommandError::new("The message is empty. Say what the agent should do."));
    }
    if content.iter().map(|part| if let Part::Text(text) = part { text.len() } else { 0 }).sum::<usize>() > MAX_MESSAGE_BYTES {
        return Err(CommandError::new(format!(
            "The message is longer than {} MiB. Save the text in a file, and name the file instead.",
            MAX_MESSAGE_BYTES >> 20
        )));
    }
    Ok(())
}

async fn wait(sessions: Arc<Sessions>, WaitForSession { session }: WaitForSession) -> Reply<Option<TurnEnd>> {
    let Some(session) = sessions.find(&session) else { return Ok(None) };
    // A child that ends wakes its parent before it counts as idle, so children are looked at first.
    while session.family().iter().rev().any(|member| member.is_running()) {
        join_all(session.family().iter().map(|member| member.idle())).await;
    }
    Ok(session.idle().await)
}

async fn list_active(sessions: Arc<Sessions>, _: ListActive) -> Reply<Vec<ActiveSession>> {
    let all = sessions.all().into_iter().map(|session| {
        let queue = session.driver.lock().inbox.by_human().cloned().collect();
        ActiveSession { session: session.id().clone(), running: session.is_running(), queue }
    });
    Ok(all.filter(|active| active.running || !active.queue.is_empty()).collect())
}

async fn edit_queued(sessions: Arc<Sessions>, EditQueued { session, id, content, delivery }: EditQueued) -> Reply<()> {
    content.as_deref().map_or(Ok(()), check_message)?;
    let content = match content.zip(sessions.get(&session)) {
        Some((content, agent)) => Some(images::fitted(&agent, content).await?),
        None => None,
    };
    let edited =
        sessions.find(&session).is_some_and(|session| session.with_driver(|driver| driver.inbox.edit(id, content, delivery)));
    edited.then_some(()).ok_or_else(|| CommandError::new("That message has been sent already."))
}

async fn list_slash_commands(
    sessions: Arc<Sessions>,
    ListSlashCommands { target }: ListSlashCommands,
) -> Reply<Vec<SlashCommand>> {
    let agent = sessions.sketch(target).await?;
    let sources = sessions.services.slash.list(agent.ctx().scope());
    let mut commands = join_all(sources.iter().map(|(_, source)| source.list(&agent))).await.concat();
    commands.sort_by(|a, b| a.name.cmp(&b.name));
    commands.dedup_by(|a, b| a.name == b.name);
    Ok(commands)
}
