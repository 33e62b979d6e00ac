//! Changes to a file's bytes. The model writes UTF-8 with either line ending; the file keeps its own bytes and habits.

use std::borrow::Cow;

use bstr::ByteSlice;
use memchr::memmem;
use weft_contracts::tool::ToolError;

use super::nearest::nearest;
use super::text::{BOM, refuse_binary};

/// How many places an ambiguous match names.
const PLACES_NAMED: usize = 10;

/// The file with `old` replaced by `new`: at its one place or, with `all`, at each.
pub fn replace(file: &[u8], old: &str, new: &str, all: bool) -> Result<Vec<u8>, ToolError> {
    let view = View::of(file)?;
    let (old, new) = (plain(old), plain(new));
    if old.is_empty() {
        return Err(ToolError::new("The text to replace is empty. Give the text that is in the file now."));
    }
    if old == new {
        return Err(ToolError::new("The old and the new text are the same, line endings aside, so nothing was changed."));
    }
    let starts = view.find(&old, all)?;
    view.refuse_foreign_text(&new)?;
    // What both texts share is only there to find the place, so its bytes are not written again.
    let head = old.iter().zip(&*new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    Ok(view.splice(starts.into_iter().map(|start| start + head), old.len() - head - tail, &new[head..new.len() - tail]))
}

/// The file with `new` as whole lines after line `after`; 0 is the top.
pub fn insert(file: &[u8], after: usize, new: &str) -> Result<Vec<u8>, ToolError> {
    let view = View::of(file)?;
    let new = plain(new);
    view.refuse_foreign_text(&new)?;
    let lines = view.text.lines_with_terminator().count();
    if after > lines {
        return Err(ToolError::new(format!("There is no line {after}. Give a line from 0 (the top) to {lines}.")));
    }
    let at: usize = view.text.lines_with_terminator().take(after).map(<[u8]>::len).sum();
    let body = new.strip_suffix(b"\n").unwrap_or(&new);
    let follows_open_line = at > 0 && view.text[at - 1] != b'\n';
    let new = if follows_open_line { [b"\n", body].concat() } else { [body, b"\n"].concat() };
    Ok(view.splice([at], 0, &new))
}

/// `content` as the whole of an existing file, which keeps the BOM and the CRLFs that the model was never shown.
pub fn rewrite(file: &[u8], content: &str) -> Result<Vec<u8>, ToolError> {
    if content.contains('\u{fffd}') && !file.is_utf8() {
        return Err(ToolError::new(
            "The file is not UTF-8, and writing back the \u{fffd} that you were shown would destroy its text. Edit around those parts.",
        ));
    }
    let bom = if file.starts_with(BOM) && !content.as_bytes().starts_with(BOM) { BOM } else { &[] };
    let mostly_crlf = memmem::find_iter(file, b"\r\n").count() * 2 > memchr::memchr_iter(b'\n', file).count();
    let content = if mostly_crlf && !content.contains('\r') { Cow::Owned(content.replace('\n', "\r\n")) } else { content.into() };
    Ok([bom, content.as_bytes()].concat())
}

fn plain(text: &str) -> Cow<'_, [u8]> {
    with_line_feeds(text.strip_prefix('\u{feff}').unwrap_or(text).as_bytes())
}

fn with_line_feeds(bytes: &[u8]) -> Cow<'_, [u8]> {
    if bytes.contains_str("\r\n") { bytes.replace("\r\n", "\n").into() } else { bytes.into() }
}

/// A file as the model sees it, with the way back to its bytes.
struct View<'a> {
    file: &'a [u8],
    bom: usize,
    text: Cow<'a, [u8]>,
    /// The places in `text` of the line feeds that follow a carriage return in the file.
    crlfs: Vec<usize>,
    is_utf8: bool,
}

impl<'a> View<'a> {
    fn of(file: &'a [u8]) -> Result<Self, ToolError> {
        refuse_binary(file)?;
        let body = file.strip_prefix(BOM).unwrap_or(file);
        let crlfs = memmem::find_iter(body, b"\r\n").enumerate().map(|(earlier, at)| at - earlier).collect();
        Ok(Self { file, bom: file.len() - body.len(), text: with_line_feeds(body), crlfs, is_utf8: body.is_utf8() })
    }

    fn find(&self, old: &[u8], all: bool) -> Result<Vec<usize>, ToolError> {
        let mut starts: Vec<usize> = memmem::find_iter(&self.text, old).collect();
        if let ([only], false) = (&starts[..], all) {
            // A second match may overlap the first.
            let next = only + 1;
            starts.extend(memmem::find(&self.text[next..], old).map(|at| next + at));
        }
        match starts.len() {
            0 => Err(self.not_found(old)),
            2.. if !all => Err(self.ambiguous(&starts)),
            _ if starts.iter().any(|&start| self.may_split_a_character(start)) => Err(ToolError::new(
                "The file is not UTF-8, and the match may begin inside a character. Start the old text at another place.",
            )),
            _ => Ok(starts),
        }
    }

    /// In GBK, Big5 and Shift JIS a character's second byte can look like an ASCII letter or sign.
    fn may_split_a_character(&self, at: usize) -> bool {
        !self.is_utf8
            && self.text[at] >= 0x40
            && self.text[..at].iter().rev().take_while(|byte| !byte.is_ascii()).count() % 2 == 1
    }

    fn refuse_foreign_text(&self, new: &[u8]) -> Result<(), ToolError> {
        if self.is_utf8 || new.is_ascii() {
            return Ok(());
        }
        Err(ToolError::new(
            "The file is not UTF-8, so only ASCII text can go into it. Use ASCII, or convert the file with iconv first.",
        ))
    }

    fn not_found(&self, old: &[u8]) -> ToolError {
        let mut message = "The old text is not in the file, so nothing was changed.".to_owned();
        if !self.is_utf8 && old.contains_str("\u{fffd}") {
            message += " The file is not UTF-8: pick text that has no \u{fffd} in it.";
        }
        match nearest(&self.text, old) {
            Some(nearest) => ToolError::new(format!("{message} {nearest}")),
            None => ToolError::new(format!("{message} Nothing in it is similar: read it again.")),
        }
    }

    fn ambiguous(&self, starts: &[usize]) -> ToolError {
        let line_of = |&start: &usize| (memchr::memchr_iter(b'\n', &self.text[..start]).count() + 1).to_string();
        let lines: Vec<String> = starts.iter().take(PLACES_NAMED).map(line_of).collect();
        let more = if starts.len() > PLACES_NAMED { ", …" } else { "" };
        ToolError::new(format!(
            "The old text is in the file {} times (lines {}{more}), so nothing was changed. Add the lines around it until it is unique.",
            starts.len(),
            lines.join(", ")
        ))
    }

    /// Puts `new` in place of `length` bytes of `text` at each start.
    fn splice(&self, starts: impl IntoIterator<Item = usize>, length: usize, new: &[u8]) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.file.len() + new.len());
        let mut copied = 0;
        for start in starts {
            out.extend_from_slice(&self.file[copied..self.offset(start)]);
            let mut endings = memchr::memchr_iter(b'\n', &self.text[start..start + length]).map(|at| self.is_crlf(start + at));
            let mut crlf = None;
            for piece in new.lines_with_terminator() {
                let Some(line) = piece.strip_suffix(b"\n") else {
                    out.extend_from_slice(piece);
                    break;
                };
                // Each new line ends as the one that it replaces did, and further ones like the last.
                let ends_in_crlf = *crlf.insert(endings.next().or(crlf).unwrap_or_else(|| self.is_crlf_near(start)));
                out.extend_from_slice(line);
                out.extend_from_slice(if ends_in_crlf { b"\r\n" } else { b"\n" });
            }
            copied = self.offset(start + length);
        }
        out.extend_from_slice(&self.file[copied..]);
        out
    }

    fn offset(&self, at: usize) -> usize {
        self.bom + at + self.crlfs.partition_point(|&crlf| crlf < at)
    }

    fn is_crlf(&self, line_feed: usize) -> bool {
        self.crlfs.binary_search(&line_feed).is_ok()
    }

    /// How the line at this place ends or, for an open last line, the one before.
    fn is_crlf_near(&self, at: usize) -> bool {
        let line_feed = || self.text[at..].find_byte(b'\n').map(|next| at + next).or_else(|| self.text[..at].rfind_byte(b'\n'));
        !self.crlfs.is_empty() && line_feed().is_some_and(|at| self.is_crlf(at))
    }
}
