//! What a path holds, and how that is told from its metadata alone.

use std::ffi::OsString;
use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash as _, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use rusqlite::ToSql;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};

pub(super) type Hash = [u8; 32];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Absent,
    Folder {
        mode: u16,
    },
    File {
        mode: u16,
        content: Hash,
    },
    Link {
        target: Hash,
    },
    /// There, but too large for a snapshot, or unreadable.
    UncoveredFile,
    UncoveredFolder,
}

impl State {
    pub(super) fn is_uncovered(self) -> bool {
        matches!(self, Self::UncoveredFile | Self::UncoveredFolder)
    }

    pub(super) fn is_folder(self) -> bool {
        matches!(self, Self::Folder { .. } | Self::UncoveredFolder)
    }
}

impl ToSql for State {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        let (tag, mode, hash): (u8, u16, &[u8]) = match self {
            Self::Absent => (0, 0, &[]),
            Self::Folder { mode } => (1, *mode, &[]),
            Self::File { mode, content } => (2, *mode, content),
            Self::Link { target } => (3, 0, target),
            Self::UncoveredFile => (4, 0, &[]),
            Self::UncoveredFolder => (5, 0, &[]),
        };
        [&[tag], &mode.to_be_bytes()[..], hash].concat().to_sql(assign)
    }
}

impl FromSql for State {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let [tag, high, low, hash @ ..] = value.as_blob()? else { return Err(FromSqlError::InvalidType) };
        let mode = u16::from_be_bytes([*high, *low]);
        Ok(match (tag, Hash::try_from(hash)) {
            (0, _) => Self::Absent,
            (1, _) => Self::Folder { mode },
            (2, Ok(content)) => Self::File { mode, content },
            (3, Ok(target)) => Self::Link { target },
            (4, _) => Self::UncoveredFile,
            (5, _) => Self::UncoveredFolder,
            _ => return Err(FromSqlError::InvalidType),
        })
    }
}

/// A path that went from one state to another.
#[derive(Debug, Clone)]
pub(super) struct Transition {
    pub(super) path: PathBuf,
    pub(super) before: State,
    pub(super) after: State,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Folder,
    File,
    Link,
}

#[derive(Clone, Copy)]
pub(super) struct Stat {
    pub(super) kind: Kind,
    pub(super) mode: u16,
    pub(super) size: u64,
    /// Changes whenever the content does, unless `is_fresh`. Stamps that differ between releases only cost a reading.
    pub(super) stamp: i64,
    /// Changed so lately that the file system's clock might not show a further change.
    pub(super) is_fresh: bool,
    /// It has another name, under which it can be changed.
    is_linked: bool,
}

impl Stat {
    /// `None` for a socket, a pipe or a device. `now` is the time since the epoch.
    pub(super) fn of(metadata: &Metadata, now: Duration) -> Option<Self> {
        let kinds = [(metadata.is_dir(), Kind::Folder), (metadata.is_file(), Kind::File), (metadata.is_symlink(), Kind::Link)];
        let (_, kind) = kinds.into_iter().find(|(is_kind, _)| *is_kind)?;
        let modified = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
        #[cfg(unix)]
        let (mode, inode, names, changed) = {
            use std::os::unix::fs::MetadataExt;
            (
                metadata.mode() as u16 & 0o777,
                metadata.ino(),
                metadata.nlink(),
                Duration::new(metadata.ctime() as u64, metadata.ctime_nsec() as u32),
            )
        };
        #[cfg(not(unix))]
        let (mode, inode, names, changed) = (0, 0, 1, modified);
        let mut hasher = DefaultHasher::new();
        (modified, changed, inode, mode, metadata.len()).hash(&mut hasher);
        let tick = if changed.subsec_nanos() == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
        Some(Self {
            kind,
            mode,
            size: metadata.len(),
            stamp: hasher.finish() as i64,
            is_fresh: now.saturating_sub(changed) <= tick,
            is_linked: names > 1,
        })
    }

    /// Whether it holds for as long as its folder is not noticed to change.
    pub(super) fn can_be_kept(&self) -> bool {
        self.kind == Kind::Folder || !(self.is_fresh || self.is_linked)
    }

    /// Without following a link.
    pub(super) fn at(path: &Path) -> Option<Self> {
        Self::of(&path.symlink_metadata().ok()?, UNIX_EPOCH.elapsed().unwrap_or_default())
    }
}

pub(super) fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

pub(super) fn path_of(bytes: Vec<u8>) -> PathBuf {
    #[cfg(unix)]
    let name: OsString = std::os::unix::ffi::OsStringExt::from_vec(bytes);
    #[cfg(not(unix))]
    let name: OsString = String::from_utf8_lossy(&bytes).into_owned().into();
    name.into()
}

/// As clients see it.
pub(super) fn shown(path: &Path, is_folder: bool) -> String {
    let name = if path.as_os_str().is_empty() { ".".into() } else { path.to_string_lossy() };
    format!("{name}{}", if is_folder { "/" } else { "" })
}
