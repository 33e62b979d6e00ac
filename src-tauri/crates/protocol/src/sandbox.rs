//! How commands are confined on this machine.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

commands! {
    "sandbox.status": GetSandboxStatus => SandboxStatus,
}

/// Tries the sandbox, the first time.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct GetSandboxStatus {}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SandboxStatus {
    pub kind: SandboxKind,
    /// Why it is not the platform's best one, and the cure.
    pub problem: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum SandboxKind {
    Bubblewrap,
    Landlock,
    Seatbelt,
    /// Each command asks first.
    None,
}
