//! Small files and folders, held in memory.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Larger files are known by their size and time alone.
const MOST_BYTES: u64 = 4 << 20;

/// Tells a file from one that has taken its place, even under the same inode number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::sandbox) struct Identity(u64, u64, Option<SystemTime>);

impl Identity {
    pub(in crate::sandbox) fn of(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().map(|found| Self(found.dev(), found.ino(), found.created().ok()))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Content {
    Missing,
    File {
        bytes: Vec<u8>,
        mode: u32,
    },
    Link(PathBuf),
    Folder(BTreeMap<OsString, Content>),
    /// Too large to hold, or no regular file.
    Other {
        size: u64,
        changed: i64,
    },
}

impl Content {
    pub(super) fn read(path: &Path) -> io::Result<Self> {
        let found = match path.symlink_metadata() {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Ok(Self::Missing);
            }
            found => found?,
        };
        Ok(if found.is_symlink() {
            Self::Link(path.read_link()?)
        } else if found.is_dir() {
            let entry =
                |entry: io::Result<fs::DirEntry>| entry.and_then(|entry| Ok((entry.file_name(), Self::read(&entry.path())?)));
            Self::Folder(fs::read_dir(path)?.map(entry).collect::<io::Result<_>>()?)
        } else if found.is_file() && found.len() <= MOST_BYTES {
            Self::File { bytes: fs::read(path)?, mode: found.mode() }
        } else {
            Self::Other { size: found.len(), changed: found.ctime() }
        })
    }

    /// Nothing is at `path`, and nothing that appears there meanwhile is followed.
    fn write(&self, path: &Path) -> io::Result<()> {
        match self {
            Self::Missing => Ok(()),
            Self::File { bytes, mode } => {
                let mut file = fs::File::create_new(path)?;
                file.write_all(bytes)?;
                file.set_permissions(Permissions::from_mode(*mode))
            }
            Self::Link(target) => symlink(target, path),
            Self::Folder(entries) => {
                fs::create_dir(path)?;
                entries.iter().try_for_each(|(name, content)| content.write(&path.join(name)))
            }
            Self::Other { .. } => Err(io::Error::other(format!("{} is too large to keep a copy of", path.display()))),
        }
    }
}

/// Makes `path` hold `wanted`. What was in the way is moved to a new folder in `aside`, which is returned.
pub(super) fn replace(path: &Path, wanted: &Content, aside: &Path) -> io::Result<Option<PathBuf>> {
    if path.parent().is_some_and(|parent| parent.canonicalize().is_ok_and(|real| real != parent)) {
        return Err(io::Error::other("its folder has become a link"));
    }
    set_aside(aside, |folder| mend(path, wanted, &folder.join(path.file_name().unwrap_or_default())))
}

/// Gives `work` a new folder in `parent` for what it takes away, and returns that folder if it was used.
pub(super) fn set_aside(parent: &Path, work: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<Option<PathBuf>> {
    let folder = tempfile::Builder::new().prefix("undone-").tempdir_in(parent)?.keep();
    let outcome = work(&folder);
    let is_empty = fs::remove_dir(&folder).is_ok();
    outcome.map(|()| (!is_empty).then_some(folder))
}

fn mend(path: &Path, wanted: &Content, aside: &Path) -> io::Result<()> {
    match (Content::read(path).ok(), wanted) {
        (Some(now), _) if now == *wanted => Ok(()),
        (Some(Content::Missing), _) => wanted.write(path),
        (Some(Content::Folder(now)), Content::Folder(entries)) => {
            let mut names = now.keys().chain(entries.keys());
            names.try_for_each(|name| mend(&path.join(name), entries.get(name).unwrap_or(&Content::Missing), &aside.join(name)))
        }
        (now, _) => {
            fs::create_dir_all(aside.parent().unwrap_or(aside))?;
            match (fs::rename(path, aside), now) {
                (Err(error), Some(now)) if error.kind() == io::ErrorKind::CrossesDevices => {
                    now.write(aside)?;
                    if matches!(now, Content::Folder(_)) { fs::remove_dir_all(path) } else { fs::remove_file(path) }?;
                }
                (moved, _) => moved?,
            }
            wanted.write(path)
        }
    }
}
