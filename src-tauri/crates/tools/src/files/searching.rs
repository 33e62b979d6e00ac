//! What `glob` and `grep` share.

use weft_contracts::tool::Call;

/// A program's results never enter the model's history, and it needs them all to count or to loop over them.
const PROGRAM_LIMIT: usize = 20_000;

pub fn limit_for(call: &Call, configured: usize) -> usize {
    if call.parent.is_some() { configured.max(PROGRAM_LIMIT) } else { configured }
}

pub fn unreadable_note(count: usize) -> String {
    if count == 0 { String::new() } else { format!("\n[{count} files or folders could not be searched.]") }
}
