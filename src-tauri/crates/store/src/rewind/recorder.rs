//! Puts the watcher around calls, on the async thread where that is quick and off it where it is not.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use weft_contracts::agent::{AgentRef, root_of};
use weft_contracts::files::Files;
use weft_contracts::store::StoreError;
use weft_contracts::tool::{Call, Invocation, Outcome, ToolError};
use weft_contracts::turn::Turn;
use weft_kernel::Next;
use weft_protocol::permission::Permission;
use weft_protocol::session::Notice;

use super::Snapshots;
use super::watcher::{Opening, Watcher};
use crate::{Reply, off_thread};

type Shared = Arc<Mutex<Watcher>>;

/// The tools that write one file and no other, with the argument that names it.
const FILE_TOOLS: [(&str, &str); 3] = [("write", "file_path"), ("edit", "file_path"), ("str_replace_editor", "path")];

pub(super) struct Recorder {
    snapshots: Arc<Snapshots>,
    files: Arc<dyn Files>,
    calls: AtomicU64,
}

/// Kept with an agent that has written, so that a workspace's tree stays in memory only while it is in use.
#[derive(Default)]
struct Watched {
    watcher: OnceLock<Shared>,
    /// The turn in which the user was last told of a failure.
    warned_in: AtomicU32,
}

/// Closes the window of a call that is dropped before it ends.
struct Unfinished(Option<(Shared, u64)>);

impl Drop for Unfinished {
    fn drop(&mut self) {
        if let (Some((watcher, id)), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn_blocking(move || watcher.lock().close(id).unwrap_or_else(|error| log::warn!("{error}")));
        }
    }
}

impl Recorder {
    pub(super) fn new(snapshots: Arc<Snapshots>, files: Arc<dyn Files>) -> Self {
        Self { snapshots, files, calls: AtomicU64::new(0) }
    }

    pub(super) async fn around(
        self: Arc<Self>,
        invocation: Invocation,
        next: Next<Invocation, Result<Outcome, ToolError>>,
    ) -> Result<Outcome, ToolError> {
        let Some(file) = self.what_may_change(&invocation) else { return next.run(invocation).await };
        let call = invocation.call.clone();
        let (session, id) = (&call.policy.root, self.calls.fetch_add(1, Ordering::Relaxed));
        let watcher =
            call.agent.slots().get::<Watched>().watcher.get_or_init(|| self.snapshots.watcher_of(call.agent.workspace())).clone();
        let mut unfinished = Unfinished(Some((watcher.clone(), id)));
        let opened = async {
            let turn = self.snapshots.latest_turn(session)?;
            let opening = Opening {
                id,
                agent: call.agent.id().clone(),
                session: session.clone(),
                turn,
                file,
                is_over: call.cancel.clone(),
            };
            with(&watcher, session, move |watcher| watcher.open(opening)).await
        };
        warn_on_failure(&call, opened.await);
        let outcome = next.run(invocation).await;
        warn_on_failure(&call, with(&watcher, session, move |watcher| watcher.close(id)).await);
        unfinished.0 = None;
        outcome
    }

    pub(super) async fn end_turn(Turn { agent, .. }: Turn) -> Reply<()> {
        let Some(watcher) = agent.slots().get::<Watched>().watcher.get().cloned() else { return Ok(()) };
        let (id, root) = (agent.id().clone(), root_of(&agent).id().clone());
        locked(watcher, move |watcher| watcher.end_turn(&id, &root)).await
    }

    /// `None` if nothing; else the one file, if that is known.
    fn what_may_change(&self, Invocation { call, args, manner }: &Invocation) -> Option<Option<PathBuf>> {
        if !manner.writes || (call.policy.permission == Permission::ReadOnly && call.policy.grants.is_empty()) {
            return None;
        }
        let Some((_, argument)) = FILE_TOOLS.iter().find(|(tool, _)| *tool == call.tool) else { return Some(None) };
        if args["command"] == "view" {
            return None;
        }
        let file = args[argument].as_str().and_then(|path| self.files.destination(&call.policy, Path::new(path)).ok());
        Some(file.map(|file| file.path))
    }

    /// Watches the workspace for as long as a job or a terminal runs.
    pub(super) fn follow_job(&self, agent: &AgentRef, is_over: CancellationToken) {
        let Some(watcher) = agent.slots().get::<Watched>().watcher.get().cloned() else { return };
        let (id, session) = (self.calls.fetch_add(1, Ordering::Relaxed), root_of(agent).id().clone());
        tokio::spawn(async move {
            let following = async {
                locked(watcher.clone(), move |watcher| watcher.open_job(id, session)).await?;
                is_over.cancelled().await;
                locked(watcher, move |watcher| watcher.close_jobs(Some(id))).await
            };
            following.await.unwrap_or_else(|error| log::warn!("a job's changes were not recorded: {}", error.message));
        });
    }
}

type Done = Result<(), StoreError>;

async fn with(watcher: &Shared, session: &str, work: impl FnOnce(&mut Watcher) -> Done + Send + 'static) -> Reply<()> {
    if let Some(mut watcher) = watcher.try_lock().filter(|watcher| watcher.is_quick(session)) {
        return Ok(work(&mut watcher)?);
    }
    locked(watcher.clone(), work).await
}

async fn locked(watcher: Shared, work: impl FnOnce(&mut Watcher) -> Done + Send + 'static) -> Reply<()> {
    off_thread(move || Ok(work(&mut watcher.lock())?)).await
}

/// The call still runs: it may be the very one that frees the disk.
fn warn_on_failure(call: &Call, done: Reply<()>) {
    let Err(error) = done else { return };
    if call.agent.slots().get::<Watched>().warned_in.swap(call.turn, Ordering::Relaxed) != call.turn {
        let text = format!("A rewind will not cover all of this turn. {}", error.message);
        if let Err(error) = root_of(&call.agent).append(vec![Notice { source: "rewind".to_owned(), text, is_error: true }.into()])
        {
            log::warn!("a failed snapshot was not logged: {error}");
        }
    }
}
