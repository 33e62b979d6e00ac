//! The live runtime, as the agent reads it.

use std::collections::BTreeSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::tool::Call;
use weft_kernel::KernelError;
use weft_protocol::plugins::{PluginStatus, PluginView};
use weft_protocol::presets::ListRowPlugins;

use super::{Creator, Offering};
use crate::plugin::capability::list;
use crate::plugin::package::ENTRY;
use crate::plugin::recipe::is_script;
use crate::{PLUGIN_TYPES, sdk};

const LOG_LINES: usize = 20;

pub fn offer(offer: &Offering) -> Result<(), KernelError> {
    offer.tool("cordis_inspect_list", "Lists the services, events, tools and plugins that this session sees.", overview)?;
    offer.tool(
        "cordis_inspect_query",
        "Gives real signatures: of the plugin API, a tool, an installed plugin or a built-in row.",
        query,
    )?;
    offer.tool("cordis_inspect_self", "Shows this session's plugins: state, logs and, given an id, a version's source.", own)
}

pub fn describe(view: &PluginView) -> String {
    let status = match view.status {
        PluginStatus::Running => "is running",
        PluginStatus::Waiting => "is waiting",
        PluginStatus::NeedsApproval => "needs approval",
        PluginStatus::Stopped => "is stopped",
        PluginStatus::Failed => "has failed",
    };
    let version = view.running.map(|version| format!("version {version} of ")).unwrap_or_default();
    let mut text = format!("{} {status} ({version}{} defined): {}\n", view.id, view.versions, view.purpose);
    let logs = view.logs[view.logs.len().saturating_sub(LOG_LINES)..].join("\n");
    let problem = view.problem.clone().unwrap_or_default();
    for (label, detail) in
        [("Registered", list(&view.effects)), ("Granted", list(&view.granted)), ("Problem", problem), ("Logs", logs)]
    {
        if !detail.is_empty() {
            text += &format!("{label}: {detail}\n");
        }
    }
    text
}

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

async fn overview(creator: Arc<Creator>, _: Nothing, call: Call) -> Result<String, String> {
    let (runtime, scope) = (&creator.runtime, call.agent.ctx().scope());
    let fibers = runtime.ctx.inspect().into_iter().filter(|fiber| scope.chain().any(|scope| scope.label() == fiber.scope));
    let (scripts, native): (Vec<_>, Vec<_>) = fibers.partition(|fiber| is_script(&fiber.plugin));
    let global = runtime.ctx.scope().label();
    let rows = |is_host: bool| {
        list(native.iter().filter(|fiber| (fiber.scope == global) == is_host).filter_map(|fiber| fiber.row.as_ref()))
    };
    let services: Vec<String> = runtime.signatures.list(scope).into_iter().map(|(_, signature)| (*signature).clone()).collect();
    let events: BTreeSet<String> =
        runtime.listeners.list(scope).into_iter().map(|(_, listener)| listener.event.clone()).collect();
    let tools: Vec<String> = runtime.tools.list(scope).into_iter().map(|(name, _)| name.to_string()).collect();
    let views = [creator.installed.views().await, creator.workshop(&call).views().await];
    let [installed, own] = views.map(|views| views.iter().map(describe).collect::<String>());
    let sections = [
        (
            "Services on every ctx (signatures: cordis_inspect_query, kind api)",
            "tools, prompt, commands, storage, http, ui".to_owned(),
        ),
        ("Services of plugins, to inject", services.join("\n")),
        ("Weft's own services, closed to plugins", list(native.iter().flat_map(|fiber| &fiber.provides))),
        ("Weft's events, which need `watch`", "session/opened, tool/result, turn/end".to_owned()),
        ("Events that plugins listen to", list(&events)),
        ("Tools", list(&tools)),
        ("Host rows", rows(true)),
        ("Preset rows", rows(false)),
        (
            "Plugins in the preset",
            list(scripts.iter().filter(|fiber| fiber.scope != global).filter_map(|fiber| fiber.row.as_ref())),
        ),
        ("Installed plugins", installed),
        ("Plugins of this session", own),
    ];
    Ok(sections.map(|(title, text)| format!("# {title}\n{}\n", if text.is_empty() { "none" } else { text.trim_end() })).concat())
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Kind {
    Api,
    Tool,
    Plugin,
    Row,
}

#[derive(Deserialize, JsonSchema)]
struct Query {
    kind: Kind,
    /// Default: all of the kind.
    name: Option<String>,
}

async fn query(creator: Arc<Creator>, Query { kind, name }: Query, call: Call) -> Result<String, String> {
    let name = name.filter(|name| !name.is_empty());
    let is_wanted = |other: &str| name.as_deref().is_none_or(|name| name == other);
    let found: Vec<String> = match kind {
        Kind::Api => vec![PLUGIN_TYPES.to_owned()],
        Kind::Tool => {
            let tools = creator.runtime.tools.list(call.agent.ctx().scope()).into_iter();
            tools.filter(|(name, _)| is_wanted(name)).map(|(_, tool)| sdk::signature(&*tool)).collect()
        }
        Kind::Plugin => {
            let mut found: Vec<_> =
                creator.installed.views().await.iter().filter(|view| is_wanted(&view.id)).map(describe).collect();
            if let Some(id) = &name
                && let Some(package) = creator.installed.newest(id).await
            {
                found.extend(package.files.iter().map(|(path, text)| format!("--- {path}\n{text}")));
            }
            found
        }
        Kind::Row => {
            let rows = creator.command(ListRowPlugins {}).await?.into_iter().filter(|row| is_wanted(&row.name));
            let config =
                |schema| if name.is_some() { format!("\nconfig: {}", sdk::type_of(&schema, true)) } else { String::new() };
            rows.map(|row| format!("{}: {}{}", row.name, row.summary, config(row.schema))).collect()
        }
    };
    match name {
        Some(name) if found.is_empty() => Err(format!("None is named {name}. Leave out the name to see them all.")),
        _ if found.is_empty() => Ok("There are none.".to_owned()),
        _ => Ok(found.join("\n")),
    }
}

#[derive(Deserialize, JsonSchema)]
struct Own {
    id: Option<String>,
    version: Option<u32>,
}

async fn own(creator: Arc<Creator>, Own { id, version }: Own, call: Call) -> Result<String, String> {
    let (workshop, id) = (creator.workshop(&call), id.filter(|id| !id.is_empty()));
    let views = workshop.views().await;
    let states: String = views.iter().filter(|view| id.as_ref().is_none_or(|id| *id == view.id)).map(describe).collect();
    match id {
        Some(id) => {
            let draft = workshop.draft(&id, |_| version).await?;
            Ok(format!("{states}--- version {}\n{}", draft.version, draft.package.files[ENTRY]))
        }
        None if states.is_empty() => Ok("This session has defined no plugin.".to_owned()),
        None => Ok(states),
    }
}
