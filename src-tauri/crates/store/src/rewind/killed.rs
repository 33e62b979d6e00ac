//! A killed process never saw what its last command did. All that has changed since it last looked is put down to it, as uncertain.

use std::path::{Path, PathBuf};

use weft_contracts::store::StoreError;
use weft_protocol::event::Seq;

use super::Snapshots;
use super::ledger::{self, Author, Witness};
use super::tree::Tree;
use super::vault::Vault;
use crate::fault::Fault;
use crate::private_files::Lock;

/// Held while a turn is open, which tells other processes that it is alive.
pub(super) fn turn_lock(snapshots: &Snapshots, session: &str) -> PathBuf {
    snapshots.database.lock_path(&format!("turn {session}"))
}

pub(super) fn settle(snapshots: &Snapshots, root: &Path) -> Result<(), StoreError> {
    let Some(mut vault) = Vault::find(&snapshots.database, root)? else { return Ok(()) };
    let (number, mut killed) = (vault.number, Vec::new());
    let open: Vec<(Author, bool)> = snapshots.database.read(|sql| {
        let mut select = sql.prepare_cached("SELECT session, turn, since, scanned FROM open_turns WHERE workspace = ?")?;
        let decode = |row: &rusqlite::Row<'_>| {
            let (turn, started) = (row.get::<_, i64>(1)? as Seq, row.get::<_, i64>(2)? as u64);
            Ok((Author { session: row.get(0)?, turn, started, witness: Witness::Aftermath }, row.get(3)?))
        };
        select.query_and_then([number], decode)?.collect()
    })?;
    for (author, has_scanned) in open {
        let path = turn_lock(snapshots, &author.session);
        let lock = Lock::take(path.clone()).map_err(|error| Fault::from(error).explain(&path))?;
        killed.extend(lock.map(|lock| (author, has_scanned, lock)));
    }
    if killed.is_empty() {
        return Ok(());
    }
    let needs_scan = killed.iter().any(|(_, has_scanned, _)| *has_scanned);
    let found = if needs_scan { Tree::load(&vault, &snapshots.excluded)?.scan(&mut vault, false)? } else { Default::default() };
    vault.commit(|sql| {
        for (author, has_scanned, _) in &killed {
            // No row is left if the turn ended, or was settled, just before its lock was tried.
            if sql.execute("DELETE FROM open_turns WHERE session = ?", [&author.session])? > 0 && *has_scanned {
                ledger::record(sql, number, author, &found.transitions)?;
            }
        }
        found.save(sql, number)
    })
}
