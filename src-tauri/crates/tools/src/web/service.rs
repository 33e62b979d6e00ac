//! The `web-search` row: the service that the settings name, and its key.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use url::Url;
use weft_contracts::api::API;
use weft_contracts::bus::{BUS, Bus};
use weft_contracts::http::{HTTP, Http, read_up_to, root_cause};
use weft_contracts::secrets::{Kept, SECRETS, SecretError, Secrets, clean_key};
use weft_contracts::settings::{SETTINGS, SettingsFile};
use weft_kernel::{Ctx, Key, NoConfig, Plugin};
use weft_protocol::CommandError;
use weft_protocol::web::{GetSearchKey, KeyOutcome, SearchKey, SearchService, SearchSettings, SearchWeb, SetSearchKey, WebHit};

use super::engines::Engine;

pub const SEARCHER: Key<dyn Searcher> = Key::new("webSearch");

const MAX_ANSWER_BYTES: usize = 4 << 20;

#[async_trait]
pub trait Searcher: Send + Sync {
    fn is_configured(&self) -> bool;

    async fn search(&self, query: &str, patience: Duration) -> Result<Vec<WebHit>, CommandError>;
}

pub fn plugin() -> Plugin {
    let apply = |ctx: Ctx, _: NoConfig| async move {
        let service = Arc::new(Service {
            http: ctx.get(HTTP)?,
            settings: ctx.get(SETTINGS)?,
            secrets: ctx.get(SECRETS)?,
            bus: ctx.get(BUS)?,
        });
        let api = ctx.get(API)?;
        api.handle(&ctx, &service, |service, _: GetSearchKey| async move { Ok(service.key_source(&service.chosen()?).0) })?;
        api.handle(&ctx, &service, |service, SearchWeb { query }| async move {
            service.search(&query, Duration::from_secs(60)).await
        })?;
        api.handle(&ctx, &service, set_key)?;
        Ok(ctx.provide(SEARCHER, service as Arc<dyn Searcher>)?)
    };
    let plugin = Plugin::new("web-search", "Searches through Brave, DeepSeek, Exa, SearXNG or Tavily.", apply);
    plugin.inject(HTTP).inject(SETTINGS).inject(SECRETS).inject(API).inject(BUS).provides(SEARCHER)
}

struct Service {
    http: Arc<dyn Http>,
    settings: Arc<dyn SettingsFile>,
    secrets: Arc<dyn Secrets>,
    bus: Arc<Bus>,
}

struct Chosen {
    settings: SearchSettings,
    engine: Engine,
    base: Url,
}

impl Chosen {
    /// It holds the origin, so a stored key never goes to a changed host.
    fn key_name(&self) -> String {
        format!("search/{}/{}", self.engine.name, self.base.origin().ascii_serialization())
    }

    fn key_in_environment(&self) -> Option<String> {
        let value = std::env::var(self.settings.key_variable()?).ok()?;
        Some(clean_key(&value).to_owned()).filter(|key| !key.is_empty())
    }
}

impl Service {
    fn chosen(&self) -> Result<Chosen, CommandError> {
        let settings = self.settings.current().web.search.clone();
        let settings =
            settings.ok_or_else(|| CommandError::new("No search service is chosen. Pick one under Settings > Web and proxy."))?;
        let engine = Engine::of(settings.service);
        let base = settings.base_url.as_deref().or(engine.base_url).and_then(|base| Url::parse(base.trim()).ok());
        let base = base.filter(|base| matches!(base.scheme(), "http" | "https")).ok_or_else(|| {
            CommandError::new(format!(
                "{} needs its address, such as https://search.example.com. Give it under Settings > Web and proxy.",
                engine.name
            ))
        })?;
        Ok(Chosen { settings, engine, base })
    }

    /// With the secret's name, for a key that is stored.
    fn key_source(&self, chosen: &Chosen) -> (SearchKey, Option<String>) {
        if let Some(name) = chosen.settings.key_variable().filter(|_| chosen.key_in_environment().is_some()) {
            return (SearchKey::Variable { name: name.to_owned() }, None);
        }
        let own = chosen.key_name();
        if let Some((name, kept)) = self.secrets.list(&own).into_iter().find(|(name, _)| *name == own) {
            return (if kept == Kept::ForRun { SearchKey::ThisRun } else { SearchKey::Keyring }, Some(name));
        }
        let same_host = format!("/{}", chosen.base.origin().ascii_serialization());
        let shared = self.secrets.list("provider/").into_iter().find(|(name, _)| name.ends_with(&same_host));
        match shared.filter(|_| chosen.settings.service == SearchService::Deepseek) {
            Some((name, _)) => (SearchKey::Provider, Some(name)),
            None => (SearchKey::Missing, None),
        }
    }
}

async fn set_key(service: Arc<Service>, SetSearchKey { key, this_run_only }: SetSearchKey) -> Result<KeyOutcome, CommandError> {
    let name = service.chosen()?.key_name();
    match key.as_deref().map(clean_key).filter(|key| !key.is_empty()) {
        Some(key) if this_run_only => service.secrets.keep_for_run(&name, key),
        key => match service.secrets.set(&name, key).await {
            Err(SecretError::NoKeyring(_)) if key.is_some() => return Ok(KeyOutcome::NoKeyring),
            outcome => outcome?,
        },
    }
    service.bus.stale("web", None);
    Ok(KeyOutcome::Saved)
}

#[async_trait]
impl Searcher for Service {
    fn is_configured(&self) -> bool {
        self.chosen().is_ok_and(|chosen| chosen.engine.base_url.is_none() || self.key_source(&chosen).0 != SearchKey::Missing)
    }

    async fn search(&self, query: &str, patience: Duration) -> Result<Vec<WebHit>, CommandError> {
        let chosen = self.chosen()?;
        let (engine, name) = (&chosen.engine, chosen.engine.name);
        let key = match self.key_source(&chosen).1 {
            Some(stored) => self.secrets.get(&stored).await?,
            None => chosen.key_in_environment(),
        };
        if key.is_none() && engine.base_url.is_some() {
            return Err(CommandError::new(format!("{name} needs a key. Enter one under Settings > Web and proxy.")));
        }
        // A redirect would take the key along.
        let client = self.http.builder()?.redirect(reqwest::redirect::Policy::none()).timeout(patience).build()?;
        let base = chosen.base[..url::Position::AfterPath].trim_end_matches('/').trim_end_matches("/search");
        let unreachable = |error| CommandError::new(format!("{name} could not be reached: {}.", root_cause(&error)));
        let request = (engine.request)(&client, base, &key.unwrap_or_default(), query).header("accept", "application/json");
        let mut response = request.send().await.map_err(unreachable)?;
        let (body, _) = read_up_to(&mut response, MAX_ANSWER_BYTES).await.map_err(unreachable)?;
        let cure = match response.status().as_u16() {
            200..300 => match serde_json::from_slice(&body).ok().and_then(|answer| engine.hits(&answer)) {
                Some(hits) => return Ok(hits),
                None => "The answer holds no list of results. Check the service and its address under Settings > Web and proxy.",
            },
            403 if chosen.settings.service == SearchService::Searxng => {
                "Add `json` to search.formats in the instance's settings.yml."
            }
            401 | 403 | 422 => "Check the key under Settings > Web and proxy.",
            402 | 429 | 432 => "The plan's limit is reached: wait, or send fewer queries.",
            _ => "Try again later, or check its address under Settings > Web and proxy.",
        };
        Err(CommandError::new(format!("{name} answered {}. {cure}", response.status())))
    }
}
