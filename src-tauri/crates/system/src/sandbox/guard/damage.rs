//! Telling damage to a git folder from git's own work.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::mirror::{Difference, Kind, read};
use super::packs::Packs;

/// Git never removes these.
const LANDMARKS: [&str; 6] = ["HEAD", "objects", "refs", "refs/heads", "packed-refs", "reftable/tables.list"];

/// What must come back from the twin at `place`. `is_other`: whether `objects` is no longer the folder that the twin was made of.
pub(super) fn find<'a>(
    original: &Path,
    place: &Path,
    differences: &'a [Difference],
    excused: &HashSet<PathBuf>,
    is_other: bool,
) -> Vec<&'a Difference> {
    let kept = || differences.iter().filter(|found| found.twin != Kind::Absent && !excused.contains(&found.path));
    let missing = || kept().filter(|found| found.original != found.twin);
    let has_changed = |name: &str| differences.iter().any(|found| found.path == Path::new(name));
    // Only `git init` writes the description. It is the better sign, since not every file system keeps identities.
    let is_replaced = if place.join("description").exists() { has_changed("description") } else { is_other };
    if kept().any(|found| is_object(&found.path)) && is_replaced {
        kept().collect()
    } else if missing().any(|found| LANDMARKS.iter().any(|landmark| found.path == Path::new(landmark))) {
        // A ref that git has packed since may have moved, and its old file would win over the pack.
        let packed = has_changed("packed-refs").then(|| read(&original.join("packed-refs"))).flatten().unwrap_or_default();
        let packed = String::from_utf8_lossy(&packed);
        let packed: HashSet<&Path> = packed.lines().filter_map(|line| Some(Path::new(line.split_once(' ')?.1))).collect();
        missing().filter(|found| !found.path.ancestors().any(|path| packed.contains(path))).collect()
    } else {
        let (is_repacked, has_packed_refs) = (is_repacked(differences), has_changed("packed-refs"));
        let mut packs = Packs::default();
        let objects = missing().map(|found| &*found.path).filter(|path| is_object(path) && !is_repacked);
        let lost: HashSet<&Path> = objects.filter(|path| !packs.hold(original, place, path)).collect();
        // Git packs a branch, or deletes it with its log.
        let is_lost_branch =
            |path: &Path| path.starts_with("refs/heads") && !has_packed_refs && original.join("logs").join(path).is_file();
        let has_lost_module = lost.iter().any(|path| path.starts_with("modules"));
        let orphans: Vec<_> = missing().filter_map(|found| orphaned_worktree(place, &found.path)).collect();
        let is_needed = |path: &Path| {
            lost.contains(path)
                || is_lost_branch(path)
                || has_lost_module && path.starts_with("modules")
                || orphans.iter().any(|orphan| path.starts_with(orphan))
        };
        // Only what is gone: the branch `a` may stand where the folder of `a/b` was.
        missing().filter(|found| found.original == Kind::Absent && is_needed(&found.path)).collect()
    }
}

pub(super) fn holds_loose_objects(folder: &Path) -> bool {
    folder.parent().is_some_and(|parent| parent.ends_with("objects")) && folder.file_name().is_some_and(|name| name.len() == 2)
}

/// Only git gives a file a hash for its name, once it is whole.
pub(super) fn is_object(path: &Path) -> bool {
    let is_named = path.file_name().is_some_and(|name| name.len() >= 38);
    let is_packed = || {
        path.extension().is_some_and(|ending| ["pack", "idx", "rev", "mtimes", "promisor"].iter().any(|known| ending == *known))
    };
    is_named && path.parent().is_some_and(|folder| holds_loose_objects(folder) || folder.ends_with("objects/pack") && is_packed())
}

/// The folder of a worktree's own index and HEAD, if `path` is its link to a worktree that still exists. To git in the sandbox, one
/// in the user's `/tmp` looks gone.
fn orphaned_worktree<'a>(place: &Path, path: &'a Path) -> Option<&'a Path> {
    let folder = path.parent().filter(|_| path.starts_with("worktrees") && path.ends_with("gitdir"))?;
    Path::new(fs::read_to_string(place.join(path)).ok()?.trim_end()).is_file().then_some(folder)
}

/// Git removes objects after it has written them to a new pack.
pub(super) fn is_repacked(differences: &[Difference]) -> bool {
    differences.iter().any(|found| found.original == Kind::File && found.path.extension().is_some_and(|ending| ending == "pack"))
}
