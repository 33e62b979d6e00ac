//! `settings.yaml`. The host provides it.

use std::sync::Arc;

use serde_json::Value;
use weft_kernel::{Emit, Key};
use weft_protocol::settings::Settings;

pub const SETTINGS: Key<dyn SettingsFile> = Key::new("settings");

/// After any change, from Weft or from an editor. Clients get the stale topic `settings`.
pub const SETTINGS_CHANGED: Emit<Arc<Settings>> = Emit::new("settings/changed");

pub trait SettingsFile: Send + Sync {
    /// The last state that could be read.
    fn current(&self) -> Arc<Settings>;

    /// Why the file on disk is not `current`, if it is not.
    fn error(&self) -> Option<SettingsError>;

    /// Sets the value at a path of keys or, with `None`, removes it. Comments, unknown keys and others' edits are kept.
    fn set(&self, path: &[&str], value: Option<Value>) -> Result<(), SettingsError>;
}

/// Names the file, the line and the cure.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct SettingsError(pub String);
