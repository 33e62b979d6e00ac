//! `settings.yaml`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::permission::Permission;
use crate::provider::{Provider, ProxySettings};
use crate::web::WebSettings;

commands! {
    "settings.get": GetSettings => SettingsState,
    "settings.set": SetSetting => (),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// `provider/model`; a model's id may itself hold slashes.
    pub default_model: Option<String>,
    pub default_preset: Option<String>,
    pub default_permission: Option<Permission>,
    /// Each entry is checked when it is used, so that a flawed one costs only its own server.
    pub mcp_servers: BTreeMap<String, serde_json::Value>,
    pub providers: BTreeMap<String, Provider>,
    pub proxy: ProxySettings,
    pub web: WebSettings,
}

/// Goes stale with the topic `settings`.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct GetSettings {}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct SettingsState {
    /// The last that could be read.
    pub settings: Settings,
    pub path: PathBuf,
    /// Why the file cannot be read as it is now.
    pub error: Option<String>,
}

/// Sets the value at a path of keys or, with null, removes it.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct SetSetting {
    pub path: Vec<String>,
    pub value: Option<Value>,
}

/// A mistake in a file that the user writes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Problem {
    pub file: String,
    /// Counted from 1.
    pub line: Option<usize>,
    /// The cause and the cure.
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

impl std::error::Error for Problem {}
