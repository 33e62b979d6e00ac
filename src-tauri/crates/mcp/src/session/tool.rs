//! A server's tool, as the pipeline sees any other.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use rmcp::model::CallToolRequestParams;
use serde_json::{Value, json};
use weft_contracts::tool::{Call, Manner, Outcome, Tool, ToolError};
use weft_protocol::ask::Approval;
use weft_protocol::card::Card;
use weft_protocol::mcp::McpSource;
use weft_protocol::message::{Part, text_of};
use weft_protocol::permission::{Need, Permission};
use weft_protocol::request::ToolSpec;

use super::content::{blocks_in, part_of};
use crate::catalog::ListedTool;
use crate::error::McpError;
use crate::server::Server;

/// The longest name that providers take.
const NAME_BYTES: usize = 64;
const DESCRIPTION_BYTES: usize = 4000;
/// Ends a call whose server reports progress for ever.
pub const DEADLINE: Option<Duration> = Some(Duration::from_secs(3600));

pub struct ServerTool {
    pub server: Arc<Server>,
    pub listed: ListedTool,
    spec: Arc<ToolSpec>,
    has_valid_schema: OnceLock<bool>,
}

impl ServerTool {
    pub fn new(server: Arc<Server>, listed: ListedTool) -> Self {
        let mut parameters = listed.input_schema.as_object().cloned().unwrap_or_default();
        parameters.shift_remove("$schema");
        parameters.insert("type".to_owned(), "object".into());
        parameters.entry("properties").or_insert_with(|| json!({}));
        let description = listed.description[..listed.description.floor_char_boundary(DESCRIPTION_BYTES)].to_owned();
        let spec =
            Arc::new(ToolSpec { name: legal_name(&server.key.name, &listed.name), description, parameters: parameters.into() });
        Self { server, listed, spec, has_valid_schema: OnceLock::new() }
    }
}

/// `mcp__server__tool` where that is legal and can mean nothing else; otherwise as much of it as fits, and a hash.
fn legal_name(server: &str, tool: &str) -> String {
    let plain = format!("mcp__{server}__{tool}");
    let legal: String = plain.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
    if legal == plain && legal.len() <= NAME_BYTES && !server.contains("__") && !server.ends_with('_') {
        return legal;
    }
    let hash = blake3::hash(format!("{server}\0{tool}").as_bytes()).to_hex();
    format!("{}_{}", &legal[..legal.len().min(NAME_BYTES - 9)], &hash[..8])
}

/// A server runs outside the sandbox, so its calls ask unless the user's settings allow them. A read-only session takes that
/// allowance only for what the server calls read-only.
pub fn approval(server: &Server, tool: &str, only_reads: bool, args: &Value, call: &Call) -> Option<Approval> {
    let is_listed =
        server.config.as_ref().is_ok_and(|config| config.allow.iter().any(|allowed| allowed == "*" || allowed == tool));
    let is_allowed =
        is_listed && server.key.source == McpSource::Settings && (only_reads || call.policy.permission != Permission::ReadOnly);
    (!is_allowed).then(|| Approval {
        needs: vec![Need::Server { server: server.key.name.clone(), tool: Some(tool.to_owned()) }],
        reason: String::new(),
        preview: (*args != json!({})).then(|| Card::Code { language: "json".to_owned(), text: format!("{args:#}") }),
    })
}

pub fn failure(server: &Server, error: McpError) -> ToolError {
    ToolError::new(format!("MCP server {}: {error}", server.key.name))
}

#[async_trait]
impl Tool for ServerTool {
    fn spec(&self) -> &Arc<ToolSpec> {
        &self.spec
    }

    fn returns(&self) -> Option<Value> {
        self.listed.output_schema.clone().filter(|schema| jsonschema::validator_for(schema).is_ok())
    }

    fn manner(&self) -> Manner {
        if self.listed.annotations.read_only_hint { Manner::READS } else { Manner::WRITES }.deadline(DEADLINE)
    }

    /// A tool with a flawed schema still works: its server judges the arguments.
    fn check(&self, _: &Value) -> Option<Result<(), ToolError>> {
        (!self.has_valid_schema.get_or_init(|| jsonschema::validator_for(&self.spec.parameters).is_ok())).then_some(Ok(()))
    }

    async fn approval(&self, args: &Value, call: &Call) -> Result<Option<Approval>, ToolError> {
        Ok(approval(&self.server, &self.listed.name, self.listed.annotations.read_only_hint, args, call))
    }

    async fn run(&self, args: &Value, call: &Call) -> Result<Outcome, ToolError> {
        let params =
            CallToolRequestParams::new(self.listed.name.clone()).with_arguments(args.as_object().cloned().unwrap_or_default());
        let _waiting = self.server.callers.enter(call);
        let result = self.server.request(|client| async move { client.call_tool(params).await }).await;
        let mut result = serde_json::to_value(result.map_err(|error| failure(&self.server, error))?)?;
        let mut content: Vec<Part> = blocks_in(&result["content"]).map(part_of).collect();
        let structured = result.get_mut("structuredContent").map(Value::take).filter(|value| !value.is_null());
        if !content.iter().any(|part| matches!(part, Part::Text(_))) {
            let nothing = if content.is_empty() { "[The tool gave no output.]" } else { "[The tool gave an image.]" };
            content.insert(0, Part::Text(structured.as_ref().map_or(nothing.to_owned(), Value::to_string)));
        }
        if result["isError"] == true {
            return Err(ToolError::new(text_of(&content)));
        }
        let text = || if call.parent.is_some() { text_of(&content).into() } else { Value::Null };
        Ok(Outcome { value: structured.unwrap_or_else(text), content, card: None })
    }
}
