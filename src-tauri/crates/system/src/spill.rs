//! Files for output that is too long for the model's history.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Once};
use std::time::Duration;

use weft_contracts::policy::Policy;
use weft_contracts::spill::Spill;

use crate::rules::{RuleBook, Rules, make_private_folder};

pub(crate) const MOST_BYTES: usize = 16 << 20;
/// How long a session's spill and temp folders, and a repository's twin, outlive their last use.
const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 3600);

pub(crate) struct SpillFiles(pub Arc<RuleBook>);

impl Spill for SpillFiles {
    fn save(&self, policy: &Policy, text: &str) -> io::Result<PathBuf> {
        let (mut file, path) = create(&self.0.rules(policy))?;
        file.write_all(&text.as_bytes()[..text.floor_char_boundary(MOST_BYTES)])?;
        Ok(path)
    }
}

pub(crate) fn create(rules: &Rules) -> io::Result<(File, PathBuf)> {
    make_private_folder(&rules.spill)?;
    Ok(tempfile::Builder::new().prefix("output-").suffix(".txt").tempfile_in(&rules.spill)?.keep()?)
}

/// Makes a folder that the sweep may remove, or marks it as in use: a change deep inside would not show in its time.
#[cfg(unix)]
pub(crate) fn keep(folder: &std::path::Path) -> io::Result<File> {
    make_private_folder(folder)?;
    let folder = File::open(folder)?;
    folder.set_modified(std::time::SystemTime::now()).map(|()| folder)
}

/// Removes the folders of sessions and repositories that have long been still, on a thread that nothing waits for.
pub(crate) fn sweep_once(rules: &Rules) {
    static SWEPT: Once = Once::new();
    SWEPT.call_once(|| {
        let (own, twins) = ([rules.temp.clone(), rules.spill.clone()], rules.twins());
        std::thread::spawn(move || {
            let folders = own.iter().flat_map(|own| own.parent()).chain([&*twins]).flat_map(fs::read_dir).flatten().flatten();
            let is_old = |folder: &fs::DirEntry| {
                folder
                    .metadata()
                    .and_then(|found| found.modified())
                    .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR))
            };
            for folder in folders.filter(is_old).map(|folder| folder.path()).filter(|folder| !own.contains(folder)) {
                if let Err(error) = fs::remove_dir_all(&folder) {
                    log::warn!("{} could not be removed: {error}", folder.display());
                }
            }
        });
    });
}
