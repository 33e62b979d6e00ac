//! The `http` row: clients that follow the user's proxy settings and trust the system's certificates.

mod proxy;
mod tls;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
pub use proxy::proxy_variables;
use reqwest::{Client, ClientBuilder};
use weft_contracts::http::{HTTP, Http};
use weft_contracts::settings::{SETTINGS, SettingsFile};
use weft_kernel::{Ctx, NoConfig, Plugin};
use weft_protocol::provider::ProxySettings;
use weft_protocol::request::{Failure, FailureKind};

pub fn plugin() -> Plugin {
    Plugin::new("http", "HTTP with the user's proxy and the system's certificates.", |ctx: Ctx, _: NoConfig| async move {
        let clients = Clients { settings: ctx.get(SETTINGS)?, shared: ClientCache::default() };
        Ok(ctx.provide(HTTP, Arc::new(clients) as Arc<dyn Http>)?)
    })
    .inject(SETTINGS)
    .provides(HTTP)
}

/// A client, and so its open connections, for as long as the proxy settings stay the same.
#[derive(Default)]
pub struct ClientCache(Mutex<Option<(ProxySettings, Client)>>);

impl ClientCache {
    pub fn get(
        &self,
        proxy: &ProxySettings,
        builder: impl FnOnce() -> Result<ClientBuilder, Failure>,
    ) -> Result<Client, Failure> {
        let mut cached = self.0.lock();
        if let Some((_, client)) = cached.as_ref().filter(|(built_for, _)| built_for == proxy) {
            return Ok(client.clone());
        }
        let client = builder()?.build().map_err(unusable)?;
        *cached = Some((proxy.clone(), client.clone()));
        Ok(client)
    }
}

struct Clients {
    settings: Arc<dyn SettingsFile>,
    shared: ClientCache,
}

impl Http for Clients {
    fn client(&self) -> Result<Client, Failure> {
        self.shared.get(&self.settings.current().proxy, || self.builder())
    }

    fn builder(&self) -> Result<ClientBuilder, Failure> {
        let builder = Client::builder()
            .user_agent(concat!("weft/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(20))
            .tls_backend_preconfigured(tls::config().map_err(unusable)?);
        proxy::apply(builder, &self.settings.current().proxy)
    }
}

fn unusable(error: impl std::error::Error) -> Failure {
    Failure::new(FailureKind::Network, format!("No HTTP client could be set up: {error}. Check the proxy settings."))
}
