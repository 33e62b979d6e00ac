//! One sandbox, alive for many commands under one policy.

use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use weft_protocol::permission::Need;

use super::backend::{Backend, start_open};
use super::guard::{Guard, History, Made, Pin};
use super::link::{Channel, Link};
use crate::helper::wire::{Request, Spawn};
use crate::process::Exit;
use crate::rules::{Access, DOWNLOAD_CACHES, Rules, in_home, is_real};
use crate::spill;

const LONGEST_CLOSING: Duration = Duration::from_secs(1);

pub(super) struct Sandbox {
    pub link: Arc<Link>,
    pub granted_ports: Vec<u16>,
    /// Whether it shares the machine's network and decides on each connection.
    pub filters_connections: bool,
    has_own_network: bool,
    has_mounts: bool,
    /// `None` where nothing is confined.
    guard: Option<Mutex<Guard>>,
    history: History,
    processes: AtomicUsize,
    /// For the model, with the next result.
    notes: Mutex<Vec<String>>,
}

impl Sandbox {
    /// With no `rules` it confines nothing. `tools` are the folders on PATH.
    pub(super) async fn start(confined: Option<(&Backend, &Arc<Rules>)>, tools: &[PathBuf], made: &Made) -> io::Result<Self> {
        let Some((backend, rules)) = confined else { return Ok(Self::around(start_open().await?)) };
        make_folders(rules, tools)?;
        let mut guard = Guard::new(rules.clone(), made.clone());
        let pins = guard.missing_pins();
        // A socket or a file that was to be covered may vanish between the look and the mount.
        let link = match backend.start(rules, &pins, tools).await {
            Err(_) => backend.start(rules, &pins, tools).await?,
            started => started?,
        };
        let (has_mounts, is_landlock) = (matches!(backend, Backend::Bubblewrap(_)), matches!(backend, Backend::Landlock));
        if !is_landlock {
            guard.pinned(&pins);
        }
        let is_offline = !rules.policy.allows(&Need::Network);
        let ports = rules.policy.grants.iter().filter_map(|need| if let Need::Port { port } = need { Some(*port) } else { None });
        Ok(Self {
            granted_ports: ports.filter(|_| is_offline).collect(),
            filters_connections: is_landlock && is_offline,
            has_own_network: has_mounts && is_offline,
            has_mounts,
            guard: Some(Mutex::new(guard)),
            ..Self::around(link)
        })
    }

    fn around(link: Link) -> Self {
        Self {
            link: Arc::new(link),
            granted_ports: Vec::new(),
            filters_connections: false,
            has_own_network: false,
            has_mounts: false,
            guard: None,
            history: History::default(),
            processes: AtomicUsize::new(0),
            notes: Mutex::default(),
        }
    }

    pub(super) fn network(&self) -> Option<Arc<Link>> {
        self.has_own_network.then(|| self.link.clone())
    }

    pub(super) fn is_confined(&self) -> bool {
        self.guard.is_some()
    }

    pub(super) fn is_busy(&self) -> bool {
        self.processes.load(Ordering::Relaxed) > 0
    }

    pub(super) fn note(&self, note: String) {
        self.notes.lock().push(note);
    }

    pub(super) fn take_notes(&self) -> Vec<String> {
        let mut notes = std::mem::take(&mut *self.notes.lock());
        notes.dedup();
        notes
    }

    /// Ends its processes, and puts back what they changed.
    pub(super) async fn close(&self) {
        let was_busy = self.is_busy();
        self.link.close();
        if was_busy && self.is_confined() {
            let deadline = Instant::now() + LONGEST_CLOSING;
            while !self.link.is_closed() && Instant::now() < deadline {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            self.check(Watch::default(), true).await;
        }
    }

    pub(super) fn busy(self: &Arc<Self>) -> Busy {
        self.processes.fetch_add(1, Ordering::Relaxed);
        Busy(self.clone())
    }

    /// Puts back what the sandbox's running processes may have changed, if any run.
    pub(super) async fn check_background(&self) {
        if self.is_busy() {
            self.check(Watch::default(), true).await;
        }
    }

    async fn tend_history(&self, guard: &Mutex<Guard>, is_suspect: bool) {
        let (rules, folders) = {
            let guard = guard.lock();
            (guard.rules.clone(), guard.git_folders(is_suspect))
        };
        let notes = self.history.tend(rules, folders).await;
        self.notes.lock().extend(notes);
    }

    /// Takes the protected paths as they are now for what must stay, and pins them. A repository that a process which
    /// `is_suspect` has damaged is put back first.
    pub(super) async fn protect(&self, nested: bool, is_suspect: bool) {
        let Some(guard) = &self.guard else { return };
        guard.lock().find_repositories(nested);
        self.tend_history(guard, is_suspect).await;
        let pins = guard.lock().missing_pins();
        if self.has_mounts && !pins.is_empty() {
            match self.pin(&pins).await {
                Ok(()) => guard.lock().pinned(&pins),
                Err(error) => log::warn!("protected paths could not be pinned, and will be checked after each command: {error}"),
            }
        }
        guard.lock().note();
    }

    #[cfg(target_os = "linux")]
    async fn pin(&self, pins: &[Pin]) -> io::Result<()> {
        let mut command = tokio::process::Command::new(super::link::helper_program()?);
        command.arg(crate::helper::PIN_FLAG).env_clear().stdin(self.link.descriptor(&Request::Mounts).await?);
        for pin in pins {
            command.arg(if pin.read_only { "ro" } else { "rw" }).arg(&pin.path);
        }
        let output = command.output().await?;
        output
            .status
            .success()
            .then_some(())
            .ok_or_else(|| io::Error::other(String::from_utf8_lossy(&output.stderr).into_owned()))
    }

    #[cfg(not(target_os = "linux"))]
    async fn pin(&self, _: &[Pin]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Readies the protected paths for `command`.
    pub(super) async fn watch(&self, command: &str) -> Watch {
        let nested = command.contains("git");
        self.check_background().await;
        self.protect(nested, self.is_busy()).await;
        Watch { nested }
    }

    /// Puts back what the watched command changed. See `Guard::check` for `lenient`.
    pub(super) async fn check(&self, watch: Watch, lenient: bool) {
        let Some(guard) = &self.guard else { return };
        self.tend_history(guard, true).await;
        let notes = guard.lock().check(lenient, watch.nested && !lenient);
        self.notes.lock().extend(notes);
    }

    pub(super) async fn spawn(self: &Arc<Self>, spawn: Spawn, streams: [OwnedFd; 3]) -> io::Result<Tree> {
        let channel = self.link.open(&Request::Spawn(spawn), &streams).await?;
        drop(streams);
        let mut tree = Tree { sandbox: self.busy(), channel };
        tree.channel.reply::<()>().await?;
        Ok(tree)
    }
}

#[derive(Default)]
pub(super) struct Watch {
    nested: bool,
}

/// A command and all that it started, which the helper kills when this is dropped.
pub(super) struct Tree {
    pub sandbox: Busy,
    pub channel: Channel,
}

impl Tree {
    pub(super) async fn exit(&mut self) -> io::Result<Exit> {
        self.channel.reply().await
    }
}

/// While this lives, the sandbox counts as having a process.
pub(super) struct Busy(pub Arc<Sandbox>);

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.processes.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Only what exists can be made writable: the session's own folders, granted ones, and the caches of the tools that are installed.
fn make_folders(rules: &Rules, tools: &[PathBuf]) -> io::Result<()> {
    spill::keep(&rules.temp)?;
    spill::keep(&rules.spill)?;
    for folder in rules.granted_folders().filter(|folder| !folder.exists() && is_real(folder)) {
        std::fs::create_dir_all(folder)?;
    }
    let installed = DOWNLOAD_CACHES.iter().filter(|(program, _)| tools.iter().any(|folder| folder.join(program).is_file()));
    for name in installed.flat_map(|(_, names)| *names) {
        let path = in_home(&rules.user_home, name);
        if path.exists() || rules.access(&path) != Access::Write {
            continue;
        }
        let is_lock = name.contains("/.package-cache");
        let made = if is_lock { std::fs::File::create_new(&path).map(drop) } else { std::fs::create_dir_all(&path) };
        if let Err(error) = made {
            log::debug!("the cache {} could not be made: {error}", path.display());
        }
    }
    Ok(())
}
