//! What `glob` and `grep` share.

use std::path::PathBuf;

use weft_contracts::search::SearchScope;
use weft_contracts::tool::Call;

/// A program's results never enter the model's history, and it needs them all to count or to loop over them.
const PROGRAM_LIMIT: usize = 20_000;

pub fn scope(call: &Call, path: Option<PathBuf>, pattern: Option<String>, ignored: Option<bool>, limit: usize) -> SearchScope {
    SearchScope {
        policy: call.policy.clone(),
        path: path.unwrap_or_default(),
        pattern: pattern.filter(|pattern| !pattern.is_empty()),
        ignored: ignored == Some(true),
        limit: if call.parent.is_some() { limit.max(PROGRAM_LIMIT) } else { limit },
        cancel: call.cancel.clone(),
    }
}

pub fn unreadable_note(count: usize) -> String {
    if count == 0 { String::new() } else { format!("\n[{count} files or folders could not be searched.]") }
}
