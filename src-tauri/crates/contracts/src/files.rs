//! Files, inside the same boundary as commands. Calls block; those on small files take microseconds.
//!
//! A path is written as the model and its commands see it: absolute, relative to the workspace, or starting with `~/`.

use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};

use weft_kernel::Key;

use crate::policy::{Denial, Policy};

pub const FILES: Key<dyn Files> = Key::new("files");

/// Where a `policy` is optional, `None` is for the user's own files in Weft's home: no boundary, and an absolute path.
pub trait Files: Send + Sync {
    /// Opens a regular file. A FIFO or a device is refused without waiting on it.
    fn open(&self, policy: Option<&Policy>, path: &Path) -> Result<OpenFile, FileError>;

    /// A folder's readable entries, sorted by name.
    fn list(&self, policy: Option<&Policy>, path: &Path) -> Result<Vec<Entry>, FileError>;

    /// The file that a write to `path` would reach, if the policy allows it.
    fn destination(&self, policy: &Policy, path: &Path) -> Result<Destination, FileError>;

    /// Replaces the file if it is still at `expected` or, with `None`, creates it and its folders if it is still absent.
    /// Mode, owner and links survive, and a failure leaves the old content.
    fn write(&self, policy: &Policy, path: &Path, bytes: &[u8], expected: Option<Version>) -> Result<Version, FileError>;
}

impl dyn Files + '_ {
    /// A whole file of at most `limit` bytes.
    pub fn read(&self, policy: Option<&Policy>, path: &Path, limit: u64) -> Result<Contents, FileError> {
        let file = self.open(policy, path)?;
        let too_large = || FileError::TooLarge { path: path.to_owned(), limit };
        if file.size > limit {
            return Err(too_large());
        }
        let mut bytes = Vec::with_capacity(file.size as usize);
        file.body.take(limit.saturating_add(1)).read_to_end(&mut bytes).map_err(|cause| FileError::io(path, cause))?;
        if bytes.len() as u64 > limit {
            return Err(too_large());
        }
        Ok(Contents { path: file.path, version: file.version, bytes })
    }
}

/// Equal for as long as a file's content is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Version(pub [u8; 32]);

pub struct OpenFile {
    /// Absolute, with links resolved.
    pub path: PathBuf,
    pub size: u64,
    pub version: Version,
    /// Whether `body` is in memory already. Otherwise, read it off the async threads.
    pub is_loaded: bool,
    pub body: Box<dyn BufRead + Send>,
}

#[derive(Debug, Clone)]
pub struct Contents {
    /// Absolute, with links resolved.
    pub path: PathBuf,
    pub version: Version,
    pub bytes: Vec<u8>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub name: String,
    /// Also for a link to a folder.
    pub is_folder: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Destination {
    /// Absolute, with links resolved.
    pub path: PathBuf,
    pub exists: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("{} does not exist.", path.display())]
    NotFound { path: PathBuf },
    #[error("{} is a folder, not a file.", path.display())]
    IsFolder { path: PathBuf },
    #[error("{} is {kind}, not a regular file.", path.display())]
    NotRegular { path: PathBuf, kind: &'static str },
    #[error("{} is larger than the limit of {limit} bytes.", path.display())]
    TooLarge { path: PathBuf, limit: u64 },
    #[error("{} has changed since you last saw it, and was left as it is. Read it again, then redo the change.", path.display())]
    Changed { path: PathBuf },
    #[error(transparent)]
    Denied(#[from] Denial),
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

impl FileError {
    pub fn io(path: &Path, cause: io::Error) -> Self {
        let path = path.to_owned();
        match cause.kind() {
            io::ErrorKind::NotFound => Self::NotFound { path },
            io::ErrorKind::IsADirectory => Self::IsFolder { path },
            _ => Self::Io { path, cause },
        }
    }
}
