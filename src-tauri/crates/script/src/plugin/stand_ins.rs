//! What the kernel holds in place of the things that a script registers.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};
use weft_contracts::agent::AgentRef;
use weft_contracts::prompt::Section;
use weft_contracts::slash::SlashSource;
use weft_contracts::tool::{Call, Manner, Outcome, Tool, ToolError};
use weft_kernel::{Effect, SetupError};
use weft_protocol::CommandError;
use weft_protocol::card::Card;
use weft_protocol::message::{Part, UserMessage};
use weft_protocol::plugins::{PluginPanel, ViewBlock};
use weft_protocol::request::ToolSpec;
use weft_protocol::session::{Delivery, Notice, SlashCommand};

use super::capability::{GUARD, WATCH, is_tool_name};
use super::hooks::{self, Listener, session_of};
use super::instance::{Handler, Instance};
use crate::program::parse;

const MOST_REGISTRATIONS: usize = 1000;
const MOST_TEXT_BYTES: usize = 256 << 10;
const SECTION_RANK: i32 = 500;
const LONGEST_CALL: Duration = Duration::from_secs(120);

/// A service that a script provides.
pub struct Service(pub Handler);

#[derive(Deserialize)]
struct Registration {
    key: String,
    name: String,
    #[serde(flatten)]
    what: What,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum What {
    Tool { description: Option<String>, parameters: Option<Value>, returns: Option<Value>, read_only: Option<bool> },
    Guard,
    Section { text: String },
    Command { description: Option<String>, hint: Option<String> },
    Listener { event: String },
    Service { methods: Vec<String> },
    Panel { blocks: Value },
    Action,
}

pub fn register(instance: &Arc<Instance>, request: Value) -> Result<(), String> {
    if request.to_string().len() > MOST_TEXT_BYTES {
        return Err(format!("A registration may hold {} KB.", MOST_TEXT_BYTES >> 10));
    }
    let Registration { key, name, what } = parse(request)?;
    if matches!(what, What::Section { .. } | What::Panel { .. }) {
        unregister(instance, &key);
    }
    let mut registrations = instance.registrations.lock();
    // The script was applied afresh, and the stand-in finds the new function by the same key.
    if registrations.contains_key(&key) {
        return Ok(());
    }
    if registrations.len() >= MOST_REGISTRATIONS {
        return Err(format!("A plugin may register {MOST_REGISTRATIONS} things."));
    }
    let handler = Handler { instance: instance.clone(), key: key.clone() };
    registrations.insert(key, stand_in(handler, name, what).map_err(|error| error.to_string())?);
    Ok(())
}

pub fn unregister(instance: &Instance, key: &str) {
    let effect = instance.registrations.lock().remove(key);
    if let Some(effect) = effect {
        effect.dispose();
        instance.runtime.bus.stale("panels", None);
    }
}

fn stand_in(handler: Handler, name: String, what: What) -> Result<Effect, SetupError> {
    let instance = handler.instance.clone();
    let (ctx, runtime) = (&instance.ctx, &instance.runtime);
    // A nearer copy of the same plugin takes the place of these; every copy's guards and listeners stay.
    let own_name = format!("{}/{name}", instance.id());
    let unique_name = format!("{own_name} #{}", ctx.fiber().id());
    Ok(match what {
        What::Tool { description, parameters, returns, read_only } => {
            let parameters = parameters.unwrap_or_else(|| json!({ "type": "object", "properties": {} }));
            let spec = Arc::new(ToolSpec { name: name.clone(), description: description.unwrap_or_default(), parameters });
            check_tool(&instance, &spec, returns.as_ref())?;
            let calls_tools = instance.recipe.capabilities.iter().any(|capability| capability.starts_with("tool:"));
            let manner =
                Manner { overlaps: read_only == Some(true), writes: false, deadline: (!calls_tools).then_some(LONGEST_CALL) };
            runtime.script_tools.lock().insert(address_of(&spec));
            runtime.tools.register(ctx, name, Arc::new(ScriptTool { handler, spec, returns, manner }))?
        }
        What::Guard => {
            instance.require(GUARD)?;
            runtime.guards.register(ctx, unique_name, Arc::new(handler))?
        }
        What::Section { text } => runtime.sections.register(ctx, own_name, Arc::new(Section { rank: SECTION_RANK, text }))?,
        What::Command { description, hint } => {
            if !is_tool_name(&name) {
                return Err(format!("`{name}` cannot name a command. Use letters, digits and dashes, with no slash.").into());
            }
            let command = SlashCommand { name, description: description.unwrap_or_default(), hint };
            let effect = runtime.slash.register(ctx, own_name, Arc::new(ScriptCommand { handler, command }))?;
            runtime.bus.stale("skills", None);
            effect
        }
        What::Listener { event } => {
            if hooks::EVENTS.contains(&event.as_str()) {
                instance.require(WATCH)?;
            }
            runtime.listeners.register(ctx, unique_name, Arc::new(Listener { event, handler }))?
        }
        What::Service { methods } => {
            ctx.provide_named(&name, Arc::new(Service(handler)))?;
            runtime.signatures.register(ctx, unique_name, Arc::new(format!("{name}: {{ {} }}", methods.join("; "))))?
        }
        What::Panel { blocks } => {
            let panel = PluginPanel { plugin: instance.id().to_owned(), title: name, blocks: blocks_of(blocks)? };
            let effect = runtime.panels.register(ctx, own_name, Arc::new(panel))?;
            runtime.bus.stale("panels", None);
            effect
        }
        What::Action => runtime.actions.register(ctx, own_name, Arc::new(handler))?,
    })
}

fn address_of(spec: &Arc<ToolSpec>) -> usize {
    Arc::as_ptr(spec).addr()
}

fn check_tool(instance: &Instance, ToolSpec { name, parameters, .. }: &ToolSpec, returns: Option<&Value>) -> Result<(), String> {
    let runtime = &instance.runtime;
    if !is_tool_name(name) {
        return Err(format!("`{name}` cannot name a tool. Use up to 64 letters, digits, _ and -."));
    }
    let rival = runtime.tools.get(instance.ctx.scope(), name);
    if rival.is_some_and(|rival| !runtime.script_tools.lock().contains(&address_of(rival.spec()))) {
        return Err(format!("There is a tool named {name} already, and a plugin cannot replace it. Pick another name."));
    }
    // A provider would refuse every later request for one bad schema.
    if parameters["type"] != "object" {
        return Err(format!("The parameters of {name} must be a JSON Schema with `type: 'object'`."));
    }
    // Checking the rest takes milliseconds, so it is done while a plugin is being written and not at every start.
    for schema in std::iter::once(parameters).chain(returns).filter(|_| instance.identity.is_experiment) {
        runtime.pipeline.check_schema(schema).map_err(|error| format!("In the tool {name}, {}.", error.message))?;
    }
    Ok(())
}

fn blocks_of(blocks: Value) -> Result<Vec<ViewBlock>, String> {
    if blocks.to_string().len() > MOST_TEXT_BYTES {
        return Err(format!("A card or a panel may hold {} KB.", MOST_TEXT_BYTES >> 10));
    }
    parse(blocks).map_err(|error| format!("A card or a panel is an array of markdown, table and buttons blocks: {error}"))
}

struct ScriptTool {
    handler: Handler,
    spec: Arc<ToolSpec>,
    returns: Option<Value>,
    manner: Manner,
}

impl Drop for ScriptTool {
    fn drop(&mut self) {
        self.handler.instance.runtime.script_tools.lock().remove(&address_of(&self.spec));
    }
}

#[async_trait]
impl Tool for ScriptTool {
    fn spec(&self) -> &Arc<ToolSpec> {
        &self.spec
    }

    fn returns(&self) -> Option<Value> {
        self.returns.clone()
    }

    fn manner(&self) -> Manner {
        self.manner
    }

    async fn run(&self, args: &Value, call: &Call) -> Result<Outcome, ToolError> {
        let instance = &self.handler.instance;
        let ticket = instance.ticket(call);
        let mut answer =
            self.handler.call(json!([args, ticket.number, session_of(&call.agent)])).await.map_err(ToolError::new)?;
        let mut take = |field: &str| answer.get_mut(field).map(Value::take).unwrap_or_default();
        let (value, card) = (take("value"), take("card"));
        let text = match &value {
            Value::String(text) => text.clone(),
            Value::Null => "Done.".to_owned(),
            value => value.to_string(),
        };
        let mut content = vec![Part::Text(text)];
        // The tool has run, so a bad card is no reason to call it a failure.
        let blocks = (!card.is_null()).then(|| blocks_of(card).map_err(|error| content.push(Part::Text(error))).ok()).flatten();
        Ok(Outcome { value, content, card: blocks.map(|blocks| Card::View { plugin: instance.id().to_owned(), blocks }) })
    }
}

struct ScriptCommand {
    handler: Handler,
    command: SlashCommand,
}

#[async_trait]
impl SlashSource for ScriptCommand {
    async fn list(&self, _: &AgentRef) -> Vec<SlashCommand> {
        vec![self.command.clone()]
    }

    async fn run(&self, agent: &AgentRef, _: &str, input: &str) -> Result<(), CommandError> {
        run_for_user(&self.handler, agent, input.into()).await
    }
}

/// Runs a command or a button's action, and acts on its reply.
pub async fn run_for_user(handler: &Handler, agent: &AgentRef, input: Value) -> Result<(), CommandError> {
    let reply = handler.call_within(LONGEST_CALL, json!([input, session_of(agent)])).await.map_err(CommandError::new)?;
    if let Some(text) = reply.as_str().or(reply["text"].as_str()) {
        let text = text[..text.floor_char_boundary(MOST_TEXT_BYTES)].to_owned();
        agent.append(vec![Notice { source: handler.instance.id().to_owned(), text, is_error: false }.into()])?;
    }
    if let Some(prompt) = reply["prompt"].as_str() {
        agent.send(UserMessage::human(prompt), Delivery::Queue);
    }
    Ok(())
}
