//! The `history` row: what clients do with past sessions.

mod export;
pub(crate) mod fork;
pub(crate) mod markdown;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use rusqlite::params;
use weft_contracts::agent::{AGENTS, AgentRef, Agents};
use weft_contracts::api::{API, Api};
use weft_contracts::home::HOME;
use weft_contracts::store::{LogWriter, Store, StoreError};
use weft_contracts::watch::WATCH;
use weft_kernel::{Ctx, NoConfig, Parallel, Plugin, SetupError};
use weft_protocol::CommandError;
use weft_protocol::event::{Event, Payload};
use weft_protocol::history::{
    CheckStore, DeleteSession, ExportSession, ForkSession, ImportSessions, MarkSession, RenameSession, RescueStore, ResendTurn,
    SearchSessions,
};
use weft_protocol::session::{Delivery, SendMessage, SessionId, SessionSummary, SessionTitle};

use crate::event_log::{EVENT_LOG, EventLog, events, sessions};
use crate::search::{index, search};
use crate::{Reply, off_thread, rescue};

/// A session is about to be deleted, so whatever else is kept of it must go. A failure stops the deletion.
pub(crate) const DELETING: Parallel<SessionSummary> = Parallel::new("session/deleting");

/// What a session keeps beside its log: its own plugins' storage, and its schedules. It goes in the same transaction, and also
/// when the rows that wrote it are off. An id holds no wildcard.
const FORGET_KEPT: &str =
    "DELETE FROM kept WHERE space GLOB 'session ' || ?1 || ' *' OR (space GLOB 'schedules/*' AND key GLOB ?1 || '/*')";

const MAX_TITLE_CHARACTERS: usize = 200;

pub(crate) fn plugin() -> Plugin {
    let plugin = Plugin::new("history", "Searches, renames, forks, exports and deletes past sessions.", apply);
    plugin.inject(AGENTS).inject(API).inject(EVENT_LOG).inject(HOME).inject(WATCH)
}

struct History {
    ctx: Ctx,
    log: Arc<EventLog>,
    agents: Arc<dyn Agents>,
    api: Arc<Api>,
    home: PathBuf,
}

async fn apply(ctx: Ctx, _: NoConfig) -> Result<(), SetupError> {
    let (api, log) = (ctx.get(API)?, ctx.get(EVENT_LOG)?);
    let (agents, home) = (ctx.get(AGENTS)?, ctx.get(HOME)?.root.clone());
    let history = Arc::new(History { ctx: ctx.clone(), log: log.clone(), agents, api: api.clone(), home });
    api.handle(&ctx, &log, |log, request: SearchSessions| off_thread(move || search(&log, &request)))?;
    api.handle(&ctx, &log, |log, request: ExportSession| off_thread(move || export::export(&log, &request)))?;
    api.handle(&ctx, &log, |log, ImportSessions { path }| off_thread(move || export::import(&log, &path)))?;
    api.handle(&ctx, &log, |log, ForkSession { session, turn }| off_thread(move || fork::after_turn(&log, &session, turn)))?;
    api.handle(&ctx, &log, |log, CheckStore {}| off_thread(move || Ok(rescue::check(&log))))?;
    api.handle(&ctx, &log, |log, RescueStore {}| off_thread(move || rescue::rescue(&log)))?;
    // Another process takes a lock as it opens a session and drops it as it closes it, which is when the list may have changed.
    let bus = log.bus.clone();
    ctx.get(WATCH)?.watch(&ctx, &log.database.locks(), Box::new(move || bus.stale("sessions", None)))?;
    api.handle(&ctx, &log, mark)?;
    api.handle(&ctx, &history, rename)?;
    api.handle(&ctx, &history, resend)?;
    Ok(api.handle(&ctx, &history, delete)?)
}

/// Appends to a session that may or may not be open in this process.
pub(crate) enum Appender {
    Agent(AgentRef),
    Writer(Box<dyn LogWriter>),
}

impl Appender {
    pub(crate) fn new(log: &EventLog, agents: &dyn Agents, session: &str) -> Result<Self, StoreError> {
        agents.get(session).map_or_else(|| log.open(session).map(Self::Writer), |agent| Ok(Self::Agent(agent)))
    }

    pub(crate) fn append(&mut self, log: &EventLog, payload: Payload) -> Result<Vec<Event>, StoreError> {
        match self {
            Self::Agent(agent) => agent.append(vec![payload]),
            Self::Writer(writer) => {
                let events = writer.append(vec![payload])?;
                writer.sync()?;
                log.bus.push(weft_protocol::push::Push::Events { session: writer.session().clone(), events: events.clone() });
                Ok(events)
            }
        }
    }
}

async fn rename(history: Arc<History>, RenameSession { session, title }: RenameSession) -> Reply<()> {
    let words = title.split(|character: char| character.is_whitespace() || character.is_control());
    let title = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    if !(1..=MAX_TITLE_CHARACTERS).contains(&title.chars().count()) {
        return Err(CommandError::new(format!("A title has 1 to {MAX_TITLE_CHARACTERS} characters.")));
    }
    Appender::new(&history.log, &*history.agents, &session)?.append(&history.log, SessionTitle { title }.into())?;
    Ok(())
}

async fn mark(log: Arc<EventLog>, MarkSession { session, pinned, archived }: MarkSession) -> Reply<()> {
    log.database.write(|sql| {
        let update = "UPDATE sessions SET pinned = coalesce(?, pinned), archived = coalesce(?, archived) WHERE number = ?";
        Ok(sql.execute(update, params![pinned, archived, sessions::number_of(sql, &session)?])?)
    })?;
    log.bus.stale("sessions", None);
    Ok(())
}

async fn resend(history: Arc<History>, ResendTurn { session, turn, content }: ResendTurn) -> Reply<SessionId> {
    let log = history.log.clone();
    let (fork, content) = off_thread(move || {
        let span = log.span_of_turn(&session, turn)?;
        let content = content.map_or_else(|| fork::prompt_of(&log, &session, span.end), Ok)?;
        Ok((fork::before(&log, &session, span.start)?, content))
    })
    .await?;
    if let Err(error) = history.api.call(SendMessage { session: fork.clone(), content, delivery: Delivery::Queue }).await {
        delete(history, DeleteSession { session: fork }).await?;
        return Err(error);
    }
    Ok(fork)
}

async fn delete(history: Arc<History>, DeleteSession { session }: DeleteSession) -> Reply<()> {
    history.agents.close(&session).await;
    let family = history.log.family(&session)?;
    let locks = family.iter().map(|member| history.log.lock(&member.id)).collect::<Result<Vec<_>, _>>()?;
    if let Some(error) = DELETING.run(&history.ctx, family[0].clone()).await.err().into_iter().flatten().next() {
        return Err(CommandError::new(error));
    }
    off_thread(move || {
        let _locks = locks;
        for folder in ["tmp", "spill"].map(|kind| history.home.join(kind).join(&session)) {
            match std::fs::remove_dir_all(&folder) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    return Err(CommandError::new(format!(
                        "{}: {error}. Remove it, then delete the session again.",
                        folder.display()
                    )));
                }
                _ => {}
            }
        }
        history.log.database.write(|sql| {
            for member in &family {
                let number = sessions::number_of(sql, &member.id)?;
                index::remove(sql, number)?;
                events::remove(sql, number)?;
                sql.execute("DELETE FROM sessions WHERE number = ?", [number])?;
                sql.execute(FORGET_KEPT, [&member.id])?;
            }
            events::remove_unused_headers(sql)
        })?;
        history.log.bus.stale("sessions", None);
        Ok(history.log.database.shrink()?)
    })
    .await
}
