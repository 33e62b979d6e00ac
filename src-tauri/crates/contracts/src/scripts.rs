//! Rows that name a user's plugin rather than a built-in.

use std::path::Path;

use async_trait::async_trait;
use weft_kernel::{Key, Plugin, SetupError};

pub const SCRIPTS: Key<dyn Scripts> = Key::new("scripts");

#[async_trait]
pub trait Scripts: Send + Sync {
    /// The plugin for a row's `name`: a file relative to `folder` (`./doubler.ts`), or an installed plugin's id.
    /// `None` when it is neither.
    async fn resolve(&self, name: &str, folder: &Path) -> Result<Option<Plugin>, SetupError>;
}
