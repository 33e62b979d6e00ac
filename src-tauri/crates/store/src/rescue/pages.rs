//! Reads rows straight from the leaf pages of an SQLite file (sqlite.org/fileformat.html). SQLite itself reaches a row only through
//! the header, the schema and every page above it, so one bad page can hide thousands of sound ones.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::Path;

use rusqlite::types::Value;

use crate::database::with_suffix;

/// SQLite's default, which the store never changes.
const PAGE: usize = 4096;
const TABLE_LEAF: u8 = 0x0D;
const WAL_HEADER: usize = 32;
const FRAME_HEADER: usize = 24;

/// Calls `found` with the rowid and the columns of every row that can be made out, of whatever table.
pub(super) fn carve(path: &Path, mut found: impl FnMut(i64, Vec<Value>)) -> io::Result<()> {
    let read = |path: &Path| std::fs::read(path).or_else(|error| if path.exists() { Err(error) } else { Ok(Vec::new()) });
    let (file, wal) = (read(path)?, read(&with_suffix(path, "-wal"))?);
    let mut pages: BTreeMap<usize, &[u8]> = (1..).zip(file.chunks_exact(PAGE)).collect();
    let mut uncommitted = HashMap::new();
    for frame in wal.get(WAL_HEADER..).unwrap_or_default().chunks_exact(FRAME_HEADER + PAGE) {
        // A frame with another salt is left over from before the last checkpoint.
        if frame[8..16] == wal[16..24] {
            uncommitted.insert(big_endian(&frame[..4]), &frame[FRAME_HEADER..]);
            if big_endian(&frame[4..8]) > 0 {
                pages.extend(uncommitted.drain());
            }
        }
    }
    for page in pages.values().filter(|page| page[0] == TABLE_LEAF) {
        for pointer in page[8..].chunks_exact(2).take(big_endian(&page[3..5])) {
            if let Some((rowid, payload)) = page.get(big_endian(pointer)..).and_then(|cell| payload_of(cell, &pages))
                && let Some(columns) = columns_of(&payload)
            {
                found(rowid, columns);
            }
        }
    }
    Ok(())
}

fn payload_of(mut cell: &[u8], pages: &BTreeMap<usize, &[u8]>) -> Option<(i64, Vec<u8>)> {
    const MOST_IN_CELL: usize = PAGE - 35;
    const LEAST_IN_CELL: usize = (PAGE - 12) * 32 / 255 - 23;
    let (size, rowid) = (varint(&mut cell)? as usize, varint(&mut cell)? as i64);
    if size <= MOST_IN_CELL {
        return Some((rowid, cell.get(..size)?.to_vec()));
    }
    if size > pages.len() * PAGE {
        return None;
    }
    let in_cell = Some(LEAST_IN_CELL + (size - LEAST_IN_CELL) % (PAGE - 4)).filter(|bytes| *bytes <= MOST_IN_CELL);
    let mut payload = cell.split_off(..in_cell.unwrap_or(LEAST_IN_CELL))?.to_vec();
    let mut next = big_endian(cell.get(..4)?);
    while payload.len() < size {
        let overflow = pages.get(&next)?;
        payload.extend_from_slice(&overflow[4..PAGE.min(4 + size - payload.len())]);
        next = big_endian(&overflow[..4]);
    }
    Some((rowid, payload))
}

fn columns_of(record: &[u8]) -> Option<Vec<Value>> {
    let (mut types, mut body) = record.split_at_checked(varint(&mut { record })? as usize)?;
    varint(&mut types)?;
    let mut columns = Vec::new();
    while !types.is_empty() {
        columns.push(match varint(&mut types)? as usize {
            0 => Value::Null,
            // No table that is rescued holds a negative number or a fraction.
            width @ 1..=6 => Value::Integer(big_endian(body.split_off(..[1, 2, 3, 4, 6, 8][width - 1])?) as i64),
            constant @ (8 | 9) => Value::Integer(constant as i64 - 8),
            7 | 10 | 11 => return None,
            code if code % 2 == 0 => Value::Blob(body.split_off(..(code - 12) / 2)?.to_vec()),
            code => Value::Text(String::from_utf8(body.split_off(..(code - 13) / 2)?.to_vec()).ok()?),
        });
    }
    Some(columns)
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for _ in 0..8 {
        let byte = *bytes.split_off_first()?;
        value = value << 7 | u64::from(byte & 0x7F);
        if byte < 0x80 {
            return Some(value);
        }
    }
    Some(value << 8 | u64::from(*bytes.split_off_first()?))
}

fn big_endian(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |value, byte| value << 8 | usize::from(*byte))
}
