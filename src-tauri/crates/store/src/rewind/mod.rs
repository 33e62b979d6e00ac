//! The `rewind` row: snapshots around calls that may write, the changes that they show, and taking those back.
//!
//! Snapshots have a database of their own, so that a large first one holds no append up and a session that only reads opens nothing.

mod changes;
mod collect;
mod coverage;
mod killed;
mod ledger;
mod listings;
#[cfg(target_os = "linux")]
mod notices;
mod plan;
mod recorder;
mod state;
mod tree;
mod undo;
mod vault;
mod watcher;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use recorder::Recorder;
use vault::Vault;
use watcher::Watcher;
use weft_contracts::agent::{AGENTS, Agents};
use weft_contracts::api::API;
use weft_contracts::files::FILES;
use weft_contracts::home::HOME;
use weft_contracts::shell::LEFT_RUNNING;
use weft_contracts::store::{Store, StoreError};
use weft_contracts::tool::AROUND_RUN;
use weft_contracts::turn::TURN_ENDED;
use weft_kernel::{Ctx, NoConfig, Plugin, SetupError};
use weft_protocol::CommandError;
use weft_protocol::changes::{ApplyRewind, ListChanges, PreviewRewind, ReadChange, ReadLastRewind, RevertFile, UndoRewind};
use weft_protocol::event::{Record, Seq};
use weft_protocol::session::{EventQuery, ListSessions, SessionId, SessionSummary, TurnStart};

use crate::database::Database;
use crate::event_log::{EVENT_LOG, EventLog};
use crate::history::{Appender, DELETING};
use crate::{Reply, off_thread};

const MIGRATIONS: &[&str] = &[include_str!("schema-1.sql")];

pub(crate) fn plugin() -> Plugin {
    let plugin = Plugin::new("rewind", "Records what calls change in the workspace, and takes it back.", apply);
    plugin.inject(AGENTS).inject(API).inject(EVENT_LOG).inject(FILES).inject(HOME)
}

pub(crate) fn database(log: &EventLog) -> Arc<Database> {
    Database::new(log.database.path().with_file_name("snapshots.db"), MIGRATIONS)
}

struct Snapshots {
    database: Arc<Database>,
    log: Arc<EventLog>,
    agents: Arc<dyn Agents>,
    /// Folders that are never copied, should a workspace hold them.
    excluded: Vec<PathBuf>,
    watchers: Mutex<HashMap<PathBuf, Weak<Mutex<Watcher>>>>,
}

impl Snapshots {
    fn watcher_of(self: &Arc<Self>, workspace: &Path) -> Arc<Mutex<Watcher>> {
        let mut watchers = self.watchers.lock();
        watchers.retain(|_, watcher| watcher.strong_count() > 0);
        watchers.get(workspace).and_then(Weak::upgrade).unwrap_or_else(|| {
            let watcher = Arc::new(Mutex::new(Watcher::new(self, workspace)));
            watchers.insert(workspace.to_owned(), Arc::downgrade(&watcher));
            watcher
        })
    }

    /// The seq of its start.
    fn latest_turn(&self, session: &str) -> Result<Seq, StoreError> {
        let types = Some(vec![TurnStart::TYPE.to_owned()]);
        let query = EventQuery { types, tail: Some(true), limit: Some(1), ..EventQuery::default() };
        Ok(self.log.read(session, &query)?.first().map_or(0, |start| start.seq))
    }

    fn apart_from_jobs<T>(self: &Arc<Self>, session: &str, work: impl FnOnce() -> Reply<T>) -> Reply<T> {
        self.watcher_of(&self.log.summary(session)?.workspace).lock().apart_from_jobs(work)?
    }

    /// Jobs end with the process, and their turns must not pass for killed ones.
    fn close(&self) {
        let watchers: Vec<_> = self.watchers.lock().values().filter_map(Weak::upgrade).collect();
        for watcher in watchers {
            watcher.lock().close_jobs(None).unwrap_or_else(|error| log::warn!("{error}"));
        }
        self.database.close();
    }
}

async fn apply(ctx: Ctx, _: NoConfig) -> Result<(), SetupError> {
    let (api, log, home) = (ctx.get(API)?, ctx.get(EVENT_LOG)?, ctx.get(HOME)?);
    let excluded = [".ssh", ".aws", ".gnupg"].map(|name| home.user.join(name)).into_iter().chain([home.root.clone()]).collect();
    let snapshots =
        Arc::new(Snapshots { database: database(&log), log, agents: ctx.get(AGENTS)?, excluded, watchers: Mutex::default() });
    let closing = snapshots.clone();
    ctx.effect("close the snapshots", async move { closing.close() })?;

    let recorder = Arc::new(Recorder::new(snapshots.clone(), ctx.get(FILES)?));
    let following = recorder.clone();
    LEFT_RUNNING.on(&ctx, 0, move |(agent, is_over)| following.follow_job(agent, is_over.clone()))?;
    AROUND_RUN.on(&ctx, 0, move |invocation, next| recorder.clone().around(invocation, next))?;
    TURN_ENDED.on(&ctx, 0, |(turn, _)| async move { Ok(Recorder::end_turn(turn).await.map_err(|error| error.message)?) })?;
    let forgetting = snapshots.clone();
    DELETING.on(&ctx, 0, move |session| {
        let snapshots = forgetting.clone();
        async move { Ok(off_thread(move || forget(&snapshots, &session)).await.map_err(|error| error.message)?) }
    })?;

    api.handle(&ctx, &snapshots, |snapshots, list: ListChanges| off_thread(move || changes::list(&snapshots, list)))?;
    api.handle(&ctx, &snapshots, |snapshots, read: ReadChange| off_thread(move || changes::read(&snapshots, read)))?;
    api.handle(&ctx, &snapshots, |snapshots, preview: PreviewRewind| {
        off_thread(move || snapshots.apart_from_jobs(&preview.session.clone(), || undo::preview(&snapshots, preview)))
    })?;
    api.handle(&ctx, &snapshots, |snapshots, ReadLastRewind { session }| off_thread(move || undo::last(&snapshots, &session)))?;
    api.handle(&ctx, &snapshots, |snapshots, rewind: ApplyRewind| async move {
        // Checked first, so that a wrong number stops nothing.
        snapshots.log.span_of_turn(&rewind.session, rewind.turn)?;
        alone(snapshots, rewind.session.clone(), rewind.conversation, |snapshots, log| undo::apply(snapshots, log, rewind)).await
    })?;
    api.handle(&ctx, &snapshots, |snapshots, revert: RevertFile| {
        alone(snapshots, revert.session.clone(), false, |snapshots, log| undo::revert(snapshots, log, revert))
    })?;
    Ok(api.handle(&ctx, &snapshots, |snapshots, UndoRewind { session }| async move {
        let closes = undo::changes_conversation(&snapshots, &session)?;
        alone(snapshots, session.clone(), closes, move |snapshots, log| undo::undo(snapshots, log, &session)).await
    })?)
}

/// Runs `work` while the session does not. One that is closed first reopens from the events that are then live.
async fn alone<T: Send + 'static>(
    snapshots: Arc<Snapshots>,
    session: SessionId,
    closes: bool,
    work: impl FnOnce(&Snapshots, &mut Appender) -> Reply<T> + Send + 'static,
) -> Reply<T> {
    if let Some(parent) = snapshots.log.summary(&session)?.parent {
        return Err(CommandError::new(format!("This is a subagent's session. Rewind its parent, {parent}.")));
    }
    if closes {
        snapshots.agents.close(&session).await;
    } else if snapshots.agents.get(&session).is_some_and(|agent| agent.is_running()) {
        return Err(CommandError::new("The session is working. Stop it, or wait for it, before you take its changes back."));
    }
    let mut log = if closes {
        Appender::Writer(snapshots.log.open(&session)?)
    } else {
        Appender::new(&snapshots.log, &*snapshots.agents, &session)?
    };
    off_thread(move || snapshots.apart_from_jobs(&session, || work(&snapshots, &mut log))).await
}

fn forget(snapshots: &Snapshots, session: &SessionSummary) -> Reply<()> {
    killed::settle(snapshots, &session.workspace)?;
    let Some(vault) = Vault::find(&snapshots.database, &session.workspace)? else { return Ok(()) };
    let query = ListSessions { workspace: Some(session.workspace.clone()), limit: Some(2), ..ListSessions::default() };
    let is_last = snapshots.log.list(&query)?.iter().all(|other| other.id == session.id);
    Ok(collect::forget(&snapshots.database, &session.id, vault.number, is_last)?)
}
