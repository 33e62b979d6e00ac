//! The `llm` row: routes, conversations and their retries.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use url::Url;
use weft_contracts::api::API;
use weft_contracts::bus::{BUS, Bus};
use weft_contracts::http::{HTTP, Http};
use weft_contracts::llm::{Conversation, Encoded, LLM, Llm, OnProgress, Progress, Request};
use weft_contracts::secrets::{REDACTED, SECRETS, Secrets, is_secret_name};
use weft_contracts::settings::{SETTINGS, SettingsFile};
use weft_kernel::{Ctx, Leased, NoConfig, Plugin, Registry, Scope};
use weft_protocol::CommandError;
use weft_protocol::message::{AssistantMessage, Usage};
use weft_protocol::provider::{ListModels, ModelList, Prices, Provider, Route};
use weft_protocol::request::{Failure, FailureKind, RequestRetry};

use crate::adapter::{ADAPTERS, Adapter};
use crate::address;
use crate::body::Encoder;
use crate::connection::{self, Connection, KEY_PLACEHOLDER};
use crate::http::ClientCache;
use crate::routes::{self, misconfigured};

const RETRIES: u32 = 5;
const FIRST_DELAY_MS: u64 = 500;
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A server that asks for a longer wait has closed for now, and the user should choose what to do.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub fn plugin() -> Plugin {
    Plugin::new("llm", "Routes requests to providers, streams the replies and retries.", |ctx: Ctx, _: NoConfig| async move {
        let adapters = Arc::new(Registry::new("adapter"));
        let providers = Providers(Arc::new(Services {
            bus: ctx.get(BUS)?,
            settings: ctx.get(SETTINGS)?,
            secrets: ctx.get(SECRETS)?,
            http: ctx.get(HTTP)?,
            adapters: adapters.clone(),
            scope: ctx.scope().clone(),
            client: ClientCache::default(),
        }));
        ctx.get(API)?.handle(&ctx, &providers, list_models)?;
        crate::setup::answer(&ctx, &providers)?;
        ctx.provide(ADAPTERS, adapters)?;
        ctx.provide(LLM, Arc::new(providers) as Arc<dyn Llm>)?;
        Ok(())
    })
    .inject(SETTINGS)
    .inject(SECRETS)
    .inject(HTTP)
    .inject(API)
    .inject(BUS)
    .provides(ADAPTERS)
    .provides(LLM)
}

#[derive(Clone)]
pub struct Providers(Arc<Services>);

pub struct Services {
    pub bus: Arc<Bus>,
    pub settings: Arc<dyn SettingsFile>,
    pub secrets: Arc<dyn Secrets>,
    http: Arc<dyn Http>,
    adapters: Arc<Registry<dyn Adapter>>,
    scope: Scope,
    client: ClientCache,
}

impl std::ops::Deref for Providers {
    type Target = Services;

    fn deref(&self) -> &Services {
        &self.0
    }
}

impl Services {
    pub fn apis(&self) -> Vec<String> {
        self.adapters.list(&self.scope).into_iter().map(|(name, _)| name.to_string()).collect()
    }

    pub fn adapter(&self, id: &str, api: &str) -> Result<Leased<dyn Adapter>, Failure> {
        self.adapters.get(&self.scope, &api.to_lowercase()).ok_or_else(|| {
            misconfigured(format!("The api `{api}` of {id} is unknown. Set it to one of: {}.", self.apis().join(", ")))
        })
    }

    /// With `key`, or else the key that the provider's settings lead to.
    pub async fn connect<'a>(
        &'a self,
        id: &'a str,
        provider: &'a Provider,
        adapter: &'a dyn Adapter,
        key: Option<String>,
    ) -> Result<Connection<'a>, Failure> {
        let base = base_of(id, provider)?;
        let key = match key.or_else(|| connection::key_in_environment(provider)) {
            Some(key) => Some(key),
            None => self
                .secrets
                .get(&connection::key_name(id, &base))
                .await
                .map_err(|error| Failure::new(FailureKind::Key, format!("The key of {id} could not be read. {error}")))?,
        };
        let unredirected = || Ok(self.http.builder()?.redirect(reqwest::redirect::Policy::none()));
        let client = self.client.get(&self.settings.current().proxy, unredirected)?;
        Ok(Connection { id, provider, adapter, base, key, client, secrets: &self.secrets })
    }
}

fn base_of(id: &str, provider: &Provider) -> Result<Url, Failure> {
    address::clean_url(&provider.base_url)
        .map_err(|failure| misconfigured(format!("The provider {id} cannot be used. {failure}")))
}

impl Llm for Providers {
    fn route(&self, model: Option<&str>, effort: Option<&str>) -> Result<Route, Failure> {
        let settings = self.settings.current();
        // A file that could not be read explains a missing model better than the missing model does.
        let (id, provider, model) =
            routes::find(&settings, model).map_err(|missing| self.settings.error().map_or(missing, misconfigured))?;
        let adapter = self.adapter(id, routes::api_of(provider))?;
        routes::route(id, provider, routes::completed(&*adapter, provider, model), effort)
    }

    fn conversation(&self) -> Box<dyn Conversation> {
        Box::new(Thread { providers: self.clone(), encoder: Encoder::default() })
    }

    fn encode(&self, request: Request<'_>) -> Result<Encoded, Failure> {
        let route = &request.header.route;
        let adapter = self.adapter(&route.provider, &route.api)?;
        // The body outlives its provider; the address does not.
        let provider = self.settings.current().providers.get(&route.provider).cloned().unwrap_or_default();
        let url = match address::clean_url(&provider.base_url) {
            Ok(base) => address::shown(&address::join(&base, adapter.path(base.path()))),
            Err(_) => format!("$BASE_URL/{}", adapter.path("")),
        };
        let mut headers = vec![("content-type".to_owned(), "application/json".to_owned())];
        for (name, value) in connection::headers(&*adapter, &provider, Some(KEY_PLACEHOLDER)) {
            let hidden = is_secret_name(&name) && !value.contains(KEY_PLACEHOLDER);
            headers.push((name, if hidden { REDACTED.to_owned() } else { value }));
        }
        Ok(Encoded { url, headers, body: Encoder::default().encode(&*adapter, &request).to_text() })
    }
}

async fn list_models(providers: Providers, _: ListModels) -> Result<ModelList, CommandError> {
    let settings = providers.settings.current();
    let default = routes::find(&settings, None).ok();
    let mut models = Vec::new();
    for (id, provider) in &settings.providers {
        let adapter = providers.adapter(id, routes::api_of(provider)).ok();
        let unlisted = default.iter().filter(|(owner, ..)| owner == id && provider.models.is_empty()).map(|(.., model)| model);
        for model in provider.models.iter().chain(unlisted) {
            let model =
                adapter.as_deref().map_or_else(|| model.clone(), |adapter| routes::completed(adapter, provider, model.clone()));
            models.push(routes::choice(id, provider, model));
        }
    }
    Ok(ModelList { default_model: default.map(|(id, _, model)| format!("{id}/{}", model.id)), models })
}

struct Thread {
    providers: Providers,
    encoder: Encoder,
}

#[async_trait]
impl Conversation for Thread {
    async fn complete(&mut self, request: Request<'_>, progress: &mut OnProgress<'_>) -> Result<AssistantMessage, Failure> {
        let (route, settings) = (&request.header.route, self.providers.settings.current());
        let Some(provider) = settings.providers.get(&route.provider) else {
            return Err(misconfigured(format!("The provider {} is no longer set up. Pick another model.", route.provider)));
        };
        let adapter = self.providers.adapter(&route.provider, &route.api)?;
        let connection = self.providers.connect(&route.provider, provider, &*adapter, None).await?;
        let body = self.encoder.encode(&*adapter, &request);
        let mut attempt = 0;
        let assembly = loop {
            let fault = match connection.exchange(body.clone(), progress).await {
                Ok(assembly) => break assembly,
                Err(fault) => fault,
            };
            attempt += 1;
            let (of, mut failure) = (fault.retries.min(provider.max_retries.unwrap_or(RETRIES)), connection.explain(&fault));
            let delay = fault.wait.unwrap_or_else(|| backoff(provider.retry_delay_ms.unwrap_or(FIRST_DELAY_MS), attempt));
            if delay > LONGEST_WAIT && attempt <= of {
                failure.message += &format!(" It asks for a wait of {} minutes.", delay.as_secs().div_ceil(60));
            }
            if attempt > of || delay > LONGEST_WAIT {
                return Err(failure);
            }
            progress(Progress::Retry(RequestRetry { attempt, of, delay_ms: delay.as_millis() as u64, failure }));
            tokio::time::sleep(delay).await;
        };
        let mut reply = assembly.into_message(route.id(), &mut self.encoder.call_ids);
        let prices = provider.models.iter().find(|model| model.id == route.model).and_then(|model| model.prices);
        if let (Some(usage), Some(prices)) = (&mut reply.usage, prices) {
            usage.cost = usage.cost.or(Some(cost(usage, &prices)));
        }
        Ok(reply)
    }
}

/// Doubles each time, with jitter so that subagents do not all come back at once.
fn backoff(first_ms: u64, attempt: u32) -> Duration {
    let doubled = Duration::from_millis(first_ms.saturating_mul(1 << (attempt - 1).min(16)));
    doubled.min(LONGEST_BACKOFF).mul_f64(0.9 + fastrand::f64() / 5.0)
}

fn cost(usage: &Usage, prices: &Prices) -> f64 {
    let fresh = usage.input.saturating_sub(usage.cache_read).saturating_sub(usage.cache_write);
    let lines = [
        (fresh, prices.input),
        (usage.cache_read, prices.cache_read.unwrap_or(prices.input)),
        (usage.cache_write, prices.cache_write.unwrap_or(prices.input)),
        (usage.output, prices.output),
    ];
    lines.iter().map(|(tokens, price)| *tokens as f64 * price).sum::<f64>() / 1e6
}
