//! A preset's files, held in memory so that what is hashed is what is run.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use weft_protocol::settings::Problem;

use crate::text_file;

const MAX_FILES: usize = 5000;
pub(super) const MAX_BYTES: u64 = 32 << 20;
const MAX_DEPTH: usize = 16;

/// By relative path, with `/` between its parts.
#[derive(Clone, Default)]
pub(super) struct Folder(pub BTreeMap<String, File>);

#[derive(Clone)]
pub(super) struct File {
    pub bytes: Cow<'static, [u8]>,
    pub is_executable: bool,
}

impl Folder {
    /// Follows links, and leaves out `.git` and what editors leave behind.
    pub fn read(path: &Path) -> Result<Self, Problem> {
        Self::walk(path).map_err(|error| text_file::problem(path, format!("the folder cannot be read: {error}.")))
    }

    fn walk(path: &Path) -> io::Result<Self> {
        let mut folder = Self::default();
        let (mut bytes, mut entries) = (0, 0);
        let mut queue = vec![(path.to_owned(), String::new())];
        while let Some((path, prefix)) = queue.pop() {
            for entry in fs::read_dir(path)? {
                let entry = entry?;
                let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
                let metadata = match fs::metadata(&path) {
                    _ if is_clutter(&name) => continue,
                    Err(error) if error.kind() == ErrorKind::NotFound => continue,
                    metadata => metadata?,
                };
                (entries, bytes) = (entries + 1, bytes + if metadata.is_file() { metadata.len() } else { 0 });
                check_limits(entries, bytes, &prefix)?;
                if metadata.is_dir() {
                    queue.push((path, format!("{prefix}{name}/")));
                } else if metadata.is_file() {
                    folder.0.insert(
                        format!("{prefix}{name}"),
                        File { bytes: fs::read(path)?.into(), is_executable: is_executable(&metadata) },
                    );
                }
            }
        }
        Ok(folder)
    }

    pub fn put(&mut self, path: &str, text: String) {
        self.0.insert(path.to_owned(), File { bytes: text.into_bytes().into(), is_executable: false });
    }

    pub fn hash(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        for (path, file) in &self.0 {
            hasher.update(format!("{path}\0{}\0{}\0", file.is_executable, file.bytes.len()).as_bytes()).update(&file.bytes);
        }
        hasher.finalize().to_hex()[..32].to_owned()
    }

    /// Makes the folder appear whole, or not at all. It fails if `path` holds anything.
    pub fn write_new(&self, path: &Path) -> io::Result<()> {
        let parent = path.parent().unwrap_or(path);
        fs::create_dir_all(parent)?;
        let draft = tempfile::Builder::new().prefix(".weft-").tempdir_in(parent)?;
        for (name, file) in &self.0 {
            let path = draft.path().join(name);
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let mut options = fs::OpenOptions::new();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, if file.is_executable { 0o777 } else { 0o666 });
            io::Write::write_all(&mut options.write(true).create_new(true).open(path)?, &file.bytes)?;
        }
        fs::rename(draft.path(), path)
    }
}

pub(super) fn check_limits(entries: usize, bytes: u64, path: &str) -> io::Result<()> {
    if entries > MAX_FILES || bytes > MAX_BYTES || path.matches('/').count() > MAX_DEPTH {
        let megabytes = MAX_BYTES >> 20;
        return Err(io::Error::other(format!(
            "a preset may hold {MAX_FILES} files, {megabytes} MiB and {MAX_DEPTH} levels of folders"
        )));
    }
    Ok(())
}

pub(super) fn is_clutter(name: &str) -> bool {
    matches!(name, ".git" | ".DS_Store" | "__pycache__")
        || name.starts_with(".#")
        || name.ends_with('~')
        || name.ends_with(".swp")
}

#[cfg(unix)]
fn is_executable(metadata: &fs::Metadata) -> bool {
    std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &fs::Metadata) -> bool {
    false
}
