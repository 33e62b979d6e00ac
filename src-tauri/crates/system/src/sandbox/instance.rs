//! One sandbox, alive for many commands under one policy.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use weft_protocol::permission::Need;

use super::backend::{Backend, start_open};
use super::guard::{Guard, Made, Pin, Rescue};
use super::link::{Channel, Link};
use crate::helper::wire::{Request, Spawn};
use crate::process::Exit;
use crate::rules::{Access, DOWNLOAD_CACHES, Rules, in_home, is_real, make_private_folder};

pub(super) struct Sandbox {
    pub link: Arc<Link>,
    pub granted_ports: Vec<u16>,
    /// Whether it shares the machine's network and decides on each connection.
    pub filters_connections: bool,
    has_own_network: bool,
    has_mounts: bool,
    /// `None` where nothing is confined.
    guard: Option<Mutex<Guard>>,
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
        std::mem::take(&mut self.notes.lock())
    }

    /// Puts back what the sandbox's running processes may have changed, if any run.
    pub(super) fn check_background(&self) {
        if let Some(guard) = self.guard.as_ref().filter(|_| self.is_busy()) {
            let notes = guard.lock().check(true, false);
            self.notes.lock().extend(notes);
        }
    }

    /// Takes the protected paths as they are now for what must stay, and pins them.
    pub(super) async fn protect(&self, nested: bool) {
        let Some(guard) = &self.guard else { return };
        let pins = {
            let mut guard = guard.lock();
            guard.find_repositories(nested);
            guard.missing_pins()
        };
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

    /// Readies the protected paths for `command`, which will run in `cwd`.
    pub(super) async fn watch(&self, command: &str, cwd: &Path) -> Watch {
        let nested = command.contains("git");
        self.check_background();
        self.protect(nested).await;
        let folders: Vec<PathBuf> =
            self.guard.iter().flat_map(|guard| guard.lock().git_folders().cloned().collect::<Vec<_>>()).collect();
        let mut rescues = Vec::new();
        for folder in folders.into_iter().filter(|folder| Rescue::is_threatened(folder, command, cwd)) {
            rescues.extend(tokio::task::spawn_blocking(move || Rescue::hold(&folder)).await);
        }
        Watch { nested, rescues }
    }

    /// Puts back what the watched command changed. See `Guard::check` for `lenient`.
    pub(super) fn check(&self, watch: Watch, lenient: bool) {
        let Some(guard) = &self.guard else { return };
        let mut notes: Vec<String> = watch.rescues.into_iter().filter_map(Rescue::finish).collect();
        notes.extend(guard.lock().check(lenient, watch.nested && !lenient));
        self.notes.lock().extend(notes);
    }

    pub(super) async fn spawn(self: &Arc<Self>, spawn: Spawn, streams: [OwnedFd; 3]) -> io::Result<Tree> {
        let channel = self.link.open(&Request::Spawn(spawn), &streams).await?;
        drop(streams);
        self.processes.fetch_add(1, Ordering::Relaxed);
        let mut tree = Tree { sandbox: self.clone(), channel };
        tree.channel.reply::<()>().await?;
        Ok(tree)
    }
}

#[derive(Default)]
pub(super) struct Watch {
    nested: bool,
    rescues: Vec<Rescue>,
}

/// A command and all that it started, which the helper kills when this is dropped.
pub(super) struct Tree {
    pub sandbox: Arc<Sandbox>,
    pub channel: Channel,
}

impl Tree {
    pub(super) async fn exit(&mut self) -> io::Result<Exit> {
        self.channel.reply().await
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.sandbox.processes.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Only what exists can be made writable: the session's own folders, granted ones, and the caches of the tools that are installed.
fn make_folders(rules: &Rules, tools: &[PathBuf]) -> io::Result<()> {
    make_private_folder(&rules.temp)?;
    make_private_folder(&rules.spill)?;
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
