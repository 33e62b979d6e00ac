//! Comparing two trees, and carrying entries from one to the other as hard links. A command may be changing either tree, so no
//! link in them is followed.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, DirEntry, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{DirEntryExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

use crate::files::pinned::{self, Access, Folder};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Absent,
    Folder,
    /// Or a link.
    File,
}

pub(super) struct Difference {
    /// Within the trees.
    pub path: PathBuf,
    pub original: Kind,
    pub twin: Kind,
}

/// Each folder comes before what is in it. `has_changed` sees each folder of `original` before it is listed, and can spare that.
pub(super) fn compare(original: &Path, twin: &Path, mut has_changed: impl FnMut(&Path) -> bool) -> io::Result<Vec<Difference>> {
    let device = |root: &Path| root.metadata().ok().map(|found| found.dev());
    let may_be_linked = device(original) == device(twin);
    // A copy is given the time of its original.
    let look = |entry: &DirEntry| entry.metadata().ok().map(|found| (found.len(), found.modified().ok()));
    let is_same = |a: &DirEntry, b: &DirEntry| may_be_linked && a.ino() == b.ino() || look(a) == look(b);
    let (mut differences, mut pending) = (Vec::new(), vec![PathBuf::new()]);
    has_changed(Path::new(""));
    while let Some(folder) = pending.pop() {
        let (ours, theirs) = (list(&original.join(&folder))?, list(&twin.join(&folder))?);
        for name in ours.keys().chain(theirs.keys()).collect::<BTreeSet<_>>() {
            let (path, ours, theirs) = (folder.join(name), ours.get(name), theirs.get(name));
            let (original, twin) = (kind_of(ours), kind_of(theirs));
            let differs = original != twin || original == Kind::File && !ours.zip(theirs).is_some_and(|(a, b)| is_same(a, b));
            if original == Kind::Folder && has_changed(&path) || differs && [original, twin].contains(&Kind::Folder) {
                pending.push(path.clone());
            }
            differences.extend(differs.then_some(Difference { path, original, twin }));
        }
    }
    Ok(differences)
}

fn kind_of(entry: Option<&DirEntry>) -> Kind {
    match entry.map(DirEntry::file_type) {
        Some(Ok(kind)) if kind.is_dir() => Kind::Folder,
        Some(Ok(kind)) if kind.is_file() || kind.is_symlink() => Kind::File,
        _ => Kind::Absent,
    }
}

fn is_gone(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) || error.raw_os_error() == Some(libc::ELOOP)
}

/// Without git's locks and drafts: one that came back would stop git.
fn list(folder: &Path) -> io::Result<BTreeMap<OsString, DirEntry>> {
    let entries = match Folder::open(folder).and_then(|folder| folder.path().read_dir()?.collect::<io::Result<Vec<_>>>()) {
        Err(error) if is_gone(&error) => Vec::new(),
        entries => entries?,
    };
    let is_brief = |name: &[u8]| name.ends_with(b".lock") || name.starts_with(b".tmp-") || name.starts_with(b"tmp_obj");
    Ok(entries
        .into_iter()
        .map(|entry| (entry.file_name(), entry))
        .filter(|(name, _)| !is_brief(name.as_encoded_bytes()))
        .collect())
}

/// Makes `to` hold what `from` does, in place of whatever is there. A file that cannot be linked is copied, if `may_copy` agrees.
pub(super) fn carry(from: &Path, to: &Path, kind: Kind, may_copy: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let (Some(source), Some(target), Some(name)) = (from.parent(), to.parent(), to.file_name()) else { return Ok(()) };
    let attempt = || {
        if kind == Kind::Absent {
            return remove(&Folder::open(target)?.join(name));
        }
        let target = Folder::make(target)?;
        let to = target.join(name);
        remove(&to)?;
        if kind == Kind::Folder {
            return fs::create_dir(to);
        }
        let source = Folder::open(source)?;
        match fs::hard_link(source.join(name), &to) {
            Err(error) if !is_gone(&error) => may_copy()?,
            linked => return linked,
        }
        if let Ok(link) = source.join(name).read_link() {
            return symlink(link, to);
        }
        let mut original = pinned::open(from, Access::Read)?;
        let (found, mut copy) = (original.metadata()?, File::create_new(to)?);
        io::copy(&mut original, &mut copy)?;
        copy.set_permissions(found.permissions())?;
        copy.set_modified(found.modified()?)
    };
    attempt().or_else(|error| if is_gone(&error) { Ok(()) } else { Err(error) })
}

/// Gives a copy the time of its original, and says whether the two then pass for the same.
pub(super) fn retime(from: &Path, to: &Path) -> bool {
    let (Ok(original), Ok(copy)) = (from.symlink_metadata(), pinned::open(to, Access::Read)) else { return false };
    copy.metadata().is_ok_and(|found| found.dev() != original.dev() && found.len() == original.len())
        && original.modified().and_then(|time| copy.set_modified(time)).is_ok()
}

pub(super) fn read(path: &Path) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    pinned::open(path, Access::Read).ok()?.read_to_end(&mut bytes).ok().map(|_| bytes)
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
