//! Files for output that is too long for the model's history.

use std::borrow::Cow;
use std::io;
use std::path::PathBuf;

use weft_kernel::Key;

use crate::policy::Policy;

pub const SPILL: Key<dyn Spill> = Key::new("spill");

pub trait Spill: Send + Sync {
    /// Saves the text, up to a cap, where this session's file tools and commands can read it.
    fn save(&self, policy: &Policy, text: &str) -> io::Result<PathBuf>;
}

/// The start and the end of `text` within these many bytes, cut between characters, if that leaves something out.
pub fn head_and_tail(text: &str, head: usize, tail: usize) -> Option<(&str, &str)> {
    (text.len() > head + tail)
        .then(|| (&text[..text.floor_char_boundary(head)], &text[text.ceil_char_boundary(text.len() - tail)..]))
}

const CUT: &str = "… [cut: the line has";

/// Whether the text holds a line as `shorten` left it.
pub fn has_cut_line(text: &[u8]) -> bool {
    String::from_utf8_lossy(text).contains(CUT)
}

/// The start of a line that is `length` bytes in all, with a note if that is not the whole.
pub fn shorten(start: &[u8], length: usize, limit: usize) -> Cow<'_, str> {
    // Three bytes more, so that the cut falls between whole characters.
    let text = String::from_utf8_lossy(&start[..start.len().min(limit.saturating_add(3))]);
    if length <= limit {
        return text;
    }
    format!("{}{CUT} {length} bytes]", &text[..text.floor_char_boundary(limit)]).into()
}
