//! Sessions, put together again from the rows that a damaged file still holds.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use rusqlite::types::Value::{Blob, Integer, Null, Text};
use weft_contracts::store::{Store, StoreError, WholeSession};
use weft_contracts::surface::Surface;
use weft_protocol::event::{Event, Payload, Record, Seq};
use weft_protocol::history::Rescued;
use weft_protocol::message::{Part, ToolResult};
use weft_protocol::session::{Notice, SessionSettings, SessionStart};

use super::pages;
use crate::event_log::{EventLog, events, fresh_id};

/// A gap this long comes of a damaged key, not of lost events.
const MAX_GAP: Seq = 100_000;

/// The rows that were found, told apart by the types of their columns.
#[derive(Default)]
pub(super) struct Remains {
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
    pub(super) fn carve(path: &Path) -> std::io::Result<Self> {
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

    pub(super) fn pour_into(mut self, log: &EventLog, rescued: &mut Rescued) -> Result<(), StoreError> {
        for (space, key, value) in &self.values {
            log.put(space, key, Some(value))?;
        }
        // By number, so that a parent comes before its subagents.
        while let Some((number, stored)) = self.events.pop_first() {
            let events = stored.into_iter().filter_map(|(seq, event)| self.decode(seq, event)).collect();
            if let Some(session) = mend(log, self.rows.remove(&number), events, &mut rescued.lost_events) {
                rescued.sessions += usize::from(log.adopt(session)?);
            }
        }
        log.database.sync()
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
