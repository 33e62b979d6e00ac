//! Which folders a snapshot goes into.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::listings::{Listing, Listings, is_never_seen};
use super::state::Kind;

const MAX_ENTRIES_IN_A_FOLDER: usize = 50_000;
/// An ignored folder is covered only while all of it stays within these.
const MAX_IGNORED_ENTRIES: usize = 500;
const MAX_IGNORED_BYTES: u64 = 8 << 20;
/// Taken as ignored even where no file says so.
const DEPENDENCIES: [&str; 4] = ["node_modules", ".venv", "venv", "target"];

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Plain,
    Ignored,
    TooLarge,
}

pub(super) struct Coverage {
    pub(super) listings: Listings,
    verdicts: HashMap<PathBuf, Verdict>,
    rules: HashMap<PathBuf, Option<Gitignore>>,
}

impl Coverage {
    pub(super) fn new(root: &Path, excluded: &[PathBuf]) -> Self {
        Self { listings: Listings::new(root, excluded), verdicts: HashMap::new(), rules: HashMap::new() }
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
        let covered: Vec<bool> = folders.iter().map(|folder| self.covers(folder)).collect();
        let wanted: Vec<&Path> =
            folders.iter().zip(&covered).filter_map(|(folder, covered)| covered.then_some(*folder)).collect();
        let mut listed = self.listings.list(&wanted, MAX_ENTRIES_IN_A_FOLDER + 1).into_iter();
        let mut listings: Vec<_> = covered.iter().map(|covered| covered.then(|| listed.next()?)?).collect();
        for (folder, listing) in folders.iter().zip(&mut listings) {
            if listing.take_if(|listing| listing.len() > MAX_ENTRIES_IN_A_FOLDER).is_some() {
                self.verdicts.insert(folder.to_path_buf(), Verdict::TooLarge);
            }
        }
        listings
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
            for (path, stat) in self.listings.peek(&folder, MAX_IGNORED_ENTRIES + 2).unwrap_or_default().iter() {
                (entries, bytes) = (entries + 1, bytes + stat.size);
                if entries > MAX_IGNORED_ENTRIES || bytes > MAX_IGNORED_BYTES {
                    return false;
                }
                folders.extend((stat.kind == Kind::Folder).then(|| path.clone()));
            }
        }
        true
    }

    fn is_ignored(&mut self, folder: &Path) -> bool {
        let Some(name) = folder.file_name() else { return false };
        let folder = self.listings.root.join(folder);
        // A workspace may be a repository's subfolder.
        for above in folder.ancestors().skip(1) {
            let rules = self.rules.entry(above.to_owned()).or_insert_with(|| rules_in(above));
            if let Some(found) = rules.as_ref().map(|rules| rules.matched(&folder, true)).filter(|found| !found.is_none()) {
                return found.is_ignore();
            }
            let is_repository = |folder: &Path| folder.join(".git").exists();
            if self.listings.root.starts_with(above) && (is_repository(above) || !above.ancestors().any(is_repository)) {
                break;
            }
        }
        DEPENDENCIES.iter().any(|dependencies| name == *dependencies)
    }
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
