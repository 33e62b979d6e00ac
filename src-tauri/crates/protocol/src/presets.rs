//! The preset manager. Whatever reads a preset goes stale with the topic `presets`.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::request::ToolSpec;
use crate::settings::Problem;

commands! {
    "presets.list": ListPresets => Vec<PresetSummary>,
    "presets.read": ReadPreset => PresetDetail,
    "presets.check": CheckPreset => Vec<Problem>,
    "presets.preview": PreviewPreset => PresetPreview,
    "presets.plugins": ListRowPlugins => Vec<RowPlugin>,
    "presets.copy": CopyPreset => PathBuf,
    "presets.rename": RenamePreset => (),
    "presets.delete": DeletePreset => (),
    "presets.makeDefault": MakeDefaultPreset => (),
    "presets.write": WritePreset => (),
    "presets.addRow": AddPresetRow => String,
    "presets.editRow": EditPresetRow => (),
    "presets.export": ExportPreset => (),
    "presets.review": ReviewPreset => PresetReview,
    "presets.import": ImportPreset => (),
    "presets.adopt": AdoptPreset => (),
}

/// The built-in presets, then the user's by `order` and id. A broken one is listed with its problem.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ListPresets {}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PresetSummary {
    pub id: String,
    /// The id, if it has no name of its own.
    pub name: String,
    pub description: String,
    pub built_in: bool,
    pub is_default: bool,
    /// The folder of a user's preset.
    pub path: Option<PathBuf>,
    pub copied_from: Option<String>,
    /// Why no session can start in it.
    pub problem: Option<Problem>,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ReadPreset {
    pub id: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PresetDetail {
    pub summary: PresetSummary,
    /// `agent.cordis.yml`.
    pub text: String,
    /// The same file of the preset that this was copied from, as it is now.
    pub source_text: Option<String>,
    /// Groups before their rows; none if the text is not valid YAML.
    pub rows: Vec<PresetRow>,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PresetRow {
    pub id: String,
    pub name: String,
    pub line: usize,
    /// How many groups it is in.
    pub depth: usize,
    pub is_group: bool,
    /// By its own `disabled`, whatever its groups say.
    pub disabled: bool,
    /// For a built-in plugin.
    pub plugin: Option<RowPlugin>,
    /// It loads nothing, because this row or `host` does its work.
    pub covered_by: Option<String>,
    /// As written; an expression is `{"!!js": source}`.
    pub config: Value,
}

/// The built-in plugins that a preset can use.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ListRowPlugins {}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct RowPlugin {
    pub name: String,
    pub summary: String,
    /// JSON Schema of its config.
    pub schema: Value,
}

/// Loads the preset's rows, or `text` in their place, on trial. No problems means that it mounts.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct CheckPreset {
    pub id: String,
    pub text: Option<String>,
}

/// What a new session would send, with the default model. Goes stale with `settings` too.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct PreviewPreset {
    pub id: String,
    pub workspace: Option<PathBuf>,
}

/// Token counts are estimates.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PresetPreview {
    pub model: String,
    pub system: String,
    pub system_tokens: u64,
    pub tools: Vec<PricedTool>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct PricedTool {
    pub spec: Arc<ToolSpec>,
    pub tokens: u64,
}

/// Never overwrites. The copy has every file and the description, but neither name nor order. Gives its folder.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct CopyPreset {
    pub from: String,
    pub id: String,
    pub name: Option<String>,
}

/// Changes the name that is shown, never the id.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct RenamePreset {
    pub id: String,
    pub name: String,
}

/// Moves the folder to the system's trash. Its sessions go on.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct DeletePreset {
    pub id: String,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct MakeDefaultPreset {
    pub id: String,
}

/// Saves `agent.cordis.yml`, unless the file no longer holds `base`.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct WritePreset {
    pub id: String,
    pub text: String,
    pub base: String,
}

/// Gives the row's id. If `row` names one that loads this plugin already, that is switched on instead.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct AddPresetRow {
    pub id: String,
    /// The plugin.
    pub name: String,
    /// The new row's id; by default one made from `name`.
    pub row: Option<String>,
}

/// Changes one row, and keeps the rest of the file as it is.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct EditPresetRow {
    pub id: String,
    pub row: String,
    pub change: RowChange,
}

#[derive(Debug, Clone, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum RowChange {
    Switch {
        on: bool,
    },
    /// Sets these keys of its config; null removes one.
    Configure {
        values: serde_json::Map<String, Value>,
    },
    Remove,
}

/// Writes the whole preset as one file.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ExportPreset {
    pub id: String,
    pub path: PathBuf,
}

/// What an exported preset holds and may do. None of it is run.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ReviewPreset {
    pub path: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct PresetReview {
    /// The id that it had.
    pub id: String,
    pub name: String,
    pub description: String,
    pub powers: Vec<PresetPower>,
    /// `agent.cordis.yml`.
    pub text: String,
    pub files: Vec<String>,
    /// Stands for exactly this content.
    pub digest: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct PresetPower {
    pub kind: PowerKind,
    /// The command line, address, file or plugins.
    pub detail: String,
}

/// Ordered from the most far-reaching.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum PowerKind {
    /// Starts a program outside the sandbox.
    Process,
    /// Sends data to a server.
    Server,
    /// Runs a plugin that is not built in.
    Script,
    /// Gives the model instructions.
    Skill,
    BuiltIn,
}

/// Never overwrites, and refuses a file that is no longer the one reviewed.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ImportPreset {
    pub path: PathBuf,
    pub id: String,
    pub digest: String,
}

/// Takes a copy of a preset's folder from elsewhere, as it is. Never overwrites.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct AdoptPreset {
    pub id: String,
    pub folder: PathBuf,
}
