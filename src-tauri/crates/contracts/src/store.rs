//! The event log, and small values kept beside it. Calls block, briefly.

use std::sync::Arc;

use serde_json::Value;
use weft_kernel::Key;
use weft_protocol::event::{Event, Millis, Payload, Record, Seq};
use weft_protocol::request::{Failure, FailureKind};
use weft_protocol::session::{EventQuery, ListSessions, SessionId, SessionSummary};

pub const STORE: Key<dyn Store> = Key::new("store");

pub trait Store: Send + Sync {
    /// A new session with a fresh id. It exists from its first append, which starts with `session/start`.
    fn create(&self) -> Result<Box<dyn LogWriter>, StoreError>;

    /// Becomes the session's one writer, across all processes, until the writer is dropped or the process dies.
    fn open(&self, session: &str) -> Result<Box<dyn LogWriter>, StoreError>;

    /// Stores a session from elsewhere with its own id and times. Gives `false`, and changes nothing, if that id is taken.
    fn adopt(&self, session: WholeSession) -> Result<bool, StoreError>;

    fn read(&self, session: &str, query: &EventQuery) -> Result<Vec<Event>, StoreError>;

    fn summary(&self, session: &str) -> Result<SessionSummary, StoreError>;

    fn list(&self, query: &ListSessions) -> Result<Vec<SessionSummary>, StoreError>;

    /// A value that belongs to no session: a grant, a plugin's storage, a cache.
    fn get(&self, space: &str, key: &str) -> Result<Option<Value>, StoreError>;

    /// Sets a value or, with `None`, removes it.
    fn put(&self, space: &str, key: &str, value: Option<&Value>) -> Result<(), StoreError>;

    fn entries(&self, space: &str) -> Result<Vec<(String, Value)>, StoreError>;
}

impl dyn Store {
    /// Every event of one type in a session, oldest first.
    pub fn records<R: Record>(&self, session: &str) -> Result<Vec<Arc<R>>, StoreError> {
        self.select(session, EventQuery::default())
    }

    /// The latest event of one type in a session.
    pub fn latest<R: Record>(&self, session: &str) -> Result<Option<Arc<R>>, StoreError> {
        Ok(self.select(session, EventQuery { tail: Some(true), limit: Some(1), ..EventQuery::default() })?.pop())
    }

    /// Visits the events between two seqs, holding only a page of them at a time.
    pub fn walk(
        &self,
        session: &str,
        mut after: Seq,
        before: Option<Seq>,
        mut visit: impl FnMut(&Event),
    ) -> Result<(), StoreError> {
        loop {
            let page =
                self.read(session, &EventQuery { after: Some(after), before, max_bytes: Some(1 << 20), ..Default::default() })?;
            page.iter().for_each(&mut visit);
            let Some(last) = page.last() else { return Ok(()) };
            after = last.seq;
        }
    }

    fn select<R: Record>(&self, session: &str, query: EventQuery) -> Result<Vec<Arc<R>>, StoreError> {
        let events = self.read(session, &EventQuery { types: Some(vec![R::TYPE.to_owned()]), ..query })?;
        Ok(events.iter().filter_map(|event| R::of(&event.payload).cloned()).collect())
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct WholeSession {
    pub id: SessionId,
    pub pinned: bool,
    pub archived: bool,
    /// From seq 1, without gaps.
    pub events: Vec<Event>,
}

pub trait LogWriter: Send {
    fn session(&self) -> &SessionId;

    /// Commits all or none, so that a killed process loses nothing that this returned. It is on every step's path.
    fn append(&mut self, payloads: Vec<Payload>) -> Result<Vec<Event>, StoreError>;

    /// Makes what was appended survive a power cut. Called at a turn's end.
    fn sync(&mut self) -> Result<(), StoreError>;
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum StoreError {
    #[error("There is no session {0}. `weft sessions list` shows the sessions.")]
    NotFound(SessionId),
    #[error("Session {0} is open in another Weft process. Close it there, or start a new session.")]
    Locked(SessionId),
    /// Names the file, the cause and the cure.
    #[error("{0}")]
    Storage(String),
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::new(FailureKind::Storage, error)
    }
}

/// The clock of the log.
pub fn now() -> Millis {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as Millis)
}
