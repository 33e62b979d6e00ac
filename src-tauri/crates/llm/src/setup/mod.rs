//! The commands behind the provider settings and `weft providers`.

mod discovery;
mod keys;
mod metadata;
mod probe;
mod save;

use weft_contracts::api::API;
use weft_contracts::secrets::{SECRETS, without_secrets};
use weft_kernel::{Ctx, KernelError};
use weft_protocol::provider_setup::{CheckKeyring, ListProviders, ListTemplates, ProviderEntry, Templates};

use crate::service::Providers;
use crate::templates;

pub fn answer(ctx: &Ctx, providers: &Providers) -> Result<(), KernelError> {
    let api = ctx.get(API)?;
    api.handle(ctx, providers, |providers, _: ListProviders| async move {
        let all = providers.settings.current().providers.clone().into_iter();
        let entries = all.map(|(id, provider)| ProviderEntry {
            key: keys::source(&providers, &id, &provider),
            address: without_secrets(&provider.base_url),
            id,
            provider,
        });
        Ok(entries.collect())
    })?;
    api.handle(ctx, providers, |providers, _: ListTemplates| async move {
        Ok(Templates { templates: templates::all(), apis: providers.apis() })
    })?;
    api.handle(ctx, &ctx.get(SECRETS)?, |secrets, _: CheckKeyring| async move {
        secrets.set("check", Some("ok")).await?;
        Ok(secrets.set("check", None).await?)
    })?;
    api.handle(ctx, providers, discovery::fetch_models)?;
    api.handle(ctx, providers, probe::probe)?;
    api.handle(ctx, providers, save::save)?;
    api.handle(ctx, providers, save::remove)
}
