//! A change as unified hunks, for the window.

use std::time::Duration;

use similar::{DiffTag, TextDiff};
use weft_protocol::card::FileDiff;

use crate::spill::shorten;

/// Past this time the diff is still right, but coarser.
const TIME_LIMIT: Duration = Duration::from_millis(500);
const PATCH_BYTES: usize = 512 << 10;
const LINE_BYTES: usize = 8 << 10;

pub fn diff(path: String, before: &[u8], after: &[u8]) -> FileDiff {
    let (before, after) = (String::from_utf8_lossy(before), String::from_utf8_lossy(after));
    let diff = TextDiff::configure().timeout(TIME_LIMIT).diff_lines(&*before, &*after);
    let changes = || diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
    let (added, removed) = (changes().map(|op| op.new_range().len()).sum(), changes().map(|op| op.old_range().len()).sum());
    let mut patch = String::new();
    'hunks: for hunk in diff.unified_diff().iter_hunks() {
        patch += &format!("{}\n", hunk.header());
        for change in hunk.iter_changes() {
            if patch.len() > PATCH_BYTES {
                patch += "\\ The rest of the change is too long to show\n";
                break 'hunks;
            }
            let line = change.value().trim_end_matches(['\r', '\n']);
            patch += &format!("{}{}\n", change.tag(), shorten(line.as_bytes(), line.len(), LINE_BYTES));
            if change.missing_newline() {
                patch += "\\ No newline at end of file\n";
            }
        }
    }
    FileDiff { path, patch, added, removed }
}
