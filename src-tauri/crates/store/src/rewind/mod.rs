//! The `rewind` row: snapshots around calls that may write, the changes that they show, and taking those back.
//!
//! Snapshots have a database of their own, so that a large first one holds no append up and a session that only reads opens nothing.

mod changes;
mod collect;
mod coverage;
mod ledger;
mod plan;
mod recorder;
mod state;
mod tree;
mod undo;
mod vault;
mod watcher;

use std::path::PathBuf;
use std::sync::Arc;

use recorder::Recorder;
use vault::Vault;
use weft_contracts::agent::{AGENTS, Agents};
use weft_contracts::api::API;
use weft_contracts::files::FILES;
use weft_contracts::home::HOME;
use weft_contracts::store::Store;
use weft_contracts::tool::AROUND_RUN;
use weft_contracts::turn::TURN_ENDED;
use weft_kernel::{Ctx, NoConfig, Plugin, SetupError};
use weft_protocol::CommandError;
use weft_protocol::changes::{ApplyRewind, ListChanges, PreviewRewind, ReadChange, ReadLastRewind, RevertFile, UndoRewind};
use weft_protocol::session::{ListSessions, SessionId, SessionSummary};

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
}

async fn apply(ctx: Ctx, _: NoConfig) -> Result<(), SetupError> {
    let (api, log, home) = (ctx.get(API)?, ctx.get(EVENT_LOG)?, ctx.get(HOME)?);
    let excluded = [".ssh", ".aws", ".gnupg"].map(|name| home.user.join(name)).into_iter().chain([home.root.clone()]).collect();
    let snapshots = Arc::new(Snapshots { database: database(&log), log, agents: ctx.get(AGENTS)?, excluded });
    let database = snapshots.database.clone();
    ctx.effect("close the snapshots", async move { database.close() })?;

    let recorder = Arc::new(Recorder::new(snapshots.clone(), ctx.get(FILES)?));
    AROUND_RUN.on(&ctx, 0, move |invocation, next| recorder.clone().around(invocation, next))?;
    TURN_ENDED.on(&ctx, 0, |(turn, _)| async move { Ok(Recorder::end_turn(turn).await?) })?;
    let forgetting = snapshots.clone();
    DELETING.on(&ctx, 0, move |session| {
        let snapshots = forgetting.clone();
        async move { Ok(off_thread(move || forget(&snapshots, &session)).await.map_err(|error| error.message)?) }
    })?;

    api.handle(&ctx, &snapshots, |snapshots, list: ListChanges| off_thread(move || changes::list(&snapshots, list)))?;
    api.handle(&ctx, &snapshots, |snapshots, read: ReadChange| off_thread(move || changes::read(&snapshots, read)))?;
    api.handle(&ctx, &snapshots, |snapshots, preview: PreviewRewind| off_thread(move || undo::preview(&snapshots, preview)))?;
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
    off_thread(move || work(&snapshots, &mut log)).await
}

fn forget(snapshots: &Snapshots, session: &SessionSummary) -> Reply<()> {
    watcher::settle_killed_turns(snapshots, &session.workspace)?;
    let Some(vault) = Vault::find(&snapshots.database, &session.workspace)? else { return Ok(()) };
    let query = ListSessions { workspace: Some(session.workspace.clone()), limit: Some(2), ..ListSessions::default() };
    let is_last = snapshots.log.list(&query)?.iter().all(|other| other.id == session.id);
    Ok(collect::forget(&snapshots.database, &session.id, vault.number, is_last)?)
}
