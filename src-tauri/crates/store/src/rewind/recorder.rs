//! Puts the watcher around calls, on the async thread where that is quick and off it where it is not.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use weft_contracts::agent::root_of;
use weft_contracts::files::Files;
use weft_contracts::store::{Store, StoreError};
use weft_contracts::tool::{Call, Invocation, Outcome, ToolError};
use weft_contracts::turn::Turn;
use weft_kernel::Next;
use weft_protocol::event::Record;
use weft_protocol::permission::Permission;
use weft_protocol::session::{EventQuery, Notice, TurnStart};

use super::Snapshots;
use super::watcher::{Opening, Watcher};

type Shared = Arc<Mutex<Watcher>>;

/// The tools that write one file and no other, with the argument that names it.
const FILE_TOOLS: [(&str, &str); 3] = [("write", "file_path"), ("edit", "file_path"), ("str_replace_editor", "path")];

pub(super) struct Recorder {
    snapshots: Arc<Snapshots>,
    files: Arc<dyn Files>,
    watchers: Mutex<HashMap<PathBuf, Weak<Mutex<Watcher>>>>,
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
        Self { snapshots, files, watchers: Mutex::default(), calls: AtomicU64::new(0) }
    }

    pub(super) async fn around(
        self: Arc<Self>,
        invocation: Invocation,
        next: Next<Invocation, Result<Outcome, ToolError>>,
    ) -> Result<Outcome, ToolError> {
        let Some(file) = self.what_may_change(&invocation) else { return next.run(invocation).await };
        let call = invocation.call.clone();
        let (session, id) = (&call.policy.root, self.calls.fetch_add(1, Ordering::Relaxed));
        let watcher = call.agent.slots().get::<Watched>().watcher.get_or_init(|| self.watcher_of(call.agent.workspace())).clone();
        let mut unfinished = Unfinished(Some((watcher.clone(), id)));
        let opened = async {
            let types = Some(vec![TurnStart::TYPE.to_owned()]);
            let query = EventQuery { types, tail: Some(true), limit: Some(1), ..EventQuery::default() };
            let turn = self.snapshots.log.read(session, &query)?.first().map_or(0, |start| start.seq);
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

    pub(super) async fn end_turn(Turn { agent, .. }: Turn) -> Result<(), StoreError> {
        let Some(watcher) = agent.slots().get::<Watched>().watcher.get().cloned() else { return Ok(()) };
        let (id, root) = (agent.id().clone(), root_of(&agent).id().clone());
        blocking(watcher, move |watcher| watcher.end_turn(&id, &root)).await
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

    fn watcher_of(&self, workspace: &Path) -> Shared {
        let mut watchers = self.watchers.lock();
        watchers.retain(|_, watcher| watcher.strong_count() > 0);
        watchers.get(workspace).and_then(Weak::upgrade).unwrap_or_else(|| {
            let watcher = Arc::new(Mutex::new(Watcher::new(&self.snapshots, workspace)));
            watchers.insert(workspace.to_owned(), Arc::downgrade(&watcher));
            watcher
        })
    }
}

type Done = Result<(), StoreError>;

async fn with(watcher: &Shared, session: &str, work: impl FnOnce(&mut Watcher) -> Done + Send + 'static) -> Done {
    if let Some(mut watcher) = watcher.try_lock().filter(|watcher| watcher.is_quick(session)) {
        return work(&mut watcher);
    }
    blocking(watcher.clone(), work).await
}

async fn blocking(watcher: Shared, work: impl FnOnce(&mut Watcher) -> Done + Send + 'static) -> Done {
    tokio::task::spawn_blocking(move || work(&mut watcher.lock()))
        .await
        .map_err(|error| StoreError::Storage(error.to_string()))?
}

/// The call still runs: it may be the very one that frees the disk.
fn warn_on_failure(call: &Call, done: Done) {
    let Err(error) = done else { return };
    if call.agent.slots().get::<Watched>().warned_in.swap(call.turn, Ordering::Relaxed) != call.turn {
        let text = format!("A rewind will not cover all of this turn. {error}");
        if let Err(error) = root_of(&call.agent).append(vec![Notice { source: "rewind".to_owned(), text, is_error: true }.into()])
        {
            log::warn!("a failed snapshot was not logged: {error}");
        }
    }
}
