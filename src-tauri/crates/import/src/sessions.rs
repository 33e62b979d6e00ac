use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;
use weft_contracts::store::{Store, WholeSession};
use weft_protocol::CommandError;
use weft_protocol::event::Millis;
use weft_protocol::import::{ImportedItem, ImportedKind};
use weft_protocol::session::{SessionId, SessionStart};
use weft_protocol::settings::Settings;

use crate::log_file::{Header, LogFile};
use crate::translate::Translator;
use crate::{Adoption, folders_in, item, name_of};

pub(crate) fn import(
    store: &dyn Store,
    home: &Path,
    settings: &Settings,
    presets: &[String],
) -> Result<Vec<ImportedItem>, CommandError> {
    let (mut items, mut found): (_, Vec<(Header, PathBuf)>) = (Vec::new(), Vec::new());
    for workspace in folders_in(&home.join("sessions"))? {
        for folder in folders_in(&workspace)? {
            match LogFile::open(&folder) {
                Ok(file) => found.push((file.header, folder)),
                Err(error) => items.push(item(ImportedKind::Session, &name_of(&folder), Err(error))),
            }
        }
    }
    // Parents before their children, and the older before the newer.
    found.sort_by_key(|(header, _)| (header.delegation_depth, header.created_at));
    let mut children: HashMap<&str, Vec<(Millis, SessionId)>> = HashMap::new();
    for (header, _) in &found {
        if let Some(parent) = header.parent() {
            children.entry(parent).or_default().push((header.created_at, header.id.clone()));
        }
    }
    let workspaces: Value = std::fs::read(home.join("storages/workspace.json"))
        .ok()
        .and_then(|json| serde_json::from_slice(&json).ok())
        .unwrap_or_default();
    let archived = workspaces["global"]["archivedSessionIds"].as_array();

    let mut latest = None;
    for (header, folder) in &found {
        let mut adopt = || -> Adoption {
            if store.summary(&header.id).is_ok() {
                return Ok(None);
            }
            let parent = header.parent().filter(|parent| store.summary(parent).is_ok()).map(str::to_owned);
            let start = SessionStart { workspace: header.cwd.canonicalize().unwrap_or_else(|_| header.cwd.clone()), parent };
            let mut translator = Translator::new(header, start, children.remove(&*header.id).unwrap_or_default(), settings);
            let note = LogFile::open(folder)?.read(|line| translator.take(line));
            let archived = archived.is_some_and(|ids| ids.iter().any(|id| *id == header.id));
            let added = store.adopt(WholeSession {
                id: header.id.clone(),
                pinned: false,
                archived,
                events: translator.finish(presets),
            })?;
            latest = Some(&header.id);
            Ok(added.then(|| note.unwrap_or_default()))
        };
        items.push(item(ImportedKind::Session, &header.id, adopt()));
    }
    if let Some(session) = latest {
        // One sync covers them all.
        store.open(session)?.sync()?;
    }
    Ok(items)
}
