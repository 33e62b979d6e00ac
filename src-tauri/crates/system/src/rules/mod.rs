//! What a policy means for paths. File tools ask it about one path; the sandbox is built from all its zones.

pub(crate) mod git;
mod layout;
mod places;
mod resolve;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
pub(crate) use places::{DOWNLOAD_CACHES, in_home};
use weft_contracts::home::Home;
use weft_contracts::policy::{Denial, Policy};
use weft_kernel::Key;
use weft_protocol::permission::{Need, Permission};

use layout::Layout;
pub(crate) use resolve::real_path;

/// The row `sandbox` provides it.
pub(crate) const RULES: Key<RuleBook> = Key::new("pathRules");

const TMP: &str = "/tmp";
const REMEMBERED_POLICIES: usize = 64;

/// Whether the sandbox can show a session a `/tmp` of its own. Finding out is slow, so it is asked only for a path there.
pub(crate) type HasOwnTmp = Arc<dyn Fn() -> bool + Send + Sync>;

pub(crate) struct RuleBook {
    home: Arc<Home>,
    has_own_tmp: HasOwnTmp,
    known: Mutex<HashMap<Policy, Arc<Rules>>>,
}

impl RuleBook {
    pub(crate) fn new(home: Arc<Home>, has_own_tmp: HasOwnTmp) -> Self {
        Self { home, has_own_tmp, known: Mutex::default() }
    }

    pub(crate) fn rules(&self, policy: &Policy) -> Arc<Rules> {
        let mut known = self.known.lock();
        if let Some(rules) = known.get(policy) {
            return rules.clone();
        }
        if known.len() >= REMEMBERED_POLICIES {
            known.clear();
        }
        let rules = Arc::new(Rules::new(&self.home, policy, self.has_own_tmp.clone()));
        known.insert(policy.clone(), rules.clone());
        rules
    }
}

/// Ordered from the most open.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Write,
    Read,
    /// Readable, and no grant of a folder makes it writable: it would later run outside the sandbox.
    Protected,
    Hidden,
}

/// A path with its links resolved. It need not exist.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Place {
    /// What to open.
    pub real: PathBuf,
    /// What commands and the model call it.
    pub shown: PathBuf,
}

pub(crate) struct Rules {
    pub policy: Policy,
    pub user_home: PathBuf,
    pub weft_home: PathBuf,
    /// The session's temp folder. It is made on first use.
    pub temp: PathBuf,
    pub spill: PathBuf,
    /// Credentials and Weft's home. Whatever lies outside them can be read.
    pub hidden: Vec<PathBuf>,
    layout: OnceLock<Layout>,
    has_own_tmp: HasOwnTmp,
}

impl Rules {
    fn new(home: &Home, policy: &Policy, has_own_tmp: HasOwnTmp) -> Self {
        let (user_home, weft_home) = (real_path(&home.user), real_path(&home.root));
        let (temp, spill) = (weft_home.join("tmp").join(&policy.root), weft_home.join("spill").join(&policy.root));
        let hidden = places::hidden(&user_home, &weft_home);
        Self { policy: policy.clone(), user_home, weft_home, temp, spill, hidden, layout: OnceLock::new(), has_own_tmp }
    }

    /// Worked out before the first write or command. A session that only reads seldom needs it.
    pub(crate) fn layout(&self) -> &Layout {
        self.layout.get_or_init(|| Layout::of(self))
    }

    pub(crate) fn is_confined(&self) -> bool {
        !self.policy.allows(&Need::Unconfined)
    }

    /// Where a path, as the model wrote it, leads, if it may be read.
    pub(crate) fn read(&self, written: impl AsRef<Path>) -> Result<Place, Denial> {
        let place = self.locate(written.as_ref())?;
        if !self.can_read(&place.real) {
            return Err(self.denial(&place));
        }
        if place.real != place.shown && !place.real.exists() && place.shown.exists() {
            let (shown, folder) = (place.shown.display(), nearest_folder(&place.shown));
            return Err(Denial {
                text: format!("The sandbox has a /tmp of its own, and {shown} is in the user's /tmp."),
                need: Some(Need::Folder { path: folder }),
            });
        }
        Ok(place)
    }

    /// Where a path, as the model wrote it, leads, if it may be made, changed or removed.
    pub(crate) fn write(&self, written: impl AsRef<Path>) -> Result<Place, Denial> {
        let place = self.locate(written.as_ref())?;
        if self.is_confined() && self.access(&place.real) != Access::Write {
            return Err(self.denial(&place));
        }
        if place.real.starts_with(&self.temp) {
            let failed = |error| Denial { text: format!("The temp folder cannot be made: {error}."), need: None };
            make_private_folder(&self.temp).map_err(failed)?;
        }
        Ok(place)
    }

    /// For each entry of a walk that follows no links.
    pub(crate) fn can_read(&self, real: &Path) -> bool {
        let may_be_hidden = || self.hidden.iter().any(|hidden| real.starts_with(hidden)) || places::is_process_folder(real);
        !self.is_confined() || !may_be_hidden() || self.access(real) != Access::Hidden
    }

    /// Whether anything under a folder that can be read cannot be, which spares most walks from asking about each entry.
    pub(crate) fn hides_under(&self, real: &Path) -> bool {
        self.hidden.iter().map(PathBuf::as_path).chain([Path::new("/proc")]).any(|path| path.starts_with(real))
    }

    /// What commands and the model call a real path.
    pub(crate) fn shown(&self, real: &Path) -> PathBuf {
        match real.strip_prefix(&self.temp) {
            Ok(inner) if self.maps_tmp() => Path::new(TMP).join(inner).components().collect(),
            _ => real.to_owned(),
        }
    }

    /// Whether `/tmp` stands for the session's temp folder.
    pub(crate) fn maps_tmp(&self) -> bool {
        let shares_all = self.layout().shared_tmp.iter().any(|shared| shared == Path::new(TMP));
        self.policy.permission != Permission::FullAccess && !shares_all && (self.has_own_tmp)()
    }

    /// The folders that the user granted, and that are not guarded.
    pub(crate) fn granted_folders(&self) -> impl Iterator<Item = &PathBuf> {
        granted(&self.policy).filter(|path| self.access(path) == Access::Write)
    }

    /// Where the twins of git folders are.
    pub(crate) fn twins(&self) -> PathBuf {
        self.weft_home.join("git")
    }

    /// The parts of Weft's home that can be read, as they are now.
    pub(crate) fn skill_folders(&self) -> Vec<PathBuf> {
        places::skill_folders(&self.weft_home)
    }

    pub(crate) fn access(&self, real: &Path) -> Access {
        let zone = self.layout().zones.iter().rfind(|zone| real.starts_with(&zone.path));
        match zone.map_or(Access::Read, |zone| zone.access) {
            Access::Hidden if places::is_skill(&self.weft_home, real) => Access::Protected,
            Access::Write | Access::Read
                if !real.starts_with(&self.temp) && git::is_protected(real, &self.layout().git_folders) =>
            {
                Access::Protected
            }
            _ if places::is_process_folder(real) => Access::Hidden,
            access => access,
        }
    }

    fn denial(&self, place: &Place) -> Denial {
        let (path, workspace) = (place.shown.display(), self.policy.workspace.display());
        let in_workspace = place.real.starts_with(&self.policy.workspace) || place.real.starts_with(&self.temp);
        let (text, need) = match self.access(&place.real) {
            Access::Hidden => (format!("The sandbox hides {path}: it holds credentials or Weft's own data."), Need::Unconfined),
            Access::Protected => {
                (format!("The sandbox protects {path}: what it holds is used outside the sandbox."), Need::Unconfined)
            }
            _ if in_workspace => (
                format!("This session is read-only, so {path} cannot be changed."),
                Need::Folder { path: self.policy.workspace.clone() },
            ),
            _ if place.real.starts_with(TMP) && !self.maps_tmp() && self.access(&self.temp) == Access::Write => {
                let text = format!("The sandbox does not allow writing {path}. The temp folder is {}.", self.temp.display());
                return Denial { text, need: Some(Need::Folder { path: place.real.parent().unwrap_or(&place.real).to_owned() }) };
            }
            _ => (
                format!("The sandbox does not allow writing {path}, which is outside the workspace {workspace}."),
                Need::Folder { path: place.real.parent().unwrap_or(&place.real).to_owned() },
            ),
        };
        Denial { text, need: Some(need) }
    }
}

fn granted(policy: &Policy) -> impl Iterator<Item = &PathBuf> {
    policy.grants.iter().filter_map(|need| if let Need::Folder { path } = need { Some(path) } else { None })
}

/// A zone that has since become a link must not open what the link leads to.
pub(crate) fn is_real(path: &Path) -> bool {
    real_path(path) == path
}

fn nearest_folder(path: &Path) -> PathBuf {
    path.ancestors().find(|folder| folder.is_dir()).unwrap_or(path).to_owned()
}

pub(crate) fn make_private_folder(path: &Path) -> std::io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
