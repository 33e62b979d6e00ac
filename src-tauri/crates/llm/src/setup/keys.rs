//! Which key a provider has, and which one a draft of it may send.

use weft_contracts::secrets::{Kept, REDACTED, clean_key};
use weft_protocol::CommandError;
use weft_protocol::provider::Provider;
use weft_protocol::provider_setup::{KeyChoice, KeySource, ProviderDraft};

use crate::adapter::Adapter;
use crate::address::{clean_url, origin};
use crate::connection::{Connection, is_pasted_key, key_in_environment, key_name, key_prefix};
use crate::service::Services;

pub fn source(services: &Services, id: &str, provider: &Provider) -> KeySource {
    let variable = provider.api_key_env.clone();
    if let Some(name) = variable.clone().filter(|_| key_in_environment(provider).is_some()) {
        return KeySource::Variable { name };
    }
    let (prefix, own) = (key_prefix(id), clean_url(&provider.base_url).ok().map(|base| key_name(id, &base)));
    let stored = services.secrets.list(&prefix);
    match (stored.iter().find(|(name, _)| Some(name) == own.as_ref()), stored.first(), variable) {
        (Some((_, Kept::ForRun)), ..) => KeySource::ThisRun,
        (Some((_, Kept::InKeyring)), ..) => KeySource::Keyring,
        (None, Some((name, _)), _) => KeySource::OtherHost { origin: name[prefix.len()..].to_owned() },
        (None, None, Some(name)) if is_pasted_key(&name) => KeySource::UnsetVariable { name: REDACTED.to_owned() },
        (None, None, Some(name)) => KeySource::UnsetVariable { name },
        (None, None, None) => KeySource::None,
    }
}

/// The key that the draft would store: one just typed, or one moved from the old host. It refuses to let an old key reach a new
/// host unasked.
pub async fn to_store(
    services: &Services,
    ProviderDraft { id, provider, key }: &ProviderDraft,
) -> Result<Option<String>, CommandError> {
    match key {
        KeyChoice::New { key } => match (clean_key(key), &provider.api_key_env) {
            ("", _) => Err(CommandError::new("The key is empty. Paste it again.")),
            (key, _) if key.contains(|c: char| !c.is_ascii_graphic()) => {
                Err(CommandError::new("The key holds a space or a character that no key has. Copy it again, whole and alone."))
            }
            (_, Some(variable)) if key_in_environment(provider).is_some() => Err(CommandError::new(format!(
                "{id} takes its key from {variable}, which would win. Remove its apiKeyEnv first."
            ))),
            (key, _) => Ok(Some(key.to_owned())),
        },
        KeyChoice::Move => match services.secrets.list(&key_prefix(id)).first() {
            Some((name, _)) => Ok(services.secrets.get(name).await?),
            None => Ok(None),
        },
        KeyChoice::Forget => Ok(None),
        KeyChoice::Keep => {
            let Some(saved) = services.settings.current().providers.get(id).cloned() else { return Ok(None) };
            let (old, new) = (clean_url(&saved.base_url).ok().map(|url| origin(&url)), origin(&clean_url(&provider.base_url)?));
            let would_follow = match source(services, id, &saved) {
                KeySource::Variable { .. } => saved.api_key_env == provider.api_key_env,
                KeySource::Keyring | KeySource::ThisRun => true,
                _ => false,
            };
            match old.filter(|old| would_follow && *old != new) {
                Some(old) => Err(CommandError::new(format!(
                    "The key of {id} is for {old}. Say whether to send it to {new}, or enter another."
                ))),
                None => Ok(None),
            }
        }
    }
}

pub async fn connect<'a>(
    services: &'a Services,
    draft: &'a ProviderDraft,
    adapter: &'a dyn Adapter,
) -> Result<Connection<'a>, CommandError> {
    let mut connection = services.connect(&draft.id, &draft.provider, adapter, to_store(services, draft).await?).await?;
    if draft.key == KeyChoice::Forget {
        connection.key = key_in_environment(&draft.provider);
    }
    Ok(connection)
}

/// Removes the provider's stored keys, but for the one named `kept`.
pub async fn forget(services: &Services, id: &str, kept: Option<&str>) -> Result<(), CommandError> {
    for (name, _) in services.secrets.list(&key_prefix(id)).into_iter().filter(|(name, _)| Some(&**name) != kept) {
        services.secrets.set(&name, None).await?;
    }
    Ok(())
}
