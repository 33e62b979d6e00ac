//! Which folders a snapshot goes into, and listing them.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::state::{Kind, Stat};

const MAX_ENTRIES_IN_A_FOLDER: usize = 50_000;
/// An ignored folder is covered only while all of it stays within these.
const MAX_IGNORED_ENTRIES: usize = 500;
const MAX_IGNORED_BYTES: u64 = 8 << 20;
/// From this many folders on, threads pay for themselves.
const PARALLEL_FROM: usize = 48;

/// Git's own files are never touched, and these caches would bury the real changes.
const NEVER_SEEN: [&str; 5] = [".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"];
/// Taken as ignored even where no file says so.
const DEPENDENCIES: [&str; 4] = ["node_modules", ".venv", "venv", "target"];

/// A folder's entries, by their paths within the workspace.
pub(super) type Listing = Vec<(PathBuf, Stat)>;

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Plain,
    Ignored,
    TooLarge,
}

pub(super) struct Coverage {
    root: PathBuf,
    /// Weft's home and the user's credentials, should the workspace hold them.
    excluded: Arc<[PathBuf]>,
    verdicts: HashMap<PathBuf, Verdict>,
    rules: HashMap<PathBuf, Option<Gitignore>>,
}

impl Coverage {
    pub(super) fn new(root: &Path, excluded: &[PathBuf]) -> Self {
        let inside = |path: &PathBuf| Some(path.canonicalize().ok()?.strip_prefix(root).ok()?.to_owned());
        let excluded = excluded.iter().filter_map(inside).collect();
        Self { root: root.to_owned(), excluded, verdicts: HashMap::new(), rules: HashMap::new() }
    }

    pub(super) fn sees(path: &Path) -> bool {
        !path.iter().any(is_never_seen)
    }

    /// Something at `path` has appeared, changed or gone.
    pub(super) fn reconsider(&mut self, path: &Path) {
        self.verdicts.remove(path);
        if path.ends_with(".gitignore") {
            self.verdicts.clear();
            self.rules.clear();
        }
    }

    /// `None` for each folder that is not covered.
    pub(super) fn list(&mut self, folders: &[&Path]) -> Vec<Option<Listing>> {
        let wanted: Vec<Option<&Path>> = folders.iter().map(|folder| self.covers(folder).then_some(*folder)).collect();
        let list_all = |folders: &[Option<&Path>]| -> Vec<Option<Listing>> {
            folders.iter().map(|folder| self.read(folder.as_ref()?, MAX_ENTRIES_IN_A_FOLDER + 1)).collect()
        };
        let mut listings = if wanted.len() < PARALLEL_FROM {
            list_all(&wanted)
        } else {
            static THREADS: std::sync::LazyLock<usize> =
                std::sync::LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from).min(8));
            std::thread::scope(|scope| {
                let shares = wanted.chunks(wanted.len().div_ceil(*THREADS));
                let threads: Vec<_> = shares.map(|share| scope.spawn(move || list_all(share))).collect();
                threads
                    .into_iter()
                    .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                    .collect()
            })
        };
        for (folder, listing) in folders.iter().zip(&mut listings) {
            if listing.take_if(|listing| listing.len() > MAX_ENTRIES_IN_A_FOLDER).is_some() {
                self.verdicts.insert(folder.to_path_buf(), Verdict::TooLarge);
            }
        }
        listings
    }

    fn read(&self, folder: &Path, limit: usize) -> Option<Listing> {
        let now = UNIX_EPOCH.elapsed().unwrap_or_default();
        let entries = match self.root.join(folder).read_dir() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Some(Vec::new()),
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
        Some(listing)
    }

    fn covers(&mut self, folder: &Path) -> bool {
        let known = self.verdicts.get(folder).copied();
        let verdict = match known.unwrap_or_else(|| if self.is_ignored(folder) { Verdict::Ignored } else { Verdict::Plain }) {
            Verdict::Ignored if !self.is_small(folder) => Verdict::TooLarge,
            verdict => verdict,
        };
        if known != Some(verdict) {
            self.verdicts.insert(folder.to_owned(), verdict);
        }
        verdict != Verdict::TooLarge
    }

    fn is_small(&self, folder: &Path) -> bool {
        let (mut folders, mut entries, mut bytes) = (vec![folder.to_owned()], 0, 0);
        while let Some(folder) = folders.pop() {
            for (path, stat) in self.read(&folder, MAX_IGNORED_ENTRIES + 2).unwrap_or_default() {
                (entries, bytes) = (entries + 1, bytes + stat.size);
                if entries > MAX_IGNORED_ENTRIES || bytes > MAX_IGNORED_BYTES {
                    return false;
                }
                folders.extend((stat.kind == Kind::Folder).then_some(path));
            }
        }
        true
    }

    fn is_ignored(&mut self, folder: &Path) -> bool {
        let Some(name) = folder.file_name() else { return false };
        let folder = self.root.join(folder);
        // A workspace may be a repository's subfolder.
        for above in folder.ancestors().skip(1) {
            let rules = self.rules.entry(above.to_owned()).or_insert_with(|| rules_in(above));
            if let Some(found) = rules.as_ref().map(|rules| rules.matched(&folder, true)).filter(|found| !found.is_none()) {
                return found.is_ignore();
            }
            let is_repository = |folder: &Path| folder.join(".git").exists();
            if self.root.starts_with(above) && (is_repository(above) || !above.ancestors().any(is_repository)) {
                break;
            }
        }
        DEPENDENCIES.iter().any(|dependencies| name == *dependencies)
    }
}

fn is_never_seen(name: &OsStr) -> bool {
    NEVER_SEEN.iter().any(|never| name == *never)
}

fn rules_in(folder: &Path) -> Option<Gitignore> {
    let files: Vec<_> =
        [".git/info/exclude", ".gitignore"].map(|name| folder.join(name)).into_iter().filter(|file| file.is_file()).collect();
    let mut rules = (!files.is_empty()).then(|| GitignoreBuilder::new(folder))?;
    for error in files.iter().filter_map(|file| rules.add(file)) {
        log::debug!("an ignore rule is skipped: {error}");
    }
    rules.build().ok()
}
