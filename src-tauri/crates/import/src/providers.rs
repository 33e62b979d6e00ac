//! DSH's `settings.yaml`. Its file of keys is never opened.

use std::path::Path;

use serde_json::{Map, Value, json};
use weft_contracts::settings::SettingsFile;
use weft_protocol::CommandError;
use weft_protocol::import::{ImportedItem, ImportedKind};
use weft_protocol::provider::{Compat, Provider};

use crate::{Adoption, item};

/// DSH's name for the provider that it has built in.
const DEEPSEEK: &str = "deepseek-official";

pub(crate) fn import(settings: &dyn SettingsFile, home: &Path) -> Vec<ImportedItem> {
    let failed = |error: CommandError| item(ImportedKind::Provider, "settings.yaml", Err(error));
    let source = match read(&home.join("settings.yaml")) {
        Ok(source) => source,
        Err(error) => return vec![failed(error)],
    };
    let default = &source["agent-default-model"];
    let mut providers = source["llm-pi-ai"]["providers"].as_object().cloned().unwrap_or_default();
    if !source["llm-deepseek"].is_null() || default["provider"] == DEEPSEEK {
        providers.insert(DEEPSEEK.to_owned(), deepseek(&source["llm-deepseek"]));
    }
    let had_none = settings.current().providers.is_empty();
    let mut items: Vec<_> =
        providers.iter().map(|(id, provider)| item(ImportedKind::Provider, id, adopt(settings, id, provider))).collect();
    // Someone who has a provider already has chosen where their code goes.
    if let (true, Some(provider), Some(model)) = (had_none, default["provider"].as_str(), default["model"].as_str())
        && let Err(error) = make_default(settings, provider, model)
    {
        items.push(item(ImportedKind::Provider, provider, Err(error)));
    }
    items
}

fn make_default(settings: &dyn SettingsFile, provider: &str, model: &str) -> Result<(), CommandError> {
    let current = settings.current();
    let known = current.providers.keys().filter(|id| id.eq_ignore_ascii_case(provider)).max_by_key(|id| *id == provider);
    let id =
        known.ok_or_else(|| CommandError::new("DSH's default model is of this provider, which is not here. Choose another."))?;
    Ok(settings.set(&["defaultModel"], Some(format!("{id}/{model}").into()))?)
}

fn read(path: &Path) -> Result<Value, CommandError> {
    if !path.exists() {
        return Ok(Value::Null);
    }
    let mut source: serde_yaml::Value = serde_yaml::from_str(std::fs::read_to_string(path)?.trim_start_matches('\u{feff}'))?;
    source.apply_merge()?;
    Ok(serde_json::to_value(source)?)
}

fn deepseek(section: &Value) -> Value {
    let models = ["deepseek-v4-flash", "deepseek-v4-pro"].map(|id| json!({ "id": id }));
    let mut provider = json!({
        "displayName": "DeepSeek", "api": "deepseek", "baseURL": "https://api.deepseek.com", "apiKeyEnv": "DEEPSEEK_API_KEY",
        "defaultContextWindow": 1_000_000, "models": models,
    });
    for (key, value) in section.as_object().into_iter().flatten() {
        provider[key] = value.clone();
    }
    provider
}

fn adopt(settings: &dyn SettingsFile, id: &str, source: &Value) -> Adoption {
    if settings.current().providers.contains_key(id) {
        return Ok(None);
    }
    if !source["baseURL"].is_string() || id.contains('/') {
        return Err(CommandError::new("It takes its address from DSH's catalog, or has a slash in its name. Add it by hand."));
    }
    let mut dropped = Vec::new();
    let mut provider =
        pick(source, &["displayName", "api", "baseURL", "apiKeyEnv", "headers", "streamIdleTimeoutMs"], &mut dropped);
    provider["maxRetries"] = source["retryPolicy"]["maxRetries"].clone();
    provider["models"] = Value::from_iter(source["models"].as_array().into_iter().flatten().map(|listed| {
        let overrides = &source["modelOverrides"][listed["id"].as_str().unwrap_or_default()];
        let mut listed = pick_all(listed);
        listed.extend(pick_all(overrides));
        let listed = Value::Object(listed);
        let mut model = pick(&listed, &["id", "name", "reasoningEfforts"], &mut dropped);
        let or_default = |key: &str, default: &str| listed.get(key).unwrap_or(&source[default]).clone();
        model["contextWindow"] = or_default("contextWindow", "defaultContextWindow");
        model["maxTokens"] = or_default("maxTokens", "defaultMaxTokens");
        model["images"] =
            or_default("input", "defaultInput").as_array().is_some_and(|kinds| kinds.contains(&"image".into())).into();
        model
    }));
    let provider: Provider = serde_json::from_value(provider)?;
    settings.set(&["providers", id], Some(serde_json::to_value(&provider)?))?;

    let mut notes = Vec::new();
    if let Some(variable) = provider.api_key_env.filter(|variable| std::env::var_os(variable).is_none()) {
        notes.push(format!("Keys are not copied: set {variable}, or enter the key in the provider's settings."));
    }
    dropped.sort();
    dropped.dedup();
    notes.extend((!dropped.is_empty()).then(|| format!("These compat switches have no match here: {}.", dropped.join(", "))));
    Ok(Some(notes.join(" ")))
}

fn pick_all(source: &Value) -> Map<String, Value> {
    source
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

/// These keys, and the compat switches that mean something here. The names of the others go to `dropped`.
fn pick(source: &Value, keys: &[&str], dropped: &mut Vec<String>) -> Value {
    let mut picked = pick_all(source);
    picked.retain(|key, _| keys.contains(&key.as_str()));
    let mut compat = pick_all(&source["compat"]);
    compat.retain(|switch, value| {
        let is_known = serde_json::from_value::<Compat>(json!({ switch: value })).is_ok_and(|compat| compat != Compat::default());
        dropped.extend((!is_known).then(|| switch.clone()));
        is_known
    });
    picked.insert("compat".to_owned(), compat.into());
    picked.into()
}
