//! A policy's zones, from which a sandbox is built.

use std::path::{Path, PathBuf};

use weft_protocol::permission::Permission;

use super::{Access, DOWNLOAD_CACHES, Rules, TMP, git, granted, in_home, places};

/// A path and all below it, up to a deeper zone. What is in no zone can be read.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Zone {
    pub path: PathBuf,
    pub access: Access,
}

pub(crate) struct Layout {
    /// Shallowest first, so the last one that holds a path decides.
    pub zones: Vec<Zone>,
    /// The git folders of the repository that the workspace is in, which may lie outside it.
    pub git_folders: Vec<PathBuf>,
    /// The entries of the machine's `/tmp` that the session sees as they are, because its work is in them.
    pub shared_tmp: Vec<PathBuf>,
}

impl Layout {
    pub(super) fn of(rules: &Rules) -> Self {
        let Rules { policy, user_home, weft_home, .. } = rules;
        let git_folders = git::folders_above(&policy.workspace, user_home);
        let zone = |access| move |path| Zone { path, access };

        let mut zones: Vec<Zone> = rules.hidden.iter().cloned().map(zone(Access::Hidden)).collect();
        zones.extend(places::run_later(user_home).map(zone(Access::Protected)));
        let mut writable: Vec<PathBuf> =
            granted(policy).filter(|path| !zones.iter().any(|zone| path.starts_with(&zone.path))).cloned().collect();

        let used = [&policy.workspace, user_home, weft_home].into_iter().chain(&writable).chain(&git_folders);
        let mut shared_tmp: Vec<PathBuf> =
            used.filter(|path| path.starts_with(TMP)).map(|path| path.components().take(3).collect()).collect();
        shared_tmp.sort();
        shared_tmp.dedup();

        if policy.permission != Permission::ReadOnly {
            writable.push(policy.workspace.clone());
            let caches = DOWNLOAD_CACHES.iter().flat_map(|(_, folders)| *folders);
            // A cache may be a link to a larger disk, but a link of another name is not trusted to lead to one.
            let cache =
                |name: &&str| Some(in_home(user_home, name)).filter(|path| path.file_name() == Path::new(name).file_name());
            writable.extend(caches.filter_map(cache));
        }
        let writes_workspace = writable.iter().any(|path| policy.workspace.starts_with(path));
        if writes_workspace {
            writable.extend(git_folders.iter().cloned());
        }
        zones.extend(writable.into_iter().map(zone(Access::Write)));
        zones.push(Zone { path: rules.temp.clone(), access: if writes_workspace { Access::Write } else { Access::Read } });
        zones.push(Zone { path: rules.spill.clone(), access: Access::Protected });
        zones.sort();
        zones.dedup();
        Self { zones, git_folders, shared_tmp }
    }
}
