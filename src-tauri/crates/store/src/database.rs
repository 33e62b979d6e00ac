//! One SQLite file that many processes share: opening, migration, transactions and checkpoints.
//!
//! A commit reaches the write-ahead log (WAL) without an fsync, which is enough to survive a kill; `sync` makes it survive a power
//! cut. A short WAL outlives the process, so that a short run pays for one fsync and no checkpoint.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, MAIN_DB, OpenFlags};
use weft_contracts::store::StoreError;

use crate::fault::{Fault, Outcome};
use crate::private_files::{self, Lock};

/// How long a write waits for those of other processes.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long a checkpoint, which holds writers up, waits for readers.
const CHECKPOINT_PATIENCE: Duration = Duration::from_millis(100);
/// A longer WAL is folded into the database in the background.
const WAL_BYTES_WHILE_OPEN: u64 = 4 << 20;
/// Opening reads the whole WAL, so a longer one is folded in at exit.
const WAL_BYTES_AT_REST: u64 = 256 << 10;
const COMMITS_BETWEEN_WAL_CHECKS: u64 = 128;
const IDLE_CONNECTIONS: usize = 2;

pub(crate) struct Database {
    path: PathBuf,
    wal: PathBuf,
    /// Step `n` takes the schema from version `n` to `n + 1`. A released step never changes.
    migrations: &'static [&'static str],
    /// A long read takes a connection of its own, and so holds no append up.
    idle: Mutex<Vec<Connection>>,
    opened: Mutex<bool>,
    /// This process's writers queue here, since SQLite's own waiting sleeps for milliseconds.
    commits: Mutex<u64>,
    checkpointer: Mutex<Option<JoinHandle<()>>>,
    /// Once damage shows, nothing more is written.
    damaged: AtomicBool,
}

impl Database {
    /// Touches no file until it is used.
    pub(crate) fn new(path: PathBuf, migrations: &'static [&'static str]) -> Arc<Self> {
        Arc::new(Self {
            wal: with_suffix(&path, "-wal"),
            path,
            migrations,
            idle: Mutex::default(),
            opened: Mutex::default(),
            commits: Mutex::default(),
            checkpointer: Mutex::default(),
            damaged: AtomicBool::new(false),
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The file of a lock that belongs with this database.
    pub(crate) fn lock_path(&self, name: &str) -> PathBuf {
        self.locks().join(&blake3::hash(name.as_bytes()).to_hex()[..32])
    }

    pub(crate) fn locks(&self) -> PathBuf {
        self.path.with_file_name("locks")
    }

    /// Sees one moment of the database throughout.
    pub(crate) fn read<T>(&self, work: impl FnOnce(&Connection) -> Outcome<T>) -> Result<T, StoreError> {
        self.connected(|sql| transaction(sql, "BEGIN", work))
    }

    /// Commits all or nothing.
    pub(crate) fn write<T>(self: &Arc<Self>, work: impl FnOnce(&Connection) -> Outcome<T>) -> Result<T, StoreError> {
        let mut commits = self.commits.lock();
        let value = self.connected(|sql| {
            if self.is_damaged() {
                return Err(Fault::Damaged("an earlier read failed".to_owned()));
            }
            // SQLite syncs a WAL's header so that old frames cannot be taken for new ones. An empty WAL has none.
            if *commits > 0 || self.wal_bytes() > 0 {
                return transaction(sql, "BEGIN IMMEDIATE", work);
            }
            sql.execute_batch("PRAGMA synchronous = OFF")?;
            let value = transaction(sql, "BEGIN IMMEDIATE", work);
            sql.execute_batch("PRAGMA synchronous = NORMAL")?;
            value
        })?;
        *commits += 1;
        if commits.is_multiple_of(COMMITS_BETWEEN_WAL_CHECKS) {
            self.keep_wal_short();
        }
        Ok(value)
    }

    /// Makes every commit so far survive a power cut.
    pub(crate) fn sync(self: &Arc<Self>) -> Result<(), StoreError> {
        // SQLite keeps no lock on this file, so closing it again releases none.
        match File::options().write(true).open(&self.wal).and_then(|wal| wal.sync_data()) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(Fault::from(error).explain(&self.path)),
            _ => self.keep_wal_short(),
        }
        Ok(())
    }

    pub(crate) fn keep_wal_short(self: &Arc<Self>) {
        let mut checkpointer = self.checkpointer.lock();
        if self.wal_bytes() <= WAL_BYTES_WHILE_OPEN || checkpointer.as_ref().is_some_and(|thread| !thread.is_finished()) {
            return;
        }
        let database = self.clone();
        let thread = std::thread::Builder::new().name("checkpoint".to_owned()).spawn(move || database.checkpoint_or_warn());
        *checkpointer = thread.inspect_err(|error| log::warn!("no thread for a checkpoint: {error}")).ok();
    }

    /// Folds the WAL into the database and, unless a reader stays in the way, empties it.
    fn checkpoint(&self) -> Result<(), StoreError> {
        if self.is_damaged() {
            return Ok(());
        }
        self.connected(|sql| {
            // The first pass does the bulk while writers carry on.
            sql.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?;
            sql.busy_timeout(CHECKPOINT_PATIENCE)?;
            let emptied = sql.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
            sql.busy_timeout(PATIENCE)?;
            Ok(emptied?)
        })
    }

    /// Gives the pages that deletions have freed back to the disk, and clears their traces from the WAL.
    pub(crate) fn shrink(self: &Arc<Self>) -> Result<(), StoreError> {
        self.write(|sql| Ok(sql.pragma_query(None, "incremental_vacuum", |_| Ok(()))?))?;
        self.checkpoint()
    }

    /// On disk, with the WAL.
    pub(crate) fn bytes(&self) -> u64 {
        fs::metadata(&self.path).map_or(0, |file| file.len()) + self.wal_bytes()
    }

    pub(crate) fn is_damaged(&self) -> bool {
        self.damaged.load(Ordering::Relaxed)
    }

    /// A later use opens the file afresh.
    pub(crate) fn close(&self) {
        if self.checkpointer.lock().take().is_some_and(|thread| thread.join().is_err()) {
            log::error!("a checkpoint of {} panicked", self.path.display());
        }
        if *self.commits.lock() > 0 && self.wal_bytes() > WAL_BYTES_AT_REST {
            self.checkpoint_or_warn();
        }
        self.idle.lock().clear();
        *self.opened.lock() = false;
        self.damaged.store(false, Ordering::Relaxed);
    }

    /// A failed checkpoint loses nothing: the WAL stays as it was.
    fn checkpoint_or_warn(&self) {
        if let Err(error) = self.checkpoint() {
            log::warn!("{error}");
        }
    }

    fn wal_bytes(&self) -> u64 {
        fs::metadata(&self.wal).map_or(0, |wal| wal.len())
    }

    fn connected<T>(&self, work: impl FnOnce(&Connection) -> Outcome<T>) -> Result<T, StoreError> {
        let idle = self.idle.lock().pop();
        let outcome = idle.map_or_else(|| self.connect(), Ok).and_then(|sql| {
            let value = work(&sql);
            let mut idle = self.idle.lock();
            // A connection stays read-only after the user has mended the cause, and passes that on to those opened beside it.
            if matches!(value, Err(Fault::Sql(_))) || sql.is_readonly(MAIN_DB).unwrap_or(true) {
                idle.clear();
            } else if idle.len() < IDLE_CONNECTIONS {
                idle.push(sql);
            }
            value
        });
        outcome.map_err(|fault| {
            if fault.is_damage() {
                self.damaged.store(true, Ordering::Relaxed);
            }
            fault.explain(&self.path)
        })
    }

    fn connect(&self) -> Outcome<Connection> {
        let mut opened = self.opened.lock();
        let creating = if *opened { None } else { self.prepare_file()? };
        let sql = Connection::open_with_flags(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        sql.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        // Without this, a cached statement is planned again whenever its parameters change.
        sql.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        sql.busy_timeout(PATIENCE)?;
        sql.set_prepared_statement_cache_capacity(48);
        sql.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0; PRAGMA cache_size = -1024")?;
        // What is deleted must not stay readable in the file.
        sql.execute_batch("PRAGMA secure_delete = ON")?;
        if !*opened && self.version(&sql)? < self.migrations.len() {
            let _alone = creating.map_or_else(|| self.schema_lock(), Ok)?;
            self.migrate(&sql)?;
        }
        *opened = true;
        Ok(sql)
    }

    /// Creates a missing file, keeping the lock until it has its schema. Refuses one that SQLite would take for new or, going by
    /// its WAL, for sound. This must come before any connection: closing a file drops the process's locks on it.
    fn prepare_file(&self) -> Outcome<Option<Lock>> {
        let mut lock = None;
        let is_blank = || fs::metadata(&self.path).map_or(true, |file| file.len() == 0);
        if is_blank() {
            lock = Some(self.schema_lock()?);
            if is_blank() && self.wal_bytes() == 0 {
                private_files::open(&self.path)?;
                return Ok(lock);
            }
        }
        let mut magic = Vec::new();
        match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            file => drop(file?.take(16).read_to_end(&mut magic)?),
        }
        if magic == b"SQLite format 3\0" { Ok(lock) } else { Err(Fault::Damaged("it has no database header".to_owned())) }
    }

    fn schema_lock(&self) -> io::Result<Lock> {
        Lock::wait(self.lock_path("schema"))
    }

    fn version(&self, sql: &Connection) -> Outcome<usize> {
        let version = sql.query_row("PRAGMA user_version", [], |row| row.get::<_, u32>(0))? as usize;
        if version > self.migrations.len() {
            return Err(Fault::Store(StoreError::Storage(format!(
                "{} was written by a newer Weft (format {version}; this one reads up to {}). Update Weft to open it.",
                self.path.display(),
                self.migrations.len()
            ))));
        }
        Ok(version)
    }

    fn migrate(&self, sql: &Connection) -> Outcome<()> {
        for (version, step) in self.migrations.iter().enumerate().skip(self.version(sql)?) {
            if version == 0 {
                sql.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")?;
            }
            let script = format!("{step}; PRAGMA user_version = {}", version + 1);
            transaction(sql, "BEGIN IMMEDIATE", |sql| Ok(sql.execute_batch(&script)?))?;
        }
        Ok(())
    }
}

fn transaction<T>(sql: &Connection, begin: &str, work: impl FnOnce(&Connection) -> Outcome<T>) -> Outcome<T> {
    sql.prepare_cached(begin)?.execute([])?;
    let outcome = work(sql).and_then(|value| {
        sql.prepare_cached("COMMIT")?.execute([])?;
        Ok(value)
    });
    if !sql.is_autocommit() {
        sql.execute_batch("ROLLBACK")?;
    }
    outcome
}

pub(crate) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
