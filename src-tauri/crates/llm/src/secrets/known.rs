//! The secrets to keep out of text.

use std::cmp::Reverse;

use serde_json::Value;
use weft_contracts::secrets::{REDACTED, clean_key, is_secret_name, secrets_in};
use weft_protocol::settings::Settings;

use super::fingerprint::Fingerprint;
use crate::connection::{KEY_PLACEHOLDER, is_pasted_key};
use crate::http::proxy_variables;
use crate::templates;

/// Shorter keys are stand-ins such as `none` or `ollama`, and replacing those words would damage what the model reads.
const SHORTEST_SECRET: usize = 12;

#[derive(Clone, Default)]
pub struct Known {
    /// The longest first, so that one inside another leaves no remnant.
    secrets: Vec<Secret>,
    /// Stored keys that this process has not met.
    unread: Vec<Fingerprint>,
    /// The variables that hold keys.
    variables: Vec<String>,
}

#[derive(Clone)]
struct Secret {
    text: String,
    /// False for an address's login: a command needs the proxy's.
    is_key: bool,
}

/// As it is and, if that differs, as JSON writes it, which is how the log's events are searched.
fn spellings(secret: &str) -> impl Iterator<Item = String> {
    let json = Value::from(secret).to_string();
    let escaped = Some(json[1..json.len() - 1].to_owned()).filter(|escaped| escaped != secret);
    [secret.to_owned()].into_iter().chain(escaped)
}

pub fn fingerprints(key: &str) -> Vec<Fingerprint> {
    spellings(key).filter(|_| key.len() >= SHORTEST_SECRET).map(|spelling| Fingerprint::of(&spelling)).collect()
}

impl Known {
    pub fn add_key(&mut self, key: &str) {
        if key.len() >= SHORTEST_SECRET {
            self.add(key, true);
        }
    }

    fn add(&mut self, secret: &str, is_key: bool) {
        for text in spellings(secret) {
            self.unread.retain(|print| !is_key || print.find(&text) != Some(&text));
            if !self.secrets.iter().any(|known| known.text == text && known.is_key == is_key) {
                self.secrets.push(Secret { text, is_key });
            }
        }
        self.secrets.sort_by_key(|secret| Reverse(secret.text.len()));
    }

    fn add_address(&mut self, address: &str) {
        for place in secrets_in(address) {
            let secret = &address[place.clone()];
            let password = secret.split_once(':').filter(|_| address[place.end..].starts_with('@')).map(|(_, password)| password);
            // With its name and its `@`, even a short password can be nothing else.
            if password.is_some() {
                self.add(&format!("{secret}@"), false);
            }
            if let Some(long) = password.or(Some(secret)).filter(|secret| secret.len() >= SHORTEST_SECRET) {
                self.add(long, false);
            }
        }
    }

    pub fn add_settings(&mut self, settings: &Settings) {
        let (providers, search) = (|| settings.providers.values(), settings.web.search.as_ref());
        let named = providers().filter_map(|provider| provider.api_key_env.as_deref());
        let named = named.chain(search.and_then(|search| search.key_variable())).chain(templates::key_variables());
        let variables: Vec<String> = named.map(|name| name.trim().trim_start_matches('$').to_owned()).collect();
        variables.iter().filter_map(|name| std::env::var(name).ok()).for_each(|value| self.add_key(clean_key(&value)));
        variables.iter().filter(|name| is_pasted_key(name)).for_each(|key| self.add_key(key));
        self.variables = variables;
        for (name, value) in providers().flat_map(|provider| &provider.headers) {
            if is_secret_name(name) && !value.contains(KEY_PLACEHOLDER) {
                self.add_key(clean_key(value));
            }
        }
        let addresses = providers().map(|provider| &provider.base_url).chain(&settings.proxy.url);
        let addresses = addresses.chain(search.and_then(|search| search.base_url.as_ref())).cloned().chain(proxy_variables());
        addresses.for_each(|address| self.add_address(address.trim()));
    }

    pub fn set_stored(&mut self, mut stored: Vec<Fingerprint>) {
        stored.retain(|print| !self.secrets.iter().any(|known| known.is_key && print.find(&known.text).is_some()));
        self.unread = stored;
    }

    /// The stored keys in the text that have yet to be added.
    pub fn recognise<'a>(&self, text: &'a str) -> Vec<&'a str> {
        self.unread.iter().filter_map(|print| print.find(text)).collect()
    }

    pub fn redact(&self, text: &mut String) {
        for Secret { text: secret, is_key } in &self.secrets {
            if memchr::memmem::find(text.as_bytes(), secret.as_bytes()).is_some() {
                *text = text.replace(secret, &format!("{REDACTED}{}", if !is_key && secret.ends_with('@') { "@" } else { "" }));
            }
        }
    }

    pub fn hides_variable(&self, name: &str, value: &str) -> bool {
        self.variables.iter().any(|variable| variable == name)
            || self.secrets.iter().any(|secret| secret.is_key && value.contains(&secret.text))
    }
}
