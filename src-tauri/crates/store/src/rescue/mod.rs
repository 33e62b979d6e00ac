//! Checking the databases, and saving what a damaged log still holds. The damaged file is moved, never written.

mod pages;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rusqlite::types::Value::{Blob, Integer, Null, Text};
use weft_contracts::store::{Store, StoreError, WholeSession, now};
use weft_contracts::surface::Surface;
use weft_protocol::CommandError;
use weft_protocol::event::{Event, Payload, Record, Seq};
use weft_protocol::history::{Rescued, StoreHealth};
use weft_protocol::message::{Part, ToolResult};
use weft_protocol::session::{Notice, SessionSettings, SessionStart};

use crate::database::{Database, with_suffix};
use crate::event_log::{EventLog, events, fresh_id};
use crate::fault::{Fault, Outcome};
use crate::private_files::Lock;
use crate::{Reply, rewind};

/// A gap this long comes of a damaged key, not of lost events.
const MAX_GAP: Seq = 100_000;

pub(crate) fn check(log: &EventLog) -> StoreHealth {
    let snapshots = rewind::database(log);
    let (sessions, of_snapshots) = (check_log(log), check_file(&snapshots));
    StoreHealth {
        path: log.database.path().to_owned(),
        bytes: log.database.bytes() + snapshots.bytes(),
        sessions: *sessions.as_ref().unwrap_or(&0),
        problems: sessions.err().into_iter().chain(of_snapshots.err()).map(|error| error.to_string()).collect(),
    }
}

/// How many sessions there are, if every event can be read.
fn check_log(log: &EventLog) -> Result<usize, StoreError> {
    check_file(&log.database)?;
    log.database.read(|sql| {
        sql.prepare("SELECT * FROM events")?
            .query_and_then([], |row| events::decode(sql, row))?
            .try_for_each(|event| event.map(drop))?;
        Ok(sql.query_row("SELECT count(*) FROM sessions WHERE parent IS NULL", [], |row| row.get::<_, u32>(0))? as usize)
    })
}

fn check_file(database: &Database) -> Result<(), StoreError> {
    let verdict = |sql: &Connection| -> Outcome<()> {
        match sql.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))? {
            verdict if verdict == "ok" => Ok(()),
            verdict => Err(Fault::Damaged(verdict.lines().last().unwrap_or_default().to_owned())),
        }
    };
    if database.bytes() == 0 { Ok(()) } else { database.read(verdict) }
}

pub(crate) fn rescue(log: &EventLog) -> Reply<Rescued> {
    let mut rescued = Rescued::default();
    let snapshots = rewind::database(log);
    if is_damaged(&snapshots, check_file(&snapshots))? {
        rescued.set_aside.push(set_aside(&snapshots)?);
    }
    if !is_damaged(&log.database, check_log(log).map(drop))? {
        return Ok(rescued);
    }
    let mut remains = Remains::carve(log.database.path())?;
    rescued.set_aside.push(set_aside(&log.database)?);
    for (space, key, value) in &remains.values {
        log.put(space, key, Some(value))?;
    }
    // By number, so that a parent comes before its subagents.
    while let Some((number, stored)) = remains.events.pop_first() {
        let events = stored.into_iter().filter_map(|(seq, event)| remains.decode(seq, event)).collect();
        if let Some(session) = mend(log, remains.rows.remove(&number), events, &mut rescued.lost_events) {
            rescued.sessions += usize::from(log.adopt(session)?);
        }
    }
    log.database.sync()?;
    Ok(rescued)
}

/// Any other failure, such as a newer format, is no reason to move the file.
fn is_damaged(database: &Database, checked: Result<(), StoreError>) -> Result<bool, StoreError> {
    checked.map(|()| false).or_else(|error| if database.is_damaged() { Ok(true) } else { Err(error) })
}

fn set_aside(database: &Database) -> Reply<PathBuf> {
    let path = database.path();
    for lock in fs::read_dir(database.locks()).into_iter().flatten() {
        if Lock::take(lock?.path())?.is_none() {
            return Err(CommandError::new("A session is open. Quit Weft's window and its other runs, then try again."));
        }
    }
    let aside = with_suffix(path, &format!(".damaged-{}", now()));
    for suffix in ["", "-wal", "-shm"].into_iter().filter(|suffix| with_suffix(path, suffix).exists()) {
        fs::rename(with_suffix(path, suffix), with_suffix(&aside, suffix))?;
    }
    database.close();
    Ok(aside)
}

/// The rows that were found, told apart by the types of their columns.
#[derive(Default)]
struct Remains {
    events: BTreeMap<i64, BTreeMap<Seq, StoredEvent>>,
    headers: HashMap<Vec<u8>, Vec<u8>>,
    rows: HashMap<i64, SessionRow>,
    values: Vec<(String, String, serde_json::Value)>,
}

struct StoredEvent {
    time: i64,
    name: String,
    encoding: i64,
    data: Vec<u8>,
}

struct SessionRow {
    session: WholeSession,
    start: SessionStart,
    settings: Option<SessionSettings>,
}

impl Remains {
    fn carve(path: &Path) -> std::io::Result<Self> {
        let mut remains = Self::default();
        pages::carve(path, |rowid, columns| match &columns[..] {
            [Null, Integer(time), Text(name), Integer(encoding), Blob(data)] => {
                let event = StoredEvent { time: *time, name: name.clone(), encoding: *encoding, data: data.clone() };
                remains.events.entry(rowid >> events::SEQ_BITS).or_default().insert(rowid as Seq & events::LAST_SEQ, event);
            }
            [Blob(hash), Blob(data)] => drop(remains.headers.insert(hash.clone(), data.clone())),
            [Null, Text(id), parent, Text(workspace), _, Text(settings), _, _, Integer(pinned), Integer(archived)] => {
                let session = WholeSession { id: id.clone(), pinned: *pinned != 0, archived: *archived != 0, events: Vec::new() };
                let parent = if let Text(parent) = parent { Some(parent.clone()) } else { None };
                let (start, settings) =
                    (SessionStart { workspace: workspace.into(), parent }, serde_json::from_str(settings).ok());
                remains.rows.insert(rowid, SessionRow { session, start, settings });
            }
            [Text(space), Text(key), Text(value)] => {
                remains.values.extend(serde_json::from_str(value).ok().map(|value| (space.clone(), key.clone(), value)));
            }
            _ => {}
        })?;
        Ok(remains)
    }

    fn decode(&self, seq: Seq, StoredEvent { time, name, encoding, data }: StoredEvent) -> Option<Event> {
        let json = match encoding {
            events::PLAIN => data,
            events::COMPRESSED => events::decompress(&data).ok()?,
            _ => events::decompress(self.headers.get(&data)?).ok()?,
        };
        Some(Event { seq, time: time as u64, payload: Payload::decode(&name, &json).ok()? })
    }
}

/// Makes a session that can be continued. Events keep their seqs, since they name each other by them.
fn mend(log: &EventLog, row: Option<SessionRow>, found: Vec<Event>, lost: &mut usize) -> Option<WholeSession> {
    let time = found.first()?.time;
    let logged_start = SessionStart::of(&found[0].payload).map(|start| SessionStart::clone(start));
    let (mut session, row_start, settings) =
        row.map_or_else(Default::default, |row| (row.session, Some(row.start), row.settings));
    if !crate::event_log::is_valid_id(&session.id) {
        session.id = fresh_id();
    }
    // With no workspace it can be read, if not continued.
    let mut start = logged_start.or(row_start).unwrap_or(SessionStart { workspace: PathBuf::new(), parent: None });
    start.parent = start.parent.filter(|parent| log.summary(parent).is_ok());
    session.events.push(Event { seq: 1, time, payload: start.into() });

    let answered: HashSet<_> = found.iter().filter_map(|event| Some(ToolResult::of(&event.payload)?.id.clone())).collect();
    let has_settings = found.iter().any(|event| SessionSettings::of(&event.payload).is_some());
    let mut settings =
        (!has_settings).then(|| settings.unwrap_or(SessionSettings { preset: "standard".to_owned(), ..Default::default() }));
    let mut surface = Surface::default();
    for event in found.into_iter().filter(|event| event.seq > 1) {
        let gap = session.events.len() as Seq + 1..event.seq;
        if gap.end - gap.start > MAX_GAP {
            break;
        }
        *lost += gap.clone().count();
        let text = "Part of this session was lost when its database was damaged.".to_owned();
        let unanswered = if gap.is_empty() { Vec::new() } else { surface.open_calls() };
        let results = unanswered.into_iter().filter(|call| !answered.contains(&call.id)).map(|call| {
            ToolResult {
                id: call.id,
                name: call.name,
                content: vec![Part::Text(text.clone())],
                is_error: true,
                ..Default::default()
            }
            .into()
        });
        let stand_ins = results
            .chain(std::iter::from_fn(|| settings.take().map(Payload::from)))
            .chain([Notice { source: "store".to_owned(), text: text.clone(), is_error: true }.into()])
            .chain(std::iter::repeat(Payload::Unknown { name: "lost".to_owned(), data: Default::default() }));
        let time = event.time;
        for event in gap.zip(stand_ins).map(|(seq, payload)| Event { seq, time, payload }).chain([event]) {
            surface.apply(&event);
            session.events.push(event);
        }
    }
    Some(session)
}
