//! Writing a file so that a reader sees the old content or the new, and the file stays what it was in every other way.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use parking_lot::Mutex;
use tempfile::NamedTempFile;
use weft_contracts::files::{FileError, Version};

use super::pinned::{Access, Folder};
use super::reading::{load, open_regular, version_of};

/// Held from the last look at a file until it is replaced, so that two sessions cannot both change the same version.
static REPLACING: Mutex<()> = Mutex::new(());

pub fn write(real: &Path, shown: &Path, bytes: &[u8], expected: Option<Version>) -> Result<Version, FileError> {
    let failed = |cause| FileError::io(shown, cause);
    let changed = || FileError::Changed { path: shown.to_owned() };
    let (parent, name) = real.parent().zip(real.file_name()).ok_or_else(|| FileError::IsFolder { path: shown.to_owned() })?;
    let folder = Folder::make(parent).map_err(failed)?;
    let Some(expected) = expected else {
        let draft = draft(&folder, bytes, None).map_err(failed)?;
        return match draft.persist_noclobber(folder.join(name)) {
            Ok(file) => version_of(&file, bytes).map_err(failed),
            Err(refused) if refused.error.kind() == io::ErrorKind::AlreadyExists => Err(changed()),
            Err(refused) => Err(failed(refused.error)),
        };
    };
    // Opening for update also refuses a file that is marked read-only, which a rename would replace regardless.
    let (_, original) = open_regular(real, Access::Update, shown)?;
    let draft = match (!has_other_names(&original)).then(|| draft(&folder, bytes, Some(&original))) {
        // The folder takes no new file, or the new one could not have the same owner.
        Some(Err(error)) if error.kind() == io::ErrorKind::PermissionDenied => None,
        draft => draft.transpose().map_err(failed)?,
    };
    let _replacing = REPLACING.lock();
    let (file, metadata) = open_regular(real, Access::Update, shown)?;
    if load(&file, &metadata).map_err(failed)?.0 != expected {
        return Err(changed());
    }
    let written = match draft.map(|draft| draft.persist(folder.join(name))) {
        Some(Ok(file)) => file,
        // A file that is a mount point, as containers have, cannot be renamed over.
        Some(Err(refused)) if refused.error.kind() != io::ErrorKind::ResourceBusy => return Err(failed(refused.error)),
        _ => overwrite(file, bytes).map_err(failed)?,
    };
    version_of(&written, bytes).map_err(failed)
}

/// The new content under a temporary name, with the original's owner and mode or, for a new file, what the umask gives.
fn draft(folder: &Folder, bytes: &[u8], original: Option<&Metadata>) -> io::Result<NamedTempFile> {
    let mut draft = tempfile::Builder::new().prefix(".weft-").make_in(folder.path(), |path| {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, if original.is_some() { 0o600 } else { 0o666 });
        options.write(true).create_new(true).open(path)
    })?;
    let file = draft.as_file_mut();
    file.write_all(bytes)?;
    if let Some(original) = original {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            let own = file.metadata()?;
            if (own.uid(), own.gid()) != (original.uid(), original.gid()) {
                fchown(&*file, Some(original.uid()), Some(original.gid())).map_err(|_| io::ErrorKind::PermissionDenied)?;
            }
        }
        file.set_permissions(original.permissions())?;
        // Without this, a power cut soon after the rename can leave neither content.
        file.sync_data()?;
    }
    Ok(draft)
}

#[cfg(unix)]
fn has_other_names(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::nlink(metadata) > 1
}

#[cfg(not(unix))]
fn has_other_names(_: &Metadata) -> bool {
    false
}

/// For a file that a rename would part from its other names or its owner. The old content is put back if the disk fills up.
fn overwrite(mut file: File, bytes: &[u8]) -> io::Result<File> {
    fn fill(file: &mut File, bytes: &[u8]) -> io::Result<()> {
        file.rewind()?;
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)?;
        file.sync_data()
    }
    let mut old = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut old)?;
    if let Err(error) = fill(&mut file, bytes) {
        fill(&mut file, &old)?;
        return Err(error);
    }
    Ok(file)
}
