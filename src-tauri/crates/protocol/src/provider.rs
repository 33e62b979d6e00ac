//! Providers and their models.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// One provider in `settings.yaml`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
pub struct Provider {
    pub api: String,
    #[serde(rename = "baseURL")]
    pub base_url: String,
    pub api_key_env: Option<String>,
}

/// Everything about a model that shapes a request's body, as it stood then. It is logged, so it holds no secret.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
pub struct Route {
    pub provider: String,
    pub model: String,
    pub effort: Option<String>,
    pub context_window: u64,
    pub max_tokens: Option<u64>,
    pub images: bool,
}

impl Route {
    /// `provider/model`.
    pub fn id(&self) -> String {
        format!("{}/{}", self.provider, self.model)
    }
}
