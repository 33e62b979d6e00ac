//! A server's entry, in the `mcpServers` form that servers' documentation and other clients use.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use weft_contracts::secrets::{REDACTED, is_secret_name, without_secrets};
use weft_contracts::spelling::{find_typo, find_word};

use crate::error::McpError;

pub type Entries = BTreeMap<String, Value>;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

const FORM: &str = r#"{"mcpServers": {"NAME": {"command": "…", "args": ["…"]}}}"#;

const KEYS: [&str; 11] =
    ["command", "args", "env", "cwd", "url", "headers", "oauth", "type", "disabled", "allow", "timeoutSeconds"];

/// Other clients' names for the same.
const SYNONYMS: [(&str, &str); 5] =
    [("serverUrl", "url"), ("httpUrl", "url"), ("arguments", "args"), ("environment", "env"), ("enabled", "disabled")];

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    pub command: Option<String>,
    pub args: Vec<Scalar>,
    pub env: BTreeMap<String, Scalar>,
    pub cwd: Option<PathBuf>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, Scalar>,
    pub oauth: OAuth,
    pub r#type: Option<String>,
    pub disabled: bool,
    /// Tools that run without asking; `*` is all of them. Only the user's own settings can say so.
    pub allow: Vec<String>,
    timeout_seconds: Option<u32>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OAuth {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub client_metadata_url: Option<String>,
    pub scopes: Vec<String>,
    pub callback_port: u16,
}

/// Text that may be written without quotes, as `PORT: 8080` is.
#[derive(Debug, Clone)]
pub struct Scalar(pub String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            value @ (Value::Number(_) | Value::Bool(_)) => Ok(Self(value.to_string())),
            _ => Err(serde::de::Error::custom("expected text")),
        }
    }
}

impl Config {
    pub fn read(entry: &Value) -> Result<Self, McpError> {
        let config: Self = serde_path_to_error::deserialize(normalised(entry)?).map_err(|error| invalid(error.to_string()))?;
        match (&config.command, &config.url) {
            (Some(command), None) if !command.trim().is_empty() => Ok(config),
            (None, Some(url)) if url.to_lowercase().starts_with("http") || url.starts_with("${") => Ok(config),
            (None, Some(_)) => Err(invalid("`url` must start with https:// or http://".to_owned())),
            _ => Err(invalid("it needs either a `command` or a `url`".to_owned())),
        }
    }

    /// Its address or its command line, for showing.
    pub fn target(&self) -> String {
        let mut follows_secret_option = false;
        let show = |word: &String| {
            let is_option = word.starts_with('-');
            let is_secret =
                std::mem::replace(&mut follows_secret_option, is_option && !word.contains('=') && is_secret_name(word));
            if is_secret && !is_option && !word.starts_with('$') { REDACTED.to_owned() } else { without_secrets(word) }
        };
        self.url.iter().chain(&self.command).chain(self.args.iter().map(|arg| &arg.0)).map(show).collect::<Vec<_>>().join(" ")
    }

    /// How long the server may stay silent.
    pub fn timeout(&self) -> Duration {
        self.timeout_seconds.map_or(DEFAULT_TIMEOUT, |seconds| Duration::from_secs(seconds.into()))
    }
}

fn invalid(problem: String) -> McpError {
    McpError::Config(format!("The server's entry is not valid: {problem}."))
}

/// The entry under the keys of `Config`, however they were cased. A slip is refused, and other clients' own keys stay.
pub fn normalised(entry: &Value) -> Result<Value, McpError> {
    let given =
        entry.as_object().ok_or_else(|| invalid("it needs `key: value` pairs, with a `command` or a `url`".to_owned()))?;
    let (mut fields, names) = (Map::new(), KEYS.into_iter().chain(SYNONYMS.map(|(theirs, _)| theirs)));
    for (written, value) in given.iter().filter(|(_, value)| !value.is_null()) {
        let name = match (find_word(written, names.clone()), find_typo(written, names.clone())) {
            (None, Some(meant)) => return Err(invalid(format!("there is no key `{written}`; write `{meant}`"))),
            (known, _) => known.unwrap_or(written),
        };
        let key = SYNONYMS.into_iter().find(|(theirs, _)| *theirs == name).map_or(name, |(_, ours)| ours);
        let value = match (key, value.as_str().map_or_else(|| value.to_string(), str::to_lowercase).as_str()) {
            ("disabled", "true" | "yes" | "on") => (name == key).into(),
            ("disabled", "false" | "no" | "off") => (name != key).into(),
            ("timeoutSeconds", seconds) if let Ok(seconds) = seconds.trim_end_matches(".0").parse::<u32>() => seconds.into(),
            _ => value.clone(),
        };
        if fields.insert(key.to_owned(), value.clone()).is_some_and(|earlier| earlier != value) {
            return Err(invalid(format!("`{written}` sets `{key}` a second time")));
        }
    }
    Ok(fields.into())
}

/// The entries in a pasted text or a `.mcp.json`: under `mcpServers` or `servers`, or bare, with or without the outer braces.
pub fn parse_entries(text: &str) -> Result<Entries, McpError> {
    let text = text.trim_start_matches('\u{feff}').trim().trim_start_matches("```json").trim_matches('`').trim();
    let braced = if text.starts_with('"') || text.is_empty() { &format!("{{{}}}", text.trim_end_matches(',')) } else { text };
    let mut top: Map<String, Value> = serde_json::from_str(braced).map_err(|error| {
        McpError::Config(format!("This is not a JSON object: {error}. Write {FORM}, without comments or trailing commas."))
    })?;
    let key = top.keys().find(|key| find_word(key, ["mcpServers", "servers"].into_iter()).is_some()).cloned();
    match key.and_then(|key| top.remove(&key)).unwrap_or(Value::Object(top)) {
        Value::Object(entries) if entries.values().all(Value::is_object) => Ok(entries.into_iter().collect()),
        _ => Err(McpError::Config(format!("Each server needs a name: {FORM}."))),
    }
}
