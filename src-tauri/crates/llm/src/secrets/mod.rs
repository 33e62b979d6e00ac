//! The `secrets` row: the OS keyring, and keeping keys out of text and child processes.
//!
//! `$WEFT_HOME/keyring/` holds one file for each name in the keyring, with the value's fingerprint. So a provider with no key never
//! wakes or unlocks the keyring, a key is redacted without being read, and one that another process replaced is read afresh.

mod fingerprint;
mod known;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io};

use async_trait::async_trait;
use fingerprint::Fingerprint;
use keyring::Entry;
use known::Known;
use parking_lot::Mutex;
use url::form_urlencoded;
use weft_contracts::home::HOME;
use weft_contracts::secrets::{Kept, SECRETS, SecretError, Secrets};
use weft_contracts::settings::{SETTINGS, SettingsFile};
use weft_kernel::{Ctx, NoConfig, Plugin};
use weft_protocol::settings::Settings;

const SERVICE: &str = "weft";

/// How soon a key that another process has stored is redacted.
const RELIST: Duration = Duration::from_secs(1);

pub fn plugin() -> Plugin {
    Plugin::new("secrets", "Keeps keys in the OS keyring, and out of logs and commands.", |ctx: Ctx, _: NoConfig| async move {
        let vault = Vault { names: ctx.get(HOME)?.root.join("keyring"), settings: ctx.get(SETTINGS)?, state: Mutex::default() };
        Ok(ctx.provide(SECRETS, Arc::new(vault) as Arc<dyn Secrets>)?)
    })
    .inject(HOME)
    .inject(SETTINGS)
    .provides(SECRETS)
}

struct Vault {
    names: PathBuf,
    settings: Arc<dyn SettingsFile>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    for_run: HashMap<String, String>,
    /// With the time of the name's file when the value was read.
    read: HashMap<String, (SystemTime, String)>,
    known: Arc<Known>,
    scanned: Option<Arc<Settings>>,
    listed: Option<Instant>,
}

impl State {
    fn learn(&mut self, key: &str) {
        Arc::make_mut(&mut self.known).add_key(key);
    }
}

impl Vault {
    fn file_of(&self, name: &str) -> PathBuf {
        self.names.join(form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>())
    }

    fn stored_at(&self, name: &str) -> Option<SystemTime> {
        fs::metadata(self.file_of(name)).and_then(|file| file.modified()).ok()
    }

    fn files(&self) -> impl Iterator<Item = fs::DirEntry> {
        fs::read_dir(&self.names).into_iter().flatten().flatten()
    }

    fn note(&self, name: &str, stored: Option<&str>) -> io::Result<()> {
        let Some(value) = stored else { return fs::remove_file(self.file_of(name)) };
        let mut folder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(&self.names)?;
        let mut file = fs::File::create(self.file_of(name))?;
        io::Write::write_all(&mut file, &serde_json::to_vec(&known::fingerprints(value))?)?;
        file.set_modified(SystemTime::now())
    }

    /// The secrets as the settings and the keyring have them now, with every stored key that `text` holds.
    fn known_for(&self, text: &str) -> Arc<Known> {
        let (settings, mut state) = (self.settings.current(), self.state.lock());
        if !state.scanned.as_ref().is_some_and(|scanned| Arc::ptr_eq(scanned, &settings)) {
            Arc::make_mut(&mut state.known).add_settings(&settings);
            state.scanned = Some(settings);
        }
        if state.listed.is_none_or(|listed| listed.elapsed() > RELIST) {
            let read = |file: fs::DirEntry| serde_json::from_slice::<Vec<Fingerprint>>(&fs::read(file.path()).ok()?).ok();
            Arc::make_mut(&mut state.known).set_stored(self.files().filter_map(read).flatten().collect());
            state.listed = Some(Instant::now());
        }
        state.known.recognise(text).into_iter().for_each(|key| state.learn(key));
        state.known.clone()
    }
}

/// The keyring's calls block, for as long as its unlock prompt is open.
async fn with_entry<T: Send + 'static>(
    name: &str,
    action: impl FnOnce(Entry) -> keyring::Result<T> + Send + 'static,
) -> Result<Option<T>, SecretError> {
    let name = name.to_owned();
    let outcome = tokio::task::spawn_blocking(move || Entry::new(SERVICE, &name).and_then(action)).await;
    match outcome.map_err(|error| SecretError::Refused(error.to_string()))? {
        Ok(value) => Ok(Some(value)),
        Err(keyring::Error::NoEntry) => Ok(None),
        Err(keyring::Error::NoDefaultStore) => Err(SecretError::NoKeyring("no keyring service is running".to_owned())),
        Err(keyring::Error::NoStorageAccess(cause)) => {
            Err(SecretError::NoKeyring(format!("it is locked or not set up: {cause}")))
        }
        Err(error) => Err(SecretError::Refused(error.to_string())),
    }
}

#[async_trait]
impl Secrets for Vault {
    async fn get(&self, name: &str) -> Result<Option<String>, SecretError> {
        if let Some(value) = self.state.lock().for_run.get(name) {
            return Ok(Some(value.clone()));
        }
        let Some(stored_at) = self.stored_at(name) else { return Ok(None) };
        if let Some((_, value)) = self.state.lock().read.get(name).filter(|(read_at, _)| *read_at == stored_at) {
            return Ok(Some(value.clone()));
        }
        let value = with_entry(name, |entry| entry.get_password()).await?;
        if let Some(value) = &value {
            let mut state = self.state.lock();
            state.learn(value);
            state.read.insert(name.to_owned(), (stored_at, value.clone()));
        }
        Ok(value)
    }

    async fn set(&self, name: &str, value: Option<&str>) -> Result<(), SecretError> {
        match value.map(str::to_owned) {
            Some(value) => {
                self.state.lock().learn(&value);
                with_entry(name, move |entry| entry.set_password(&value)).await?;
                self.state.lock().for_run.remove(name);
            }
            None => {
                self.state.lock().for_run.remove(name);
                if self.stored_at(name).is_none() {
                    return Ok(());
                }
                with_entry(name, |entry| entry.delete_credential()).await?;
            }
        }
        self.state.lock().read.remove(name);
        self.note(name, value).map_err(|error| SecretError::Refused(format!("{}: {error}", self.names.display())))
    }

    fn keep_for_run(&self, name: &str, value: &str) {
        let mut state = self.state.lock();
        state.learn(value);
        state.for_run.insert(name.to_owned(), value.to_owned());
    }

    fn list(&self, prefix: &str) -> Vec<(String, Kept)> {
        let stored = self
            .files()
            .filter_map(|file| Some(form_urlencoded::parse(file.file_name().as_encoded_bytes()).next()?.0.into_owned()));
        let mut names: Vec<_> = self.state.lock().for_run.keys().map(|name| (name.clone(), Kept::ForRun)).collect();
        names.extend(stored.map(|name| (name, Kept::InKeyring)));
        names.retain(|(name, _)| name.starts_with(prefix));
        names
    }

    fn redact(&self, text: &mut String) {
        self.known_for(text).redact(text);
    }

    fn hides_variable(&self, name: &str, value: &str) -> bool {
        self.known_for(value).hides_variable(name, value)
    }
}
