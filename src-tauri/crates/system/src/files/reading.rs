//! Opening a regular file, and telling its versions apart.

use std::fs::{File, FileType, Metadata};
use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use weft_contracts::files::{FileError, OpenFile, Version};

use super::pinned::{self, Access};

/// A file up to this size is read at once and known by its content, so saving it unchanged makes no new version. A larger one
/// is known by its size and times.
const LOADED_BYTES: u64 = 1 << 20;

/// `shown` is the path that errors name.
pub fn open(real: &Path, path: PathBuf, shown: &Path) -> Result<OpenFile, FileError> {
    let failed = |cause| FileError::io(shown, cause);
    let (file, metadata) = open_regular(real, Access::Read, shown)?;
    Ok(match load(&file, &metadata).map_err(failed)? {
        (version, Some(bytes)) => {
            OpenFile { path, size: bytes.len() as u64, version, is_loaded: true, body: Box::new(Cursor::new(bytes)) }
        }
        (version, None) => OpenFile {
            path,
            size: metadata.len(),
            version,
            is_loaded: false,
            body: Box::new(BufReader::with_capacity(256 << 10, file)),
        },
    })
}

pub fn open_regular(real: &Path, access: Access, shown: &Path) -> Result<(File, Metadata), FileError> {
    let failed = |cause| FileError::io(shown, cause);
    // Merely opening a device or a FIFO can have an effect, so look first; then again, in case it was swapped.
    refuse_irregular(real.symlink_metadata().map_err(failed)?.file_type(), shown)?;
    let file = pinned::open(real, access).map_err(failed)?;
    let metadata = file.metadata().map_err(failed)?;
    refuse_irregular(metadata.file_type(), shown)?;
    Ok((file, metadata))
}

pub fn refuse_irregular(kind: FileType, shown: &Path) -> Result<(), FileError> {
    if kind.is_file() {
        return Ok(());
    }
    let path = shown.to_owned();
    #[cfg(unix)]
    {
        use std::os::unix::fs::FileTypeExt;
        let kinds = [
            (kind.is_fifo(), "a FIFO"),
            (kind.is_socket(), "a socket"),
            (kind.is_char_device() || kind.is_block_device(), "a device"),
        ];
        if let Some((_, kind)) = kinds.into_iter().find(|(is, _)| *is) {
            return Err(FileError::NotRegular { path, kind });
        }
    }
    Err(if kind.is_dir() { FileError::IsFolder { path } } else { FileError::NotRegular { path, kind: "a special file" } })
}

/// The version of a file that was just opened and, if it is small, its bytes.
pub fn load(file: &File, metadata: &Metadata) -> io::Result<(Version, Option<Vec<u8>>)> {
    if metadata.len() > LOADED_BYTES {
        return Ok((version_by_times(metadata), None));
    }
    // One spare byte lets the end be found without growing. The limit is for a file that holds more than its size says.
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    file.take(16 * LOADED_BYTES).read_to_end(&mut bytes)?;
    Ok((Version(blake3::hash(&bytes).into()), Some(bytes)))
}

/// The version of a file into which `bytes` were just written.
pub fn version_of(file: &File, bytes: &[u8]) -> io::Result<Version> {
    Ok(if bytes.len() as u64 > LOADED_BYTES { version_by_times(&file.metadata()?) } else { Version(blake3::hash(bytes).into()) })
}

fn version_by_times(metadata: &Metadata) -> Version {
    let mut hasher = blake3::Hasher::new();
    hasher.update(format!("{} {:?}", metadata.len(), metadata.modified().ok()).as_bytes());
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        hasher.update(format!(" {} {} {}", metadata.ino(), metadata.ctime(), metadata.ctime_nsec()).as_bytes());
    }
    Version(hasher.finalize().into())
}
