//! Files dropped on the window. They are read here because WebKitGTK does not give them to the page.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use base64::Engine;

use crate::signals::Signal;

/// One byte more than the composer takes, so that it refuses a larger image without all of it being read.
const MOST_READ: u64 = 20_000_001;

pub fn signal(path: PathBuf) -> Signal {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if !path.is_file() || !matches!(&*extension, "png" | "jpg" | "jpeg" | "gif" | "webp") {
        return Signal::DroppedPath { folder: path.is_dir(), path: path.canonicalize().unwrap_or(path) };
    }
    match read(&path) {
        Ok(data) => Signal::DroppedImage { name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(), data },
        Err(error) => Signal::DropFailed { message: format!("{} cannot be read: {error}", path.display()) },
    }
}

fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MOST_READ).read_to_end(&mut bytes)?;
    Ok(base64::engine::general_purpose::STANDARD.encode(bytes))
}
