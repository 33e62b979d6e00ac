//! Providers and their models, as `settings.yaml` has them.

use std::collections::BTreeMap;

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::is_default;

commands! {
    "models.list": ListModels => ModelList,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
pub struct Provider {
    #[serde(default, skip_serializing_if = "is_default")]
    pub display_name: Option<String>,
    /// The adapter's name; `openai-completions` when empty.
    pub api: String,
    #[serde(rename = "baseURL", alias = "baseUrl", alias = "base_url")]
    #[ts(rename = "baseURL")]
    pub base_url: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub api_key_env: Option<String>,
    /// A value that holds `$API_KEY` carries the key in place of the usual header.
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub compat: Compat,
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_retries: Option<u32>,
    /// The first wait before a retry; each later one doubles.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retry_delay_ms: Option<u64>,
    /// How long the server may send nothing at all.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stream_idle_timeout_ms: Option<u64>,
    pub models: Vec<Model>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase", expecting = "a model, such as `- id: my-model`")]
pub struct Model {
    pub id: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// Guessed when absent, and then filled in from the first overflow error.
    #[serde(default, skip_serializing_if = "is_default")]
    pub context_window: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_tokens: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub images: bool,
    /// The longest side, in pixels, of an image that the model takes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_image_side: Option<u32>,
    /// Each level's value on the wire. With null, `off` sends no value and any other level sends its own name.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "levels")]
    #[ts(as = "Option<BTreeMap<String, Option<String>>>", optional)]
    pub reasoning_efforts: BTreeMap<String, Option<String>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub default_effort: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub prices: Option<Prices>,
    /// Overrides the provider's, switch by switch.
    #[serde(default, skip_serializing_if = "is_default")]
    pub compat: Compat,
}

/// Reads a map of levels whose values may be numbers (token budgets), or `false` for none.
fn levels<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, Option<String>>, D::Error> {
    struct Levels;
    impl<'de> Visitor<'de> for Levels {
        type Value = BTreeMap<String, Option<String>>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("levels and their wire values, such as `{ off: null, high: high }`")
        }

        fn visit_unit<E: de::Error>(self) -> Result<Self::Value, E> {
            Ok(BTreeMap::new())
        }

        fn visit_bool<E: de::Error>(self, value: bool) -> Result<Self::Value, E> {
            if value { Err(E::invalid_type(de::Unexpected::Bool(value), &self)) } else { Ok(BTreeMap::new()) }
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut levels = BTreeMap::new();
            while let Some((level, value)) = map.next_entry::<String, Value>()? {
                let value = match value {
                    Value::Null => None,
                    Value::String(text) => Some(text),
                    Value::Number(budget) => Some(budget.to_string()),
                    _ => return Err(de::Error::custom(format!("the level `{level}` needs a word, a number or null"))),
                };
                if levels.insert(level.to_lowercase(), value).is_some() {
                    return Err(de::Error::custom(format!("the level `{level}` is listed twice")));
                }
            }
            Ok(levels)
        }
    }
    deserializer.deserialize_any(Levels)
}

/// US dollars for a million tokens. Cached tokens cost as `input` does unless they have a price.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cache_read: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cache_write: Option<f64>,
}

macro_rules! compat {
    ($($(#[$doc:meta])* $switch:ident: $type:ty,)*) => {
        /// Where a server departs from its protocol. A switch left out takes the adapter's default.
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
        #[serde(rename_all = "camelCase")]
        pub struct Compat {
            $($(#[$doc])* #[serde(default, skip_serializing_if = "is_default")] pub $switch: Option<$type>,)*
        }

        impl Compat {
            /// These switches, and `fallback`'s where they are left out.
            pub fn or(&self, fallback: &Self) -> Self {
                Self { $($switch: self.$switch.as_ref().or(fallback.$switch.as_ref()).cloned(),)* }
            }
        }
    };
}

compat! {
    max_tokens_field: MaxTokensField,
    thinking_format: ThinkingFormat,
    supports_reasoning_effort: bool,
    supports_streaming: bool,
    supports_usage_in_streaming: bool,
    /// Without it, the system prompt travels as a user message.
    supports_system_role: bool,
    supports_developer_role: bool,
    /// Sends `store: false`.
    supports_store: bool,
    /// Anthropic's cache breakpoints: on by default for Messages, off for chat completions.
    supports_cache_control: bool,
    /// Keeps the prompt cache for an hour.
    supports_long_cache_retention: bool,
    requires_tool_result_name: bool,
    requires_assistant_after_tool_result: bool,
    requires_thinking_as_text: bool,
    requires_reasoning_content_on_assistant_messages: bool,
    /// Call ids of exactly nine letters and digits.
    requires_short_call_ids: bool,
    /// Gemini's signature on each replayed call.
    requires_thought_signatures: bool,
    /// Fields added to every request's body.
    extra_body: BTreeMap<String, Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum MaxTokensField {
    MaxTokens,
    MaxCompletionTokens,
}

/// How a chat-completions request turns reasoning on and off.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum ThinkingFormat {
    #[default]
    Openai,
    Deepseek,
    Openrouter,
    Together,
    Zai,
    Qwen,
    #[serde(alias = "qwen-chat-template")]
    ChatTemplate,
    StringThinking,
}

/// How Weft's traffic leaves the machine. Loopback addresses never go through a proxy.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
pub struct ProxySettings {
    /// When absent: `manual` if there is a `url`, else `system`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mode: Option<ProxyMode>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub url: Option<String>,
    /// Hosts to reach directly, as `NO_PROXY` lists them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub bypass: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum ProxyMode {
    /// The environment's variables, or else the desktop's settings.
    System,
    Environment,
    Manual,
    #[serde(alias = "direct")]
    None,
}

/// Everything about a model that shapes a request's body, as it stood then. It is logged, so it holds no secret.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
pub struct Route {
    pub provider: String,
    pub model: String,
    pub api: String,
    pub effort: Option<String>,
    /// The effort's value on the wire.
    #[serde(default, skip_serializing_if = "is_default")]
    pub effort_value: Option<String>,
    /// Whether the model has reasoning levels at all.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reasons: bool,
    pub context_window: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub window_is_guess: bool,
    pub max_tokens: Option<u64>,
    pub images: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_image_side: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub compat: Compat,
}

impl Route {
    /// `provider/model`.
    pub fn id(&self) -> String {
        format!("{}/{}", self.provider, self.model)
    }
}

/// Every model that a session can use. Goes stale with the topic `settings`.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ListModels {}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ModelList {
    /// The `id` of the model that a new session takes.
    pub default_model: Option<String>,
    /// By provider, then as the settings list them.
    pub models: Vec<ModelChoice>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ModelChoice {
    /// `provider/model`.
    pub id: String,
    pub name: String,
    pub provider_name: String,
    /// Exactly the model's levels, the lowest first.
    pub efforts: Vec<String>,
    pub default_effort: Option<String>,
    pub context_window: u64,
    pub window_is_guess: bool,
    pub images: bool,
}
