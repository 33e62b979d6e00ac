//! Tools written against Rust types, from which their schemas, text and cards all derive.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde::de::value::MapDeserializer;
use serde_json::Value;
use weft_kernel::{Ctx, Effect, KernelError};
use weft_protocol::ask::Approval;
use weft_protocol::card::Card;
use weft_protocol::message::Part;
use weft_protocol::provider::Route;
use weft_protocol::request::ToolSpec;

use super::{Call, Manner, Outcome, TOOLS, Tool, ToolError};
use crate::agent::AgentRef;

/// See `Tool` for what each method promises. The doc comments on the fields of `Args` are what the model reads.
#[async_trait]
pub trait TypedTool: Send + Sync + 'static {
    type Args: DeserializeOwned + JsonSchema + Send + Sync;
    type Output: Output;
    const MANNER: Manner;

    fn name(&self) -> &str;

    fn description(&self) -> &str;

    fn is_available(&self, _agent: &AgentRef, _route: &Route) -> bool {
        true
    }

    async fn approval(&self, _args: &Self::Args, _call: &Call) -> Result<Option<Approval>, ToolError> {
        Ok(None)
    }

    async fn run(&self, args: Self::Args, call: &Call) -> Result<Self::Output, ToolError>;
}

#[derive(serde::Deserialize, JsonSchema)]
pub struct NoArgs {}

/// A tool's result. A program gets it as JSON.
pub trait Output: Serialize + JsonSchema + Send {
    /// What the model reads.
    fn text(&self) -> String;

    fn images(&self) -> Vec<Part> {
        Vec::new()
    }

    fn card(&self) -> Option<Card> {
        None
    }
}

impl Output for String {
    fn text(&self) -> String {
        self.clone()
    }
}

/// Offers `tool` in the scope of `ctx`, whose plugin injects `TOOLS`.
pub fn register<T: TypedTool>(ctx: &Ctx, tool: T) -> Result<Effect, KernelError> {
    ctx.get(TOOLS)?.register(ctx, tool.name().to_owned(), erase(tool))
}

/// For a plugin that registers or offers the tool by itself.
pub fn erase<T: TypedTool>(tool: T) -> Arc<dyn Tool> {
    Arc::new(Erased { tool, spec: OnceLock::new() })
}

/// A type's JSON Schema in the small, inlined form that every provider takes.
pub fn schema_of<T: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::draft07().with_transform(RecursiveTransform(simplify));
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("description");
    schema.to_value()
}

/// Drops what costs tokens and tells the model nothing. An optional field is one that is not required; it need not allow null.
fn simplify(schema: &mut schemars::Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.retain(|key, _| !matches!(key.as_str(), "title" | "format" | "default" | "minimum" | "maximum"));
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = &types[..] {
            schema["type"] = only.clone();
        }
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if schema.get("type").is_some_and(|name| name == "object") && !schema.contains_key("additionalProperties") {
        schema.entry("properties").or_insert_with(|| Value::Object(serde_json::Map::new()));
    }
}

struct Erased<T> {
    tool: T,
    spec: OnceLock<Arc<ToolSpec>>,
}

impl<T: TypedTool> Erased<T> {
    fn parse(&self, args: &Value) -> Result<T::Args, ToolError> {
        // Models often write null for an argument that they mean to leave out.
        let given = args.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        let given = MapDeserializer::<_, serde_json::Error>::new(given.map(|(name, value)| (name.as_str(), value)));
        serde_path_to_error::deserialize(given).map_err(|error| {
            ToolError::new(format!("The arguments do not fit {}: {error}. Call it again with them mended.", self.tool.name()))
        })
    }
}

#[async_trait]
impl<T: TypedTool> Tool for Erased<T> {
    fn spec(&self) -> &Arc<ToolSpec> {
        self.spec.get_or_init(|| {
            let (name, description) = (self.tool.name().to_owned(), self.tool.description().to_owned());
            Arc::new(ToolSpec { name, description, parameters: schema_of::<T::Args>() })
        })
    }

    fn returns(&self) -> Option<Value> {
        Some(schema_of::<T::Output>())
    }

    fn manner(&self) -> Manner {
        T::MANNER
    }

    fn is_available(&self, agent: &AgentRef, route: &Route) -> bool {
        self.tool.is_available(agent, route)
    }

    fn check(&self, args: &Value) -> Option<Result<(), ToolError>> {
        Some(self.parse(args).map(drop))
    }

    async fn approval(&self, args: &Value, call: &Call) -> Result<Option<Approval>, ToolError> {
        self.tool.approval(&self.parse(args)?, call).await
    }

    async fn run(&self, args: &Value, call: &Call) -> Result<Outcome, ToolError> {
        let output = self.tool.run(self.parse(args)?, call).await?;
        let value = if call.parent.is_some() { serde_json::to_value(&output)? } else { Value::Null };
        let mut content = vec![Part::Text(output.text())];
        content.extend(output.images());
        Ok(Outcome { value, content, card: output.card() })
    }
}
