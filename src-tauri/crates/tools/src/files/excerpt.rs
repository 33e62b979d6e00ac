//! A bounded run of lines from a file of any size.

use std::io::{self, BufRead};
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;
use tokio_util::sync::CancellationToken;
use weft_contracts::files::{FileError, Files};
use weft_contracts::spill::shorten;
use weft_contracts::tool::{Call, Output, ToolError};

use super::change::Seen;
use super::text::{BOM, numbered, refuse_binary};

/// What a line's number adds to it, at most.
const NUMBER_BYTES: usize = 10;
/// How far past the excerpt a file is read, only to count its lines.
const COUNTED_BYTES: usize = 64 << 20;

#[derive(Clone, Copy)]
pub struct Bounds {
    /// Counted from 1.
    pub first: usize,
    pub lines: usize,
    pub line_bytes: usize,
    pub bytes: usize,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Excerpt {
    /// The lines without their numbers, each with the `\n` that ends it.
    pub content: String,
    pub first_line: usize,
    pub last_line: usize,
    /// Absent for a file that is too long to count.
    pub total_lines: Option<usize>,
}

impl Output for Excerpt {
    fn text(&self) -> String {
        let (first, last) = (self.first_line, self.last_line);
        if last < first {
            return "[The file is empty.]".to_owned();
        }
        let mut text = numbered(first, self.content.split_terminator('\n'));
        if self.total_lines != Some(last) {
            let total = self.total_lines.map_or("very many".to_owned(), |total| total.to_string());
            text += &format!("[Lines {first}-{last} of {total}. The rest starts at line {}.]", last + 1);
        }
        text
    }
}

/// Reads, and notes that the model has seen this version of the file.
pub async fn excerpt(files: &dyn Files, call: &Call, path: &Path, bounds: Bounds) -> Result<Excerpt, ToolError> {
    let mut file = files.open(Some(&call.policy), path).map_err(|error| match error {
        FileError::NotFound { .. } => ToolError::new(format!("{error}{}", suggestion(files, call, path).unwrap_or_default())),
        FileError::IsFolder { .. } => ToolError::new(format!("{error} List it with glob.")),
        _ => error.into(),
    })?;
    let excerpt = if file.is_loaded {
        cut(&mut *file.body, bounds, &call.cancel)?
    } else {
        let (mut body, cancel) = (file.body, call.cancel.clone());
        tokio::task::spawn_blocking(move || cut(&mut *body, bounds, &cancel)).await??
    };
    Seen::of(call).note(file.path, file.version);
    Ok(excerpt)
}

fn suggestion(files: &dyn Files, call: &Call, path: &Path) -> Option<String> {
    let (folder, name) = (path.parent()?, path.file_name()?.to_str()?.to_lowercase());
    let entries = files.list(Some(&call.policy), folder).ok()?;
    let scored = entries.iter().map(|entry| (strsim::normalized_damerau_levenshtein(&name, &entry.name.to_lowercase()), entry));
    let (_, entry) = scored.filter(|(score, _)| *score >= 0.7).max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(format!(" Did you mean {}?", folder.join(&entry.name).display()))
}

fn cut(body: &mut dyn BufRead, bounds: Bounds, cancel: &CancellationToken) -> Result<Excerpt, ToolError> {
    let start = body.fill_buf()?;
    refuse_binary(start)?;
    let bom = if start.starts_with(BOM) { BOM.len() } else { 0 };
    let mut content = String::with_capacity(start.len().min(bounds.bytes));
    body.consume(bom);
    let mut lines = Lines { body, cancel, kept: Vec::new(), was_ended: false };
    let mut passed = 0;
    while passed + 1 < bounds.first && lines.next(0)?.is_some() {
        passed += 1;
    }
    let mut shown = 0;
    while shown < bounds.lines {
        let Some(length) = lines.next(bounds.line_bytes.saturating_add(3))? else { break };
        passed += 1;
        let line = shorten(&lines.kept, length, bounds.line_bytes);
        if shown > 0 && content.len() + line.len() + (shown + 1) * NUMBER_BYTES > bounds.bytes {
            break;
        }
        content.push_str(&line);
        content.extend(lines.was_ended.then_some('\n'));
        shown += 1;
    }
    if shown == 0 && bounds.first > 1 {
        return Err(ToolError::new(format!("There is no line {}: the file has {passed}.", bounds.first)));
    }
    let total_lines = lines.count()?.map(|rest| passed + rest);
    Ok(Excerpt { content, first_line: bounds.first, last_line: bounds.first + shown - 1, total_lines })
}

struct Lines<'a> {
    body: &'a mut dyn BufRead,
    cancel: &'a CancellationToken,
    /// The start of the latest line.
    kept: Vec<u8>,
    /// Whether a line feed followed it.
    was_ended: bool,
}

impl Lines<'_> {
    /// Passes one line, keeping at most `keep` bytes of it, and gives its length without its ending.
    fn next(&mut self, keep: usize) -> io::Result<Option<usize>> {
        self.kept.clear();
        let (mut length, mut last) = (0, None);
        loop {
            let chunk = self.body.fill_buf()?;
            if chunk.is_empty() {
                return Ok((length > 0).then_some(length));
            }
            let end = memchr::memchr(b'\n', chunk);
            self.was_ended = end.is_some();
            let part = &chunk[..end.unwrap_or(chunk.len())];
            self.kept.extend_from_slice(&part[..part.len().min(keep - self.kept.len())]);
            (length, last) = (length + part.len(), part.last().copied().or(last));
            let used = part.len() + usize::from(end.is_some());
            let drained = used == chunk.len();
            self.body.consume(used);
            if drained && self.cancel.is_cancelled() {
                return Err(io::Error::other("The read was stopped."));
            }
            if end.is_some() {
                length -= usize::from(last == Some(b'\r'));
                self.kept.truncate(length);
                return Ok(Some(length));
            }
        }
    }

    fn count(&mut self) -> io::Result<Option<usize>> {
        let (mut lines, mut bytes, mut is_open) = (0, 0, false);
        while bytes < COUNTED_BYTES {
            let chunk = self.body.fill_buf()?;
            let Some(&last) = chunk.last() else { return Ok(Some(lines + usize::from(is_open))) };
            let used = chunk.len();
            (lines, bytes, is_open) = (lines + memchr::memchr_iter(b'\n', chunk).count(), bytes + used, last != b'\n');
            self.body.consume(used);
        }
        Ok(None)
    }
}
