//! Reading the file, and refusing what would otherwise be ignored though it was plainly meant to have an effect.

use serde_json::Value;
use weft_protocol::settings::Settings;

use crate::spelling;
use crate::yaml::{self, Node, YamlError};

/// DeepSeek Harness lists what a model takes, as `input: [text, image]`, where Weft says `images: true`.
pub(super) const INPUT: &str = "input";

/// Where keys belong, for the ones that a slip of indentation puts at another level.
const TOP: (&str, &[&str]) =
    ("at the start of a line", &["defaultModel", "defaultPreset", "defaultPermission", "mcpServers", "providers", "web"]);
const PROVIDER: (&str, &[&str]) =
    ("under a provider", &["baseURL", "apiKeyEnv", "api", "headers", "models", "maxRetries", "streamIdleTimeoutMs"]);
const MODEL: (&str, &[&str]) = ("under a model", &["contextWindow", "maxTokens", "images", "reasoningEfforts", "defaultEffort"]);
const COMPAT: (&str, &[&str]) = ("under `compat`", &["thinkingFormat", "maxTokensField", "supportsReasoningEffort", "extraBody"]);

pub(super) fn parse(text: &str) -> Result<Settings, YamlError> {
    let document = yaml::parse(text)?;
    let mut settings: Settings = document.read()?;
    refuse_keys(&document, &[("model", "defaultModel"), ("permission", "defaultPermission"), ("preset", "defaultPreset")])?;
    refuse_misplaced(&document, [PROVIDER, MODEL, COMPAT])?;
    for (name, written) in document.get("mcpServers").map(Node::entries).unwrap_or_default() {
        settings.mcp_servers.entry(name.key().to_owned()).and_modify(|entry| keep_as_written(entry, written));
    }
    for (id, written) in document.get("providers").map(Node::entries).unwrap_or_default() {
        let id = id.key();
        if let Some(key) = written.get("apiKey").filter(|key| !key.is_null()) {
            return Err(key.error(format!(
                "`apiKey` is not read, because keys are not kept in a plain file. Remove it, then run `weft providers set-key {id}` \
                 or name the variable that holds the key with `apiKeyEnv`."
            )));
        }
        refuse_misplaced(written, [TOP, MODEL, COMPAT])?;
        let Some(provider) = settings.providers.get_mut(id) else { continue };
        if provider.base_url.is_empty() {
            refuse_keys(written, &[("url", "baseURL"), ("apiBase", "baseURL"), ("endpoint", "baseURL")])?;
        }
        for (model, written) in provider.models.iter_mut().zip(written.get("models").map_or(&[][..], Node::items)) {
            refuse_misplaced(written, [TOP, PROVIDER, COMPAT])?;
            refuse_keys(written, &[("contextLength", "contextWindow"), ("maxOutputTokens", "maxTokens")])?;
            if let (None, Some(input)) = (written.get("images"), written.get(INPUT)) {
                model.images = input.items().iter().any(|kind| spelling::is_same_word(kind.key(), "image"));
            }
        }
    }
    Ok(settings)
}

/// Other agents' names for a setting that is absent, which are too far from ours to pass for a typo.
fn refuse_keys(map: &Node, names: &[(&str, &str)]) -> Result<(), YamlError> {
    for (theirs, ours) in names {
        if let (Some(value), None) = (map.get(theirs).filter(|value| value.text().is_some()), map.get(ours)) {
            return Err(value.error(format!("there is no key `{theirs}`. Did you mean `{ours}`?")));
        }
    }
    Ok(())
}

fn refuse_misplaced(map: &Node, levels: [(&str, &[&str]); 3]) -> Result<(), YamlError> {
    for (key, _) in map.entries() {
        if let Some((place, _)) = levels.iter().find(|(_, names)| spelling::find_word(key.key(), names.iter().copied()).is_some())
        {
            return Err(key.error(format!("`{}` has no effect here. It belongs {place}: check its indentation.", key.key())));
        }
    }
    Ok(())
}

/// A server gets `3.10` and `True` as they are written, and not as the number and the switch that YAML takes them for.
fn keep_as_written(entry: &mut Value, written: &Node) {
    let as_text = |value: &mut Value, node: &Node| {
        if value.is_number() || value.is_boolean() {
            *value = node.key().into();
        }
    };
    for (key, group) in written.entries() {
        match entry
            .get_mut(key.key())
            .filter(|_| spelling::find_word(key.key(), ["args", "env", "headers"].into_iter()).is_some())
        {
            Some(Value::Array(values)) => values.iter_mut().zip(group.items()).for_each(|(value, node)| as_text(value, node)),
            Some(Value::Object(values)) => {
                values.values_mut().zip(group.entries()).for_each(|(value, (_, node))| as_text(value, node))
            }
            _ => {}
        }
    }
}
