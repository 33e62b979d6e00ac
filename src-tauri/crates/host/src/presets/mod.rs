//! Presets: folders of rows, mounted once for all the sessions that run the same content.

mod built_in;
mod bundle;
mod editing;
mod folder;
mod generations;
mod library;
mod manager;
mod preset;
mod views;

use std::sync::Arc;

pub(crate) use library::{LIBRARY, Library};
use weft_contracts::presets::PRESETS;
use weft_kernel::{Ctx, NoConfig, Plugin};

const ROWS_FILE: &str = "agent.cordis.yml";
const ABOUT_FILE: &str = "preset.yml";

pub(crate) fn plugins() -> [Plugin; 2] {
    let mounting = Plugin::new("presets", "Mounts presets for sessions", |ctx: Ctx, _: NoConfig| async move {
        Ok(ctx.provide(PRESETS, ctx.get(LIBRARY)? as Arc<_>)?)
    });
    [mounting.inject(LIBRARY).provides(PRESETS), manager::plugin()]
}
