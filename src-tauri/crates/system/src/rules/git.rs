//! The parts of a repository that decide what git runs.

use std::path::{Path, PathBuf};

use super::resolve::real_path;

/// In a git folder. `commondir` would send git to another folder for the rest.
pub(crate) const PROTECTED_NAMES: [&str; 4] = ["hooks", "config", "config.worktree", "commondir"];

/// The git folder of the repository around `workspace`, and the one that it shares if it is a linked worktree.
pub(super) fn folders_above(workspace: &Path, user_home: &Path) -> Vec<PathBuf> {
    // A repository of dotfiles is not the repository of every folder in the home.
    let mut roots = workspace.ancestors().take_while(|folder| *folder == workspace || *folder != user_home);
    roots.find(|root| root.join(".git").exists()).map(folders_of).unwrap_or_default()
}

/// The git folders behind `root/.git`.
pub(crate) fn folders_of(root: &Path) -> Vec<PathBuf> {
    let entry = root.join(".git");
    let own = pointer(&entry, "gitdir:").unwrap_or_else(|| real_path(&entry));
    // A `.git` file can name any folder, and only a git folder may become writable through it.
    let common = pointer(&own.join("commondir"), "").unwrap_or_else(|| own.clone());
    if !own.join("HEAD").is_file() || !common.join("objects").is_dir() {
        return Vec::new();
    }
    if common == own { vec![own] } else { vec![own, common] }
}

fn pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = file.is_file().then(|| std::fs::read_to_string(file).ok())??;
    Some(real_path(&file.parent()?.join(text.strip_prefix(prefix)?.trim())))
}

pub(super) fn is_protected(real: &Path, git_folders: &[PathBuf]) -> bool {
    let is_git_folder = |folder: &&Path| {
        folder.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git")) || git_folders.iter().any(|git| git == folder)
    };
    real.ancestors().filter(is_git_folder).filter_map(|folder| real.strip_prefix(folder).ok()).any(|inner| {
        let depth = if inner.starts_with("modules") || inner.starts_with("worktrees") { usize::MAX } else { 1 };
        inner.as_os_str().is_empty()
            || inner.iter().take(depth).any(|name| PROTECTED_NAMES.iter().any(|protected| name.eq_ignore_ascii_case(protected)))
    })
}
