//! `web_fetch` and `web_search`.

mod address;
mod engines;
mod fetch;
mod markdown;
mod search;
mod service;

use std::time::Duration;

pub use address::is_private_address;
use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::http::HTTP;
use weft_contracts::settings::SETTINGS;
use weft_contracts::tool::{ASKER, TOOLS, register};
use weft_kernel::{Ctx, Plugin};

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    /// Offer web_fetch, which asks you before it reaches each host.
    fetch: bool,
    /// Offer web_search, once a search service is chosen in the settings.
    search: bool,
    /// How long one search may take.
    search_timeout_ms: u64,
}

impl Default for Config {
    fn default() -> Self {
        Self { fetch: true, search: true, search_timeout_ms: 60_000 }
    }
}

pub fn plugins() -> Vec<Plugin> {
    let tools = Plugin::new("tool-web", "Fetch pages and search the web", |ctx: Ctx, config: Config| async move {
        if config.fetch {
            register(&ctx, fetch::WebFetch { http: ctx.get(HTTP)?, settings: ctx.get(SETTINGS)?, asker: ctx.get(ASKER)? })?;
        }
        if config.search {
            let patience = Duration::from_millis(config.search_timeout_ms);
            register(&ctx, search::WebSearch { searcher: ctx.get(service::SEARCHER)?, patience })?;
        }
        Ok(())
    });
    vec![service::plugin(), tools.inject(TOOLS).inject(HTTP).inject(SETTINGS).inject(ASKER).inject(service::SEARCHER)]
}
