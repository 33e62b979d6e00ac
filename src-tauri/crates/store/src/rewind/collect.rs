//! Keeps the snapshots within their age and size.

use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension};
use weft_contracts::store::{StoreError, now};

use crate::database::Database;
use crate::fault::Outcome;

const DAY: i64 = 24 * 60 * 60 * 1000;
const KEPT_FOR: i64 = 30 * DAY;
const MAX_BYTES: u64 = 2 << 30;

/// Once a day for a workspace in use, and whenever the database is over its size.
pub(super) fn if_due(database: &Arc<Database>, workspace: i64) -> Result<(), StoreError> {
    let now = now() as i64;
    let is_stale = |sql: &Connection| {
        Ok(sql.prepare_cached("SELECT 1 FROM workspaces WHERE number = ? AND collected < ?")?.exists([workspace, now - DAY])?)
    };
    if database.bytes() <= MAX_BYTES && !database.read(is_stale)? {
        return Ok(());
    }
    database.write(|sql| {
        sql.execute("UPDATE workspaces SET collected = ?", [now])?;
        let mut cutoff = now - KEPT_FOR;
        loop {
            drop_older(sql, cutoff)?;
            // Well under the limit, so that the next turn does not collect again. The newest workspace stays, whatever its size.
            if used_bytes(sql)? <= MAX_BYTES / 4 * 3 || now - cutoff < 60_000 {
                return Ok(());
            }
            cutoff += (now - cutoff) / 2;
        }
    })?;
    database.shrink()
}

/// Removes what is kept of one session. With `whole_workspace`, its latest picture of the workspace goes too.
pub(super) fn forget(database: &Arc<Database>, session: &str, workspace: i64, whole_workspace: bool) -> Result<(), StoreError> {
    database.write(|sql| {
        drop_session(sql, session)?;
        if whole_workspace {
            sql.execute("UPDATE workspaces SET used = 0 WHERE number = ?", [workspace])?;
        }
        sweep(sql, workspace, 1)
    })?;
    database.shrink()
}

/// A session's changes go together, since a rewind over some of them would be half a rewind.
fn drop_older(sql: &Connection, cutoff: i64) -> Outcome<()> {
    sql.execute("DELETE FROM open_turns WHERE since < ?", [now() as i64 - KEPT_FOR])?;
    let mut select = sql.prepare(
        "SELECT session FROM (SELECT session, ended AS time FROM changes UNION ALL SELECT session, time FROM rewinds)
         WHERE session NOT IN (SELECT session FROM open_turns) GROUP BY session HAVING max(time) < ?",
    )?;
    for session in select.query_map([cutoff], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()? {
        drop_session(sql, &session)?;
    }
    let workspaces =
        sql.prepare("SELECT number FROM workspaces")?.query_map([], |row| row.get(0))?.collect::<Result<Vec<i64>, _>>()?;
    workspaces.into_iter().try_for_each(|workspace| sweep(sql, workspace, cutoff))
}

fn drop_session(sql: &Connection, session: &str) -> Outcome<()> {
    sql.execute("DELETE FROM restores WHERE rewind IN (SELECT id FROM rewinds WHERE session = ?)", [session])?;
    for table in ["rewinds", "changes", "open_turns"] {
        sql.execute(&format!("DELETE FROM {table} WHERE session = ?"), [session])?;
    }
    Ok(())
}

/// Removes the contents that nothing names, and all of a workspace that has no changes and was last used before `cutoff`.
fn sweep(sql: &Connection, workspace: i64, cutoff: i64) -> Outcome<()> {
    let is_in = |table: &str| sql.prepare(&format!("SELECT 1 FROM {table} WHERE workspace = ?"))?.exists([workspace]);
    // A running call holds states that no row names yet, so its workspace waits for the end of its turn.
    if is_in("open_turns")? {
        sql.execute("UPDATE workspaces SET collected = 0 WHERE number = ?", [workspace])?;
        return Ok(());
    }
    let used: Option<i64> =
        sql.query_row("SELECT used FROM workspaces WHERE number = ?", [workspace], |row| row.get(0)).optional()?;
    if used < Some(cutoff) && !is_in("changes")? && !is_in("restores")? {
        sql.execute("DELETE FROM known WHERE workspace = ?", [workspace])?;
        sql.execute("DELETE FROM workspaces WHERE number = ?", [workspace])?;
    }
    let named = [("known", "state"), ("changes", "before"), ("changes", "after"), ("restores", "before"), ("restores", "after")]
        .map(|(table, state)| format!("SELECT substr({state}, 4) FROM {table} WHERE workspace = ?1"));
    sql.execute(&format!("DELETE FROM blobs WHERE workspace = ?1 AND hash NOT IN ({})", named.join(" UNION ALL ")), [workspace])?;
    Ok(())
}

fn used_bytes(sql: &Connection) -> Outcome<u64> {
    let select =
        "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    Ok(sql.query_row(select, [], |row| row.get::<_, i64>(0))? as u64)
}
