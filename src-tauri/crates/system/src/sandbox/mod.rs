//! Running programs on Unix: each under a helper, and each helper in the sandbox that its policy calls for.

mod backend;
mod bubblewrap;
mod guard;
mod instance;
mod link;
mod ports;
mod seatbelt;

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use backend::Backend;
use instance::{Sandbox, Tree, Watch};
use parking_lot::Mutex;
use ports::Ports;
use tokio::net::unix::pipe;
use weft_contracts::policy::Policy;
use weft_protocol::permission::Need;
use weft_protocol::sandbox::{SandboxKind, SandboxStatus};
use weft_protocol::session::SessionId;

use crate::helper::wire::Spawn;
use crate::process::{Exit, Launch, Pipes, Streams};
use crate::rules::Rules;

const SURVEY_INTERVAL: Duration = Duration::from_millis(200);
const SLOWEST_SURVEY: Duration = Duration::from_secs(2);
/// A session's sandboxes end when they have had no process for this long.
const IDLE_LIMIT: Duration = Duration::from_secs(120);

type Sessions = Mutex<HashMap<SessionId, Arc<Session>>>;

pub(crate) struct Runner {
    wanted: Option<SandboxKind>,
    probed: OnceLock<(Backend, SandboxStatus)>,
    sessions: Arc<Sessions>,
}

/// What a sandbox was built from. A mount hides only the file that was there then, so new credentials call for a new sandbox.
#[derive(PartialEq, Eq, Hash)]
struct Shape {
    policy: Policy,
    hidden: Vec<Option<guard::Identity>>,
}

impl Shape {
    fn of(rules: &Rules) -> Self {
        let mut grants: Vec<Need> = rules.policy.grants.iter().filter(|need| need.shapes_sandbox()).cloned().collect();
        grants.sort();
        grants.dedup();
        Self {
            policy: Policy { grants, ..rules.policy.clone() },
            hidden: rules.hidden.iter().map(|path| guard::Identity::of(path)).collect(),
        }
    }
}

/// A top-level session's sandboxes. The one under `None` confines nothing.
#[derive(Default)]
struct Session {
    sandboxes: Mutex<HashMap<Option<Shape>, Arc<Sandbox>>>,
    starting: tokio::sync::Mutex<()>,
    ports: tokio::sync::Mutex<Ports>,
    made: guard::Made,
    used: tokio::sync::Notify,
}

impl Runner {
    pub(crate) fn new(wanted: Option<SandboxKind>) -> Self {
        Self { wanted, probed: OnceLock::new(), sessions: Arc::default() }
    }

    /// Blocks for a few milliseconds the first time.
    fn probed(&self) -> &(Backend, SandboxStatus) {
        self.probed.get_or_init(|| Backend::probe(self.wanted))
    }

    pub(crate) fn status(&self) -> SandboxStatus {
        self.probed().1.clone()
    }

    pub(crate) fn can_enforce(&self, rules: &Rules) -> bool {
        self.probed().0.can_enforce(rules)
    }

    pub(crate) async fn close(&self) {
        let sandboxes: Vec<_> = self.sessions.lock().drain().flat_map(|(_, session)| session.all()).collect();
        futures::future::join_all(sandboxes.iter().map(|sandbox| sandbox.close())).await;
    }

    pub(crate) async fn spawn(&self, launch: Launch) -> io::Result<(Process, Pipes)> {
        let session = self.session(launch.rules.as_ref().map_or("", |rules| &rules.policy.root));
        let sandbox = self.sandbox(&session, &launch).await?;
        let watch = session.ready(&sandbox, launch.argv.last().map_or("", String::as_str)).await;
        let terminal = matches!(launch.streams, Streams::Terminal(_));
        let (streams, pipes) = open_streams(launch.streams)?;
        let tree = sandbox.spawn(Spawn { argv: launch.argv, cwd: launch.cwd, env: launch.env, terminal }, streams).await?;
        session.used.notify_one();
        Ok((Process { tree, session, watch: Some(watch) }, pipes))
    }

    fn session(&self, root: &str) -> Arc<Session> {
        let mut sessions = self.sessions.lock();
        let session = sessions.entry(root.to_owned()).or_insert_with(|| {
            tokio::spawn(tend(Arc::downgrade(&self.sessions), root.to_owned()));
            Arc::default()
        });
        session.clone()
    }

    async fn sandbox(&self, session: &Session, launch: &Launch) -> io::Result<Arc<Sandbox>> {
        let rules = launch.rules.as_ref().filter(|rules| rules.is_confined());
        let shape = rules.map(|rules| Shape::of(rules));
        let _only_one = session.starting.lock().await;
        if let Some(sandbox) = session.sandboxes.lock().get(&shape).filter(|sandbox| !sandbox.link.is_closed()) {
            return Ok(sandbox.clone());
        }
        if rules.is_some_and(|rules| !self.can_enforce(rules)) {
            return Err(io::Error::other("no sandbox can be had here, and the user has not allowed this to run without one"));
        }
        let path = launch.env.iter().rfind(|(name, _)| name == "PATH").map_or("", |(_, path)| path);
        let tools: Vec<PathBuf> = std::env::split_paths(path).filter(|folder| folder.is_absolute()).collect();
        let sandbox = Arc::new(Sandbox::start(rules.map(|rules| (&self.probed().0, rules)), &tools, &session.made).await?);
        session.sandboxes.lock().insert(shape, sandbox.clone());
        Ok(sandbox)
    }
}

impl Session {
    fn all(&self) -> Vec<Arc<Sandbox>> {
        self.sandboxes.lock().values().cloned().collect()
    }

    async fn update_ports(&self) {
        let (sandboxes, mut ports) = (self.all(), self.ports.lock().await);
        if sandboxes.iter().any(|sandbox| sandbox.is_confined()) && ports.is_due(&sandboxes) {
            ports.update(&sandboxes).await;
        }
    }

    async fn ready(&self, sandbox: &Arc<Sandbox>, command: &str) -> Watch {
        self.used.notify_one();
        self.update_ports().await;
        for other in self.all().iter().filter(|other| !Arc::ptr_eq(other, sandbox)) {
            other.check_background().await;
        }
        sandbox.watch(command).await
    }
}

/// Follows a session's servers while it has processes, and ends its sandboxes when it has long had none.
async fn tend(sessions: Weak<Sessions>, root: SessionId) {
    let mut interval = SURVEY_INTERVAL;
    while let Some(session) = sessions.upgrade().and_then(|sessions| sessions.lock().get(&root).cloned()) {
        let sandboxes = session.all();
        if sandboxes.iter().any(|sandbox| sandbox.is_busy()) && sandboxes.iter().any(|sandbox| sandbox.is_confined()) {
            // Servers mostly start soon after a command does.
            let is_used = tokio::time::timeout(interval, session.used.notified()).await.is_ok();
            if is_used {
                interval = SURVEY_INTERVAL;
                continue;
            }
            interval = interval.mul_f32(1.1).min(SLOWEST_SURVEY);
            session.update_ports().await;
        } else if tokio::time::timeout(IDLE_LIMIT, session.used.notified()).await.is_ok() {
            interval = SURVEY_INTERVAL;
        } else if let Some(sessions) = sessions.upgrade() {
            let mut sessions = sessions.lock();
            // The table and this task; any other holder is a command that is starting.
            if Arc::strong_count(&session) == 2 {
                sessions.remove(&root);
            }
        }
    }
}

fn open_streams(streams: Streams) -> io::Result<([OwnedFd; 3], Pipes)> {
    let output = || -> io::Result<_> {
        let (reader, writer) = io::pipe()?;
        Ok((Box::new(pipe::Receiver::from_owned_fd(reader.into())?), OwnedFd::from(writer)))
    };
    let mut pipes = Pipes::default();
    let streams = match streams {
        Streams::Merged => {
            let (reader, writer) = output()?;
            pipes.stdout = reader;
            [File::open("/dev/null")?.into(), writer.try_clone()?, writer]
        }
        Streams::Piped => {
            let ((stdin, to_stdin), (from_stdout, stdout), (from_stderr, stderr)) = (io::pipe()?, output()?, output()?);
            pipes = Pipes {
                stdin: Box::new(pipe::Sender::from_owned_fd(to_stdin.into())?),
                stdout: from_stdout,
                stderr: from_stderr,
            };
            [stdin.into(), stdout, stderr]
        }
        Streams::Terminal(terminal) => [terminal.try_clone()?, terminal.try_clone()?, terminal],
    };
    Ok((streams, pipes))
}

/// A program and all that it started, which die when this is dropped.
pub(crate) struct Process {
    tree: Tree,
    session: Arc<Session>,
    watch: Option<Watch>,
}

impl Process {
    /// Waits for the program itself. Safe to cancel, and to be called until it has returned once.
    pub(crate) async fn exit(&mut self) -> io::Result<Exit> {
        self.tree.exit().await
    }

    /// Waits, after `exit`, for what it left running. Safe to cancel.
    pub(crate) async fn gone(&mut self) {
        self.tree.channel.closed().await;
    }

    pub(crate) async fn kill(&mut self) {
        self.tree.channel.hang_up().await;
    }

    /// For a shell that lives on: readies the sandbox for its next command.
    pub(crate) async fn before(&mut self, command: &str) {
        self.watch = Some(self.session.ready(&self.tree.sandbox.0, command).await);
    }

    /// Puts protected paths back after a command, and gives what the model should know. A command that ran `in_background` may
    /// have overlapped the user's own work.
    pub(crate) async fn after(&mut self, in_background: bool) -> Vec<String> {
        let sandbox = &self.tree.sandbox.0;
        sandbox.check(self.watch.take().unwrap_or_default(), in_background).await;
        let mut notes = Vec::new();
        for other in self.session.all() {
            // What this command was allowed to change is not for the sandboxes that run beside it to undo.
            if other.is_busy() && !Arc::ptr_eq(&other, sandbox) && !sandbox.is_confined() {
                other.protect(false, false).await;
            }
            notes.extend(other.take_notes());
        }
        notes
    }
}

impl Drop for Process {
    /// A command that is given up halfway may have changed protected paths too.
    fn drop(&mut self) {
        let (Some(watch), Ok(runtime)) = (self.watch.take(), tokio::runtime::Handle::try_current()) else { return };
        let (sandbox, channel) = (self.tree.sandbox.0.busy(), self.tree.channel.duplicate());
        runtime.spawn(async move {
            if let Ok(mut channel) = channel {
                channel.hang_up().await;
            }
            sandbox.0.check(watch, true).await;
        });
    }
}
