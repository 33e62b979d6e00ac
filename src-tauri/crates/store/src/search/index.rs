//! Keeps the `grams` table up with the events: at a turn's end or before a search, never on a step's path.

use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, params};
use weft_contracts::store::StoreError;
use weft_protocol::event::{Event, Seq};
use weft_protocol::session::EventQuery;

use super::text;
use crate::database::Database;
use crate::event_log::events;
use crate::fault::Outcome;

/// Other writers get their turn between batches.
const BATCH_BYTES: usize = 1 << 20;

/// Notes that the events after `indexed` are still to do, unless earlier ones are too.
pub(crate) fn defer(sql: &Connection, number: i64, indexed: Seq) -> Outcome<()> {
    sql.prepare_cached("INSERT OR IGNORE INTO backlog VALUES (?, ?)")?.execute([number, indexed as i64])?;
    Ok(())
}

/// Takes a session out of the backlog. Only its writer may, since no one else knows that nothing more is coming.
pub(crate) fn settle(database: &Arc<Database>, number: i64) -> Result<(), StoreError> {
    let last_batch = |sql: &Connection| {
        let done = add_batch(sql, number)?;
        if done {
            sql.prepare_cached("DELETE FROM backlog WHERE number = ?")?.execute([number])?;
        }
        Ok(done)
    };
    while !database.write(last_batch)? {}
    Ok(())
}

/// Adds what running turns and killed processes have left in the backlog.
pub(super) fn catch_up(database: &Arc<Database>) -> Result<(), StoreError> {
    let behind: Vec<i64> = database.read(|sql| {
        let mut select = sql.prepare_cached(
            "SELECT number FROM backlog WHERE EXISTS (SELECT 1 FROM events WHERE key = (number << ?) + indexed + 1)",
        )?;
        select.query_and_then([events::SEQ_BITS], |row| Ok(row.get(0)?))?.collect()
    })?;
    for number in behind {
        while !database.write(|sql| add_batch(sql, number))? {}
    }
    Ok(())
}

/// Takes a session's tokens out, while its events are still there to say which they are.
pub(crate) fn remove(sql: &Connection, number: i64) -> Outcome<()> {
    let indexed = indexed_up_to(sql, number)?.unwrap_or(Seq::MAX);
    let mut after = 0;
    loop {
        let mut batch = batch_after(sql, number, after)?;
        batch.retain(|event| event.seq <= indexed);
        let Some(last) = batch.last() else { break };
        apply(sql, "INSERT INTO grams (grams, rowid, tokens) VALUES ('delete', ?, ?)", number, &batch)?;
        after = last.seq;
    }
    sql.execute("DELETE FROM backlog WHERE number = ?", [number])?;
    Ok(())
}

/// Whether that was the last of the session's backlog.
fn add_batch(sql: &Connection, number: i64) -> Outcome<bool> {
    let Some(indexed) = indexed_up_to(sql, number)? else { return Ok(true) };
    let batch = batch_after(sql, number, indexed)?;
    let Some(last) = batch.last() else { return Ok(true) };
    apply(sql, "INSERT INTO grams (rowid, tokens) VALUES (?, ?)", number, &batch)?;
    sql.prepare_cached("UPDATE backlog SET indexed = ? WHERE number = ?")?.execute([last.seq as i64, number])?;
    Ok(last.seq == events::last_seq(sql, number)?)
}

/// `None` when the index has all of the session.
fn indexed_up_to(sql: &Connection, number: i64) -> Outcome<Option<Seq>> {
    let mut select = sql.prepare_cached("SELECT indexed FROM backlog WHERE number = ?")?;
    Ok(select.query_row([number], |row| row.get::<_, i64>(0)).optional()?.map(|seq| seq as Seq))
}

fn batch_after(sql: &Connection, number: i64, after: Seq) -> Outcome<Vec<Event>> {
    let query = EventQuery { after: Some(after), max_bytes: Some(BATCH_BYTES), undone: Some(true), ..EventQuery::default() };
    events::select(sql, number, &query)
}

/// An event's row in the index has the event's key.
fn apply(sql: &Connection, statement: &str, number: i64, batch: &[Event]) -> Outcome<()> {
    let mut statement = sql.prepare_cached(statement)?;
    for event in batch {
        let tokens = text::tokens(&event.payload);
        if !tokens.is_empty() {
            statement.execute(params![events::key(number, event.seq), tokens])?;
        }
    }
    Ok(())
}
