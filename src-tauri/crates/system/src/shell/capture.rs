//! Output, bounded as it arrives.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use crate::rules::Rules;
use crate::spill;

/// The last bytes of a stream, each known by its offset in the whole.
pub(crate) struct Tail {
    bytes: Vec<u8>,
    size: usize,
    end: u64,
}

impl Tail {
    pub(crate) fn new(size: usize) -> Self {
        Self { bytes: Vec::new(), size, end: 0 }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.end += bytes.len() as u64;
        self.bytes.extend_from_slice(bytes);
        if self.bytes.len() > 2 * self.size {
            self.bytes.drain(..self.bytes.len() - self.size);
        }
    }

    pub(crate) fn end(&self) -> u64 {
        self.end
    }

    /// What it still has from `offset` on.
    pub(crate) fn since(&self, offset: u64) -> &[u8] {
        let wanted = self.end.saturating_sub(offset).min(self.size as u64) as usize;
        &self.bytes[self.bytes.len() - wanted..]
    }

    /// The same as whole characters, and the offset to go on from.
    pub(crate) fn text_since(&self, offset: u64) -> (String, u64) {
        let bytes = self.since(offset);
        let whole = without_split_end(bytes);
        (String::from_utf8_lossy(without_split_start(whole)).into_owned(), self.end - (bytes.len() - whole.len()) as u64)
    }
}

fn without_split_start(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.iter().take(3).take_while(|byte| **byte & 0xc0 == 0x80).count()..]
}

fn without_split_end(bytes: &[u8]) -> &[u8] {
    let is_unfinished = |start: &usize| {
        str::from_utf8(&bytes[*start..]).is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    &bytes[..(bytes.len().saturating_sub(3)..bytes.len()).find(is_unfinished).unwrap_or(bytes.len())]
}

/// What the model has not read yet: its start and its end, with the rest in a spill file.
pub(crate) struct Capture {
    rules: Arc<Rules>,
    limit: usize,
    /// All of it, until it is past the limit.
    head: Vec<u8>,
    tail: Tail,
    spill: Option<io::Result<(File, PathBuf)>>,
}

impl Capture {
    pub(crate) fn new(rules: Arc<Rules>, limit: usize) -> Self {
        Self { rules, limit, head: Vec::new(), tail: Tail::new(limit - limit / 3), spill: None }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let room = (spill::MOST_BYTES as u64).saturating_sub(self.tail.end()) as usize;
        self.tail.push(bytes);
        match &mut self.spill {
            None => {
                self.head.extend_from_slice(bytes);
                if self.head.len() > self.limit {
                    let spill = spill::create(&self.rules);
                    self.spill = Some(spill.and_then(|(mut file, path)| file.write_all(&self.head).map(|()| (file, path))));
                    self.head.truncate(self.limit / 3);
                }
            }
            Some(Ok((file, _))) => {
                if let Err(error) = file.write_all(&bytes[..bytes.len().min(room)]) {
                    self.spill = Some(Err(error));
                }
            }
            Some(Err(_)) => {}
        }
    }

    /// Gives the text so far, and starts afresh.
    pub(crate) fn take(&mut self) -> String {
        let taken = std::mem::replace(self, Self::new(self.rules.clone(), self.limit));
        let tail = taken.tail.since(0);
        self.push(&tail[without_split_end(tail).len()..]);
        let head = plain(&String::from_utf8_lossy(without_split_end(&taken.head)));
        let Some(spill) = taken.spill else { return head };
        let total = taken.tail.end();
        let rest = match spill {
            Ok((_, path)) if total <= spill::MOST_BYTES as u64 => format!("All of it is in {}", path.display()),
            Ok((_, path)) => format!("The first {} MiB are in {}", spill::MOST_BYTES >> 20, path.display()),
            Err(error) => format!("It could not be saved: {error}"),
        };
        let left_out = total - (taken.head.len() + tail.len()) as u64;
        format!("{head}\n[{left_out} of {total} bytes are left out here. {rest}]\n{}", plain(&taken.tail.text_since(0).0))
    }
}

/// Text without colours and other controls, and with only the last state of a line that was redrawn.
pub(crate) fn plain(text: &str) -> String {
    let (mut plain, mut line_start) = (String::with_capacity(text.len()), 0);
    let (mut characters, mut has_returned) = (text.chars().peekable(), false);
    while let Some(character) = characters.next() {
        match character {
            '\x1b' => match characters.next() {
                Some('[') => drop(characters.find(|end| ('@'..='~').contains(end))),
                Some(']') => while characters.next_if(|inner| !['\x07', '\x1b', '\n'].contains(inner)).is_some() {},
                Some('(' | ')') => drop(characters.next()),
                _ => {}
            },
            '\r' => has_returned = true,
            '\n' => {
                plain.push('\n');
                (line_start, has_returned) = (plain.len(), false);
            }
            control if control.is_control() && control != '\t' => {}
            shown => {
                if std::mem::take(&mut has_returned) {
                    plain.truncate(line_start);
                }
                plain.push(shown);
            }
        }
    }
    plain
}
