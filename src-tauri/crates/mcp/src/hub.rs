//! Which servers there are: from the settings, from a trusted workspace's `.mcp.json`, and from a session's client.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use serde_json::Value;
use weft_contracts::bus::Bus;
use weft_contracts::files::{FileError, Files};
use weft_contracts::http::Http;
use weft_contracts::processes::Processes;
use weft_contracts::secrets::Secrets;
use weft_contracts::settings::SettingsFile;
use weft_contracts::store::Store;
use weft_contracts::tool::Asker;
use weft_kernel::{Ctx, Key};
use weft_protocol::mcp::{McpFile, McpSource, McpStatus};
use weft_protocol::session::SessionId;

use crate::config::{Entries, parse_entries};
use crate::error::McpError;
use crate::oauth::Logins;
use crate::server::{Server, ServerKey};

pub const HUB: Key<Hub> = Key::new("mcpServers");

const FILE_NAME: &str = ".mcp.json";
const FILE_BYTES: u64 = 1 << 20;
const TRUST: &str = "mcp-trust-v1";

pub struct Services {
    pub ctx: Ctx,
    pub asker: Arc<dyn Asker>,
    pub bus: Arc<Bus>,
    pub files: Arc<dyn Files>,
    pub http: Arc<dyn Http>,
    pub processes: Arc<dyn Processes>,
    pub secrets: Arc<dyn Secrets>,
    pub settings: Arc<dyn SettingsFile>,
    pub store: Arc<dyn Store>,
    pub logins: Logins,
    /// Where a server runs when it is started outside any workspace.
    pub user_home: PathBuf,
    /// Counts changes, so that a session can tell at a glance that there was none.
    pub revision: AtomicU64,
}

impl Services {
    pub fn changed(&self) {
        self.revision.fetch_add(1, Ordering::AcqRel);
        self.bus.stale(crate::TOPIC, None);
    }
}

pub struct Hub {
    pub services: Arc<Services>,
    servers: Mutex<HashMap<ServerKey, Arc<Server>>>,
    attached: Mutex<HashMap<SessionId, Entries>>,
}

#[derive(Default)]
pub struct Resolved {
    /// By name. A client's server hides the workspace's of that name, which hides the user's.
    pub servers: Vec<Arc<Server>>,
    pub file: Option<McpFile>,
}

impl Hub {
    pub fn new(services: Services) -> Self {
        Self { services: Arc::new(services), servers: Mutex::default(), attached: Mutex::default() }
    }

    pub fn resolve(&self, workspace: Option<&Path>, session: Option<&SessionId>) -> Resolved {
        let (file, trusted) = workspace.map(|workspace| self.read_file(workspace)).unwrap_or_default();
        let attached = session.and_then(|session| self.attached.lock().get(session).cloned()).unwrap_or_default();
        let (settings, folder) = (self.services.settings.current(), workspace.unwrap_or(&self.services.user_home));
        let is_outdated =
            |key: &ServerKey| key.source == McpSource::Workspace && Some(&*key.folder) == workspace && !is_listed(key, &trusted);
        self.retire(is_outdated);

        let mut chosen = BTreeMap::new();
        for (source, entries) in
            [(McpSource::Settings, &settings.mcp_servers), (McpSource::Workspace, &trusted), (McpSource::Client, &attached)]
        {
            chosen.extend(entries.iter().map(|(name, entry)| (name, (source, entry))));
        }
        let mut servers = self.servers.lock();
        let chosen = chosen.into_iter().map(|(name, (source, entry))| {
            let key = ServerKey { source, name: name.clone(), folder: folder.to_owned(), fingerprint: fingerprint(entry) };
            servers.entry(key.clone()).or_insert_with(|| Server::new(self.services.clone(), key, entry)).clone()
        });
        Resolved { servers: chosen.collect(), file }
    }

    /// The same entry as it runs for every workspace, the given one included.
    pub fn namesakes(&self, server: &Server) -> Vec<Arc<Server>> {
        let is_same = |key: &ServerKey| {
            (key.source, &key.name, &key.fingerprint) == (server.key.source, &server.key.name, &server.key.fingerprint)
        };
        self.servers.lock().values().filter(|other| is_same(&other.key)).cloned().collect()
    }

    pub fn attach(&self, session: SessionId, entries: Entries) {
        let mut attached = self.attached.lock();
        attached.insert(session, entries);
        attached.retain(|_, entries| !entries.is_empty());
        self.retire(|key| key.source == McpSource::Client && !attached.values().any(|entries| is_listed(key, entries)));
        self.services.changed();
    }

    pub fn settings_changed(&self) {
        let settings = self.services.settings.current();
        self.retire(|key| key.source == McpSource::Settings && !is_listed(key, &settings.mcp_servers));
        self.services.changed();
    }

    /// Stops and forgets servers. A session that still holds one cannot start it again.
    pub fn retire(&self, is_outdated: impl Fn(&ServerKey) -> bool) {
        let outdated: Vec<_> = self.servers.lock().extract_if(|key, _| is_outdated(key)).collect();
        outdated.iter().for_each(|(_, server)| server.stop(McpStatus::Disabled));
    }

    /// Trust is in the entries that the user saw, not in the folder: the agent itself can write to this file.
    pub fn trust(&self, workspace: &Path, text: Option<&str>) -> Result<(), McpError> {
        let seen = text.map(parse_entries).transpose()?.map(|entries| Value::String(fingerprint_of_all(&entries)));
        self.services.store.put(TRUST, &workspace.to_string_lossy(), seen.as_ref()).map_err(McpError::of)?;
        self.resolve(Some(workspace), None);
        self.services.changed();
        Ok(())
    }

    /// The file, and its entries if they are trusted.
    fn read_file(&self, workspace: &Path) -> (Option<McpFile>, Entries) {
        let mut file = McpFile { path: workspace.join(FILE_NAME), text: String::new(), trusted: false, error: None };
        let entries = match self.services.files.read(None, &file.path, FILE_BYTES) {
            Err(FileError::NotFound { .. }) => return (None, Entries::new()),
            Err(error) => Err(McpError::of(error)),
            Ok(contents) => match String::from_utf8(contents.bytes).ok().filter(|text| !text.contains('\0')) {
                Some(text) => {
                    file.text = text;
                    parse_entries(&file.text)
                }
                None => Err(McpError::Config("It is not UTF-8 text. Save it as UTF-8.".to_owned())),
            },
        };
        let trusted = entries.and_then(|entries| {
            let seen = self.services.store.get(TRUST, &workspace.to_string_lossy()).map_err(McpError::of)?;
            Ok((entries.is_empty() || seen.is_some_and(|seen| seen == fingerprint_of_all(&entries))).then_some(entries))
        });
        (file.trusted, file.error) = (matches!(trusted, Ok(Some(_))), trusted.as_ref().err().map(McpError::to_string));
        (Some(file), trusted.ok().flatten().unwrap_or_default())
    }
}

fn is_listed(key: &ServerKey, entries: &Entries) -> bool {
    entries.get(&key.name).is_some_and(|entry| fingerprint(entry) == key.fingerprint)
}

/// A hash, because an entry may hold a secret.
fn fingerprint(entry: &Value) -> String {
    let mut entry = entry.clone();
    entry.sort_all_objects();
    blake3::hash(entry.to_string().as_bytes()).to_string()
}

fn fingerprint_of_all(entries: &Entries) -> String {
    fingerprint(&Value::Object(entries.clone().into_iter().collect()))
}
