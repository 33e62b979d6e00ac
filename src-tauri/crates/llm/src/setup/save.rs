//! Writing a provider into `settings.yaml`, and its key into the keyring.

use std::collections::HashSet;

use serde_json::{Value, json};
use weft_contracts::secrets::SecretError;
use weft_protocol::CommandError;
use weft_protocol::provider::Provider;
use weft_protocol::provider_setup::{KeyChoice, ProviderDraft, RemoveProvider, SaveProvider, SavedProvider};

use super::keys;
use crate::address::clean_url;
use crate::connection::{header_map, key_name};
use crate::routes;
use crate::service::{Providers, Services};

pub async fn save(
    providers: Providers,
    SaveProvider { mut draft, base, key_for_this_run }: SaveProvider,
) -> Result<SavedProvider, CommandError> {
    let url = clean_url(&draft.provider.base_url)?;
    draft.provider.base_url = url.as_str().trim_end_matches('/').to_owned();
    draft.provider.api = routes::api_of(&draft.provider).to_owned();
    check(&providers, &draft, base.is_none())?;
    let id = &draft.id;
    let merged = match (base, providers.settings.current().providers.get(id)) {
        (None, Some(_)) => {
            return Err(CommandError::new(format!("There is a provider named {id} already. Choose another name.")));
        }
        (Some(base), Some(current)) => merge(id, &base, current, &draft.provider)?,
        (_, None) => json!(draft.provider),
    };

    let (key, name) = (keys::to_store(&providers, &draft).await?, key_name(id, &url));
    match key.as_deref() {
        Some(key) if key_for_this_run => providers.secrets.keep_for_run(&name, key),
        Some(key) => match providers.secrets.set(&name, Some(key)).await {
            Err(SecretError::NoKeyring(reason)) => return Ok(SavedProvider::NoKeyring { reason }),
            stored => stored?,
        },
        None => {}
    }
    providers.settings.set(&["providers", id], Some(merged))?;
    if draft.key != KeyChoice::Keep {
        keys::forget(&providers, id, key.map(|_| &*name)).await?;
    }
    mend_default(&providers, id)?;
    providers.bus.stale("settings", None);
    Ok(SavedProvider::Saved)
}

pub async fn remove(providers: Providers, RemoveProvider { id }: RemoveProvider) -> Result<(), CommandError> {
    if !providers.settings.current().providers.contains_key(&id) {
        return Err(CommandError::new(format!("There is no provider named {id}. `weft providers list` shows them.")));
    }
    keys::forget(&providers, &id, None).await?;
    providers.settings.set(&["providers", &id], None)?;
    mend_default(&providers, &id)
}

/// The first model of a first provider becomes the default. A default that is gone is not replaced by another provider's model,
/// which would send the user's code somewhere that they did not choose.
fn mend_default(services: &Services, id: &str) -> Result<(), CommandError> {
    let settings = services.settings.current();
    let is_own = |default: &str| default.split_once('/').is_some_and(|(owner, _)| owner == id);
    if settings.default_model.as_deref().is_none_or(|default| is_own(default) && routes::find(&settings, Some(default)).is_err())
    {
        let first = settings.providers.get(id).and_then(|provider| provider.models.first());
        services.settings.set(&["defaultModel"], first.map(|model| json!(format!("{id}/{}", model.id))))?;
    }
    Ok(())
}

fn check(services: &Services, ProviderDraft { id, provider, .. }: &ProviderDraft, is_new: bool) -> Result<(), CommandError> {
    let is_name = |text: &str, others: &str| !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || others.contains(c));
    if is_new && (!is_name(id, "-_.") || id.len() > 64) {
        return Err(CommandError::new("A provider's id is up to 64 letters, digits, `-`, `_` and `.`, such as my-gateway."));
    }
    if provider.api_key_env.as_deref().is_some_and(|name| !is_name(name.trim_start_matches('$'), "_")) {
        return Err(CommandError::new("apiKeyEnv takes the name of a variable, such as MY_API_KEY, and not the key itself."));
    }
    let adapter = services.adapter(id, &provider.api)?;
    header_map(id, provider.headers.clone().into_iter().collect())?;
    let mut seen = HashSet::new();
    for model in &provider.models {
        if model.id.trim().is_empty() || !seen.insert(&model.id) {
            return Err(CommandError::new(format!(
                "Each model needs an id of its own, and `{}` is empty or listed twice.",
                model.id
            )));
        }
        routes::route(id, provider, routes::completed(&*adapter, provider, model.clone()), None)?;
    }
    Ok(())
}

/// The draft's changes from `base`, on top of what the file holds now.
fn merge(id: &str, base: &Provider, current: &Provider, draft: &Provider) -> Result<Value, CommandError> {
    let [base, current, draft] = [base, current, draft].map(|provider| json!(provider));
    let mut merged = serde_json::Map::new();
    for field in [&current, &draft].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys()) {
        let (old, theirs, ours) = (&base[field], &current[field], &draft[field]);
        if ours != old && theirs != old && theirs != ours {
            return Err(CommandError::new(format!(
                "The {field} of {id} changed in settings.yaml meanwhile. Open the provider again to see it."
            )));
        }
        merged.extend(
            Some(if ours == old { theirs } else { ours })
                .filter(|value| !value.is_null())
                .map(|value| (field.clone(), value.clone())),
        );
    }
    Ok(merged.into())
}
