//! The Markdown files in which people tell the agent about their project.

use std::path::Path;

use weft_contracts::files::{Entry, FileError, Files};
use weft_contracts::policy::Policy;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// The workspace and the folders above it as far as the repository's root, the nearest first.
pub(crate) fn folders(workspace: &Path) -> Vec<&Path> {
    let above = workspace.ancestors().position(|folder| folder.join(".git").exists());
    workspace.ancestors().take(above.unwrap_or(0) + 1).collect()
}

/// Nothing, for what is not a folder that may be read.
pub(crate) fn entries(files: &dyn Files, policy: Option<&Policy>, folder: &Path) -> Vec<Entry> {
    files.list(policy, folder).unwrap_or_default()
}

/// A file's text, trimmed, with LF line ends and no BOM; `None` if there is no such file.
pub(crate) fn read(files: &(dyn Files + 'static), policy: Option<&Policy>, path: &Path) -> Result<Option<String>, String> {
    match files.read(policy, path, MAX_FILE_BYTES) {
        Ok(file) => {
            let text = String::from_utf8(file.bytes).ok().filter(|text| !text.contains('\0'));
            let text = text.ok_or("It is not UTF-8 text. Save it as UTF-8.")?.replace("\r\n", "\n").replace('\r', "\n");
            Ok(Some(text.trim_start_matches('\u{feff}').trim().to_owned()))
        }
        Err(FileError::NotFound { .. }) => Ok(None),
        Err(FileError::Denied(_)) => Err("It leads to a place that the agent may not read.".to_owned()),
        Err(error) => Err(error.to_string()),
    }
}
