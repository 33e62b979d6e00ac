use std::sync::Arc;

use async_trait::async_trait;
use rmcp::model::ReadResourceRequestParams;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use weft_contracts::tool::{Call, Manner, Output, ToolError, TypedTool};
use weft_protocol::ask::Approval;
use weft_protocol::message::{Part, text_of};

use super::content::{blocks_in, describe_resource, part_of};
use super::tool::{DEADLINE, approval, failure};
use crate::server::Server;

const MAX_PAGES: usize = 20;

/// Holds the servers that have resources.
pub struct Resources(pub Vec<Arc<Server>>);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Args {
    server: String,
    /// Leave out to list the resources.
    uri: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Content {
    text: String,
    #[serde(skip)]
    images: Vec<Part>,
}

impl Output for Content {
    fn text(&self) -> String {
        if self.text.is_empty() { "[No text.]".to_owned() } else { self.text.clone() }
    }

    fn images(&self) -> Vec<Part> {
        self.images.clone()
    }
}

impl Resources {
    fn server(&self, name: &str) -> Result<&Arc<Server>, ToolError> {
        self.0.iter().find(|server| server.key.name == name).ok_or_else(|| {
            let names: Vec<&str> = self.0.iter().map(|server| &*server.key.name).collect();
            ToolError::new(format!("No server named {name} has resources. These do: {}.", names.join(", ")))
        })
    }
}

#[async_trait]
impl TypedTool for Resources {
    type Args = Args;
    type Output = Content;
    const MANNER: Manner = Manner::READS.deadline(DEADLINE);

    fn name(&self) -> &str {
        "mcp_resources"
    }

    fn description(&self) -> &str {
        "List an MCP server's resources, or read one."
    }

    async fn approval(&self, args: &Args, call: &Call) -> Result<Option<Approval>, ToolError> {
        Ok(approval(self.server(&args.server)?, self.name(), true, &serde_json::to_value(args)?, call))
    }

    async fn run(&self, args: Args, _: &Call) -> Result<Content, ToolError> {
        let server = self.server(&args.server)?;
        let Some(uri) = args.uri.filter(|uri| !uri.is_empty()) else { return list(server).await };
        let read = server.request(|client| async move { client.read_resource(ReadResourceRequestParams::new(uri)).await }).await;
        let read = serde_json::to_value(read.map_err(|error| failure(server, error))?)?;
        let mut parts: Vec<Part> = blocks_in(&read["contents"]).map(part_of).collect();
        let text = text_of(&parts);
        parts.retain(|part| matches!(part, Part::Image { .. }));
        Ok(Content { text, images: parts })
    }
}

async fn list(server: &Arc<Server>) -> Result<Content, ToolError> {
    let listed = server.request(|client| async move {
        let resources = client.list_all_resources_with_max_pages(MAX_PAGES).await?.items;
        match client.list_all_resource_templates_with_max_pages(MAX_PAGES).await {
            Ok(templates) => Ok((resources, templates.items)),
            // Templates are optional.
            Err(rmcp::ServiceError::McpError(_)) => Ok((resources, Vec::new())),
            Err(error) => Err(error),
        }
    });
    let listed: [Vec<Value>; 2] =
        serde_json::from_value(serde_json::to_value(listed.await.map_err(|error| failure(server, error))?)?)?;
    Ok(Content { text: listed.iter().flatten().map(describe_resource).collect::<Vec<_>>().join("\n"), images: Vec::new() })
}
