//! Searching and fetching the web.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::is_default;

commands! {
    "web.searchKey": GetSearchKey => SearchKey,
    "web.setSearchKey": SetSearchKey => KeyOutcome,
    "web.search": SearchWeb => Vec<WebHit>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
pub struct WebSettings {
    #[serde(default, skip_serializing_if = "is_default")]
    pub search: Option<SearchSettings>,
    /// Each `host` or `host:port` that `web_fetch` may reach although its address is private.
    #[serde(default, skip_serializing_if = "is_default")]
    pub private_hosts: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase", expecting = "a search service, such as `{ service: brave }`")]
pub struct SearchSettings {
    pub service: SearchService,
    /// SearXNG needs one; for the others it replaces the service's own.
    #[serde(default, rename = "baseURL", skip_serializing_if = "is_default")]
    #[ts(rename = "baseURL")]
    pub base_url: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub api_key_env: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum SearchService {
    Brave,
    Deepseek,
    Exa,
    Searxng,
    Tavily,
}

impl SearchSettings {
    /// The variable that may hold the key. A service's usual one is for its own host alone.
    pub fn key_variable(&self) -> Option<&str> {
        let usual = match self.service {
            SearchService::Brave => Some("BRAVE_API_KEY"),
            SearchService::Deepseek => Some("DEEPSEEK_API_KEY"),
            SearchService::Exa => Some("EXA_API_KEY"),
            SearchService::Tavily => Some("TAVILY_API_KEY"),
            SearchService::Searxng => None,
        };
        self.api_key_env.as_deref().or(usual.filter(|_| self.base_url.is_none()))
    }
}

/// Where the search service's key comes from. Goes stale with the topics `settings` and `web`.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct GetSearchKey {}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum SearchKey {
    Missing,
    Variable {
        name: String,
    },
    Keyring,
    ThisRun,
    /// The stored key of a model provider on the same host.
    Provider,
}

/// Stores the key of the service in the settings or, with null, removes it.
#[derive(Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SetSearchKey {
    pub key: Option<String>,
    pub this_run_only: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "SearchKeyOutcome")]
pub enum KeyOutcome {
    Saved,
    /// Nothing was saved.
    NoKeyring,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct SearchWeb {
    pub query: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct WebHit {
    pub title: String,
    pub url: String,
    pub snippet: String,
}
