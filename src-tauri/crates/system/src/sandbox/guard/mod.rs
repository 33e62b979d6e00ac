//! Keeps the protected paths that lie inside writable folders.
//!
//! A path that exists is *pinned* by a mount where the sandbox has mounts. Any other is noted before a command and put back
//! after it. What is taken out of a protected place is never deleted: it goes to the session's spill folder.

mod content;
mod damage;
mod history;
mod mirror;
mod packs;
mod repositories;
mod twin;

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use content::Content;
pub(super) use content::Identity;
pub(super) use history::History;
use parking_lot::Mutex;

use crate::rules::{Access, Rules, git};

/// The git folders that a session's commands made. They stay removable, and are checked rather than pinned.
pub(super) type Made = Arc<Mutex<HashSet<Identity>>>;

#[derive(Debug, Clone)]
pub(super) struct Pin {
    pub path: PathBuf,
    /// Otherwise its content may change, and it cannot be moved or removed.
    pub read_only: bool,
    identity: Identity,
}

#[derive(Default)]
struct Kept {
    is_git_folder: bool,
    /// Part of another worktree, which git must be able to remove. It is checked, and never pinned.
    is_removable: bool,
    pinned: Option<Identity>,
    /// What to put back, where no pin holds it.
    content: Option<Content>,
}

pub(super) struct Guard {
    pub rules: Arc<Rules>,
    kept: BTreeMap<PathBuf, Kept>,
    /// Each `.git` that was there at the last `note`.
    known: BTreeMap<PathBuf, Identity>,
    made: Made,
}

impl Guard {
    pub(super) fn new(rules: Arc<Rules>, made: Made) -> Self {
        let is_exposed = |path: &Path| path.parent().is_some_and(|parent| rules.access(parent) == Access::Write);
        let guarded = rules.layout().zones.iter().filter(|zone| zone.access == Access::Protected && is_exposed(&zone.path));
        let kept = guarded.map(|zone| (zone.path.clone(), Kept::default())).collect();
        let mut guard = Self { rules: rules.clone(), kept, known: BTreeMap::new(), made };
        guard.keep_git_folders(&rules.layout().git_folders);
        guard.find_repositories(true);
        guard
    }

    /// Takes the repositories that are there now for the user's. Looking below the workspace's top is slower.
    pub(super) fn find_repositories(&mut self, nested: bool) {
        let top = self.rules.policy.workspace.join(".git");
        for (entry, identity) in repositories::find(&self.rules, nested) {
            let is_made = entry != top && self.made.lock().contains(&identity);
            if self.known.insert(entry.clone(), identity) != Some(identity) && !is_made {
                let folders = entry.parent().map(git::folders_of).unwrap_or_default();
                let is_other_worktree = entry != top && folders.len() > 1;
                self.keep_git_folders(&folders[usize::from(is_other_worktree)..]);
                if !entry.is_dir() || entry.is_symlink() {
                    self.kept.entry(entry).or_default().is_removable = is_other_worktree;
                }
            }
        }
    }

    fn keep_git_folders(&mut self, folders: &[PathBuf]) {
        for folder in folders.iter().filter(|folder| self.rules.access(&folder.join("objects")) == Access::Write) {
            self.kept.entry(folder.clone()).or_default().is_git_folder = true;
            for inner in repositories::with_inner_folders(folder) {
                let is_worktree = inner != *folder && inner.parent().is_some_and(|parent| parent.ends_with("worktrees"));
                let is_removable = is_worktree && !self.rules.layout().git_folders.contains(&inner);
                for name in git::PROTECTED_NAMES {
                    self.kept.entry(inner.join(name)).or_default().is_removable = is_removable;
                }
            }
        }
    }

    /// What exists and has no pin. A pin is lost when the user's own tools replace its file.
    pub(super) fn missing_pins(&mut self) -> Vec<Pin> {
        let missing = |(path, kept): (&PathBuf, &mut Kept)| {
            let identity = Identity::of(path);
            if identity == kept.pinned {
                return None;
            }
            kept.pinned = None;
            Some(Pin { path: path.clone(), read_only: !kept.is_git_folder, identity: identity.filter(|_| !path.is_symlink())? })
        };
        self.kept.iter_mut().filter(|(_, kept)| !kept.is_removable).filter_map(missing).collect()
    }

    pub(super) fn pinned(&mut self, pins: &[Pin]) {
        for pin in pins {
            self.kept.entry(pin.path.clone()).or_default().pinned = Some(pin.identity);
        }
    }

    /// Takes what is there now as what must stay.
    pub(super) fn note(&mut self) {
        // A worktree that was removed may be added again.
        let is_left = |path: &Path| if path.ends_with(".git") { path.exists() } else { path.parent().is_some_and(Path::exists) };
        self.kept.retain(|path, kept| !kept.is_removable || is_left(path));
        for (path, kept) in self.kept.iter_mut().filter(|(_, kept)| !kept.is_git_folder) {
            kept.content = if kept.pinned.is_some() { None } else { Content::read(path).ok() };
        }
    }

    /// The outermost git folders, each with whether `is_suspect` holds for it: no command can have replaced one that is pinned.
    pub(super) fn git_folders(&self, is_suspect: bool) -> Vec<(PathBuf, bool)> {
        let judge = |(path, kept): (&PathBuf, &Kept)| {
            (path.clone(), is_suspect && kept.pinned.is_none_or(|pinned| Identity::of(path) == Some(pinned)))
        };
        let mut folders: Vec<_> = self.kept.iter().filter(|(_, kept)| kept.is_git_folder).map(judge).collect();
        folders.dedup_by(|(inner, _), (outer, _)| inner.starts_with(outer));
        folders
    }

    /// Puts back what changed since `note`, and says what. A `lenient` check leaves what the user may well have done meanwhile
    /// and what can run nothing.
    pub(super) fn check(&mut self, lenient: bool, nested: bool) -> Vec<String> {
        let mut notes = Vec::new();
        for (path, kept) in &self.kept {
            let Some(before) = &kept.content else { continue };
            let now = Content::read(path).ok();
            let is_excused = || lenient && now.as_ref().is_some_and(|now| repositories::is_harmless(path, before, now));
            if now.as_ref() != Some(before) && path.parent().is_some_and(Path::exists) && !is_excused() {
                notes.push(report(path, content::replace(path, before, &self.rules.spill)));
            }
        }
        let top = self.rules.policy.workspace.join(".git");
        let mut found = repositories::find(&self.rules, nested);
        let mut made = self.made.lock();
        found.extend(
            self.known.iter().filter(|(_, identity)| made.contains(identity)).map(|(path, known)| (path.clone(), *known)),
        );
        for (entry, identity) in found {
            let is_known = self.known.values().any(|known| *known == identity);
            // A `.git` that is kept has been seen to above, unless something else now stands in its place.
            let is_folder = entry.is_dir() && !entry.is_symlink();
            let is_kept = self.kept.get(&entry).is_some_and(|kept| kept.content.is_some() || kept.is_git_folder && is_folder);
            if is_kept || is_known && (entry == top || !made.contains(&identity)) {
                continue;
            }
            if entry != top {
                made.insert(identity);
                self.known.insert(entry.clone(), identity);
            }
            for (path, harmless) in repositories::disarm(&entry, entry == top && !lenient) {
                notes.push(report(&path, content::replace(&path, &harmless, &self.rules.spill)));
            }
        }
        notes
    }
}

/// `outcome` has the folder that holds what was taken out, if anything was.
fn report(path: &Path, outcome: io::Result<Option<PathBuf>>) -> String {
    let path = path.display();
    match outcome {
        Ok(None) => format!("The sandbox protects {path}, so it was put back."),
        Ok(Some(aside)) => format!("The sandbox protects {path}, so the change was undone. It is kept in {}.", aside.display()),
        Err(error) => format!("The sandbox protects {path}, which changed and could not be put back ({error}). Tell the user."),
    }
}
