//! Following a path the way a command in the sandbox would.

use std::path::{Component, Path, PathBuf};

use weft_contracts::policy::Denial;

use super::{Place, Rules, TMP};
use crate::files::pinned;

/// Linux's own limit.
const MOST_LINKS: usize = 40;

impl Rules {
    /// Resolves `~`, a relative path, `..` and every link, whatever may be done there.
    pub(crate) fn locate(&self, written: &Path) -> Result<Place, Denial> {
        let real = follow(&self.absolute(written), &|seen, linked| self.behind(seen, linked))
            .ok_or_else(|| Denial { text: format!("{} leads through a loop of links.", written.display()), need: None })?;
        Ok(Place { shown: self.shown(&real), real })
    }

    /// The same for a folder to be granted, for which `/tmp` is the user's own.
    pub(crate) fn locate_outside(&self, written: &Path) -> PathBuf {
        real_path(&self.absolute(written))
    }

    fn absolute(&self, written: &Path) -> PathBuf {
        written.strip_prefix("~").map_or_else(|_| self.policy.workspace.join(written), |rest| self.user_home.join(rest))
    }

    /// The path on this machine that a command means by `seen`.
    fn behind(&self, seen: &Path, linked: bool) -> PathBuf {
        let Ok(inner) = seen.strip_prefix(TMP) else { return seen.to_owned() };
        if self.layout().shared_tmp.iter().any(|shared| seen.starts_with(shared)) || !self.maps_tmp() {
            return seen.to_owned();
        }
        // A link that the user made into their own /tmp must not quietly lead to a namesake in the session's.
        let is_the_users = |entry| !self.temp.join(entry).exists() && Path::new(TMP).join(entry).exists();
        if linked && inner.iter().next().is_some_and(is_the_users) {
            return seen.to_owned();
        }
        self.temp.join(inner).components().collect()
    }
}

/// Like `canonicalize`, for a path that need not exist.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    follow(path, &|seen, _| seen.to_owned()).unwrap_or_else(|| path.to_owned())
}

fn follow(path: &Path, behind: &dyn Fn(&Path, bool) -> PathBuf) -> Option<PathBuf> {
    if !path.components().any(|part| part == Component::ParentDir) {
        let real = behind(&path.components().collect::<PathBuf>(), false);
        if pinned::is_free_of_links(&real) {
            return Some(real);
        }
    }
    let (mut seen, mut rest, mut links) = (PathBuf::new(), path.to_owned(), 0);
    loop {
        let mut parts = rest.components();
        let Some(part) = parts.next() else { return Some(behind(&seen, links > 0)) };
        let mut after = parts.as_path().to_owned();
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(seen.pop()),
            Component::Prefix(_) | Component::RootDir => seen.push(part),
            Component::Normal(name) => {
                seen.push(name);
                // /tmp itself is no link wherever it is mapped, and asking whether it is mapped can be slow.
                let real = if seen == Path::new(TMP) { seen.clone() } else { behind(&seen, links > 0) };
                if let Ok(target) = real.read_link() {
                    links += 1;
                    if links > MOST_LINKS {
                        return None;
                    }
                    seen.pop();
                    after = target.join(after);
                }
            }
        }
        rest = after;
    }
}
