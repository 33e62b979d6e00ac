//! The `events` table.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::sync::Arc;

use rusqlite::types::Value as SqlValue;
use rusqlite::{Connection, OptionalExtension, Row, params, params_from_iter};
use weft_protocol::event::{Event, Payload, Record, Seq};
use weft_protocol::history::SessionRewind;
use weft_protocol::session::EventQuery;
use zstd::bulk::{Compressor, Decompressor};

use crate::fault::{Fault, Outcome};

pub(crate) const SEQ_BITS: u32 = 24;
pub(crate) const LAST_SEQ: Seq = (1 << SEQ_BITS) - 1;

pub(crate) const PLAIN: i64 = 0;
pub(crate) const COMPRESSED: i64 = 1;
/// Request headers are long and repeat from session to session, so each is kept once.
const SHARED: i64 = 2;
const COMPRESS_FROM_BYTES: usize = 400;
/// SQLite's own limit on a value. It also bounds what a damaged frame can make us allocate.
const MAX_EVENT_BYTES: usize = 1_000_000_000;

/// The types that every step appends. `rare_events` leaves them out, and is used only by a query that repeats its condition.
const STEP_TYPES: [&str; 4] = ["request/start", "assistant/message", "tool/call", "tool/result"];
const IS_RARE: &str = "type NOT IN ('request/start', 'assistant/message', 'tool/call', 'tool/result')";

thread_local! {
    static COMPRESSOR: RefCell<Option<Compressor<'static>>> = const { RefCell::new(None) };
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

pub(crate) fn compress(bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    COMPRESSOR.with_borrow_mut(|slot| match slot {
        Some(compressor) => compressor.compress(bytes),
        None => {
            let compressor = slot.insert(Compressor::new(1)?);
            compressor.set_parameter(zstd::zstd_safe::CParameter::ChecksumFlag(true))?;
            compressor.compress(bytes)
        }
    })
}

pub(crate) fn decompress(frame: &[u8]) -> Outcome<Vec<u8>> {
    let size = zstd::zstd_safe::get_frame_content_size(frame).ok().flatten().unwrap_or(0).min(MAX_EVENT_BYTES as u64);
    let bytes = DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(frame, size as usize));
    bytes.map_err(|error| Fault::Damaged(error.to_string()))
}

pub(crate) fn key(number: i64, seq: Seq) -> i64 {
    number << SEQ_BITS | seq.min(LAST_SEQ) as i64
}

pub(crate) fn insert(sql: &Connection, number: i64, events: &[Event]) -> Outcome<()> {
    let mut insert = sql.prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?, ?)")?;
    let mut json = Vec::with_capacity(8192);
    for event in events {
        json.clear();
        event.payload.encode(&mut json)?;
        let mut store = |encoding: i64, data: &[u8]| {
            insert.execute(params![key(number, event.seq), event.time as i64, event.payload.name(), encoding, data])
        };
        match &event.payload {
            Payload::RequestHeader(_) => store(SHARED, &share(sql, &json)?)?,
            _ if json.len() >= COMPRESS_FROM_BYTES => store(COMPRESSED, &compress(&json)?)?,
            _ => store(PLAIN, &json)?,
        };
    }
    Ok(())
}

fn share(sql: &Connection, json: &[u8]) -> Outcome<[u8; 32]> {
    let hash = *blake3::hash(json).as_bytes();
    if !sql.prepare_cached("SELECT 1 FROM headers WHERE hash = ?")?.exists([hash])? {
        sql.execute("INSERT INTO headers VALUES (?, ?)", params![hash, compress(json)?])?;
    }
    Ok(hash)
}

pub(crate) fn last_seq(sql: &Connection, number: i64) -> Outcome<Seq> {
    let mut select = sql.prepare_cached("SELECT key FROM events WHERE key BETWEEN ? AND ? ORDER BY key DESC LIMIT 1")?;
    let last: Option<i64> = select.query_row([key(number, 0), key(number, LAST_SEQ)], |row| row.get(0)).optional()?;
    Ok(last.map_or(0, |key| key as Seq & LAST_SEQ))
}

pub(crate) fn get(sql: &Connection, key: i64) -> Outcome<Option<Event>> {
    let mut select = sql.prepare_cached("SELECT * FROM events WHERE key = ?")?;
    select.query([key])?.next()?.map(|row| Ok(decode(sql, row)?.0)).transpose()
}

/// The latest rewind, which says all that is undone.
pub(crate) fn latest_rewind(sql: &Connection, number: i64, before: Option<Seq>) -> Outcome<Option<Arc<SessionRewind>>> {
    let types = Some(vec![SessionRewind::TYPE.to_owned()]);
    let query = EventQuery { before, types, tail: Some(true), limit: Some(1), undone: Some(true), ..EventQuery::default() };
    Ok(select(sql, number, &query)?.first().and_then(|event| SessionRewind::of(&event.payload).cloned()))
}

pub(crate) fn select(sql: &Connection, number: i64, query: &EventQuery) -> Outcome<Vec<Event>> {
    let rewind = if query.undone == Some(true) { None } else { latest_rewind(sql, number, None)? };
    let seqs = query.after.unwrap_or(0).saturating_add(1)..=query.before.map_or(LAST_SEQ, |before| before.saturating_sub(1));
    let from_tail = query.tail == Some(true);
    let (text, values) = statement(number, seqs, query.types.as_deref(), from_tail);
    let mut select = sql.prepare_cached(&text)?;
    let mut rows = select.query(params_from_iter(values))?;
    let (mut events, mut bytes) = (Vec::new(), 0);
    while events.len() < query.limit.unwrap_or(usize::MAX)
        && let Some(row) = rows.next()?
    {
        if let Some(rewind) = &rewind
            && rewind.undoes(row.get::<_, i64>(0)? as Seq & LAST_SEQ, row.get_ref(2)?.as_str()?)
        {
            continue;
        }
        let (event, size) = decode(sql, row)?;
        bytes += size;
        if query.max_bytes.is_some_and(|max| bytes > max) && !events.is_empty() {
            break;
        }
        events.push(event);
    }
    if from_tail {
        events.reverse();
    }
    Ok(events)
}

fn statement(number: i64, seqs: RangeInclusive<Seq>, types: Option<&[String]>, from_tail: bool) -> (String, Vec<SqlValue>) {
    let mut values = vec![key(number, *seqs.start()).into(), key(number, *seqs.end()).into()];
    values.extend(types.into_iter().flatten().cloned().map(SqlValue::from));
    let (source, filter) = match types {
        None => ("events", String::new()),
        Some(types) => {
            let of_type = format!("AND type IN ({})", vec!["?"; types.len()].join(", "));
            if types.is_empty() || types.iter().any(|name| STEP_TYPES.contains(&name.as_str())) {
                ("events NOT INDEXED", of_type)
            } else {
                ("events INDEXED BY rare_events", format!("{of_type} AND {IS_RARE}"))
            }
        }
    };
    let order = if from_tail { "DESC" } else { "ASC" };
    (format!("SELECT * FROM {source} WHERE key BETWEEN ? AND ? {filter} ORDER BY key {order}"), values)
}

pub(crate) fn remove(sql: &Connection, number: i64) -> Outcome<()> {
    sql.execute("DELETE FROM events WHERE key BETWEEN ? AND ?", [key(number, 0), key(number, LAST_SEQ)])?;
    Ok(())
}

pub(crate) fn remove_unused_headers(sql: &Connection) -> Outcome<()> {
    let used = format!("SELECT data FROM events WHERE type = 'request/header' AND {IS_RARE}");
    sql.execute(&format!("DELETE FROM headers WHERE hash NOT IN ({used})"), [])?;
    Ok(())
}

/// The event, and the size of its JSON.
pub(crate) fn decode(sql: &Connection, row: &Row<'_>) -> Outcome<(Event, usize)> {
    let data = row.get_ref(4)?.as_blob()?;
    let expanded = match row.get(3)? {
        PLAIN => None,
        COMPRESSED => Some(decompress(data)?),
        SHARED => {
            let mut select = sql.prepare_cached("SELECT data FROM headers WHERE hash = ?")?;
            let frame: Option<Vec<u8>> = select.query_row([data], |row| row.get(0)).optional()?;
            Some(decompress(&frame.ok_or_else(|| Fault::Damaged("a request's header is missing".to_owned()))?)?)
        }
        other => return Err(Fault::Damaged(format!("an event has the encoding {other}"))),
    };
    let json = expanded.as_deref().unwrap_or(data);
    let payload = Payload::decode(row.get_ref(2)?.as_str()?, json)?;
    Ok((Event { seq: row.get::<_, i64>(0)? as Seq & LAST_SEQ, time: row.get::<_, i64>(1)? as u64, payload }, json.len()))
}
