//! The row that answers the `presets.*` commands.

use std::sync::Arc;

use weft_contracts::api::{API, Api};
use weft_contracts::bus::{BUS, Bus};
use weft_contracts::home::{HOME, Home};
use weft_contracts::settings::{SETTINGS, SETTINGS_CHANGED, SettingsFile};
use weft_contracts::watch::WATCH;
use weft_kernel::{Ctx, NoConfig, Plugin, SetupError};

use super::{LIBRARY, Library, bundle, editing, views};

pub(super) struct Manager {
    pub library: Arc<Library>,
    pub settings: Arc<dyn SettingsFile>,
    pub api: Arc<Api>,
    pub home: Arc<Home>,
    bus: Arc<Bus>,
}

impl Manager {
    pub fn announce_change(&self) {
        self.bus.stale("presets", None);
    }
}

pub(super) fn plugin() -> Plugin {
    let plugin = Plugin::new("preset-manager", "Lists, checks, copies and edits presets", apply);
    plugin.inject(LIBRARY).inject(SETTINGS).inject(API).inject(BUS).inject(HOME).inject(WATCH)
}

async fn apply(ctx: Ctx, _: NoConfig) -> Result<(), SetupError> {
    let api = ctx.get(API)?;
    let (library, settings, home, bus) = (ctx.get(LIBRARY)?, ctx.get(SETTINGS)?, ctx.get(HOME)?, ctx.get(BUS)?);
    let manager = Arc::new(Manager { library, settings, api: api.clone(), home, bus });
    // Whether a preset works also depends on the plugins that are installed.
    for folder in [manager.library.folder(), manager.home.root.join("plugins")] {
        let manager = manager.clone();
        ctx.get(WATCH)?.watch(&ctx, &folder, Box::new(move || manager.announce_change()))?;
    }
    let on_settings = manager.clone();
    SETTINGS_CHANGED.on(&ctx, 0, move |_| on_settings.announce_change())?;
    api.handle(&ctx, &manager, views::list)?;
    api.handle(&ctx, &manager, views::read)?;
    api.handle(&ctx, &manager, views::check)?;
    api.handle(&ctx, &manager, views::preview)?;
    api.handle(&ctx, &manager, views::plugins)?;
    api.handle(&ctx, &manager, editing::copy)?;
    api.handle(&ctx, &manager, editing::rename)?;
    api.handle(&ctx, &manager, editing::delete)?;
    api.handle(&ctx, &manager, editing::make_default)?;
    api.handle(&ctx, &manager, editing::write)?;
    api.handle(&ctx, &manager, editing::add_row)?;
    api.handle(&ctx, &manager, editing::edit_row)?;
    api.handle(&ctx, &manager, editing::adopt)?;
    api.handle(&ctx, &manager, bundle::export)?;
    api.handle(&ctx, &manager, bundle::review)?;
    Ok(api.handle(&ctx, &manager, bundle::import)?)
}
