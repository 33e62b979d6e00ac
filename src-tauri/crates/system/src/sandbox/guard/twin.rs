//! A commit must write and remove files inside `.git`, so no mount can stop a command from emptying it. Each git folder therefore
//! has a *twin* made of hard links in Weft's home, from which it is put back when it changes in a way that git's own work does not.
//!
//! Git replaces files by renaming, so the times of its folders tell whether there is anything to look at. A twin outlives the
//! process and is shared by all sessions, so only the first one pays for making it.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::content::{Identity, set_aside};
use super::damage::{self, holds_loose_objects, is_object, is_repacked};
use super::mirror::{self, Difference, Kind};
use crate::files::pinned;
use crate::rules::Rules;
use crate::spill;

/// Where hard links cannot be had, as across disks.
const MOST_COPIED_BYTES: u64 = 1 << 30;

/// A folder's time of change, unless that is so recent that the clock might not show another.
type Stamp = Option<Duration>;

pub(super) struct Twin {
    original: PathBuf,
    /// Once it has been made.
    place: Option<PathBuf>,
    /// Of its folders, as they were last compared. With none, it is due.
    stamps: HashMap<PathBuf, Stamp>,
    /// Objects that went while no command of ours ran. Another session's may have, so the twin has them until the next repack.
    excused: HashSet<PathBuf>,
    has_failed: bool,
}

impl Twin {
    pub(super) fn new(original: PathBuf) -> Self {
        Self { original, place: None, stamps: HashMap::new(), excused: HashSet::new(), has_failed: false }
    }

    pub(super) fn is_made(&self) -> bool {
        self.place.is_some()
    }

    pub(super) fn is_due(&self) -> bool {
        self.stamps.is_empty() || self.stamps.iter().any(|(folder, known)| known.is_none() || stamp(folder) != *known)
    }

    /// Brings the twin up to date or, if a command `is_suspect` and the original is damaged, the original. Gives what the model
    /// should know.
    pub(super) fn tend(&mut self, rules: &Rules, is_suspect: bool) -> Option<String> {
        let error = match self.reconcile(rules, is_suspect) {
            Ok(note) => return note,
            Err(error) => error,
        };
        self.stamps.retain(|folder, _| !holds_loose_objects(folder));
        let folder = self.original.display();
        let note = format!("The sandbox has no whole copy of {folder} to put back, should a command remove it: {error}.");
        (!std::mem::replace(&mut self.has_failed, true)).then_some(note)
    }

    fn reconcile(&mut self, rules: &Rules, is_suspect: bool) -> io::Result<Option<String>> {
        if let Some(place) = self.place.clone().filter(|_| is_suspect) {
            let _alone = lock(&place)?;
            let (differences, is_other) = (self.compare(&place)?, self.place_in(rules) != place);
            let damage = damage::find(&self.original, &place, &differences, &self.excused, is_other);
            if !damage.is_empty() {
                // Nothing is taken as it is now, because the command may still be at work.
                return Ok(self.put_back(&place, &damage, rules));
            } else if !is_other {
                return self.update(&place, &differences).map(|()| None);
            }
        }
        if !self.original.join("HEAD").exists() {
            *self = Self::new(self.original.clone());
            return Ok(None);
        }
        if !self.is_made() {
            // On an overlay file system, a folder's first change gives it another identity.
            drop(
                pinned::open(&self.original.join("objects"), pinned::Access::Read)
                    .map(|folder| folder.set_modified(SystemTime::now())),
            );
        }
        let place = self.place_in(rules);
        if self.place.as_ref() != Some(&place) {
            *self = Self { place: Some(place.clone()), has_failed: self.has_failed, ..Self::new(self.original.clone()) };
        }
        let _alone = lock(&place)?;
        let differences = self.compare(&place)?;
        self.update(&place, &differences).map(|()| None)
    }

    /// A repository that takes another's place gets a twin of its own.
    fn place_in(&self, rules: &Rules) -> PathBuf {
        let key = format!("{:?}", (&self.original, Identity::of(&self.original.join("objects"))));
        let name = self.original.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        rules.twins().join(format!("{name:.40}-{:.16}", blake3::hash(key.as_bytes()).to_hex()))
    }

    fn compare(&mut self, place: &Path) -> io::Result<Vec<Difference>> {
        let before = std::mem::take(&mut self.stamps);
        mirror::compare(&self.original, place, |inner| {
            // Git LFS has a second level of folders, which are too many to look at around every command.
            if inner.iter().any(|name| name == "lfs") && inner.ancestors().any(holds_loose_objects) {
                return true;
            }
            let folder = self.original.join(inner);
            let now = stamp(&folder);
            let is_spared = holds_loose_objects(inner) && now.is_some() && before.get(&folder) == Some(&now);
            self.stamps.insert(folder, now);
            !is_spared
        })
    }

    fn put_back(&mut self, place: &Path, damage: &[&Difference], rules: &Rules) -> Option<String> {
        self.stamps.clear();
        let outcome = set_aside(&rules.spill, |aside| {
            damage.iter().try_for_each(|Difference { path, original, twin }| {
                if *original == Kind::File {
                    mirror::carry(&self.original.join(path), &aside.join(path), Kind::File, || Ok(()))?;
                }
                mirror::carry(&place.join(path), &self.original.join(path), *twin, || Ok(()))
            })
        });
        let is_news = !matches!(outcome, Ok(None)) || damage.iter().any(|found| found.twin == Kind::File);
        let outcome = outcome.map_err(|error| io::Error::other(format!("{error}; a copy is in {}", place.display())));
        is_news.then(|| super::report(&self.original, outcome))
    }

    fn update(&mut self, place: &Path, differences: &[Difference]) -> io::Result<()> {
        let size = |found: &Difference| self.original.join(&found.path).symlink_metadata().map_or(0, |file| file.len());
        let fits = LazyCell::new(|| differences.iter().map(size).sum::<u64>() <= MOST_COPIED_BYTES);
        let too_large = || io::Error::other("it is larger than 1 GiB, and cannot be linked into Weft's home");
        let (gone, present): (Vec<_>, Vec<_>) = differences.iter().partition(|found| found.original == Kind::Absent);
        for Difference { path, original, .. } in present {
            let (from, to) = (self.original.join(path), place.join(path));
            // Git touches a whole pack when it is asked to write an object that is in it.
            if !(is_object(path) && mirror::retime(&from, &to)) {
                mirror::carry(&from, &to, *original, || fits.then_some(()).ok_or_else(too_large))?;
            }
        }
        self.excused.extend(gone.iter().map(|found| found.path.clone()).filter(|path| is_object(path)));
        self.excused.retain(|path| !self.original.join(path).exists());
        let dropped = if is_repacked(differences) { std::mem::take(&mut self.excused) } else { HashSet::new() };
        let needed: HashSet<&Path> = self.excused.iter().flat_map(|path| path.ancestors()).collect();
        let mut unneeded = gone.iter().map(|found| &found.path).filter(|path| !needed.contains(path.as_path())).chain(&dropped);
        unneeded.try_for_each(|path| mirror::carry(&self.original.join(path), &place.join(path), Kind::Absent, || Ok(())))
    }
}

/// Held against other sessions.
fn lock(place: &Path) -> io::Result<File> {
    let folder = spill::keep(place)?;
    folder.lock().map(|()| folder)
}

fn stamp(folder: &Path) -> Stamp {
    let found = fs::symlink_metadata(folder).ok()?;
    let changed = Duration::new(found.ctime().cast_unsigned(), found.ctime_nsec() as u32);
    let tick = if changed.subsec_nanos() == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
    (UNIX_EPOCH.elapsed().ok()?.abs_diff(changed) > tick).then_some(changed)
}
