//! Which folders of a workspace have changed, as Linux tells it. A notice is queued before the call that causes it returns, so none
//! is still on its way when a command has ended. `notify` hands them over on a thread of its own, which loses that.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use inotify::{EventMask, Inotify, WatchDescriptor, WatchMask};
use nix::sys::statfs::{self, FsType};

/// On others, as on a share, a file can change without this kernel's knowledge.
const LOCAL: [FsType; 6] = [
    statfs::BTRFS_SUPER_MAGIC,
    statfs::EXT4_SUPER_MAGIC,
    statfs::F2FS_SUPER_MAGIC,
    statfs::OVERLAYFS_SUPER_MAGIC,
    statfs::TMPFS_MAGIC,
    statfs::XFS_SUPER_MAGIC,
];
const READING: WatchMask = WatchMask::ACCESS.union(WatchMask::OPEN).union(WatchMask::CLOSE_NOWRITE);
const MASK: WatchMask = WatchMask::ALL_EVENTS.difference(READING).union(WatchMask::ONLYDIR).union(WatchMask::DONT_FOLLOW);

pub(super) struct Notices {
    inotify: Inotify,
    root: PathBuf,
    root_watch: WatchDescriptor,
    folders: HashMap<WatchDescriptor, PathBuf>,
    /// A quarter of the user's watches, since their editor needs them too.
    most: usize,
    changed: Vec<PathBuf>,
}

impl Notices {
    pub(super) fn new(root: &Path) -> Option<Self> {
        let allowed: usize = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").ok()?.trim().parse().ok()?;
        let inotify = Inotify::init().ok()?;
        let root_watch = inotify.watches().add(root, MASK).ok()?;
        Some(Self { inotify, root: root.to_owned(), root_watch, folders: HashMap::new(), most: allowed / 4, changed: Vec::new() })
    }

    /// Whether a change in this folder will be noticed from now on.
    pub(super) fn follow(&mut self, folder: &Path) -> bool {
        let path = self.root.join(folder);
        if self.folders.len() >= self.most || !statfs::statfs(&path).is_ok_and(|found| LOCAL.contains(&found.filesystem_type())) {
            return false;
        }
        let Ok(watch) = self.inotify.watches().add(path, MASK) else { return false };
        // A folder that is mounted in two places has one watch for both.
        let other = self.folders.insert(watch, folder.to_owned()).filter(|other| other != folder);
        other.map(|other| self.changed.push(other)).is_none()
    }

    /// The folders that have changed since the last time, or `None` if any may have.
    pub(super) fn take(&mut self) -> Option<Vec<PathBuf>> {
        let root_watch = self.inotify.watches().add(&self.root, MASK).ok()?;
        let mut is_sure = std::mem::replace(&mut self.root_watch, root_watch) == self.root_watch;
        let mut buffer = vec![0; 64 << 10];
        // No more than the kernel's queue holds, however fast a job writes.
        for _ in 0..16 {
            let events = match self.inotify.read_events(&mut buffer) {
                Ok(events) => events,
                Err(error) => {
                    return Some(std::mem::take(&mut self.changed)).filter(|_| is_sure && error.kind() == ErrorKind::WouldBlock);
                }
            };
            for event in events {
                is_sure &= !event.mask.intersects(EventMask::Q_OVERFLOW | EventMask::MOVE_SELF | EventMask::UNMOUNT);
                let Some(folder) = self.folders.get(&event.wd) else { continue };
                let entry = folder.join(event.name.unwrap_or_default());
                self.changed.push(folder.clone());
                if event.mask.contains(EventMask::ISDIR) {
                    self.changed.push(entry);
                } else if event.mask.intersects(EventMask::CREATE | EventMask::MOVED_TO) {
                    // What is written through a new hard link is not noticed in the folder of the old one.
                    is_sure &= !self.root.join(entry).symlink_metadata().is_ok_and(|file| file.is_file() && file.nlink() > 1);
                } else if event.mask.contains(EventMask::IGNORED) {
                    self.folders.remove(&event.wd);
                }
            }
        }
        self.changed.clear();
        None
    }
}
