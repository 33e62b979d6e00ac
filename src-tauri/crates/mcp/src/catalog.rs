//! What a server offers. It is kept in the store, so that a session can offer the tools without starting the server.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use weft_protocol::event::Millis;

use crate::error::McpError;
use crate::link::{Client, request_error};

const MAX_PAGES: usize = 100;
const MAX_ITEMS: usize = 5000;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Catalog {
    pub tools: Vec<ListedTool>,
    pub prompts: Vec<ListedPrompt>,
    pub has_resources: bool,
    pub instructions: String,
}

#[derive(Serialize, Deserialize)]
pub struct Stored<C> {
    /// Of the server's entry.
    pub fingerprint: String,
    pub time: Millis,
    pub catalog: C,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListedTool {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
    pub output_schema: Option<Value>,
    pub annotations: Hints,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Hints {
    pub read_only_hint: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ListedPrompt {
    pub name: String,
    pub description: String,
    pub arguments: Vec<PromptArgument>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PromptArgument {
    pub name: String,
    pub required: bool,
}

impl Catalog {
    pub async fn fetch(client: &Client) -> Result<Self, McpError> {
        let Some(info) = client.peer_info() else { return Ok(Self::default()) };
        let offers = &info.capabilities;
        let instructions = info.instructions.clone().unwrap_or_default();
        let mut catalog = Self { has_resources: offers.resources.is_some(), instructions, ..Self::default() };
        match client.list_all_tools_with_max_pages(MAX_PAGES).await {
            Ok(listed) => catalog.tools = convert(listed.items)?,
            // Some servers have tools and do not say so, which is why all are asked.
            Err(rmcp::ServiceError::McpError(_)) if offers.tools.is_none() => {}
            Err(error) => return Err(request_error(error)),
        }
        if offers.prompts.is_some() {
            match client.list_all_prompts_with_max_pages(MAX_PAGES).await {
                Ok(listed) => catalog.prompts = convert(listed.items)?,
                Err(error) => log::warn!("an MCP server's prompts were not listed: {error}"),
            }
        }
        catalog.tools.sort_by(|a, b| a.name.cmp(&b.name));
        catalog.tools.dedup_by(|a, b| a.name == b.name);
        Ok(catalog)
    }
}

fn convert<T: DeserializeOwned>(items: Vec<impl Serialize>) -> Result<Vec<T>, McpError> {
    if items.len() > MAX_ITEMS {
        return Err(McpError::Failed(format!("The server lists {} tools or prompts; the limit is {MAX_ITEMS}.", items.len())));
    }
    serde_json::to_value(items).and_then(serde_json::from_value).map_err(McpError::of)
}
