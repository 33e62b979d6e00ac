//! Checking the databases, and saving what a damaged log still holds. The damaged file is moved, never written.

mod pages;
mod remains;

use std::fs;
use std::path::{Path, PathBuf};

use remains::Remains;
use rusqlite::Connection;
use weft_contracts::store::{StoreError, now};
use weft_protocol::CommandError;
use weft_protocol::history::{Rescued, StoreHealth};

use crate::database::{Database, with_suffix};
use crate::event_log::{EventLog, MIGRATIONS, events};
use crate::fault::{Fault, Outcome};
use crate::private_files::Lock;
use crate::{Reply, rewind};

pub(crate) fn check(log: &EventLog) -> StoreHealth {
    let snapshots = rewind::database(log);
    let (sessions, of_snapshots) = (check_log(log), check_file(&snapshots));
    StoreHealth {
        path: log.database.path().to_owned(),
        bytes: log.database.bytes() + snapshots.bytes(),
        sessions: *sessions.as_ref().unwrap_or(&0),
        problems: sessions.err().into_iter().chain(of_snapshots.err()).map(|error| error.to_string()).collect(),
    }
}

/// How many sessions there are, if every event can be read.
fn check_log(log: &EventLog) -> Result<usize, StoreError> {
    check_file(&log.database)?;
    log.database.read(|sql| {
        sql.prepare("SELECT * FROM events")?
            .query_and_then([], |row| events::decode(sql, row))?
            .try_for_each(|event| event.map(drop))?;
        Ok(sql.query_row("SELECT count(*) FROM sessions WHERE parent IS NULL", [], |row| row.get::<_, u32>(0))? as usize)
    })
}

fn check_file(database: &Database) -> Result<(), StoreError> {
    let verdict = |sql: &Connection| -> Outcome<()> {
        match sql.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))? {
            verdict if verdict == "ok" => Ok(()),
            verdict => Err(Fault::Damaged(verdict.lines().last().unwrap_or_default().to_owned())),
        }
    };
    if database.bytes() == 0 { Ok(()) } else { database.read(verdict) }
}

pub(crate) fn rescue(log: &EventLog) -> Reply<Rescued> {
    let mut rescued = Rescued::default();
    let snapshots = rewind::database(log);
    if is_damaged(&snapshots, check_file(&snapshots))? {
        rescued.set_aside.push(set_aside(&snapshots)?);
    }
    if !is_damaged(&log.database, check_log(log).map(drop))? {
        return Ok(rescued);
    }
    // The new file is whole before the damaged one moves, so a rescue that is cut short can be run again.
    let folder = tempfile::Builder::new().prefix("rescue-").tempdir_in(log.database.path().parent().unwrap_or(Path::new(".")))?;
    let new = EventLog { database: Database::new(folder.path().join("weft.db"), MIGRATIONS), bus: log.bus.clone() };
    let filled = Remains::carve(log.database.path())?.pour_into(&new, &mut rescued);
    new.database.close();
    filled?;
    rescued.set_aside.push(set_aside(&log.database)?);
    rename(new.database.path(), log.database.path())?;
    log.bus.stale("sessions", None);
    Ok(rescued)
}

/// Any other failure, such as a newer format, is no reason to move the file.
fn is_damaged(database: &Database, checked: Result<(), StoreError>) -> Result<bool, StoreError> {
    checked.map(|()| false).or_else(|error| if database.is_damaged() { Ok(true) } else { Err(error) })
}

fn set_aside(database: &Database) -> Reply<PathBuf> {
    let path = database.path();
    for lock in fs::read_dir(database.locks()).into_iter().flatten() {
        if Lock::take(lock?.path())?.is_none() {
            return Err(CommandError::new("A session is open. Quit Weft's window and its other runs, then try again."));
        }
    }
    let aside = with_suffix(path, &format!(".damaged-{}", now()));
    rename(path, &aside)?;
    database.close();
    Ok(aside)
}

fn rename(database: &Path, to: &Path) -> std::io::Result<()> {
    let mut present = ["", "-wal", "-shm"].into_iter().filter(|suffix| with_suffix(database, suffix).exists());
    present.try_for_each(|suffix| fs::rename(with_suffix(database, suffix), with_suffix(to, suffix)))
}
