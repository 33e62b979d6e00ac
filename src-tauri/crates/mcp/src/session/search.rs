//! With more tools than fit in a request, the model finds and loads those that it needs.

use std::cmp::Reverse;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use weft_contracts::tool::{Call, Manner, Output, Tool, ToolError, TypedTool};

use super::offering::Offering;
use super::tool::ServerTool;

const RESULTS: usize = 6;

pub struct Search(pub Vec<Arc<ServerTool>>);

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// Keywords, or exact tool names.
    query: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Loaded {
    tools: Vec<Found>,
}

#[derive(Serialize, JsonSchema)]
struct Found {
    name: String,
    description: String,
    parameters: Value,
}

impl Output for Loaded {
    fn text(&self) -> String {
        let names: Vec<&str> = self.tools.iter().map(|tool| &*tool.name).collect();
        if names.is_empty() {
            "No tool matches. Try other words.".to_owned()
        } else {
            format!("You can now call: {}.", names.join(", "))
        }
    }
}

#[async_trait]
impl TypedTool for Search {
    type Args = Args;
    type Output = Loaded;
    const MANNER: Manner = Manner::UPDATES;

    fn name(&self) -> &str {
        "mcp_search"
    }

    fn description(&self) -> &str {
        "Find tools of the MCP servers. Those found can be called from then on."
    }

    async fn run(&self, args: Args, call: &Call) -> Result<Loaded, ToolError> {
        let query = args.query.to_lowercase();
        let words: Vec<&str> = query.split(|c: char| c.is_whitespace() || c == ',').filter(|word| !word.is_empty()).collect();
        let is_named = |tool: &&Arc<ServerTool>| {
            [&tool.spec().name, &tool.listed.name].iter().any(|name| words.contains(&&*name.to_lowercase()))
        };
        let mut found: Vec<&Arc<ServerTool>> = self.0.iter().filter(is_named).collect();
        if found.len() < words.len() {
            found = self.0.iter().filter(|tool| score(tool, &words) > 0).collect();
            found.sort_by_cached_key(|tool| (!is_named(tool), Reverse(score(tool, &words)), tool.listed.name.len()));
            found.truncate(RESULTS);
        }
        // A program can call any tool, and has the schemas in this result.
        if call.parent.is_none() {
            Offering::of(&call.agent).load(found.iter().map(|tool| tool.spec().name.clone()));
        }
        let described = found.iter().map(|tool| tool.spec()).map(|spec| Found {
            name: spec.name.clone(),
            description: spec.description.clone(),
            parameters: spec.parameters.clone(),
        });
        Ok(Loaded { tools: described.collect() })
    }
}

fn score(tool: &ServerTool, words: &[&str]) -> usize {
    let name = format!("{} {}", tool.server.key.name, tool.listed.name).to_lowercase();
    let description = tool.listed.description.to_lowercase();
    let parts = words.iter().flat_map(|word| word.split(['_', '-', '.'])).filter(|part| !part.is_empty());
    parts.map(|part| 3 * usize::from(name.contains(part)) + usize::from(description.contains(part))).sum()
}
