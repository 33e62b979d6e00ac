//! The `changes` table: what each turn's calls did, and which of it is surely theirs.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use rusqlite::{Connection, params};
use weft_contracts::store::now;
use weft_protocol::event::{Millis, Seq};
use weft_protocol::session::SessionId;

use super::state::{State, Transition, bytes_of, path_of};
use crate::fault::Outcome;

/// How a change was seen.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Witness {
    /// A file tool named the path.
    Tool = 0,
    /// It happened while a command ran.
    Command = 1,
    /// It happened during a turn whose process was killed, or at any time since.
    Aftermath = 2,
    /// It happened between calls, while a job or a terminal ran. It is as likely to be the user's.
    Job = 3,
}

/// Whose change it is.
#[derive(Clone)]
pub(super) struct Author {
    pub(super) session: SessionId,
    pub(super) turn: Seq,
    pub(super) started: Millis,
    pub(super) witness: Witness,
}

pub(super) fn record(sql: &Connection, workspace: i64, author: &Author, transitions: &[Transition]) -> Outcome<()> {
    let mut insert = sql.prepare_cached("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)")?;
    let (turn, started, ended, witness) = (author.turn as i64, author.started as i64, now() as i64, author.witness as i64);
    for Transition { path, before, after } in transitions {
        insert.execute(params![author.session, workspace, turn, bytes_of(path), before, after, started, ended, witness])?;
    }
    Ok(())
}

pub(super) type Trails = BTreeMap<PathBuf, Trail>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Calls,
    CallsAndJobs,
}

/// What happened to one path.
#[derive(Default)]
pub(super) struct Trail {
    /// The state before and after each unbroken run of changes. Between two runs, someone else changed the path.
    pub(super) runs: Vec<(State, State)>,
    pub(super) is_uncertain: bool,
    pub(super) rows: Vec<i64>,
}

impl Trail {
    pub(super) fn first(&self) -> State {
        self.runs.first().map_or(State::Absent, |(before, _)| *before)
    }

    pub(super) fn last(&self) -> State {
        self.runs.last().map_or(State::Absent, |(_, after)| *after)
    }

    pub(super) fn is_folder(&self) -> bool {
        [self.first(), self.last()].into_iter().all(|state| state.is_folder() || state == State::Absent)
    }
}

/// The changes of these turns that no rewind has taken back, without paths that ended as they began.
pub(super) fn trails(sql: &Connection, session: &str, turns: &Range<Seq>, source: Source) -> Outcome<Trails> {
    let mut trails = if source == Source::CallsAndJobs { select(sql, session, turns, true)? } else { Trails::new() };
    // On a path that a call changed too, they count as someone else's, and so are merged or conflict.
    trails.append(&mut select(sql, session, turns, false)?);
    Ok(trails)
}

fn select(sql: &Connection, session: &str, turns: &Range<Seq>, of_jobs: bool) -> Outcome<Trails> {
    // A command sees everyone's changes. One that a file tool is known to have made is that tool's; one that another session's
    // call may have had a hand in is uncertain.
    let mut select = sql.prepare_cached(
        "SELECT id, path, before, after, witness >= 2 OR (witness = 1 AND EXISTS (
           SELECT 1 FROM changes other WHERE other.workspace = own.workspace AND other.path = own.path AND other.ended >= own.started
             AND other.started <= own.ended AND other.session != own.session AND other.witness < 2
             AND other.after != own.before AND other.before != own.after))
         FROM changes own WHERE session = ? AND turn >= ? AND turn < ? AND rewind IS NULL AND (witness = 3) = ?
           AND (witness = 0 OR NOT EXISTS (
           SELECT 1 FROM changes other WHERE other.workspace = own.workspace AND other.path = own.path AND other.ended >= own.started
             AND other.started <= own.ended AND other.witness = 0 AND other.after = own.after))
         ORDER BY id",
    )?;
    let mut rows = select.query(params![session, turns.start as i64, turns.end as i64, of_jobs])?;
    let mut trails = Trails::new();
    while let Some(row) = rows.next()? {
        let (trail, before, after) = (trails.entry(path_of(row.get(1)?)).or_default(), row.get(2)?, row.get(3)?);
        trail.rows.push(row.get(0)?);
        trail.is_uncertain |= row.get::<_, bool>(4)?;
        match trail.runs.last_mut() {
            Some((_, end)) if *end == before => *end = after,
            _ => trail.runs.push((before, after)),
        }
    }
    trails.retain(|_, trail| {
        trail.runs.retain(|(before, after)| before != after || before.is_uncovered());
        !trail.runs.is_empty()
    });
    Ok(trails)
}
