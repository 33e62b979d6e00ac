//! The `sessions` table: a projection of the events, with the user's pin and archive marks.

use rusqlite::types::Value as SqlValue;
use rusqlite::{Connection, OptionalExtension, Row, params, params_from_iter};
use weft_contracts::store::StoreError;
use weft_protocol::event::{Event, Payload};
use weft_protocol::message::{Part, UserMessage};
use weft_protocol::session::{ListSessions, SessionSummary};

use crate::fault::{Fault, Outcome};

const TITLE_CHARACTERS: usize = 80;

/// The row of a session that `first` begins, if it is a `session/start`.
pub(super) fn begin(id: &str, first: &Event) -> Option<SessionSummary> {
    let Payload::SessionStart(start) = &first.payload else { return None };
    Some(SessionSummary {
        id: id.to_owned(),
        title: String::new(),
        workspace: start.workspace.clone(),
        parent: start.parent.clone(),
        settings: Default::default(),
        created: first.time,
        updated: first.time,
        pinned: false,
        archived: false,
    })
}

/// The row after these events, unless they leave it as it is, as a step's do.
pub(super) fn project(summary: &SessionSummary, events: &[Event]) -> Option<SessionSummary> {
    let mut next = std::borrow::Cow::Borrowed(summary);
    for event in events {
        match &event.payload {
            Payload::SessionSettings(settings) => next.to_mut().settings = (**settings).clone(),
            Payload::SessionMoved(moved) => next.to_mut().workspace = moved.workspace.clone(),
            Payload::SessionTitle(title) => next.to_mut().title = title.title.clone(),
            Payload::UserMessage(message) if next.title.is_empty() && message.source.is_none() => {
                next.to_mut().title = opening_of(message);
            }
            Payload::TurnStart(_) | Payload::TurnEnd(_) => next.to_mut().updated = event.time.max(next.created),
            _ => {}
        }
    }
    (*next != *summary).then(|| next.into_owned())
}

fn opening_of(message: &UserMessage) -> String {
    let texts = message.content.iter().filter_map(|part| if let Part::Text(text) = part { Some(text) } else { None });
    let words = texts.flat_map(|text| text.split_whitespace()).flat_map(|word| word.chars().chain([' ']));
    words.filter(|character| !character.is_control()).take(TITLE_CHARACTERS).collect::<String>().trim_end().to_owned()
}

pub(super) fn insert(sql: &Connection, summary: &SessionSummary) -> Outcome<i64> {
    let SessionSummary { id, title, workspace, parent, settings, created, updated, pinned, archived } = summary;
    let (workspace, settings) = (workspace.to_string_lossy(), serde_json::to_string(settings)?);
    let values = params![id, parent, workspace, title, settings, *created as i64, *updated as i64, pinned, archived];
    Ok(sql.prepare_cached("INSERT INTO sessions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?.insert(values)?)
}

pub(super) fn update(sql: &Connection, number: i64, summary: &SessionSummary) -> Outcome<()> {
    let workspace = summary.workspace.to_string_lossy();
    let values = params![summary.title, serde_json::to_string(&summary.settings)?, summary.updated as i64, workspace, number];
    sql.prepare_cached("UPDATE sessions SET title = ?, settings = ?, updated = ?, workspace = ? WHERE number = ?")?
        .execute(values)?;
    Ok(())
}

pub(crate) fn number_of(sql: &Connection, session: &str) -> Outcome<i64> {
    let number = sql.prepare_cached("SELECT number FROM sessions WHERE id = ?")?.query_row([session], |row| row.get(0));
    Ok(number.optional()?.ok_or_else(|| StoreError::NotFound(session.to_owned()))?)
}

pub(crate) fn get(sql: &Connection, number: i64) -> Outcome<SessionSummary> {
    let mut select = sql.prepare_cached("SELECT * FROM sessions WHERE number = ?")?;
    let found = select.query_and_then([number], decode)?.next();
    found.unwrap_or_else(|| Err(Fault::Damaged(format!("session {number} has no row"))))
}

pub(crate) fn list(sql: &Connection, query: &ListSessions) -> Outcome<Vec<SessionSummary>> {
    let conditions: [(&str, Option<SqlValue>); 3] = [
        ("parent", query.parent.clone().map(SqlValue::from)),
        ("workspace", query.workspace.as_ref().map(|path| path.to_string_lossy().into_owned().into())),
        ("archived", query.archived.map(SqlValue::from)),
    ];
    let mut text = format!("SELECT * FROM sessions WHERE parent IS {}NULL", if query.parent.is_some() { "NOT " } else { "" });
    text.extend(conditions.iter().filter(|(_, value)| value.is_some()).map(|(column, _)| format!(" AND {column} = ?")));
    let mut select = sql.prepare_cached(&(text + " ORDER BY updated DESC, number DESC"))?;
    let values = params_from_iter(conditions.into_iter().filter_map(|(_, value)| value));
    select.query_and_then(values, decode)?.take(query.limit.unwrap_or(usize::MAX)).collect()
}

fn decode(row: &Row<'_>) -> Outcome<SessionSummary> {
    Ok(SessionSummary {
        id: row.get(1)?,
        parent: row.get(2)?,
        workspace: row.get::<_, String>(3)?.into(),
        title: row.get(4)?,
        settings: serde_json::from_str(row.get_ref(5)?.as_str()?)?,
        created: row.get::<_, i64>(6)? as u64,
        updated: row.get::<_, i64>(7)? as u64,
        pinned: row.get(8)?,
        archived: row.get(9)?,
    })
}
