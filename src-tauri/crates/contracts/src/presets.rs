//! Mounted presets. The host provides it.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use weft_kernel::{Ctx, Key};
use weft_protocol::settings::Problem;

pub const PRESETS: Key<dyn Presets> = Key::new("presets");

/// Provided in each preset's scope.
pub const PRESET_HOME: Key<PresetHome> = Key::new("presetHome");

#[derive(Debug, Clone)]
pub struct PresetHome {
    pub id: String,
    /// This generation's own copy of the preset's folder, which never changes. A built-in preset with nothing but rows has none.
    pub folder: Option<PathBuf>,
}

#[async_trait]
pub trait Presets: Send + Sync {
    /// Mounts the preset as it is now or, for a reopened session, the `generation` that it ran, even if the preset is gone.
    /// Sessions of one generation share a mount, which ends when the last `Arc` is dropped.
    async fn mount(&self, id: &str, generation: Option<&str>) -> Result<Arc<dyn Mount>, PresetError>;
}

pub trait Mount: Send + Sync {
    /// The preset's scope, under which its sessions open theirs.
    fn ctx(&self) -> &Ctx;

    /// What to pass to `mount` for this same content; `None` for a built-in preset, which follows the release.
    fn generation(&self) -> Option<&str>;
}

/// Names the preset, the row and the cure.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct PresetError(pub String);

impl From<Problem> for PresetError {
    fn from(problem: Problem) -> Self {
        Self(problem.to_string())
    }
}
