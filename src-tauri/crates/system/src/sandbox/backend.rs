//! Which sandbox this machine can have, and starting a helper in it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use weft_protocol::permission::Need;
use weft_protocol::sandbox::{SandboxKind, SandboxStatus};

use super::bubblewrap::Bubblewrap;
use super::guard::Pin;
use super::link::{Link, helper_program};
use super::seatbelt;
use crate::helper::SERVE_FLAG;
use crate::helper::wire::Confinement;
use crate::rules::{Access, Rules, is_real};

#[derive(Debug, Clone)]
pub(super) enum Backend {
    Bubblewrap(Bubblewrap),
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    Landlock,
    Seatbelt,
    /// Commands run as they are.
    Open,
}

impl Backend {
    /// The best one that works, or only `wanted`. It starts a process, and blocks.
    pub(super) fn probe(wanted: Option<SandboxKind>) -> (Self, SandboxStatus) {
        let may_be = |kind| wanted.is_none_or(|wanted| wanted == kind);
        let mut problem = "the sandbox row in cordis.patch.yml sets its backend".to_owned();
        if cfg!(target_os = "linux") && may_be(SandboxKind::Bubblewrap) {
            match Bubblewrap::probe() {
                Ok(found) => return (Self::Bubblewrap(found), SandboxStatus { kind: SandboxKind::Bubblewrap, problem: None }),
                Err(cause) => problem = format!("{cause} (install bubblewrap, and allow it to make user namespaces)"),
            }
        }
        #[cfg(target_os = "linux")]
        if may_be(SandboxKind::Landlock) && crate::helper::has_landlock() {
            return (Self::Landlock, SandboxStatus { kind: SandboxKind::Landlock, problem: Some(problem) });
        }
        if cfg!(target_os = "macos") && may_be(SandboxKind::Seatbelt) && Path::new(seatbelt::PROGRAM).is_file() {
            return (Self::Seatbelt, SandboxStatus { kind: SandboxKind::Seatbelt, problem: None });
        }
        (Self::Open, SandboxStatus { kind: SandboxKind::None, problem: Some(problem) })
    }

    pub(super) fn can_enforce(&self, rules: &Rules) -> bool {
        match self {
            Self::Bubblewrap(_) | Self::Seatbelt => true,
            // Landlock only adds rights, so it cannot hide anything inside a folder that it opens.
            Self::Landlock => !zones(rules, Access::Hidden)
                .any(|hidden| zones(rules, Access::Write).any(|writable| hidden.starts_with(writable))),
            Self::Open => false,
        }
    }

    pub(super) async fn start(&self, rules: &Rules, pins: &[Pin], tools: &[PathBuf]) -> io::Result<Link> {
        let helper = helper_program()?;
        let writable = || zones(rules, Access::Write).filter(|path| is_real(path)).cloned().collect::<Vec<_>>();
        let (mut command, confinement) = match self {
            Self::Bubblewrap(bubblewrap) => {
                let mut own = writable();
                own.push(PathBuf::from("/dev/shm"));
                (bubblewrap.command(rules, pins, &helper, tools)?, Confinement::Sockets { own })
            }
            Self::Landlock => {
                let mut readable = rules.skill_folders();
                readable.extend([rules.temp.clone(), rules.spill.clone()]);
                // Root could read a disk's device, and so all that is hidden on it.
                let devices = PathBuf::from("/dev");
                around(Path::new("/"), &zones(rules, Access::Hidden).chain([&devices]).collect::<Vec<_>>(), &mut readable);
                let network = rules.policy.allows(&Need::Network);
                (Command::new(helper), Confinement::Landlock { readable, writable: writable(), network })
            }
            Self::Seatbelt => (seatbelt::command(rules, pins, &helper), Confinement::Nothing),
            Self::Open => return start_open().await,
        };
        command.arg(SERVE_FLAG);
        Link::start(command.into(), confinement).await
    }
}

/// A helper that confines nothing, and still ends its commands with Weft.
pub(super) async fn start_open() -> io::Result<Link> {
    let mut command = Command::new(helper_program()?);
    command.arg(SERVE_FLAG);
    Link::start(command.into(), Confinement::Nothing).await
}

fn zones(rules: &Rules, access: Access) -> impl Iterator<Item = &PathBuf> {
    rules.layout().zones.iter().filter(move |zone| zone.access == access).map(|zone| &zone.path)
}

/// Gathers the largest parts of `folder` that hold nothing hidden.
fn around(folder: &Path, hidden: &[&PathBuf], found: &mut Vec<PathBuf>) {
    // A rule on a link would be a rule on its target, which is met in its own place.
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    for path in entries.filter(|path| !path.is_symlink() && !hidden.contains(&path)) {
        if hidden.iter().any(|hidden| hidden.starts_with(&path)) {
            around(&path, hidden, found);
        } else {
            found.push(path);
        }
    }
}
