//! Files and folders that only their user can open, and locks that the OS frees when a process dies.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

/// Opens a file for writing, making it and its folders if need be.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    let (mut options, mut folders) = (OpenOptions::new(), DirBuilder::new());
    #[cfg(unix)]
    {
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    }
    match (options.write(true).create(true).open(path), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == io::ErrorKind::NotFound => {
            folders.recursive(true).create(folder)?;
            options.open(path)
        }
        (opened, _) => opened,
    }
}

/// Held across all processes until it is dropped.
pub(crate) struct Lock {
    file: File,
    path: PathBuf,
}

impl Lock {
    pub(crate) fn wait(path: PathBuf) -> io::Result<Self> {
        loop {
            let file = open(&path)?;
            file.lock()?;
            if is_still_at(&file, &path)? {
                return Ok(Self { file, path });
            }
        }
    }

    /// `None` while someone else holds it.
    pub(crate) fn take(path: PathBuf) -> io::Result<Option<Self>> {
        loop {
            let file = open(&path)?;
            match file.try_lock() {
                Ok(()) if is_still_at(&file, &path)? => return Ok(Some(Self { file, path })),
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Unlocked by name, since a child between its fork and its exec shares the open file and would keep the lock.
        let removed = if cfg!(unix) { fs::remove_file(&self.path) } else { Ok(()) };
        if let Err(error) = removed.and(self.file.unlock()) {
            log::debug!("{} was not cleared: {error}", self.path.display());
        }
    }
}

/// The last holder removes the file, so a lock on one that was opened just before then guards nothing.
#[cfg(unix)]
fn is_still_at(file: &File, path: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    match fs::metadata(path) {
        Ok(named) => Ok(named.ino() == file.metadata()?.ino()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error),
    }
}

#[cfg(not(unix))]
fn is_still_at(_file: &File, _path: &Path) -> io::Result<bool> {
    Ok(true)
}
