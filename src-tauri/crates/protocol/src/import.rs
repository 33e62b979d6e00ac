//! Bringing over what another agent has kept.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

commands! {
    "import.findDsh": FindDshHome => Option<PathBuf>,
    "import.dsh": ImportDsh => Vec<ImportedItem>,
}

/// `$DSH_HOME`, or else `~/.dsh`, if it is there.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct FindDshHome {}

/// Adds the providers, presets and sessions of a DSH home that are not here yet. The source is only read.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(optional_fields)]
pub struct ImportDsh {
    pub folder: Option<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ImportedItem {
    pub kind: ImportedKind,
    pub id: String,
    pub outcome: ImportOutcome,
    /// What is missing from it, or why it failed.
    pub note: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum ImportedKind {
    Provider,
    Preset,
    Session,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum ImportOutcome {
    Added,
    /// One with this id was here already, and is left as it is.
    Present,
    Failed,
}
