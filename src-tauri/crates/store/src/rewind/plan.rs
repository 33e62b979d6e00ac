//! Works out what taking changes back would do to the files as they are now, and does it.

use std::io::ErrorKind;
use std::path::PathBuf;

use similar::TextMerge;
use weft_contracts::store::StoreError;
use weft_protocol::changes::{FileAction, PlannedFile};

use super::ledger::{Trail, Trails};
use super::state::{State, shown};
use super::vault::Vault;
use crate::database::with_suffix;

pub(super) struct Step {
    pub(super) path: PathBuf,
    pub(super) now: State,
    /// For a conflict, what overwriting would put there.
    pub(super) target: State,
    pub(super) action: FileAction,
    pub(super) error: Option<String>,
    pub(super) rows: Vec<i64>,
    is_folder: bool,
}

impl Step {
    pub(super) fn goes_ahead(&self) -> bool {
        matches!(self.action, FileAction::Restore | FileAction::Remove | FileAction::Merge)
    }

    /// Where content goes that rewind number `rewind` would otherwise destroy.
    pub(super) fn beside(&self, rewind: i64) -> PathBuf {
        with_suffix(&self.path, &format!(".before-rewind-{rewind}"))
    }

    pub(super) fn shown(&self) -> String {
        shown(&self.path, self.is_folder)
    }
}

/// One step for each trail, in the order of their paths.
pub(super) fn plan(vault: &mut Vault, trails: Trails, overwrite: &[String]) -> Result<Vec<Step>, StoreError> {
    let overwrite: std::collections::HashSet<_> = overwrite.iter().collect();
    let mut steps = Vec::new();
    for (path, trail) in trails {
        let (now, first, is_folder) = (vault.capture(&path)?, trail.first(), trail.is_folder());
        let plain = |target| (target, if target == State::Absent { FileAction::Remove } else { FileAction::Restore });
        let grew_out_of_cover =
            trail.last().is_uncovered() && now != State::Absent && (first == State::Absent || now.is_folder());
        let (target, action) = if first.is_uncovered() || grew_out_of_cover {
            (now, FileAction::NotCovered)
        } else if now == first {
            plain(now)
        } else {
            match unwind(vault, now, &trail)?.filter(|_| !trail.is_uncertain && !now.is_uncovered()) {
                Some(target) if target == first || target == now => plain(target),
                Some(target) => (target, FileAction::Merge),
                None if overwrite.contains(&shown(&path, is_folder)) => plain(first),
                None => (first, if trail.is_uncertain { FileAction::Uncertain } else { FileAction::Conflict }),
            }
        };
        steps.push(Step { path, now, target, action, error: None, rows: trail.rows, is_folder });
    }
    Ok(steps)
}

/// `state` with the trail's changes taken out and everyone else's left in, unless they clash.
pub(super) fn unwind(vault: &mut Vault, mut state: State, trail: &Trail) -> Result<Option<State>, StoreError> {
    for &(before, after) in trail.runs.iter().rev() {
        state = match (before, after, state) {
            _ if state == trail.first() => break,
            _ if state == after || state == before => before,
            (State::File { mode: mode_before, .. }, State::File { mode: mode_after, .. }, State::File { mode, .. }) => {
                let [base, ours, theirs] = [after, state, before].map(|state| vault.content(state).map(String::from_utf8));
                let (Ok(base), Ok(ours), Ok(theirs)) = (base?, ours?, theirs?) else { return Ok(None) };
                let merge = TextMerge::from_lines(&base, &ours, &theirs);
                if merge.is_conflicted() {
                    return Ok(None);
                }
                let mode = if mode == mode_after { mode_before } else { mode };
                State::File { mode, content: vault.keep(merge.to_string().as_bytes())? }
            }
            _ => return Ok(None),
        };
    }
    Ok(Some(state).filter(|state| !state.is_uncovered()))
}

/// A step that fails says so, and the others still run.
pub(super) fn carry_out(vault: &Vault, steps: &mut [Step], rewind: i64) {
    let is_due = |step: &Step| step.goes_ahead() && step.now != step.target;
    // A folder is emptied before it goes, and made before it is filled.
    let (clearing, filling): (Vec<&mut Step>, Vec<&mut Step>) =
        steps.iter_mut().filter(|step| is_due(step)).partition(|step| step.target == State::Absent);
    for step in clearing.into_iter().rev().chain(filling) {
        // No snapshot holds such a file, so no undo could bring it back.
        let spared = if step.now == State::UncoveredFile { vault.rename(&step.path, &step.beside(rewind)) } else { Ok(()) };
        match spared.and_then(|()| vault.restore(&step.path, step.target)) {
            Ok(()) => {}
            // What is left in it is not the agent's.
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty && step.target == State::Absent => step.target = step.now,
            Err(error) => (step.action, step.error) = (FileAction::Failed, Some(error.to_string())),
        }
    }
}

/// Leaves out what needs nothing done, and a folder that the files in it speak for.
pub(super) fn describe(steps: &[Step]) -> Vec<PlannedFile> {
    let is_implied =
        |at: usize| steps[at].is_folder && steps.get(at + 1).is_some_and(|next| next.path.starts_with(&steps[at].path));
    let worth_showing =
        steps.iter().enumerate().filter(|(at, step)| !step.goes_ahead() || (step.now != step.target && !is_implied(*at)));
    worth_showing.map(|(_, step)| PlannedFile { path: step.shown(), action: step.action, error: step.error.clone() }).collect()
}
