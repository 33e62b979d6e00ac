//! The client of the Model Context Protocol.

mod callers;
mod catalog;
mod commands;
mod config;
mod elicitation;
mod error;
mod hub;
mod link;
mod oauth;
mod server;
mod session;
mod variables;

use std::sync::Arc;

use weft_contracts::api::API;
use weft_contracts::bus::BUS;
use weft_contracts::files::FILES;
use weft_contracts::home::HOME;
use weft_contracts::http::HTTP;
use weft_contracts::processes::PROCESSES;
use weft_contracts::secrets::SECRETS;
use weft_contracts::settings::{SETTINGS, SETTINGS_CHANGED};
use weft_contracts::store::STORE;
use weft_contracts::tool::ASKER;
use weft_kernel::{Ctx, NoConfig, Plugin, SetupError};

use hub::{HUB, Hub, Services};

const TOPIC: &str = "mcp";

pub fn plugins() -> Vec<Plugin> {
    let servers = Plugin::new("mcp-servers", "Starts MCP servers when they are needed, and shares them between sessions", apply);
    let servers = servers.inject(API).inject(ASKER).inject(BUS).inject(FILES).inject(HOME).inject(HTTP).inject(PROCESSES);
    vec![servers.inject(SECRETS).inject(SETTINGS).inject(STORE).provides(HUB), session::plugin()]
}

async fn apply(ctx: Ctx, _: NoConfig) -> Result<(), SetupError> {
    let hub = Arc::new(Hub::new(Services {
        asker: ctx.get(ASKER)?,
        bus: ctx.get(BUS)?,
        files: ctx.get(FILES)?,
        http: ctx.get(HTTP)?,
        processes: ctx.get(PROCESSES)?,
        secrets: ctx.get(SECRETS)?,
        settings: ctx.get(SETTINGS)?,
        store: ctx.get(STORE)?,
        logins: oauth::Logins(ctx.get(SECRETS)?),
        user_home: ctx.get(HOME)?.user.clone(),
        revision: 0.into(),
        ctx: ctx.clone(),
    }));
    commands::answer(&ctx, &hub)?;
    let (watching, closing) = (hub.clone(), hub.clone());
    SETTINGS_CHANGED.on(&ctx, 0, move |_| watching.settings_changed())?;
    ctx.effect("servers", async move { closing.retire(|_| true) })?;
    Ok(ctx.provide(HUB, hub)?)
}
