//! The presets in the binary. One that has a `changes.cordis.yml` is `standard` with those rows replaced or added.

use std::borrow::Cow;

use super::ROWS_FILE;
use super::folder::{File, Folder};
use crate::rows;
use crate::yaml::{self, Node, YamlError};

pub(super) const STANDARD: &str = "standard";
pub(super) const IDS: [&str; 4] = [STANDARD, "code", "minimal", "cordis"];

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/presets.rs"));

pub(super) fn folder(id: &str) -> Result<Folder, YamlError> {
    let own = FILES.iter().filter_map(|(path, bytes)| Some((path.strip_prefix(id)?.strip_prefix('/')?, *bytes)));
    let mut files = Folder::default();
    for (path, bytes) in own {
        let (path, bytes) = match path {
            "changes.cordis.yml" => (ROWS_FILE, Cow::Owned(derive(&String::from_utf8_lossy(bytes))?.into_bytes())),
            _ => (path, Cow::Borrowed(bytes)),
        };
        files.0.insert(path.to_owned(), File { bytes, is_executable: false });
    }
    Ok(files)
}

/// Works on the text, so that a copy is a whole file with the comments of both.
fn derive(changes: &str) -> Result<String, YamlError> {
    let standard = String::from_utf8_lossy(&folder(STANDARD)?.0[ROWS_FILE].bytes).into_owned();
    let mut rows = split(&standard)?;
    for (id, text) in split(changes)? {
        match rows.iter_mut().find(|(existing, _)| *existing == id) {
            Some(row) => row.1 = text,
            None => rows.push((id, text)),
        }
    }
    Ok(rows.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join("\n"))
}

/// Each top-level row's id and text, with the comments above it.
fn split(text: &str) -> Result<Vec<(String, String)>, YamlError> {
    let (list, lines) = (yaml::parse(text)?, text.lines().collect::<Vec<_>>());
    let mut start = 0;
    let cut = |row: &Node| {
        let text = lines[std::mem::replace(&mut start, row.last_line)..row.last_line].join("\n");
        Ok((rows::id_of(row)?, format!("{}\n", text.trim_start_matches('\n'))))
    };
    list.items().iter().map(cut).collect()
}
