//! Search over every session. The index names candidates, and each is checked against its text.

pub(crate) mod index;
mod query;
mod text;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use query::Query;
use rusqlite::{Connection, params};
use weft_protocol::CommandError;
use weft_protocol::event::Seq;
use weft_protocol::history::{HitKind, SearchSessions, SessionHit};

use crate::Reply;
use crate::event_log::{EventLog, events, sessions};
use crate::fault::Outcome;

const DEFAULT_LIMIT: usize = 50;
const MAX_QUERY_CHARACTERS: usize = 1000;

pub(crate) fn search(log: &EventLog, request: &SearchSessions) -> Reply<Vec<SessionHit>> {
    if request.query.chars().nth(MAX_QUERY_CHARACTERS).is_some() {
        return Err(CommandError::new(format!("A search has at most {MAX_QUERY_CHARACTERS} characters. Try a part of it.")));
    }
    let Some(query) = Query::parse(&request.query) else { return Ok(Vec::new()) };
    // On a full or read-only disk, what is indexed can still be searched.
    if let Err(error) = index::catch_up(&log.database) {
        log::warn!("the latest events are not searched: {error}");
    }
    let mut hits = log.database.read(|sql| gather(sql, request, &query))?;
    hits.sort_by_key(|(closeness, hit)| (hit.kind, Reverse(*closeness), Reverse(hit.session.updated)));
    Ok(hits.into_iter().map(|(_, hit)| hit).collect())
}

/// The best kind first, and within it the newest session, until there are enough.
fn gather(sql: &Connection, request: &SearchSessions, query: &Query) -> Outcome<Vec<(usize, SessionHit)>> {
    let mut select = sql.prepare_cached("SELECT rowid FROM grams WHERE grams MATCH ? ORDER BY rowid DESC")?;
    let (mut hits, mut found, mut roots) = (Vec::new(), HashSet::new(), HashMap::new());
    for kind in [HitKind::Title, HitKind::Prompt, HitKind::Reply, HitKind::Call, HitKind::Result] {
        let mut candidates = select.query([query.expression(kind)])?;
        while hits.len() < request.limit.unwrap_or(DEFAULT_LIMIT)
            && let Some(row) = candidates.next()?
        {
            let key: i64 = row.get(0)?;
            let number = key >> events::SEQ_BITS;
            let root = match roots.get(&number) {
                Some(root) => *root,
                None => *roots.entry(number).or_insert(admitted_root(sql, request, number)?),
            };
            if let Some(root) = root.filter(|root| !found.contains(root))
                && let Some(hit) = check(sql, query, kind, key, root)?
            {
                found.insert(root);
                hits.push(hit);
            }
        }
    }
    Ok(hits)
}

/// The top-level session that this one belongs to, if the filters let it through.
fn admitted_root(sql: &Connection, request: &SearchSessions, mut number: i64) -> Outcome<Option<i64>> {
    let mut select = sql.prepare_cached(
        "SELECT parent, (?2 IS NULL OR workspace = ?2) AND (?3 IS NULL OR settings ->> 'preset' IS ?3)
           AND (?4 IS NULL OR settings ->> 'model' IS ?4) AND (?5 IS NULL OR updated >= ?5) AND (?6 IS NULL OR created <= ?6)
         FROM sessions WHERE number = ?1",
    )?;
    let workspace = request.workspace.as_ref().map(|path| path.to_string_lossy());
    let [since, until] = [request.since, request.until].map(|time| time.map(|time| time.min(i64::MAX as u64) as i64));
    loop {
        let mut rows = select.query(params![number, workspace, request.preset, request.model, since, until])?;
        let Some(row) = rows.next()? else { return Ok(None) };
        match row.get::<_, Option<String>>(0)? {
            Some(parent) => number = sessions::number_of(sql, &parent)?,
            None => return Ok(row.get::<_, bool>(1)?.then_some(number)),
        }
    }
}

fn check(sql: &Connection, query: &Query, kind: HitKind, key: i64, root: i64) -> Outcome<Option<(usize, SessionHit)>> {
    let (number, seq) = (key >> events::SEQ_BITS, key as Seq & events::LAST_SEQ);
    let Some(event) = events::get(sql, key)? else { return Ok(None) };
    let Some((_, passage)) = text::passages(&event.payload).into_iter().find(|(other, _)| *other == kind) else {
        return Ok(None);
    };
    let Some((closeness, snippet)) = query.find(&passage) else { return Ok(None) };
    let session = sessions::get(sql, root)?;
    let is_former_title = kind == HitKind::Title && (number != root || passage != session.title);
    if is_former_title || events::latest_rewind(sql, number, None)?.is_some_and(|rewind| rewind.undoes(seq, event.payload.name()))
    {
        return Ok(None);
    }
    let holder = if number == root { session.id.clone() } else { sessions::get(sql, number)?.id };
    Ok(Some((closeness, SessionHit { session, holder, seq, kind, snippet })))
}
