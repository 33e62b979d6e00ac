use weft_contracts::store::{LogWriter, Store, StoreError, WholeSession, now};
use weft_protocol::event::{Event, Payload, Seq};
use weft_protocol::session::{SessionId, SessionSummary};

use super::events::{self, LAST_SEQ};
use super::{EventLog, sessions};
use crate::private_files::Lock;
use crate::search::index;

/// Being the only writer, it can keep the session's row and its last seq in memory, so that a step's append is one insert.
pub(super) struct Writer {
    log: EventLog,
    id: SessionId,
    /// The session's number and row, once it exists.
    stored: Option<(i64, SessionSummary)>,
    last: Seq,
    /// Whether it has appended since the last `sync`, and so has put the session in the search index's backlog.
    unsettled: bool,
    _lock: Lock,
}

impl Writer {
    pub(super) fn create(log: &EventLog, id: SessionId) -> Result<Self, StoreError> {
        Ok(Self { _lock: log.lock(&id)?, log: log.clone(), id, stored: None, last: 0, unsettled: false })
    }

    pub(super) fn open(log: &EventLog, id: &str) -> Result<Self, StoreError> {
        let mut writer = Self::create(log, id.to_owned())?;
        (writer.stored, writer.last) = log.database.read(|sql| {
            let number = sessions::number_of(sql, id)?;
            Ok((Some((number, sessions::get(sql, number)?)), events::last_seq(sql, number)?))
        })?;
        Ok(writer)
    }

    pub(super) fn adopt(log: &EventLog, session: WholeSession) -> Result<(), StoreError> {
        let mut writer = Self::create(log, session.id)?;
        if !super::is_valid_id(&writer.id) {
            return Err(writer.refusal("an id has up to 128 letters, digits, dashes and underscores"));
        }
        if let Some(Payload::SessionStart(start)) = session.events.first().map(|event| &event.payload)
            && let Some(parent) = &start.parent
            && let Err(StoreError::NotFound(_)) = log.summary(parent)
        {
            return Err(writer.refusal(&format!("it is a subagent of session {parent}, which must be imported first")));
        }
        if let Some((due, event)) = (1..).zip(&session.events).find(|(due, event)| event.seq != *due) {
            return Err(writer.refusal(&format!("event {} stands where event {due} should", event.seq)));
        }
        writer.commit(&session.events, session.pinned, session.archived)?;
        writer.settle()?;
        log.database.keep_wal_short();
        Ok(())
    }

    fn commit(&mut self, new: &[Event], pinned: bool, archived: bool) -> Result<(), StoreError> {
        let last = self.last + new.len() as Seq;
        if last > LAST_SEQ {
            return Err(self.refusal(&format!("a session holds at most {LAST_SEQ} events; start a new one")));
        }
        let changed = match &self.stored {
            Some((_, summary)) => sessions::project(summary, new),
            None => {
                let begun = new.first().and_then(|first| sessions::begin(&self.id, first));
                let begun = begun.ok_or_else(|| self.refusal("it does not begin with `session/start`"))?;
                Some(SessionSummary { pinned, archived, ..sessions::project(&begun, new).unwrap_or(begun) })
            }
        };
        let number = self.log.database.write(|sql| {
            let mut number = self.stored.as_ref().map_or(0, |(number, _)| *number);
            match &changed {
                Some(summary) if self.stored.is_none() => number = sessions::insert(sql, summary)?,
                Some(summary) => sessions::update(sql, number, summary)?,
                None => {}
            }
            if !self.unsettled {
                index::defer(sql, number, self.last)?;
            }
            events::insert(sql, number, new).map(|()| number)
        })?;
        (self.last, self.unsettled) = (last, true);
        if let Some(summary) = changed {
            self.stored = Some((number, summary));
            self.log.bus.stale("sessions", None);
        }
        Ok(())
    }

    fn settle(&mut self) -> Result<(), StoreError> {
        if let (true, Some((number, _))) = (self.unsettled, &self.stored) {
            index::settle(&self.log.database, *number)?;
            self.unsettled = false;
        }
        Ok(())
    }

    fn refusal(&self, reason: &str) -> StoreError {
        StoreError::Storage(format!("Session {} cannot be stored: {reason}.", self.id))
    }
}

impl LogWriter for Writer {
    fn session(&self) -> &SessionId {
        &self.id
    }

    fn append(&mut self, payloads: Vec<Payload>) -> Result<Vec<Event>, StoreError> {
        let time = now();
        let events: Vec<Event> = (self.last + 1..).zip(payloads).map(|(seq, payload)| Event { seq, time, payload }).collect();
        if !events.is_empty() {
            self.commit(&events, false, false)?;
        }
        Ok(events)
    }

    fn sync(&mut self) -> Result<(), StoreError> {
        // The events are safe without their index, and the next search takes up what is left of the backlog.
        if let Err(error) = self.settle() {
            log::warn!("session {} is not indexed yet: {error}", self.id);
        }
        self.log.database.sync()
    }
}
