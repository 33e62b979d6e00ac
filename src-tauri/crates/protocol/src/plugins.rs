//! Plugins that users install and agents write. Whatever reads them goes stale with the topic `plugins`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::card::FileDiff;
use crate::session::SessionId;

commands! {
    "plugins.list": ListPlugins => Vec<PluginView>,
    "plugins.change": ChangePlugin => (),
    "plugins.version": ReadPluginVersion => PluginVersion,
    "plugins.fetch": FetchPlugin => PluginReview,
    "plugins.install": InstallPlugin => (),
    "plugins.panels": ListPanels => Vec<PluginPanel>,
    "plugins.act": PressButton => (),
}

/// A version of a session's plugin, which never changes. Versions count from 1.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct PluginDefined {
    pub id: String,
    pub version: u32,
    pub purpose: String,
    pub code: String,
    pub capabilities: Vec<String>,
}

/// How a session's plugin stands, logged whole at each change.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct PluginChanged {
    pub id: String,
    pub running: Option<u32>,
    pub granted: Vec<String>,
    /// Its versions and its grants are forgotten.
    pub removed: bool,
}

/// What a plugin can show. The window draws it, and runs none of the plugin's code.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum ViewBlock {
    Markdown { text: String },
    Table { columns: Vec<String>, rows: Vec<Vec<Value>> },
    Buttons { buttons: Vec<ViewButton> },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ViewButton {
    pub label: String,
    pub action: String,
    #[serde(default)]
    pub value: Value,
}

/// The installed plugins, then those of open sessions.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ListPlugins {}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PluginView {
    pub id: String,
    /// The session that defined it; an installed plugin has a folder instead.
    pub owner: Option<SessionId>,
    pub folder: Option<PathBuf>,
    pub purpose: String,
    pub status: PluginStatus,
    /// Why it waits, or why its newest source is not what runs.
    pub problem: Option<String>,
    /// How many versions can be run. Of an installed plugin, only those seen since Weft started.
    pub versions: u32,
    pub running: Option<u32>,
    /// The version that was last to be started, what it asks for, and what the user allowed.
    pub tried: Option<u32>,
    pub capabilities: Vec<String>,
    pub granted: Vec<String>,
    /// What it has registered, such as `tool double`.
    pub effects: Vec<String>,
    /// Its latest console output.
    pub logs: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum PluginStatus {
    Running,
    /// For another plugin's service.
    Waiting,
    NeedsApproval,
    Stopped,
    Failed,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ChangePlugin {
    pub id: String,
    pub owner: Option<SessionId>,
    pub change: PluginChange,
}

#[derive(Debug, Clone, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum PluginChange {
    /// Grants `allow`, then runs a version: by default the newest.
    Run {
        version: Option<u32>,
        allow: Vec<String>,
    },
    Stop,
    /// The plugin stops if it needs this.
    Revoke {
        capability: String,
    },
    /// With its grants and its storage.
    Remove,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ReadPluginVersion {
    pub id: String,
    pub owner: Option<SessionId>,
    pub version: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct PluginVersion {
    pub files: BTreeMap<String, String>,
    /// Against the version before it.
    pub changes: Vec<FileDiff>,
}

/// Reads a plugin from a file, a folder, a tarball or a git URL, and installs nothing yet.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct FetchPlugin {
    pub source: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct PluginReview {
    /// Stands for exactly this content, until the next fetch.
    pub token: String,
    pub id: String,
    pub purpose: String,
    pub capabilities: Vec<String>,
    pub files: BTreeMap<String, String>,
    /// Whether a plugin with this id is installed already.
    pub replaces: bool,
}

/// Installs what was fetched, and grants its capabilities.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct InstallPlugin {
    pub token: String,
}

/// Goes stale with the topic `panels`.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ListPanels {
    pub session: SessionId,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct PluginPanel {
    pub plugin: String,
    pub title: String,
    pub blocks: Vec<ViewBlock>,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct PressButton {
    pub session: SessionId,
    pub plugin: String,
    pub action: String,
    pub value: Value,
}
