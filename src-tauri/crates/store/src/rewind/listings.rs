//! Listing a workspace's folders. In a large one on Linux, a listing is kept until the kernel says that its folder has changed.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

#[cfg(target_os = "linux")]
use super::notices::Notices;
use super::state::{Kind, Stat};

/// From this many folders on, threads pay for themselves.
const PARALLEL_FROM: usize = 48;

/// Git's own files are never touched, and these caches would bury the real changes.
const NEVER_SEEN: [&str; 5] = [".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"];

/// A folder's entries, by their paths within the workspace.
pub(super) type Listing = Arc<Vec<(PathBuf, Stat)>>;

pub(super) struct Listings {
    pub(super) root: PathBuf,
    /// Weft's home and the user's credentials, should the workspace hold them.
    excluded: Vec<PathBuf>,
    #[cfg(target_os = "linux")]
    notices: Option<Notices>,
    kept: HashMap<PathBuf, Listing>,
    /// Whether each folder that was listed since `catch_up` is kept.
    is_all_kept: bool,
}

impl Listings {
    pub(super) fn new(root: &Path, excluded: &[PathBuf]) -> Self {
        let inside = |path: &PathBuf| Some(path.canonicalize().ok()?.strip_prefix(root).ok()?.to_owned());
        Self {
            root: root.to_owned(),
            excluded: excluded.iter().filter_map(inside).collect(),
            #[cfg(target_os = "linux")]
            notices: None,
            kept: HashMap::new(),
            is_all_kept: false,
        }
    }

    pub(super) fn forget(&mut self) {
        self.kept.clear();
        self.is_all_kept = false;
    }

    /// Drops what is outdated, and tells whether all that was listed since the last time is surely as it was. From the first call
    /// on, listings are kept.
    pub(super) fn catch_up(&mut self) -> bool {
        let changed = self.changed_folders();
        match &changed {
            Some(folders) => folders.iter().for_each(|folder| drop(self.kept.remove(folder))),
            None => self.kept.clear(),
        }
        std::mem::replace(&mut self.is_all_kept, true) && changed.is_some_and(|folders| folders.is_empty())
    }

    /// Up to `limit` entries of each, or `None` where that fails.
    pub(super) fn list(&mut self, folders: &[&Path], limit: usize) -> Vec<Option<Listing>> {
        let unknown: Vec<&Path> = folders.iter().copied().filter(|folder| !self.kept.contains_key(*folder)).collect();
        // Before they are read, so that no change falls in between.
        let followed: Vec<bool> = unknown.iter().map(|folder| self.follow(folder)).collect();
        let mut fresh = self.read_all(&unknown, limit).into_iter().zip(followed);
        let list = |folder: &&Path| {
            self.kept.get(*folder).cloned().or_else(|| {
                let (listing, is_followed) = fresh.next()?;
                match listing.as_ref().filter(|listing| is_followed && listing.iter().all(|(_, stat)| stat.can_be_kept())) {
                    Some(listing) => drop(self.kept.insert(folder.to_path_buf(), listing.clone())),
                    None => self.is_all_kept = false,
                }
                listing
            })
        };
        folders.iter().map(list).collect()
    }

    /// At least `limit` entries if it has that many. Nothing new is kept.
    pub(super) fn peek(&self, folder: &Path, limit: usize) -> Option<Listing> {
        self.kept.get(folder).cloned().or_else(|| self.read(folder, limit))
    }

    fn read_all(&self, folders: &[&Path], limit: usize) -> Vec<Option<Listing>> {
        static THREADS: std::sync::LazyLock<usize> =
            std::sync::LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from).min(8));
        let read = |folders: &[&Path]| -> Vec<_> { folders.iter().map(|folder| self.read(folder, limit)).collect() };
        if folders.len() < PARALLEL_FROM {
            return read(folders);
        }
        std::thread::scope(|scope| {
            let shares = folders.chunks(folders.len().div_ceil(*THREADS));
            let threads: Vec<_> = shares.map(|share| scope.spawn(move || read(share))).collect();
            threads
                .into_iter()
                .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }

    fn read(&self, folder: &Path, limit: usize) -> Option<Listing> {
        let now = UNIX_EPOCH.elapsed().unwrap_or_default();
        let entries = match self.root.join(folder).read_dir() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Some(Listing::default()),
            entries => entries.ok()?,
        };
        let mut listing = Vec::new();
        for entry in entries.take(limit) {
            // A listing with holes would pass for deletions.
            let entry = entry.ok()?;
            let (name, metadata) = (entry.file_name(), entry.metadata());
            if is_never_seen(&name) || metadata.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
                continue;
            }
            listing.extend(Stat::of(&metadata.ok()?, now).map(|stat| (folder.join(name), stat)));
        }
        listing.retain(|(path, stat)| stat.kind != Kind::Folder || !self.excluded.contains(path));
        Some(listing.into())
    }
}

#[cfg(target_os = "linux")]
impl Listings {
    fn changed_folders(&mut self) -> Option<Vec<PathBuf>> {
        self.notices = self.notices.take().or_else(|| Notices::new(&self.root));
        self.notices.as_mut()?.take()
    }

    fn follow(&mut self, folder: &Path) -> bool {
        self.notices.as_mut().is_some_and(|notices| notices.follow(folder))
    }
}

#[cfg(not(target_os = "linux"))]
impl Listings {
    fn changed_folders(&mut self) -> Option<Vec<PathBuf>> {
        None
    }

    fn follow(&mut self, _: &Path) -> bool {
        false
    }
}

pub(super) fn is_never_seen(name: &OsStr) -> bool {
    NEVER_SEEN.iter().any(|never| name == *never)
}
