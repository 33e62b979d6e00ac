//! The copies of presets' folders that sessions run, by the hash of their content.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use weft_contracts::store::Store;
use weft_protocol::session::ListSessions;

use super::ROWS_FILE;
use super::folder::Folder;

pub(super) struct Generations(pub PathBuf);

/// Keeps a copy from being collected, by any process.
pub(super) struct Hold {
    pub path: PathBuf,
    pub is_new: bool,
    _lock: File,
}

impl Generations {
    fn path(&self, hash: &str) -> Option<PathBuf> {
        hash.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| self.0.join(hash))
    }

    pub fn read(&self, hash: &str) -> Option<(PathBuf, Folder)> {
        let path = self.path(hash)?;
        let files = Folder::read(&path).ok().filter(|files| files.hash() == hash)?;
        Some((path, files))
    }

    /// Makes the copy, if there is none.
    pub fn hold(&self, files: &Folder, hash: &str) -> io::Result<Hold> {
        let path = self.0.join(hash);
        loop {
            let is_new = !path.is_dir();
            // Another process may be writing the same generation, which is as good.
            if is_new
                && let Err(error) = files.write_new(&path)
                && !path.is_dir()
            {
                return Err(error);
            }
            let locked = File::open(path.join(ROWS_FILE)).and_then(|file| file.lock_shared().map(|()| file));
            // Unless it was collected meanwhile.
            if path.is_dir() {
                return Ok(Hold { path, is_new, _lock: locked? });
            }
        }
    }

    /// Removes the copies that nothing holds and that no session would reopen on.
    pub fn collect(&self, store: &dyn Store) -> io::Result<()> {
        let mut used = Vec::new();
        for entry in fs::read_dir(&self.0).into_iter().flatten() {
            let hash = entry?.file_name().to_string_lossy().into_owned();
            let Some(path) = self.path(&hash).filter(|_| !used.contains(&hash)) else { continue };
            let Some(_alone) = File::open(path.join(ROWS_FILE)).ok().filter(|file| file.try_lock().is_ok()) else { continue };
            // Asked while no session can begin on it.
            let all = store.list(&ListSessions::default()).map_err(io::Error::other)?;
            used = all.into_iter().filter_map(|session| session.settings.generation).collect();
            if !used.contains(&hash) {
                // Moved away first, so that no one finds half of it.
                let bin = tempfile::Builder::new().prefix(".weft-").tempdir_in(&self.0)?;
                fs::rename(path, bin.path().join(hash))?;
            }
        }
        Ok(())
    }
}
