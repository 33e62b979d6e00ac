//! Looks at one workspace before and after each call that may write, and records the difference. Everything here blocks.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::params;
use tokio_util::sync::CancellationToken;
use weft_contracts::store::{StoreError, now};
use weft_protocol::event::Seq;
use weft_protocol::session::SessionId;

use super::coverage::Coverage;
use super::ledger::{self, Author, Witness};
use super::state::{Stat, State, Transition};
use super::tree::Tree;
use super::vault::{Vault, folders_above};
use super::{Snapshots, collect, killed};
use crate::fault::Fault;
use crate::private_files::Lock;

/// A scan of this many entries is quicker than handing it to another thread.
const QUICK_ENTRIES: usize = 200;

pub(super) struct Watcher {
    snapshots: Arc<Snapshots>,
    root: PathBuf,
    tree: Option<Tree>,
    turns: HashMap<SessionId, OpenTurn>,
    windows: Vec<Window>,
}

/// A top-level session's turn, from its first call that may write. Its row keeps the collector away from the workspace.
struct OpenTurn {
    number: i64,
    seq: Seq,
    has_scanned: bool,
    has_changed: bool,
    _lock: Lock,
}

pub(super) struct Opening {
    pub(super) id: u64,
    pub(super) agent: SessionId,
    pub(super) session: SessionId,
    pub(super) turn: Seq,
    /// The one file that the call can write, if that is known.
    pub(super) file: Option<PathBuf>,
    pub(super) is_over: CancellationToken,
}

/// The time during which one call, job or terminal runs.
struct Window {
    id: u64,
    /// Whose turn it ends with, at the latest.
    agent: Option<SessionId>,
    author: Author,
    /// For a file tool: its file and the folders that it would make, as they were.
    named: Vec<(PathBuf, State)>,
}

impl Watcher {
    pub(super) fn new(snapshots: &Arc<Snapshots>, root: &Path) -> Self {
        Self { snapshots: snapshots.clone(), root: root.to_owned(), tree: None, turns: HashMap::new(), windows: Vec::new() }
    }

    /// Whether a call of this session can be watched without leaving the async thread.
    pub(super) fn is_quick(&self, session: &str) -> bool {
        self.turns.contains_key(session) && self.tree.as_ref().is_some_and(|tree| tree.len() <= QUICK_ENTRIES)
    }

    pub(super) fn open(&mut self, Opening { id, agent, session, turn, file, is_over }: Opening) -> Result<(), StoreError> {
        let mut vault = self.begin_turn(&session, turn)?;
        let started = now();
        let mut named = Vec::new();
        match file.as_deref().map(|file| within(&self.root, file)) {
            Some(None) => return Ok(()),
            Some(Some(file)) => {
                let missing = folders_above(&file).filter(|folder| Stat::at(&self.root.join(folder)).is_none());
                named.extend(missing.map(|folder| (folder.to_owned(), State::Absent)));
                named.push((file.clone(), vault.capture(&file)?));
                vault.commit(|_| Ok(()))?;
            }
            None => {
                if self.turns.get(&session).is_some_and(|open| !open.has_scanned) {
                    self.tree.iter_mut().for_each(Tree::doubt);
                }
                self.scan(&mut vault, true)?;
                if let Some(open) = self.turns.get_mut(&session).filter(|open| !open.has_scanned) {
                    vault.commit(|sql| Ok(sql.execute("UPDATE open_turns SET scanned = 1 WHERE session = ?", [&session])?))?;
                    open.has_scanned = true;
                }
            }
        }
        if !is_over.is_cancelled() {
            let witness = if file.is_some() { Witness::Tool } else { Witness::Command };
            self.windows.push(Window { id, agent: Some(agent), author: Author { session, turn, started, witness }, named });
        }
        Ok(())
    }

    /// The call that started it has looked at the workspace already.
    pub(super) fn open_job(&mut self, id: u64, session: SessionId) -> Result<(), StoreError> {
        let turn = self.snapshots.latest_turn(&session)?;
        self.begin_turn(&session, turn)?;
        let author = Author { session, turn, started: now(), witness: Witness::Job };
        self.windows.push(Window { id, agent: None, author, named: Vec::new() });
        Ok(())
    }

    /// One job, or all of them.
    pub(super) fn close_jobs(&mut self, id: Option<u64>) -> Result<(), StoreError> {
        let is_meant = |window: &&Window| window.author.witness == Witness::Job && id.is_none_or(|id| id == window.id);
        while let Some((id, session)) =
            self.windows.iter().find(is_meant).map(|window| (window.id, window.author.session.clone()))
        {
            self.close(id)?;
            self.settle(&session)?;
        }
        Ok(())
    }

    /// Records what jobs have done so far, and then keeps what `work` does from being put down to them.
    pub(super) fn apart_from_jobs<T>(&mut self, work: impl FnOnce() -> T) -> Result<T, StoreError> {
        let Some(job) = self.windows.iter().find(|window| window.author.witness == Witness::Job) else { return Ok(work()) };
        let Author { session, turn, .. } = job.author.clone();
        let mut vault = self.begin_turn(&session, turn)?;
        self.scan(&mut vault, false)?;
        let value = work();
        let jobs: Vec<_> = self.windows.extract_if(.., |window| window.author.witness == Witness::Job).collect();
        self.scan(&mut vault, false).unwrap_or_else(|error| log::warn!("{error}"));
        self.windows.extend(jobs);
        Ok(value)
    }

    pub(super) fn close(&mut self, id: u64) -> Result<(), StoreError> {
        let Some(at) = self.windows.iter().position(|window| window.id == id) else { return Ok(()) };
        let (author, named) = (self.windows[at].author.clone(), std::mem::take(&mut self.windows[at].named));
        let recorded = self.begin_turn(&author.session, author.turn).and_then(|mut vault| match author.witness {
            Witness::Tool => self.compare(&mut vault, &author, named),
            _ => self.scan(&mut vault, false),
        });
        self.windows.remove(at);
        recorded
    }

    /// After the turn of `agent`, which is `session` itself or one of its subagents.
    pub(super) fn end_turn(&mut self, agent: &str, session: &str) -> Result<(), StoreError> {
        while let Some(cut_short) = self.windows.iter().find(|window| window.agent.as_deref() == Some(agent)) {
            self.close(cut_short.id)?;
        }
        self.settle(session)
    }

    /// Makes the session's changes survive a power cut, and closes its turn unless something of it still runs.
    fn settle(&mut self, session: &str) -> Result<(), StoreError> {
        let Some(turn) = self.turns.get_mut(session) else { return Ok(()) };
        let (number, has_changed, database) = (turn.number, std::mem::take(&mut turn.has_changed), &self.snapshots.database);
        let closed = self.windows.iter().all(|window| window.author.session != session).then(|| self.turns.remove(session));
        if closed.is_some() {
            database.write(|sql| Ok(sql.execute("DELETE FROM open_turns WHERE session = ?", [session])?))?;
        }
        if has_changed {
            database.sync()?;
        }
        closed.map_or(Ok(()), |_| collect::if_due(database, number))
    }

    fn begin_turn(&mut self, session: &str, seq: Seq) -> Result<Vault, StoreError> {
        let database = &self.snapshots.database;
        if let Some(open) = self.turns.get_mut(session) {
            // A background subagent can keep a turn open into the next.
            if open.seq < seq {
                database.write(|sql| {
                    Ok(sql.execute("UPDATE open_turns SET turn = ? WHERE session = ?", params![seq as i64, session])?)
                })?;
                open.seq = seq;
            }
            return Ok(Vault::new(database, open.number, &self.root));
        }
        killed::settle(&self.snapshots, &self.root)?;
        let path = killed::turn_lock(&self.snapshots, session);
        let lock = Lock::wait(path.clone()).map_err(|error| Fault::from(error).explain(&path))?;
        let number = database.write(|sql| {
            let number = Vault::register(sql, &self.root)?;
            sql.execute("REPLACE INTO open_turns VALUES (?, ?, ?, ?, 0)", params![session, number, seq as i64, now() as i64])?;
            Ok(number)
        })?;
        self.turns.insert(session.to_owned(), OpenTurn { number, seq, has_scanned: false, has_changed: false, _lock: lock });
        Ok(Vault::new(database, number, &self.root))
    }

    /// Each session that has a command running or, failing that, a job.
    fn suspects(&self) -> Result<Vec<Author>, StoreError> {
        let running = || self.windows.iter().map(|window| &window.author);
        let witness = if running().any(|author| author.witness == Witness::Command) { Witness::Command } else { Witness::Job };
        let mut authors: Vec<Author> = Vec::new();
        for author in running().filter(|author| author.witness == witness) {
            if authors.iter().all(|other| other.session != author.session) {
                let turn = if witness == Witness::Job { self.snapshots.latest_turn(&author.session)? } else { author.turn };
                authors.push(Author { turn, ..author.clone() });
            }
        }
        Ok(authors)
    }

    fn scan(&mut self, vault: &mut Vault, extends: bool) -> Result<(), StoreError> {
        let loaded = self.tree.take().filter(|tree| tree.number == vault.number);
        let mut tree = loaded.map_or_else(|| Tree::load(vault, &self.snapshots.excluded), Ok)?;
        let found = tree.scan(vault, extends)?;
        let authors = if found.transitions.is_empty() { Vec::new() } else { self.suspects()? };
        if !found.is_empty() {
            vault.commit(|sql| {
                found.save(sql, tree.number)?;
                authors.iter().try_for_each(|author| ledger::record(sql, tree.number, author, &found.transitions))
            })?;
        }
        authors.iter().for_each(|author| self.announce(&author.session));
        self.tree = Some(tree);
        Ok(())
    }

    fn compare(&mut self, vault: &mut Vault, author: &Author, named: Vec<(PathBuf, State)>) -> Result<(), StoreError> {
        let mut transitions = Vec::new();
        for (path, before) in named {
            let after = vault.capture(&path)?;
            transitions.extend((after != before || after.is_uncovered()).then_some(Transition { path, before, after }));
        }
        if !transitions.is_empty() {
            let number = vault.number;
            vault.commit(|sql| ledger::record(sql, number, author, &transitions))?;
            self.announce(&author.session);
        }
        Ok(())
    }

    fn announce(&mut self, session: &str) {
        self.turns.get_mut(session).into_iter().for_each(|turn| turn.has_changed = true);
        self.snapshots.log.bus.stale("changes", Some(session));
    }
}

/// The workspace's path of the file that a write to `file` reaches, unless that is outside it.
fn within(root: &Path, file: &Path) -> Option<PathBuf> {
    Some(file.strip_prefix(root).ok()?.to_owned()).filter(|path| Coverage::sees(path) && path.file_name().is_some())
}
