//! The files that a search looks at: those under a root that a glob picks and that neither ignore files nor the policy leave out.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use globset::{GlobBuilder, GlobMatcher};
use ignore::{DirEntry, WalkBuilder, WalkState};
use tokio_util::sync::CancellationToken;
use weft_contracts::files::FileError;
use weft_contracts::search::SearchError;

use crate::files::refuse_irregular;
use crate::rules::Rules;

pub struct Tree {
    rules: Arc<Rules>,
    root: PathBuf,
    is_one_file: bool,
    filter: Option<Filter>,
    with_ignored: bool,
}

struct Filter {
    glob: GlobMatcher,
    /// Whether the glob is for the path from the root, not for the name alone.
    is_anchored: bool,
    leaves_out: bool,
}

impl Tree {
    pub fn new(rules: Arc<Rules>, path: &Path, pattern: Option<&str>, with_ignored: bool) -> Result<Self, SearchError> {
        let root = rules.read(path).map_err(FileError::from)?.real;
        let kind = root.metadata().map_err(|cause| FileError::io(path, cause))?.file_type();
        if !kind.is_dir() {
            refuse_irregular(kind, path)?;
        }
        let mut tree = Self { rules, root, is_one_file: kind.is_file(), filter: None, with_ignored };
        if let Some(pattern) = pattern.filter(|_| kind.is_dir()) {
            tree.narrow(path, pattern)?;
        }
        Ok(tree)
    }

    /// Starts the walk at the folder that the pattern spells out, so that `src/**` visits nothing else.
    fn narrow(&mut self, path: &Path, pattern: &str) -> Result<(), SearchError> {
        let (leaves_out, mut pattern) = pattern.strip_prefix('!').map_or((false, pattern), |rest| (true, rest));
        let is_anchored = pattern.trim_end_matches('/').contains('/') || (pattern.ends_with('/') && !leaves_out);
        let literal = &pattern[..pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len())];
        if let Some(folder) = literal.rfind('/').map(|slash| &literal[..=slash]).filter(|_| !leaves_out) {
            let inside = self.rules.read(path.join(folder)).map_err(FileError::from)?.real;
            // As with ripgrep, the pattern may also be written from the workspace.
            let from_workspace =
                || self.rules.read(folder).ok().map(|place| place.real).filter(|real| real.starts_with(&self.root));
            self.root = if inside.exists() { inside } else { from_workspace().unwrap_or(inside) };
            pattern = &pattern[folder.len()..];
        }
        let pattern = if pattern.is_empty() { "**" } else { pattern.trim_start_matches("./").trim_end_matches('/') };
        let glob = GlobBuilder::new(pattern).literal_separator(true).empty_alternates(true).build();
        let glob = glob.map_err(|error| SearchError::Glob(error.to_string()))?.compile_matcher();
        self.filter = Some(Filter { glob, is_anchored, leaves_out });
        Ok(())
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn is_one_file(&self) -> bool {
        self.is_one_file
    }

    /// What the model calls a path that the walk gave.
    pub fn name_of(&self, real: &Path) -> String {
        match real.strip_prefix(&self.rules.policy.workspace) {
            Ok(inner) => inner.display().to_string(),
            Err(_) => self.rules.shown(real).display().to_string(),
        }
    }

    /// Visits folders and chosen files on several threads, each with a visitor of its own. Gives the number of failures.
    pub fn walk<V>(&self, cancel: &CancellationToken, mut visitor: impl FnMut() -> V) -> usize
    where
        V: FnMut(&DirEntry) -> io::Result<()> + Send,
    {
        if !self.root.exists() {
            return 0;
        }
        let (failures, may_hide) = (AtomicUsize::new(0), self.rules.hides_under(&self.root));
        self.builder().build_parallel().run(|| {
            // Asking a token takes its lock, so each thread has its own.
            let (mut visit, failures, cancel) = (visitor(), &failures, cancel.child_token());
            Box::new(move |entry| {
                if cancel.is_cancelled() {
                    return WalkState::Quit;
                }
                let failed = match entry {
                    Ok(entry) if !self.admits(&entry) || (may_hide && !self.rules.can_read(entry.path())) => {
                        return WalkState::Skip;
                    }
                    Ok(entry) => visit(&entry).is_err(),
                    // The others are flaws in ignore files, whose good lines still count.
                    Err(error) => error.is_io(),
                };
                if failed {
                    failures.fetch_add(1, Ordering::Relaxed);
                }
                WalkState::Continue
            })
        });
        failures.into_inner()
    }

    fn builder(&self) -> WalkBuilder {
        let in_repository = self.root.ancestors().any(|folder| folder.join(".git").exists());
        let workspace = &self.rules.policy.workspace;
        let mut builder = WalkBuilder::new(&self.root);
        builder.standard_filters(!self.with_ignored).hidden(false).current_dir(workspace);
        // A project's `.gitignore` counts before `git init` too, but then nothing marks where the project ends.
        builder
            .require_git(in_repository)
            .parents(!self.with_ignored && (in_repository || (self.root != *workspace && self.root.starts_with(workspace))));
        builder
    }

    fn admits(&self, entry: &DirEntry) -> bool {
        if entry.depth() == 0 {
            return true;
        }
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        let is_chosen = self.filter.as_ref().is_none_or(|filter| {
            let subject = if filter.is_anchored { entry.path().strip_prefix(&self.root).ok() } else { None };
            let matches = || filter.glob.is_match(subject.unwrap_or(Path::new(entry.file_name())));
            if filter.leaves_out { !matches() } else { is_folder || matches() }
        });
        is_chosen && entry.file_name() != ".git"
    }
}
