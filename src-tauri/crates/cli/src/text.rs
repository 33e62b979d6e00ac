//! Making a model's or a file's text safe and short for a terminal.

use std::borrow::Cow;
use std::io::{IsTerminal, Write};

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

/// Asks on the terminal. With none, the answer is no.
pub fn confirm(question: &str) -> std::io::Result<bool> {
    let mut answer = String::new();
    if std::io::stdin().is_terminal() {
        print!("{question} [y/N] ");
        std::io::stdout().flush()?;
        std::io::stdin().read_line(&mut answer)?;
    }
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
