//! A commit must write and remove files inside `.git`, so no mount can stop `rm -rf .git` from emptying it. Before a command
//! that looks as if it might, the folder's files are held, and they are put back if it is left gutted.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::content::Identity;

/// Larger files are held open, which keeps their content after they are removed.
const SMALL_FILE: u64 = 1 << 20;
const MOST_BYTES: u64 = 256 << 20;
const MOST_OPEN_FILES: usize = 128;

enum Held {
    Folder,
    Bytes(Vec<u8>, Permissions),
    Open(File),
}

pub(in crate::sandbox) struct Rescue {
    folder: PathBuf,
    landmarks: Vec<Option<Identity>>,
    /// Each folder before what is in it.
    files: Vec<(PathBuf, Held)>,
    is_whole: bool,
}

impl Rescue {
    /// Whether `command`, run in `cwd`, removes or moves something that could be or hold `folder`.
    pub(in crate::sandbox) fn is_threatened(folder: &Path, command: &str, cwd: &Path) -> bool {
        let words: Vec<&str> =
            command.split(|c: char| c.is_whitespace() || "'\"();&|,`".contains(c)).filter(|word| !word.is_empty()).collect();
        let has =
            |verbs: &[&str]| words.iter().filter_map(|word| word.rsplit(['/', '.']).next()).any(|word| verbs.contains(&word));
        let is_recursive = words.iter().any(|word| word.starts_with('-') && word.contains(['r', 'R']));
        let removes = has(&["rm"]) && is_recursive
            || has(&["mv"]) && command.contains(".git")
            || has(&["rmtree", "rmSync", "rimraf", "-delete", "--delete"]);
        let reaches = |word: &&str| {
            let path = cwd.join(word.trim_end_matches('*'));
            word.split('/').any(|part| {
                part == ".git" || part.starts_with('.') && part.contains(['*', '[', '?']) || part.contains(['$', '{'])
            }) || path.canonicalize().is_ok_and(|path| folder.starts_with(path))
        };
        removes && words.iter().any(reaches)
    }

    pub(in crate::sandbox) fn hold(folder: &Path) -> Self {
        let mut rescue = Self { folder: folder.to_owned(), landmarks: landmarks(folder), files: Vec::new(), is_whole: true };
        let (mut bytes, mut open) = (0, 0);
        for entry in ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten() {
            let held = match entry.metadata() {
                Ok(found) if found.is_dir() => Ok(Held::Folder),
                Ok(found) if found.is_file() && found.len() <= SMALL_FILE && bytes < MOST_BYTES => {
                    bytes += found.len();
                    fs::read(entry.path()).and_then(|bytes| Ok(Held::Bytes(bytes, entry.path().metadata()?.permissions())))
                }
                Ok(found) if found.is_file() && open < MOST_OPEN_FILES => {
                    open += 1;
                    File::open(entry.path()).map(Held::Open)
                }
                Ok(found) if !found.is_file() => continue,
                _ => Err(io::ErrorKind::OutOfMemory.into()),
            };
            match held {
                Ok(held) => rescue.files.push((entry.into_path(), held)),
                Err(_) => rescue.is_whole = false,
            }
        }
        rescue
    }

    /// What to tell the model, if the repository was gutted.
    pub(in crate::sandbox) fn finish(self) -> Option<String> {
        let is_lost = |(before, now): (&Option<Identity>, Option<Identity>)| before.is_some() && *before != now;
        if self.folder.join("HEAD").exists() && !self.landmarks.iter().zip(landmarks(&self.folder)).any(is_lost)
            || self.files.is_empty()
        {
            return None;
        }
        let restored = self.files.into_iter().try_for_each(|(path, held)| match held {
            Held::Folder if path.is_symlink() || path.is_file() => fs::remove_file(&path).and_then(|()| fs::create_dir(&path)),
            Held::Folder => fs::create_dir_all(path),
            // Replacing a file that is pinned would undo its pin.
            Held::Bytes(bytes, _) if fs::read(&path).is_ok_and(|now| now == bytes) => Ok(()),
            Held::Bytes(bytes, permissions) => put(&path, &*bytes, permissions),
            Held::Open(file) => put(&path, &file, file.metadata()?.permissions()),
        });
        let folder = self.folder.display();
        Some(match restored {
            Ok(()) if self.is_whole => format!("The sandbox protects {folder} from removal, so it was put back."),
            Ok(()) => format!("The sandbox protects {folder} from removal, and could put back only part of it. Tell the user."),
            Err(error) => {
                format!("The sandbox protects {folder} from removal, and could not put it back ({error}). Tell the user.")
            }
        })
    }
}

/// Folders that git itself never removes.
fn landmarks(folder: &Path) -> Vec<Option<Identity>> {
    ["objects", "objects/pack", "objects/info", "refs", "refs/heads", "info"]
        .iter()
        .map(|name| Identity::of(&folder.join(name)))
        .collect()
}

fn put(path: &Path, mut content: impl Read, permissions: Permissions) -> io::Result<()> {
    if path.symlink_metadata().is_ok() {
        fs::remove_file(path)?;
    }
    let mut file = File::create_new(path)?;
    io::copy(&mut content, &mut file)?;
    file.set_permissions(permissions)
}
