//! The running plugins. Both commands go stale with the topic `runtime`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::settings::Problem;

commands! {
    "runtime.graph": GetGraph => Vec<FiberView>,
    "runtime.rows": GetHostRows => HostRows,
}

/// Every loaded plugin and open scope, parents before their children.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct GetGraph {}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct FiberView {
    pub id: u64,
    pub parent: Option<u64>,
    /// The id of the row that loaded it.
    pub row: Option<String>,
    /// `scope` for the root, a preset or a session.
    pub plugin: String,
    pub scope: String,
    pub state: FiberState,
    pub provides: Vec<String>,
    pub injects: Vec<String>,
    /// The fibers whose services it is using, in the order of `injects`.
    pub providers: Vec<u64>,
    /// The services that it is waiting for.
    pub missing: Vec<String>,
    pub error: Option<String>,
    /// What unloading it would undo, such as `tool bash`.
    pub effects: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum FiberState {
    Pending,
    Loading,
    Active,
    Unloading,
    Failed,
}

/// The host's rows as they run: the embedded ones, with the user's patch applied.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct GetHostRows {}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct HostRows {
    pub rows: Vec<HostRow>,
    /// Where the user's patch is, or would be.
    pub patch: PathBuf,
    /// Why the patch as it is now was refused.
    pub problem: Option<Problem>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct HostRow {
    pub id: String,
    pub mark: RowMark,
    /// Why a required row is required.
    pub reason: Option<String>,
    /// The patch changes it, once the open sessions have closed.
    pub deferred: bool,
    /// The row in the grammar of the patch.
    pub yaml: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum RowMark {
    /// It can be replaced or configured for later sessions, but not switched off.
    Required,
    /// A change takes effect at once.
    Live,
    /// A change takes effect for later sessions.
    Later,
}
