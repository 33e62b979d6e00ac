//! The `store` row: every session's events, and the list of sessions that they add up to.

pub(crate) mod events;
pub(crate) mod sessions;
mod writer;

use std::ops::Range;
use std::sync::Arc;

use rusqlite::{OptionalExtension, params};
use serde_json::Value;
use weft_contracts::api::API;
use weft_contracts::bus::{BUS, Bus};
use weft_contracts::home::HOME;
use weft_contracts::store::{LogWriter, STORE, Store, StoreError, WholeSession};
use weft_kernel::{Ctx, Key, NoConfig, Plugin, SetupError};
use weft_protocol::CommandError;
use weft_protocol::event::{Event, Record, Seq};
use weft_protocol::session::{EventQuery, GetSession, ListSessions, ReadEvents, SessionId, SessionSummary, TurnStart};

use crate::database::Database;
use crate::fault::Fault;
use crate::private_files::Lock;
use writer::Writer;

/// The store as this crate's other rows need it, with its tables in reach.
pub(crate) const EVENT_LOG: Key<EventLog> = Key::new("eventLog");

pub(crate) const MIGRATIONS: &[&str] = &[include_str!("schema-1.sql")];

pub(crate) fn plugin() -> Plugin {
    let plugin = Plugin::new("store", "Keeps every session's events in SQLite.", apply);
    plugin.inject(HOME).inject(API).inject(BUS).provides(STORE).provides(EVENT_LOG)
}

async fn apply(ctx: Ctx, _: NoConfig) -> Result<(), SetupError> {
    let database = Database::new(ctx.get(HOME)?.root.join("weft.db"), MIGRATIONS);
    let log = Arc::new(EventLog { database: database.clone(), bus: ctx.get(BUS)? });
    ctx.effect("close the database", async move { database.close() })?;
    let api = ctx.get(API)?;
    api.handle(&ctx, &log, |log, query: ListSessions| async move { Ok(log.list(&query)?) })?;
    api.handle(&ctx, &log, |log, get: GetSession| async move { Ok(log.summary(&get.session)?) })?;
    api.handle(&ctx, &log, |log, read: ReadEvents| async move { Ok(log.read(&read.session, &read.query)?) })?;
    ctx.provide(STORE, log.clone() as Arc<dyn Store>)?;
    Ok(ctx.provide(EVENT_LOG, log)?)
}

#[derive(Clone)]
pub(crate) struct EventLog {
    pub(crate) database: Arc<Database>,
    pub(crate) bus: Arc<Bus>,
}

impl EventLog {
    /// A session and its subagents at every depth, parents first.
    pub(crate) fn family(&self, session: &str) -> Result<Vec<SessionSummary>, StoreError> {
        let mut family = vec![self.summary(session)?];
        let mut next = 0;
        while let Some(parent) = family.get(next).map(|member| member.id.clone()) {
            family.extend(self.list(&ListSessions { parent: Some(parent), ..ListSessions::default() })?.into_iter().rev());
            next += 1;
        }
        Ok(family)
    }

    /// The seq and the number of each turn's start, undone turns aside.
    pub(crate) fn turns(&self, session: &str) -> Result<Vec<(Seq, u32)>, StoreError> {
        let starts =
            self.read(session, &EventQuery { types: Some(vec![TurnStart::TYPE.to_owned()]), ..EventQuery::default() })?;
        Ok(starts.iter().filter_map(|event| Some((event.seq, TurnStart::of(&event.payload)?.turn))).collect())
    }

    /// The seqs from a turn's start up to the next one's.
    pub(crate) fn span_of_turn(&self, session: &str, turn: u32) -> Result<Range<Seq>, CommandError> {
        let turns = self.turns(session)?;
        let Some(at) = turns.iter().position(|(_, number)| *number == turn) else {
            return Err(CommandError::new(match turns.last() {
                Some((_, last)) => format!("Session {session} has no turn {turn}. Its turns are 1 to {last}."),
                None => format!("Session {session} has no turns."),
            }));
        };
        Ok(turns[at].0..turns.get(at + 1).map_or(events::LAST_SEQ, |(next, _)| *next))
    }

    pub(crate) fn lock(&self, session: &str) -> Result<Lock, StoreError> {
        let path = self.database.lock_path(&format!("session {session}"));
        let lock = Lock::take(path.clone()).map_err(|error| Fault::from(error).explain(&path))?;
        lock.ok_or_else(|| StoreError::Locked(session.to_owned()))
    }
}

/// Short enough to type, and random, so that sessions exported from two machines do not collide.
pub(crate) fn fresh_id() -> SessionId {
    uuid::Uuid::new_v4().simple().to_string()[..12].to_owned()
}

/// An id names folders too.
pub(crate) fn is_valid_id(id: &str) -> bool {
    (1..=128).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

impl Store for EventLog {
    fn create(&self) -> Result<Box<dyn LogWriter>, StoreError> {
        Ok(Box::new(Writer::create(self, fresh_id())?))
    }

    fn open(&self, session: &str) -> Result<Box<dyn LogWriter>, StoreError> {
        Ok(Box::new(Writer::open(self, session)?))
    }

    fn adopt(&self, session: WholeSession) -> Result<bool, StoreError> {
        match self.summary(&session.id) {
            Err(StoreError::NotFound(_)) => Writer::adopt(self, session).map(|()| true),
            present => present.map(|_| false),
        }
    }

    fn read(&self, session: &str, query: &EventQuery) -> Result<Vec<Event>, StoreError> {
        self.database.read(|sql| events::select(sql, sessions::number_of(sql, session)?, query))
    }

    fn summary(&self, session: &str) -> Result<SessionSummary, StoreError> {
        self.database.read(|sql| sessions::get(sql, sessions::number_of(sql, session)?))
    }

    fn list(&self, query: &ListSessions) -> Result<Vec<SessionSummary>, StoreError> {
        self.database.read(|sql| sessions::list(sql, query))
    }

    fn get(&self, space: &str, key: &str) -> Result<Option<Value>, StoreError> {
        self.database.read(|sql| {
            let mut select = sql.prepare_cached("SELECT value FROM kept WHERE space = ? AND key = ?")?;
            let text: Option<String> = select.query_row([space, key], |row| row.get(0)).optional()?;
            Ok(text.map(|text| serde_json::from_str(&text)).transpose()?)
        })
    }

    fn put(&self, space: &str, key: &str, value: Option<&Value>) -> Result<(), StoreError> {
        self.database.write(|sql| {
            match value {
                Some(value) => sql.execute("REPLACE INTO kept VALUES (?, ?, ?)", params![space, key, value.to_string()])?,
                None => sql.execute("DELETE FROM kept WHERE space = ? AND key = ?", [space, key])?,
            };
            Ok(())
        })
    }

    fn entries(&self, space: &str) -> Result<Vec<(String, Value)>, StoreError> {
        self.database.read(|sql| {
            let mut select = sql.prepare_cached("SELECT key, value FROM kept WHERE space = ? ORDER BY key")?;
            select.query_and_then([space], |row| Ok((row.get(0)?, serde_json::from_str(row.get_ref(1)?.as_str()?)?)))?.collect()
        })
    }
}
