//! Making a model's or a file's text safe and short for a terminal.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};

/// Without control characters, which could move the cursor or hide what an approval shows.
pub fn plain(text: &str) -> Cow<'_, str> {
    let is_control = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    if text.contains(is_control) { text.replace("\r\n", "\n").replace(is_control, "\u{fffd}").into() } else { text.into() }
}

/// The first line that has text, cut to about `width` characters.
pub fn one_line(text: &str, width: usize) -> String {
    let line = text.trim_start().lines().next().unwrap_or_default();
    match line.char_indices().nth(width) {
        Some((at, _)) => format!("{}…", plain(&line[..at])),
        None => plain(line).into_owned(),
    }
}

/// As in `1 session` and `2 sessions`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Asks on stderr, and reads a line of stdin.
pub fn prompt(text: &str) -> io::Result<String> {
    io::stderr().write_all(plain(text).as_bytes())?;
    Ok(io::stdin().lines().next().ok_or(io::ErrorKind::UnexpectedEof)??.trim().to_owned())
}

/// With no terminal, the answer is no.
pub fn confirm(question: &str) -> bool {
    let is_yes = |answer: String| matches!(answer.to_lowercase().as_str(), "y" | "yes");
    io::stdin().is_terminal() && prompt(&format!("{question} [y/N] ")).is_ok_and(is_yes)
}
