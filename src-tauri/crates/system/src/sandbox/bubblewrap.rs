//! A policy's zones as mounts.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use weft_protocol::permission::Need;

use super::guard::Pin;
use crate::rules::{Access, Rules, in_home, is_real};

/// With no user namespace, root still owns other users' files in the workspace.
const AS_ROOT: &[&str] =
    &["--cap-drop", "ALL", "--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER", "--cap-add", "CAP_CHOWN"];
const AS_USER: &[&str] = &["--unshare-user", "--cap-drop", "ALL"];
const ALWAYS: &[&str] =
    &["--unshare-pid", "--unshare-ipc", "--as-pid-1", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];

/// Under `/run`, which is hidden for its sockets, and needed to resolve names or find programs.
const NEEDED_IN_RUN: [&str; 4] = ["/run/current-system", "/run/opengl-driver", "/run/media", "/run/systemd/resolve/resolv.conf"];

#[derive(Debug, Clone)]
pub(super) struct Bubblewrap {
    program: PathBuf,
    identity: &'static [&'static str],
}

enum Mount {
    Writable,
    ReadOnly,
    Hidden,
    /// Empty, writable, and gone with the sandbox.
    Private,
}

impl Bubblewrap {
    /// Tries it. The error is why it does not work here.
    pub(super) fn probe() -> Result<Self, String> {
        // Not from PATH, which may hold a folder that commands can write to.
        let folders = ["/usr/bin", "/usr/local/bin", "/bin", "/run/current-system/sw/bin", "/home/linuxbrew/.linuxbrew/bin"];
        let program = folders.iter().map(|folder| Path::new(folder).join("bwrap")).find(|path| path.is_file());
        let program = program.ok_or("bubblewrap is not installed")?;
        let attempt = |identity: &'static [&'static str]| {
            let mut command = Command::new(&program);
            command.args(identity).args(ALWAYS).args(["--unshare-net", "/bin/sh", "-c", ":"]).env_clear().stdin(Stdio::null());
            let output = command.current_dir("/").output().map_err(|error| format!("bubblewrap does not start: {error}"))?;
            let complaint = || String::from_utf8_lossy(&output.stderr).trim().to_owned();
            output.status.success().then(|| Self { program: program.clone(), identity }).ok_or_else(complaint)
        };
        if nix::unistd::geteuid().is_root() { attempt(AS_ROOT).or_else(|_| attempt(AS_USER)) } else { attempt(AS_USER) }
    }

    /// A command that runs `helper` under `rules`. `tools` are the folders on PATH.
    pub(super) fn command(&self, rules: &Rules, pins: &[Pin], helper: &Path, tools: &[PathBuf]) -> io::Result<Command> {
        let mut command = Command::new(&self.program);
        command.args(self.identity).args(ALWAYS);
        if !rules.policy.allows(&Need::Network) {
            command.arg("--unshare-net");
        }
        let mut sealed: Vec<&Path> = Vec::new();
        if rules.maps_tmp() {
            command.arg("--bind").arg(&rules.temp).arg("/tmp");
            sealed.extend((rules.access(&rules.temp) != Access::Write).then_some(Path::new("/tmp")));
        }
        let mounts = mounts(rules, pins, helper, tools);
        for (path, mount) in &mounts {
            if let Some(entry) = path.strip_prefix("/tmp").ok().and_then(|inner| inner.iter().next()) {
                clear_mount_point(&rules.temp.join(entry))?;
            }
            match mount {
                Mount::Writable => command.arg("--bind-try").args([path, path]),
                Mount::ReadOnly => command.arg("--ro-bind-try").args([path, path]),
                Mount::Private => command.arg("--tmpfs").arg(path),
                Mount::Hidden if path.is_dir() => {
                    sealed.push(path);
                    command.arg("--tmpfs").arg(path)
                }
                Mount::Hidden => command.args(["--dev-bind", "/dev/null"]).arg(path),
            };
        }
        // Last, because the mounts inside these need their mount points made.
        command.args(sealed.into_iter().flat_map(|path| [OsStr::new("--remount-ro"), path.as_os_str()]));
        command.arg(helper);
        Ok(command)
    }
}

/// A command may have left a link where the next sandbox mounts something.
fn clear_mount_point(path: &Path) -> io::Result<()> {
    if path.is_symlink() { fs::remove_file(path) } else { Ok(()) }
}

/// Sorted, so that each comes after those above it.
fn mounts(rules: &Rules, pins: &[Pin], helper: &Path, tools: &[PathBuf]) -> BTreeMap<PathBuf, Mount> {
    let mut mounts = BTreeMap::new();
    let is_writable = |path: &Path| rules.access(path) == Access::Write;
    mounts.extend(Path::new("/run").is_dir().then(|| (PathBuf::from("/run"), Mount::Hidden)));

    let covered = |path: &&PathBuf| path.starts_with("/run") || path.starts_with("/tmp") || !rules.can_read(path);
    let mut needed = vec![helper.to_owned()];
    needed.extend(NEEDED_IN_RUN.map(PathBuf::from).into_iter().chain(fs::canonicalize("/etc/resolv.conf")));
    needed.extend(tools.iter().filter(|folder| rules.can_read(folder)).cloned());
    needed.extend(
        [&rules.policy.workspace].into_iter().chain(&rules.layout().git_folders).filter(|path| rules.can_read(path)).cloned(),
    );
    let is_shared =
        |path: &&PathBuf| rules.layout().shared_tmp.iter().any(|shared| path.starts_with(shared)) && rules.can_read(path);
    let needed = needed.iter().filter(covered).filter(|path| !is_shared(path) && !is_writable(path));
    mounts.extend(
        needed.chain(&rules.layout().shared_tmp).cloned().chain(rules.skill_folders()).map(|path| (path, Mount::ReadOnly)),
    );

    for zone in rules.layout().zones.iter().filter(|zone| zone.path.exists()) {
        let above = zone.path.parent().map_or(Access::Read, |parent| rules.access(parent));
        let mount = match zone.access {
            Access::Write if !is_real(&zone.path) => continue,
            Access::Write => Mount::Writable,
            Access::Hidden => Mount::Hidden,
            Access::Read | Access::Protected if above == Access::Read => continue,
            Access::Read | Access::Protected => Mount::ReadOnly,
        };
        if zone.access != Access::Write {
            // A mount point cannot be renamed, so a guarded path cannot be moved away with its parent and made anew.
            for parent in zone.path.ancestors().skip(1).take_while(|parent| is_writable(parent)) {
                mounts.insert(parent.to_owned(), Mount::Writable);
            }
        }
        mounts.insert(zone.path.clone(), mount);
    }
    // npx must install what it runs, and the user's own npx would later run what it found there.
    let installs = in_home(&rules.user_home, ".npm/_npx");
    if installs.parent().is_some_and(Path::is_dir)
        && rules.access(&rules.temp) == Access::Write
        && fs::create_dir_all(&installs).is_ok()
    {
        mounts.insert(installs, Mount::Private);
    }
    mounts.extend(pins.iter().map(|pin| (pin.path.clone(), if pin.read_only { Mount::ReadOnly } else { Mount::Writable })));
    let is_visible = |path: &PathBuf| !covered(&path) || is_shared(&path);
    mounts.extend(host_sockets().filter(|path| is_visible(path) && !is_writable(path)).map(|path| (path, Mount::Hidden)));
    mounts
}

/// The sockets that other programs listen on now, for kernels whose Landlock cannot keep commands from them.
fn host_sockets() -> impl Iterator<Item = PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let names: std::collections::BTreeSet<String> =
        table.lines().filter_map(|line| line.find(" /").map(|start| line[start + 1..].to_owned())).collect();
    names.into_iter().flat_map(fs::canonicalize).filter(|path| path.metadata().is_ok_and(|found| found.file_type().is_socket()))
}
