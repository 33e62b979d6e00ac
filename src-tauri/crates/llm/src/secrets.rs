//! The `secrets` row: the OS keyring, and keeping keys out of text and child processes.
//!
//! `$WEFT_HOME/keyring/` holds one empty file for each name in the keyring. So a provider with no key never wakes or unlocks the
//! keyring, and a key that another process replaced is read afresh.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;
use std::{fs, io};

use async_trait::async_trait;
use keyring::Entry;
use parking_lot::Mutex;
use url::form_urlencoded;
use weft_contracts::home::HOME;
use weft_contracts::secrets::{Kept, SECRETS, SecretError, Secrets};
use weft_contracts::settings::{SETTINGS, SettingsFile};
use weft_kernel::{Ctx, NoConfig, Plugin};
use weft_protocol::settings::Settings;

use crate::address::clean_key;
use crate::connection::{KEY_PLACEHOLDER, is_pasted_key};
use crate::templates;

pub const REDACTED: &str = "[redacted]";

const SERVICE: &str = "weft";

/// Shorter keys are stand-ins such as `none` or `ollama`, and replacing those words would damage what the model reads.
const SHORTEST_SECRET: usize = 12;

pub fn plugin() -> Plugin {
    Plugin::new("secrets", "Keeps keys in the OS keyring, and out of logs and commands.", |ctx: Ctx, _: NoConfig| async move {
        let vault = Vault { names: ctx.get(HOME)?.root.join("keyring"), settings: ctx.get(SETTINGS)?, state: Mutex::default() };
        Ok(ctx.provide(SECRETS, Arc::new(vault) as Arc<dyn Secrets>)?)
    })
    .inject(HOME)
    .inject(SETTINGS)
    .provides(SECRETS)
}

pub fn is_secret_header(name: &str) -> bool {
    let name = name.to_lowercase();
    ["key", "token", "auth", "secret", "cookie"].iter().any(|word| name.contains(word))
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
    /// Every secret seen so far, the longest first so that one inside another leaves no remnant.
    known: Arc<Vec<String>>,
    variables: Vec<String>,
    scanned: Option<Arc<Settings>>,
}

impl State {
    fn learn(&mut self, secret: &str) {
        if secret.len() >= SHORTEST_SECRET && !self.known.iter().any(|known| known == secret) {
            let known = Arc::make_mut(&mut self.known);
            known.push(secret.to_owned());
            known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        }
    }

    fn scan(&mut self, settings: Arc<Settings>) {
        if self.scanned.as_ref().is_some_and(|scanned| Arc::ptr_eq(scanned, &settings)) {
            return;
        }
        let named = settings.providers.values().filter_map(|provider| provider.api_key_env.as_deref());
        let named = named.chain(settings.web.search.as_ref().and_then(|search| search.key_variable()));
        let variables: Vec<String> =
            named.chain(templates::key_variables()).map(|name| name.trim().trim_start_matches('$').to_owned()).collect();
        for value in variables.iter().filter_map(|name| std::env::var(name).ok()) {
            self.learn(clean_key(&value));
        }
        variables.iter().filter(|name| is_pasted_key(name)).for_each(|key| self.learn(key));
        for (name, value) in settings.providers.values().flat_map(|provider| &provider.headers) {
            if is_secret_header(name) && !value.contains(KEY_PLACEHOLDER) {
                self.learn(clean_key(value));
            }
        }
        (self.variables, self.scanned) = (variables, Some(settings));
    }
}

impl Vault {
    fn file_of(&self, name: &str) -> PathBuf {
        self.names.join(form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>())
    }

    fn stored_at(&self, name: &str) -> Option<SystemTime> {
        fs::metadata(self.file_of(name)).and_then(|file| file.modified()).ok()
    }

    fn note(&self, name: &str, is_stored: bool) -> io::Result<()> {
        if is_stored {
            fs::create_dir_all(&self.names)?;
            fs::File::create(self.file_of(name))?.set_modified(SystemTime::now())
        } else {
            fs::remove_file(self.file_of(name))
        }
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
        self.note(name, value.is_some()).map_err(|error| SecretError::Refused(format!("{}: {error}", self.names.display())))
    }

    fn keep_for_run(&self, name: &str, value: &str) {
        let mut state = self.state.lock();
        state.learn(value);
        state.for_run.insert(name.to_owned(), value.to_owned());
    }

    fn list(&self, prefix: &str) -> Vec<(String, Kept)> {
        let files = fs::read_dir(&self.names).into_iter().flatten().flatten();
        let stored =
            files.filter_map(|file| Some(form_urlencoded::parse(file.file_name().as_encoded_bytes()).next()?.0.into_owned()));
        let mut names: Vec<_> = self.state.lock().for_run.keys().map(|name| (name.clone(), Kept::ForRun)).collect();
        names.extend(stored.map(|name| (name, Kept::InKeyring)));
        names.retain(|(name, _)| name.starts_with(prefix));
        names
    }

    fn redact(&self, text: &mut String) {
        let (settings, mut state) = (self.settings.current(), self.state.lock());
        state.scan(settings);
        let known = state.known.clone();
        drop(state);
        for secret in known.iter() {
            if memchr::memmem::find(text.as_bytes(), secret.as_bytes()).is_some() {
                *text = text.replace(secret, REDACTED);
            }
        }
    }

    fn hides_variable(&self, name: &str, value: &str) -> bool {
        let (settings, mut state) = (self.settings.current(), self.state.lock());
        state.scan(settings);
        state.variables.iter().any(|variable| variable == name) || state.known.iter().any(|secret| value.contains(secret))
    }
}
