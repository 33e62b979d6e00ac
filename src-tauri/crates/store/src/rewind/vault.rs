//! One workspace's file contents, by hash: from the disk into the database, and back.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, params};
use weft_contracts::store::{StoreError, now};

use super::state::{Hash, Kind, Stat, State, bytes_of, path_of};
use crate::database::Database;
use crate::event_log::events::{compress, decompress};
use crate::fault::{Fault, Outcome};

pub(super) const MAX_FILE_BYTES: u64 = 8 << 20;
const BATCH_BYTES: usize = 2 << 20;

pub(super) struct Vault {
    pub(super) database: Arc<Database>,
    pub(super) number: i64,
    pub(super) root: PathBuf,
    unsaved: HashMap<Hash, Vec<u8>>,
    unsaved_bytes: usize,
}

impl Vault {
    /// Only for a workspace that has snapshots.
    pub(super) fn find(database: &Arc<Database>, root: &Path) -> Result<Option<Self>, StoreError> {
        if database.bytes() == 0 {
            return Ok(None);
        }
        let select = "SELECT number FROM workspaces WHERE path = ?";
        let number = database.read(|sql| Ok(sql.query_row(select, [root.to_string_lossy()], |row| row.get(0)).optional()?))?;
        Ok(number.map(|number| Self::new(database, number, root)))
    }

    pub(super) fn open(database: &Arc<Database>, root: &Path) -> Result<Self, StoreError> {
        Ok(Self::new(database, database.write(|sql| Self::register(sql, root))?, root))
    }

    /// The workspace's number, which is a new one if its snapshots were collected.
    pub(super) fn register(sql: &Connection, root: &Path) -> Outcome<i64> {
        let upsert = "INSERT INTO workspaces VALUES (NULL, ?1, ?2, ?2) ON CONFLICT DO UPDATE SET used = ?2 RETURNING number";
        Ok(sql.prepare_cached(upsert)?.query_one(params![root.to_string_lossy(), now() as i64], |row| row.get(0))?)
    }

    pub(super) fn new(database: &Arc<Database>, number: i64, root: &Path) -> Self {
        Self { database: database.clone(), number, root: root.to_owned(), unsaved: HashMap::new(), unsaved_bytes: 0 }
    }

    /// What is at a path now. Nothing is there if a link or a file stands in for one of its folders.
    pub(super) fn capture(&mut self, path: &Path) -> Result<State, StoreError> {
        let is_reached = folders_above(path).all(|folder| self.is_real_folder(folder));
        match Stat::at(&self.root.join(path)).filter(|_| is_reached) {
            Some(stat) => self.capture_as(path, stat),
            None => Ok(State::Absent),
        }
    }

    pub(super) fn capture_as(&mut self, path: &Path, Stat { kind, mode, size, .. }: Stat) -> Result<State, StoreError> {
        let path = self.root.join(path);
        let content = match kind {
            Kind::Folder => return Ok(State::Folder { mode }),
            Kind::File if size > MAX_FILE_BYTES => return Ok(State::UncoveredFile),
            Kind::File => read_file(&path, size),
            Kind::Link => fs::read_link(&path).map(|target| bytes_of(&target).to_vec()),
        };
        Ok(match content {
            Ok(bytes) if kind == Kind::Link => State::Link { target: self.keep(&bytes)? },
            Ok(bytes) if bytes.len() as u64 <= MAX_FILE_BYTES => State::File { mode, content: self.keep(&bytes)? },
            Err(error) if error.kind() == io::ErrorKind::NotFound => State::Absent,
            _ => State::UncoveredFile,
        })
    }

    /// The content is saved by the next `commit` at the latest.
    pub(super) fn keep(&mut self, bytes: &[u8]) -> Result<Hash, StoreError> {
        let hash = *blake3::hash(bytes).as_bytes();
        let compressed_if_new = |sql: &Connection| {
            let mut select = sql.prepare_cached("SELECT 1 FROM blobs WHERE workspace = ? AND hash = ?")?;
            Ok(if select.exists(params![self.number, hash])? { None } else { Some(compress(bytes)?) })
        };
        if !self.unsaved.contains_key(&hash)
            && let Some(frame) = self.database.read(compressed_if_new)?
        {
            self.unsaved_bytes += frame.len();
            self.unsaved.insert(hash, frame);
        }
        if self.unsaved_bytes > BATCH_BYTES {
            self.commit(|_| Ok(()))?;
            self.database.keep_wal_short();
        }
        Ok(hash)
    }

    /// Saves the new contents, with the rows that name them.
    pub(super) fn commit<T>(&mut self, rows: impl FnOnce(&Connection) -> Outcome<T>) -> Result<T, StoreError> {
        let value = self.database.write(|sql| {
            let mut insert = sql.prepare_cached("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)")?;
            for (hash, frame) in &self.unsaved {
                insert.execute(params![self.number, hash, frame])?;
            }
            rows(sql)
        })?;
        (self.unsaved, self.unsaved_bytes) = (HashMap::new(), 0);
        Ok(value)
    }

    /// Empty for what has no content.
    pub(super) fn content(&self, state: State) -> Result<Vec<u8>, StoreError> {
        let (State::File { content: hash, .. } | State::Link { target: hash }) = state else { return Ok(Vec::new()) };
        self.database.read(|sql| {
            if let Some(frame) = self.unsaved.get(&hash) {
                return decompress(frame);
            }
            let mut select = sql.prepare_cached("SELECT data FROM blobs WHERE workspace = ? AND hash = ?")?;
            let frame: Option<Vec<u8>> = select.query_row(params![self.number, hash], |row| row.get(0)).optional()?;
            let gone = || Fault::Store(StoreError::Storage("The snapshot of this file is no longer kept.".to_owned()));
            decompress(&frame.ok_or_else(gone)?)
        })
    }

    /// Makes `path` hold `state`. This runs outside the sandbox, so it never goes through a link.
    pub(super) fn restore(&self, path: &Path, state: State) -> io::Result<()> {
        let content = self.content(state).map_err(io::Error::other)?;
        for folder in folders_above(path).filter(|folder| !self.is_real_folder(folder)) {
            if state == State::Absent {
                return Ok(());
            }
            fs::create_dir(self.root.join(folder))?;
        }
        let path = self.root.join(path);
        match (Stat::at(&path).map(|stat| stat.kind), state) {
            (None, _) | (Some(Kind::Folder), State::Folder { .. }) | (Some(Kind::File | Kind::Link), State::File { .. }) => {}
            (Some(Kind::Folder), _) => fs::remove_dir(&path)?,
            (Some(_), _) => fs::remove_file(&path)?,
        }
        match state {
            State::Folder { mode } => fs::create_dir_all(&path).and_then(|()| set_mode(&path, mode | 0o700)),
            State::File { mode, .. } => {
                let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&self.root))?;
                file.write_all(&content)?;
                set_mode(file.path(), mode)?;
                Ok(file.persist(&path).map(drop)?)
            }
            #[cfg(unix)]
            State::Link { .. } => std::os::unix::fs::symlink(path_of(content), &path),
            #[cfg(windows)]
            State::Link { .. } => std::os::windows::fs::symlink_file(path_of(content), &path),
            State::Absent | State::UncoveredFile | State::UncoveredFolder => Ok(()),
        }
    }

    pub(super) fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        if !folders_above(from).all(|folder| self.is_real_folder(folder)) {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        fs::rename(self.root.join(from), self.root.join(to))
    }

    fn is_real_folder(&self, path: &Path) -> bool {
        Stat::at(&self.root.join(path)).is_some_and(|stat| stat.kind == Kind::Folder)
    }
}

/// From the workspace itself downwards.
pub(super) fn folders_above(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip(1).collect::<Vec<_>>().into_iter().rev()
}

fn read_file(path: &Path, size: u64) -> io::Result<Vec<u8>> {
    let mut options = File::options();
    // A running command may have put a link or a pipe in the file's place.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NOFOLLOW | libc::O_NONBLOCK);
    let mut bytes = Vec::with_capacity(size as usize + 1);
    options.read(true).open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(unix)]
fn set_mode(path: &Path, mode: u16) -> io::Result<()> {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode.into()))
}

#[cfg(not(unix))]
fn set_mode(_path: &Path, _mode: u16) -> io::Result<()> {
    Ok(())
}
