//! Mounted presets. The host provides it.

use std::sync::Arc;

use async_trait::async_trait;
use weft_kernel::{Ctx, Key};

pub const PRESETS: Key<dyn Presets> = Key::new("presets");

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
