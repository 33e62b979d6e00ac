//! A file's bytes as lines for the model.

use std::fmt::Write;

use weft_contracts::tool::ToolError;

pub const BOM: &[u8] = b"\xef\xbb\xbf";

/// As far as git looks to tell a binary file.
const SNIFFED_BYTES: usize = 8000;

pub fn is_binary(file: &[u8]) -> bool {
    memchr::memchr(0, &file[..file.len().min(SNIFFED_BYTES)]).is_some()
}

pub fn refuse_binary(file: &[u8]) -> Result<(), ToolError> {
    if file.starts_with(b"\xff\xfe") || file.starts_with(b"\xfe\xff") {
        return Err(ToolError::new("The file is UTF-16. Use a command such as `iconv -f utf-16 -t utf-8` to see or convert it."));
    }
    if is_binary(file) {
        return Err(ToolError::new(
            "The file is binary, not text. Use read_image for a picture, or a command such as `file` or `xxd`.",
        ));
    }
    Ok(())
}

pub fn numbered<'a>(first: usize, lines: impl Iterator<Item = &'a str>) -> String {
    let mut out = String::new();
    for (number, line) in (first..).zip(lines) {
        let _infallible = write!(out, "{number}: ");
        out.push_str(line);
        out.push('\n');
    }
    out
}
