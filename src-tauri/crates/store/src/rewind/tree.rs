//! A workspace as it was last seen. A scan goes by metadata, as `git status` does, and reads only the files that have changed.

use std::collections::{HashMap, VecDeque};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::{Connection, params};
use weft_contracts::store::StoreError;

use super::coverage::Coverage;
use super::state::{Kind, Stat, State, Transition, bytes_of, path_of};
use super::vault::{MAX_FILE_BYTES, Vault};
use crate::fault::Outcome;

/// The scan goes level by level, so what these leave out is the deepest.
const MAX_ENTRIES: usize = 100_000;
const MAX_BYTES: u64 = 512 << 20;
/// How long one scan reads files that are new to it. The next goes on from there.
const READING_TIME: Duration = Duration::from_secs(3);
const FOLDERS_AT_ONCE: usize = 512;
/// With fewer entries, listing every folder costs less than following them.
const FOLLOWED_FROM: usize = 300;

pub(super) struct Tree {
    /// Of the workspace whose contents these states name.
    pub(super) number: i64,
    coverage: Coverage,
    entries: HashMap<OsString, Entry>,
    scans: u32,
    is_followed: bool,
    /// Another scan of the same listings would find nothing.
    is_settled: bool,
}

#[derive(Clone, Copy)]
struct Entry {
    state: State,
    stamp: i64,
    is_fresh: bool,
    seen_in: u32,
}

/// What one scan found.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) transitions: Vec<Transition>,
    /// What `known` must learn. `Absent` removes a row.
    news: Vec<(PathBuf, i64, State)>,
}

struct Scan<'a> {
    vault: &'a mut Vault,
    found: Findings,
    deadline: Instant,
    /// Whether to take up files that earlier scans had no time for.
    extends: bool,
    entries: usize,
    bytes: u64,
}

impl Tree {
    pub(super) fn load(vault: &Vault, excluded: &[PathBuf]) -> Result<Self, StoreError> {
        let entries = vault.database.read(|sql| {
            let mut select = sql.prepare("SELECT path, stamp, state FROM known WHERE workspace = ?")?;
            let entry = |stamp, state| Entry { state, stamp, is_fresh: false, seen_in: 0 };
            select
                .query_and_then([vault.number], |row| Ok((path_of(row.get(0)?).into(), entry(row.get(1)?, row.get(2)?))))?
                .collect()
        })?;
        Ok(Self {
            number: vault.number,
            coverage: Coverage::new(&vault.root, excluded),
            entries,
            scans: 0,
            is_followed: false,
            is_settled: false,
        })
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// Has the next scan look at every entry, whatever was or was not noticed.
    pub(super) fn doubt(&mut self) {
        self.coverage.listings.forget();
    }

    /// After a failure the tree is ahead of the database, and must be loaded again.
    pub(super) fn scan(&mut self, vault: &mut Vault, extends: bool) -> Result<Findings, StoreError> {
        self.is_followed |= self.entries.len() >= FOLLOWED_FROM;
        if self.is_followed && self.coverage.listings.catch_up() && self.is_settled {
            return Ok(Findings::default());
        }
        self.scans += 1;
        let mut scan =
            Scan { vault, found: Findings::default(), deadline: Instant::now() + READING_TIME, extends, entries: 0, bytes: 0 };
        // With each folder go its mode and whether its parent's entries were unknown until now.
        let mut queue = VecDeque::from([(PathBuf::new(), 0, true)]);
        let mut is_full = false;
        while !queue.is_empty() {
            let batch: Vec<_> = queue.drain(..queue.len().min(FOLDERS_AT_ONCE)).collect();
            let folders: Vec<&Path> = batch.iter().map(|(path, ..)| &**path).collect();
            let mut listings = if is_full { Vec::new() } else { self.coverage.list(&folders) }.into_iter();
            for (folder, mode, is_unknown) in &batch {
                let listing = listings.next().flatten();
                is_full |= listing.as_ref().is_some_and(|listing| scan.entries + queue.len() + listing.len() > MAX_ENTRIES);
                let listing = listing.filter(|_| !is_full);
                let state = if listing.is_some() { State::Folder { mode: *mode } } else { State::UncoveredFolder };
                let were_unknown = self.observe(&mut scan, folder, (0, false), state, *is_unknown) == State::UncoveredFolder;
                for (path, stat) in listing.unwrap_or_default().iter() {
                    match stat.kind {
                        Kind::Folder => queue.push_back((path.clone(), stat.mode, were_unknown)),
                        Kind::File | Kind::Link => self.visit(&mut scan, path, *stat, were_unknown)?,
                    }
                }
            }
        }
        if scan.entries < self.entries.len() {
            self.drop_unseen(&mut scan.found);
        }
        self.is_settled = (self.is_settled || extends) && scan.found.is_empty() && Instant::now() < scan.deadline;
        Ok(scan.found)
    }

    fn visit(&mut self, scan: &mut Scan<'_>, path: &Path, stat: Stat, is_unknown: bool) -> Result<(), StoreError> {
        let fits = stat.size <= MAX_FILE_BYTES && scan.bytes + stat.size <= MAX_BYTES;
        let in_time = |scan: &Scan<'_>| Instant::now() < scan.deadline;
        let entry = self.entries.get_mut(path.as_os_str());
        let was_covered = entry.as_ref().is_some_and(|entry| !entry.state.is_uncovered());
        let is_as_it_was = |entry: &Entry| match was_covered {
            true => entry.stamp == stat.stamp && !entry.is_fresh,
            false => entry.stamp == stat.stamp && !(scan.extends && fits && in_time(scan)),
        };
        if let Some(entry) = entry.filter(|entry| is_as_it_was(entry)) {
            entry.seen_in = self.scans;
            scan.entries += 1;
            scan.bytes += if was_covered { stat.size } else { 0 };
            return Ok(());
        }
        let state =
            if was_covered || (fits && in_time(scan)) { scan.vault.capture_as(path, stat)? } else { State::UncoveredFile };
        if state != State::Absent {
            scan.bytes += if state.is_uncovered() { 0 } else { stat.size };
            self.observe(scan, path, (stat.stamp, stat.is_fresh), state, is_unknown);
        }
        Ok(())
    }

    /// Gives the state that it replaces. Coming into view is no change.
    fn observe(
        &mut self,
        scan: &mut Scan<'_>,
        path: &Path,
        (stamp, is_fresh): (i64, bool),
        state: State,
        is_unknown: bool,
    ) -> State {
        scan.entries += 1;
        let old = self.entries.insert(path.into(), Entry { state, stamp, is_fresh, seen_in: self.scans });
        if old.is_none_or(|old| (old.state, old.stamp, old.is_fresh) != (state, stamp, is_fresh)) {
            scan.found.news.push((path.to_owned(), if is_fresh && !state.is_uncovered() { 0 } else { stamp }, state));
        }
        let before = old.map_or(if is_unknown { State::UncoveredFolder } else { State::Absent }, |old| old.state);
        let has_changed = match before {
            State::UncoveredFolder => old.is_some() && !state.is_folder(),
            State::UncoveredFile => old.is_some_and(|old| old.stamp != stamp),
            _ => before != state,
        };
        if has_changed {
            if !state.is_folder() {
                self.coverage.reconsider(path);
            }
            scan.found.transitions.push(Transition { path: path.to_owned(), before, after: state });
        }
        before
    }

    /// Going out of view is no deletion.
    fn drop_unseen(&mut self, found: &mut Findings) {
        let unseen: Vec<_> = self.entries.extract_if(|_, entry| entry.seen_in != self.scans).collect();
        for (path, Entry { state, .. }) in unseen {
            let path = PathBuf::from(path);
            let nearest = path.ancestors().find_map(|folder| self.entries.get(folder.as_os_str()));
            if nearest.is_none_or(|folder| folder.state != State::UncoveredFolder) {
                self.coverage.reconsider(&path);
                found.transitions.push(Transition { path: path.clone(), before: state, after: State::Absent });
            }
            found.news.push((path, 0, State::Absent));
        }
    }
}

impl Findings {
    pub(super) fn is_empty(&self) -> bool {
        self.news.is_empty()
    }

    pub(super) fn save(&self, sql: &Connection, workspace: i64) -> Outcome<()> {
        let mut replace = sql.prepare_cached("REPLACE INTO known VALUES (?, ?, ?, ?)")?;
        let mut delete = sql.prepare_cached("DELETE FROM known WHERE workspace = ? AND path = ?")?;
        for (path, stamp, state) in &self.news {
            match state {
                State::Absent => delete.execute(params![workspace, bytes_of(path)])?,
                _ => replace.execute(params![workspace, bytes_of(path), stamp, state])?,
            };
        }
        Ok(())
    }
}
