//! Rewinds and reverts, and undoing them. Each is recorded before it touches a file, so even one cut short can be undone.

use rusqlite::{OptionalExtension, params};
use weft_contracts::store::{Store, now};
use weft_protocol::CommandError;
use weft_protocol::changes::{ApplyRewind, FileAction, LastRewind, PreviewRewind, RevertFile, RewindPlan, UndoneRewind};
use weft_protocol::event::Seq;
use weft_protocol::history::SessionRewind;
use weft_protocol::message::UserMessage;

use super::ledger::{Source, Trail, Trails};
use super::plan::{self, Step};
use super::state::{State, bytes_of, path_of, shown};
use super::vault::Vault;
use super::{Snapshots, changes};
use crate::Reply;
use crate::event_log::events::{self, LAST_SEQ};
use crate::event_log::sessions;
use crate::history::{Appender, fork};

const MAX_NAMED: usize = 100;

/// One row of `rewinds`.
struct Rewind {
    turn: Option<u32>,
    path: Option<String>,
    /// The session's last seq before it.
    last: Seq,
    /// Whether it took the conversation back.
    is_marked: bool,
}

pub(super) fn preview(snapshots: &Snapshots, PreviewRewind { session, turn }: PreviewRewind) -> Reply<RewindPlan> {
    let start = snapshots.log.span_of_turn(&session, turn)?.start;
    let turns = snapshots.log.turns(&session)?.iter().filter(|(seq, _)| *seq >= start).count();
    let Some((mut vault, trails)) = changes::trails(snapshots, &session, &(start..LAST_SEQ), Source::CallsAndJobs)? else {
        return Ok(RewindPlan { turns, ..RewindPlan::default() });
    };
    let files = plan::describe(&plan::plan(&mut vault, trails, &[])?);
    let mut not_covered: Vec<String> = snapshots.database.read(|sql| {
        let mut select =
            sql.prepare("SELECT path, state FROM known WHERE workspace = ? AND state IN (?, ?) ORDER BY length(path)")?;
        let values = params![vault.number, State::UncoveredFile, State::UncoveredFolder];
        let named = select.query_and_then(values, |row| Ok(shown(&path_of(row.get(0)?), row.get::<_, State>(1)?.is_folder())))?;
        named.take(MAX_NAMED).collect()
    })?;
    not_covered.retain(|path| files.iter().all(|file| file.path != *path));
    Ok(RewindPlan { turns, files, not_covered })
}

pub(super) fn apply(snapshots: &Snapshots, log: &mut Appender, request: ApplyRewind) -> Reply<RewindPlan> {
    let ApplyRewind { session, turn, files, conversation, overwrite } = request;
    let start = snapshots.log.span_of_turn(&session, turn)?.start;
    let turns = if conversation { snapshots.log.turns(&session)?.iter().filter(|(seq, _)| *seq >= start).count() } else { 0 };
    let (mut vault, trails) = match changes::trails(snapshots, &session, &(start..LAST_SEQ), Source::CallsAndJobs)? {
        Some((vault, trails)) if files => (vault, trails),
        _ => (Vault::open(&snapshots.database, &snapshots.log.summary(&session)?.workspace)?, Trails::new()),
    };
    let mut steps = plan::plan(&mut vault, trails, &overwrite)?;
    let rewind = Rewind { turn: Some(turn), path: None, last: last_seq(snapshots, &session)?, is_marked: conversation };
    carry_out(snapshots, &mut vault, &session, &rewind, &mut steps)?;
    match conversation {
        true => go_back(snapshots, log, &session, start, Some(turn))?,
        false => tell_the_model(snapshots, log, "The user took back your changes to these files", &steps)?,
    }
    snapshots.log.bus.stale("changes", Some(&session));
    Ok(RewindPlan { turns, files: plan::describe(&steps), not_covered: Vec::new() })
}

pub(super) fn revert(snapshots: &Snapshots, log: &mut Appender, request: RevertFile) -> Reply<RewindPlan> {
    let RevertFile { session, turn, path, overwrite } = request;
    let (mut vault, trails) = changes::only(snapshots, &session, turn, &path)?;
    let mut steps = plan::plan(&mut vault, trails, overwrite.then(|| path.clone()).as_slice())?;
    let rewind = Rewind { turn: None, path: Some(path), last: last_seq(snapshots, &session)?, is_marked: false };
    carry_out(snapshots, &mut vault, &session, &rewind, &mut steps)?;
    tell_the_model(snapshots, log, "The user took back your changes to this file", &steps)?;
    snapshots.log.bus.stale("changes", Some(&session));
    Ok(RewindPlan { files: plan::describe(&steps), ..RewindPlan::default() })
}

pub(super) fn last(snapshots: &Snapshots, session: &str) -> Reply<Option<LastRewind>> {
    let Some((_, Rewind { turn, path, last, .. })) = latest(snapshots, session)? else { return Ok(None) };
    Ok(Some(LastRewind { turn, path, went_on: went_on(snapshots, session, last)? }))
}

pub(super) fn changes_conversation(snapshots: &Snapshots, session: &str) -> Reply<bool> {
    Ok(latest(snapshots, session)?.is_some_and(|(_, rewind)| rewind.is_marked))
}

pub(super) fn undo(snapshots: &Snapshots, log: &mut Appender, session: &str) -> Reply<UndoneRewind> {
    let (id, rewind) =
        latest(snapshots, session)?.ok_or_else(|| CommandError::new(format!("Session {session} has no rewind to undo.")))?;
    let mut vault = Vault::open(&snapshots.database, &snapshots.log.summary(session)?.workspace)?;
    let trails = snapshots.database.read(|sql| {
        let trail = |before, after| Trail { runs: vec![(before, after)], ..Trail::default() };
        let mut select = sql.prepare("SELECT path, before, after FROM restores WHERE rewind = ?")?;
        select.query_and_then([id], |row| Ok((path_of(row.get(0)?), trail(row.get(1)?, row.get(2)?))))?.collect()
    })?;
    let mut steps = plan::plan(&mut vault, trails, &[])?;
    plan::carry_out(&vault, &mut steps, id);
    // With its record about to go, this is the last copy of what the rewind replaced.
    for step in steps.iter().filter(|step| step.action == FileAction::Conflict && matches!(step.target, State::File { .. })) {
        vault.restore(&step.beside(id), step.target)?;
    }
    let mut kept_as = None;
    if rewind.is_marked {
        kept_as =
            went_on(snapshots, session, rewind.last)?.then(|| fork::after_turn(&snapshots.log, session, None)).transpose()?;
        go_back(snapshots, log, session, rewind.last + 1, None)?;
    } else {
        tell_the_model(snapshots, log, "The user brought back your changes to these files", &steps)?;
    }
    vault.commit(|sql| {
        sql.execute("UPDATE changes SET rewind = NULL WHERE session = ? AND rewind = ?", params![session, id])?;
        if steps.iter().any(|step| step.action == FileAction::Failed) {
            // Kept, so that the files can be tried again.
            return Ok(sql.execute("UPDATE rewinds SET marked = 0 WHERE id = ?", [id])?);
        }
        sql.execute("DELETE FROM restores WHERE rewind = ?", [id])?;
        Ok(sql.execute("DELETE FROM rewinds WHERE id = ?", [id])?)
    })?;
    snapshots.log.bus.stale("changes", Some(session));
    Ok(UndoneRewind { files: plan::describe(&steps), kept_as })
}

fn carry_out(snapshots: &Snapshots, vault: &mut Vault, session: &str, rewind: &Rewind, steps: &mut [Step]) -> Reply<()> {
    if !rewind.is_marked && !steps.iter().any(Step::goes_ahead) {
        return Ok(());
    }
    let workspace = vault.number;
    let id = vault.commit(|sql| {
        let values = params![session, now() as i64, rewind.turn, rewind.path, rewind.last as i64, rewind.is_marked];
        let id = sql.prepare("INSERT INTO rewinds VALUES (NULL, ?, ?, ?, ?, ?, ?)")?.insert(values)?;
        let mut insert = sql.prepare("INSERT INTO restores VALUES (?, ?, ?, ?, ?)")?;
        for step in steps.iter().filter(|step| step.goes_ahead() && step.now != step.target) {
            insert.execute(params![id, workspace, bytes_of(&step.path), step.now, step.target])?;
        }
        Ok(id)
    })?;
    snapshots.database.sync()?;
    plan::carry_out(vault, steps, id);
    Ok(vault.commit(|sql| {
        let mut update = sql.prepare("UPDATE changes SET rewind = ? WHERE id = ?")?;
        for row in steps.iter().filter(|step| step.goes_ahead()).flat_map(|step| &step.rows) {
            update.execute([id, *row])?;
        }
        Ok(())
    })?)
}

/// Makes the conversation what it was just before `seq` was appended.
fn go_back(snapshots: &Snapshots, log: &mut Appender, session: &str, seq: Seq, turn: Option<u32>) -> Reply<()> {
    let earlier = snapshots.log.database.read(|sql| events::latest_rewind(sql, sessions::number_of(sql, session)?, Some(seq)))?;
    let mut undone = earlier.map(|earlier| earlier.undone.clone()).unwrap_or_default();
    undone.push((seq, last_seq(snapshots, session)?));
    log.append(&snapshots.log, SessionRewind { turn, undone }.into())?;
    snapshots.log.bus.stale("transcript", Some(session));
    Ok(())
}

/// Otherwise it would go on believing in edits that are gone.
fn tell_the_model(snapshots: &Snapshots, log: &mut Appender, what: &str, steps: &[Step]) -> Reply<()> {
    let changed: Vec<_> = steps.iter().filter(|step| step.goes_ahead() && step.now != step.target).map(Step::shown).collect();
    if !changed.is_empty() {
        let more = if changed.len() > MAX_NAMED { ", and more" } else { "" };
        let text = format!("{what}: {}{more}.", changed[..changed.len().min(MAX_NAMED)].join(", "));
        log.append(&snapshots.log, UserMessage::injected("rewind", text).into())?;
    }
    Ok(())
}

fn latest(snapshots: &Snapshots, session: &str) -> Reply<Option<(i64, Rewind)>> {
    if snapshots.database.bytes() == 0 {
        return Ok(None);
    }
    let select = "SELECT id, turn, path, last, marked FROM rewinds WHERE session = ? ORDER BY id DESC LIMIT 1";
    let decode = |row: &rusqlite::Row<'_>| {
        Ok((
            row.get(0)?,
            Rewind { turn: row.get(1)?, path: row.get(2)?, last: row.get::<_, i64>(3)? as Seq, is_marked: row.get(4)? },
        ))
    };
    Ok(snapshots.database.read(|sql| Ok(sql.query_row(select, [session], decode).optional()?))?)
}

fn went_on(snapshots: &Snapshots, session: &str, since: Seq) -> Reply<bool> {
    Ok(snapshots.log.turns(session)?.last().is_some_and(|(seq, _)| *seq > since))
}

fn last_seq(snapshots: &Snapshots, session: &str) -> Reply<Seq> {
    Ok(snapshots.log.database.read(|sql| events::last_seq(sql, sessions::number_of(sql, session)?))?)
}
