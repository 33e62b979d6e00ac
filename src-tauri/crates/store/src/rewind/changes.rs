//! A session's net changes, by file.

use std::ops::Range;
use std::path::Path;

use weft_contracts::diff::diff;
use weft_contracts::store::Store;
use weft_protocol::CommandError;
use weft_protocol::card::FileDiff;
use weft_protocol::changes::{ChangeKind, ChangedFile, ListChanges, ReadChange};
use weft_protocol::event::Seq;

use super::ledger::{self, Source, Trail, Trails};
use super::state::{State, shown};
use super::vault::Vault;
use super::{Snapshots, killed, plan};
use crate::Reply;
use crate::event_log::events::LAST_SEQ;

/// Past this many files, lines are not counted.
const MAX_COUNTED: usize = 2000;

/// `None` when the session's workspace has no snapshots.
pub(super) fn trails(snapshots: &Snapshots, session: &str, turns: &Range<Seq>, source: Source) -> Reply<Option<(Vault, Trails)>> {
    let workspace = snapshots.log.summary(session)?.workspace;
    killed::settle(snapshots, &workspace)?;
    let Some(vault) = Vault::find(&snapshots.database, &workspace)? else { return Ok(None) };
    Ok(Some((vault, snapshots.database.read(|sql| ledger::trails(sql, session, turns, source))?)))
}

fn span(snapshots: &Snapshots, session: &str, turn: Option<u32>) -> Reply<Range<Seq>> {
    turn.map_or(Ok(0..LAST_SEQ), |turn| snapshots.log.span_of_turn(session, turn))
}

/// Only the trail of the path that clients know as `path`.
pub(super) fn only(snapshots: &Snapshots, session: &str, turn: Option<u32>, path: &str) -> Reply<(Vault, Trails)> {
    let found = trails(snapshots, session, &span(snapshots, session, turn)?, Source::Calls)?.map(|(vault, mut trails)| {
        trails.retain(|other, trail| shown(other, trail.is_folder()) == path);
        (vault, trails)
    });
    found
        .filter(|(_, trails)| !trails.is_empty())
        .ok_or_else(|| CommandError::new(format!("No change to {path} is recorded there.")))
}

pub(super) fn list(snapshots: &Snapshots, ListChanges { session, turn }: ListChanges) -> Reply<Vec<ChangedFile>> {
    let Some((mut vault, trails)) = trails(snapshots, &session, &span(snapshots, &session, turn)?, Source::Calls)? else {
        return Ok(Vec::new());
    };
    let mut files = Vec::new();
    for (path, trail) in &trails {
        let kind = match (trail.first(), trail.last()) {
            (first, last) if first.is_uncovered() || last.is_uncovered() => ChangeKind::NotCovered,
            _ if trail.is_folder() => continue,
            (State::Absent, _) => ChangeKind::Added,
            (_, State::Absent) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        };
        let counted = if files.len() < MAX_COUNTED { net_diff(&mut vault, path, trail)? } else { None };
        let (added, removed) = counted.map(|diff| (diff.added, diff.removed)).unzip();
        files.push(ChangedFile { path: shown(path, trail.is_folder()), kind, added, removed });
    }
    Ok(files)
}

pub(super) fn read(snapshots: &Snapshots, ReadChange { session, turn, path }: ReadChange) -> Reply<FileDiff> {
    let (mut vault, trails) = only(snapshots, &session, turn, &path)?;
    let found = trails.first_key_value().map(|(path, trail)| net_diff(&mut vault, path, trail)).transpose()?.flatten();
    Ok(found.unwrap_or(FileDiff { path, patch: String::new(), added: 0, removed: 0 }))
}

/// Without what others changed in between, where that can be told apart. `None` if it is not text.
fn net_diff(vault: &mut Vault, path: &Path, trail: &Trail) -> Reply<Option<FileDiff>> {
    if trail.first().is_uncovered() || trail.last().is_uncovered() {
        return Ok(None);
    }
    let before = plan::unwind(vault, trail.last(), trail)?.unwrap_or(trail.first());
    let (before, after) = (vault.content(before)?, vault.content(trail.last())?);
    Ok((!before.contains(&0) && !after.contains(&0)).then(|| diff(shown(path, false), &before, &after)))
}
