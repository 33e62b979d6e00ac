//! Finding files by name and by content. Ignore files are respected, and what the policy hides is skipped.
//!
//! Calls block until they are done or cancelled, so make them off the async threads. Paths in answers are relative to the
//! workspace when they are inside it.

use std::path::PathBuf;

use tokio_util::sync::CancellationToken;
use weft_kernel::Key;

use crate::files::FileError;
use crate::policy::Policy;

pub const SEARCH: Key<dyn Search> = Key::new("search");

pub trait Search: Send + Sync {
    /// The files that fit the scope's pattern, the most recently changed first.
    fn glob(&self, scope: &SearchScope) -> Result<Found<String>, SearchError>;

    /// The lines that match, by path and then by number. `limit` and `total` count matching lines.
    fn grep(&self, scope: &SearchScope, query: &GrepQuery) -> Result<Found<FileHits>, SearchError>;
}

#[derive(Debug, Clone)]
pub struct SearchScope {
    pub policy: Policy,
    /// A folder, or one file.
    pub path: PathBuf,
    /// A glob. One without a slash matches names at any depth; one that starts with `!` leaves files out.
    pub pattern: Option<String>,
    /// Whether to look at what ignore files leave out, too.
    pub ignored: bool,
    pub limit: usize,
    pub cancel: CancellationToken,
}

#[derive(Debug, Clone, Default)]
pub struct GrepQuery {
    pub regex: String,
    pub ignore_case: bool,
    /// Lines to show on each side of a match.
    pub context: usize,
    /// A longer line is cut to about this many bytes around its match.
    pub line_bytes: usize,
}

#[derive(Debug, Clone)]
pub struct Found<T> {
    pub items: Vec<T>,
    /// How many there are, shown or not.
    pub total: usize,
    /// Files and folders that the OS would not open, or with a line too long to search.
    pub unreadable: usize,
}

#[derive(Debug, Clone)]
pub struct FileHits {
    pub path: String,
    pub lines: Vec<HitLine>,
}

#[derive(Debug, Clone)]
pub struct HitLine {
    pub number: u64,
    pub text: String,
    /// False for a line of context.
    pub is_match: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("The glob is not valid: {0}")]
    Glob(String),
    #[error("The pattern is not a valid regular expression. Put a backslash before literal ( ) [ ] {{ }} . * + ? | ^ $.\n{0}")]
    Regex(String),
}
