//! The small text files that both Weft and the user's editor write.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use weft_protocol::settings::Problem;

const MAX_BYTES: u64 = 2 << 20;

pub(crate) fn problem(path: &Path, message: impl std::fmt::Display) -> Problem {
    Problem { file: path.display().to_string(), line: None, message: message.to_string() }
}

pub(crate) fn decode<'a>(path: &Path, bytes: &'a [u8]) -> Result<&'a str, Problem> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(problem(path, format!("the file is larger than the limit of {} MiB.", MAX_BYTES >> 20)));
    }
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| problem(path, "the file is not UTF-8 text. Save it as UTF-8."))
}

/// A file that does not exist is empty.
pub(crate) fn read(path: &Path) -> Result<String, Problem> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(problem(path, format!("the file cannot be read: {error}."))),
        _ => decode(path, &bytes).map(str::to_owned),
    }
}

/// Replaces the file in one step, keeping its mode and any link to it. If someone saves it meanwhile, `change` runs again
/// on what they saved.
pub(crate) fn update(path: &Path, mut change: impl FnMut(&str) -> Result<String, Problem>) -> Result<(), Problem> {
    let failed = |error: io::Error| problem(path, format!("the file cannot be saved: {error}."));
    let target = crate::watch::resolve_links(path, &mut Vec::new());
    let folder = target.parent().unwrap_or(&target);
    fs::create_dir_all(folder).map_err(failed)?;
    let _turn = lock(folder).map_err(failed)?;
    for _ in 0..5 {
        let before = read(path)?;
        let after = change(&before)?;
        if after == before {
            return Ok(());
        }
        let mut draft = tempfile::Builder::new().prefix(".weft-").suffix("~").tempfile_in(folder).map_err(failed)?;
        draft.write_all(after.as_bytes()).and_then(|()| draft.as_file().sync_all()).map_err(failed)?;
        if let Ok(metadata) = fs::metadata(&target) {
            if metadata.permissions().readonly() {
                return Err(problem(path, "the file is read-only. Make it writable, or edit it where it comes from."));
            }
            draft.as_file().set_permissions(metadata.permissions()).map_err(failed)?;
        }
        if read(path)? == before {
            return draft.persist(&target).map(drop).map_err(|error| failed(error.error));
        }
    }
    Err(problem(path, "another program keeps changing the file. Try again."))
}

/// Makes Weft's processes take turns. The file itself is replaced, so it cannot carry the lock.
fn lock(folder: &Path) -> io::Result<File> {
    let file = if cfg!(unix) { File::open(folder)? } else { File::create(folder.join(".weft-lock~"))? };
    file.lock()?;
    Ok(file)
}
