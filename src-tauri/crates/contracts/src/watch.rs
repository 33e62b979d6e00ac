//! Changes on disk. The host provides it; in a one-shot run it watches nothing.

use std::path::Path;

use weft_kernel::{Ctx, Effect, KernelError, Key};

pub const WATCH: Key<dyn Watch> = Key::new("watch");

pub trait Watch: Send + Sync {
    /// Calls `changed` shortly after anything at or under `path` changes, until `ctx` unloads. The path need not exist, may be
    /// a link, and may be removed and made again.
    fn watch(&self, ctx: &Ctx, path: &Path, changed: Box<dyn Fn() + Send + Sync>) -> Result<Effect, KernelError>;
}
