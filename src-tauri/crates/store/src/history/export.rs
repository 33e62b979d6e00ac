//! Exports, and reading one back. In JSON Lines, each session is a heading line and then its events.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use weft_contracts::store::{Store, WholeSession};
use weft_protocol::CommandError;
use weft_protocol::event::Event;
use weft_protocol::history::{ExportFormat, ExportSession, ImportedSession};
use weft_protocol::session::{EventQuery, SessionId};

use super::markdown;
use crate::Reply;
use crate::event_log::EventLog;

const FORMAT: u32 = 1;
const MAX_IMPORT_BYTES: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Heading {
    weft_export: u32,
    id: SessionId,
    pinned: bool,
    archived: bool,
}

pub(super) fn export(log: &EventLog, ExportSession { session, format, path }: &ExportSession) -> Reply<Option<String>> {
    let text = match format {
        ExportFormat::Markdown => markdown::document(&log.summary(session)?, &log.read(session, &EventQuery::default())?),
        ExportFormat::Jsonl => json_lines(log, session)?,
    };
    let Some(path) = path else { return Ok(Some(text)) };
    let failed = |error| CommandError::new(format!("{} cannot be written: {error}. Pick another place.", path.display()));
    replace(path, &text).map_err(failed)?;
    Ok(None)
}

fn json_lines(log: &EventLog, session: &str) -> Reply<String> {
    let mut text = String::new();
    for member in log.family(session)? {
        let events = log.read(&member.id, &EventQuery { undone: Some(true), ..EventQuery::default() })?;
        let heading = Heading { weft_export: FORMAT, id: member.id, pinned: member.pinned, archived: member.archived };
        text.extend([&serde_json::to_string(&heading)?, "\n"]);
        for event in events {
            text.extend([&serde_json::to_string(&event)?, "\n"]);
        }
    }
    Ok(text)
}

/// A failure leaves the file that was there.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    if path.exists() && !path.is_file() {
        return std::fs::write(path, text);
    }
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(text.as_bytes())?;
    Ok(file.persist(path).map(drop)?)
}

pub(super) fn import(log: &EventLog, path: &Path) -> Reply<Vec<ImportedSession>> {
    let sessions = parse(path).map_err(|cause| CommandError::new(format!("{} was not imported: {cause}.", path.display())))?;
    let adopt = |session: WholeSession| Ok(ImportedSession { id: session.id.clone(), added: log.adopt(session)? });
    let imported = sessions.into_iter().map(adopt).collect::<Reply<_>>()?;
    log.database.sync()?;
    Ok(imported)
}

fn parse(path: &Path) -> Reply<Vec<WholeSession>> {
    const NO_EXPORT: &str = "it is not a JSON Lines export, such as `weft sessions export ID --format jsonl` makes";
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_IMPORT_BYTES {
        return Err(CommandError::new(format!("it is larger than {} GiB", MAX_IMPORT_BYTES >> 30)));
    }
    let mut sessions: Vec<WholeSession> = Vec::new();
    for (number, line) in (1..).zip(BufReader::new(file).lines()) {
        let line = line?;
        let line = line.trim_start_matches('\u{feff}').trim();
        match (serde_json::from_str::<Event>(line), sessions.last_mut()) {
            _ if line.is_empty() => {}
            (Ok(event), Some(session)) if event.seq == session.events.len() as u64 + 1 => session.events.push(event),
            (Ok(event), Some(_)) => {
                return Err(CommandError::new(format!("event {} on line {number} is out of order", event.seq)));
            }
            (event, open) => match (serde_json::from_str::<Heading>(line), event, open) {
                (Ok(heading), ..) if heading.weft_export > FORMAT => {
                    return Err(CommandError::new("a newer Weft made it; update Weft"));
                }
                (Ok(Heading { id, pinned, archived, .. }), ..) => {
                    sessions.push(WholeSession { id, pinned, archived, events: Vec::new() })
                }
                (_, Err(error), Some(_)) => return Err(CommandError::new(format!("line {number} is not an event ({error})"))),
                _ => return Err(CommandError::new(NO_EXPORT)),
            },
        }
    }
    if sessions.is_empty() { Err(CommandError::new(NO_EXPORT)) } else { Ok(sessions) }
}
