//! A workspace's files, for mentions in the composer.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

commands! {
    "files.find": FindFiles => Vec<FoundFile>,
}

/// The files and folders whose paths fit a fuzzy query, the best first. Quick enough to ask at every key press.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct FindFiles {
    pub workspace: PathBuf,
    pub query: String,
    pub limit: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct FoundFile {
    /// Relative to the workspace. A folder's ends in `/`.
    pub path: String,
    /// The characters of `path` that the query matched, as indices into its code points.
    pub matched: Vec<u32>,
}
