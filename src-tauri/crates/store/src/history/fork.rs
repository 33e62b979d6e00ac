//! A new session that starts as a copy of another.

use weft_contracts::store::{Store, WholeSession, now};
use weft_protocol::CommandError;
use weft_protocol::event::{Event, Payload, Record, Seq};
use weft_protocol::message::{Part, UserMessage};
use weft_protocol::session::{EventQuery, QueueChanged, SessionId, SessionStart, SessionTitle, TurnStart};

use crate::Reply;
use crate::event_log::{EventLog, events, fresh_id};

pub(crate) fn after_turn(log: &EventLog, session: &str, turn: Option<u32>) -> Reply<SessionId> {
    let end = turn.map(|turn| log.span_of_turn(session, turn)).transpose()?.map_or(events::LAST_SEQ, |span| span.end);
    before(log, session, end)
}

/// Events name each other by seq, so undone ones are copied too, with the rewinds that undid them.
pub(super) fn before(log: &EventLog, session: &str, end: Seq) -> Reply<SessionId> {
    let original = log.summary(session)?;
    let mut events = log.read(session, &EventQuery { before: Some(end), undone: Some(true), ..EventQuery::default() })?;
    // The original's choices of now, so that a turn can be regenerated with another model.
    let mut closing: Vec<Payload> = vec![original.settings.into()];
    closing.extend((!original.title.is_empty()).then(|| SessionTitle { title: next_title(&original.title) }.into()));
    closing.extend(
        events
            .iter()
            .any(|event| QueueChanged::of(&event.payload).is_some())
            .then(|| QueueChanged { waiting: Vec::new() }.into()),
    );
    let time = now();
    if let Some(first) = events.first_mut() {
        *first = Event { seq: 1, time, payload: SessionStart { workspace: original.workspace, parent: None }.into() };
    }
    events.extend((events.len() as Seq + 1..).zip(closing).map(|(seq, payload)| Event { seq, time, payload }));
    let id = fresh_id();
    log.adopt(WholeSession { id: id.clone(), events, ..WholeSession::default() })?;
    log.database.sync()?;
    Ok(id)
}

/// `Fix the build`, `Fix the build (2)`, `Fix the build (3)`.
fn next_title(title: &str) -> String {
    let numbered = title.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
    let (stem, number) = numbered.and_then(|(stem, number)| Some((stem, number.parse::<u8>().ok()?))).unwrap_or((title, 1));
    format!("{stem} ({})", u32::from(number) + 1)
}

/// What the user wrote to start the turn that runs up to `end`.
pub(super) fn prompt_of(log: &EventLog, session: &str, end: Seq) -> Reply<Vec<Part>> {
    let types = Some(vec![TurnStart::TYPE.to_owned(), UserMessage::TYPE.to_owned()]);
    let events = log.read(session, &EventQuery { before: Some(end), types, ..EventQuery::default() })?;
    let of_turn = events.iter().rev().map_while(|event| UserMessage::of(&event.payload));
    let prompt = of_turn.filter(|message| message.source.is_none()).last().map(|message| message.content.clone());
    prompt.ok_or_else(|| CommandError::new("No message of yours began this turn. Regenerate the turn that has your message."))
}
