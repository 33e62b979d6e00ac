//! What one session has of the servers: tools registered in its scope, and a note for its model.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use weft_contracts::agent::AgentRef;
use weft_contracts::prompt::Offer;
use weft_contracts::tool::{Tool, erase};
use weft_kernel::{Effect, Registry};
use weft_protocol::mcp::McpStatus;
use weft_protocol::session::Notice;

use super::resources::Resources;
use super::search::Search;
use super::tool::ServerTool;
use super::{Limits, resolve};
use crate::catalog::Catalog;
use crate::hub::{Hub, Resolved};
use crate::server::Server;

const NAMES_BYTES: usize = 1500;
const INSTRUCTIONS_BYTES: usize = 2000;

#[derive(Default)]
pub struct Offering(Mutex<State>);

#[derive(Default)]
struct State {
    /// The hub's, when the servers were last looked at.
    revision: Option<u64>,
    servers: Vec<Held>,
    tools: Vec<Arc<ServerTool>>,
    helpers: Vec<Arc<dyn Tool>>,
    registered: Vec<Effect>,
    is_on_demand: bool,
    /// The tools that were found on demand, oldest first. `None` until it is read back from the last request.
    loaded: Option<Vec<String>>,
    needs_registering: bool,
    note: Option<String>,
    told: Vec<String>,
}

struct Held {
    server: Arc<Server>,
    catalog: Option<Arc<Catalog>>,
    _use: Arc<()>,
}

impl Offering {
    pub fn of(agent: &AgentRef) -> Arc<Self> {
        agent.slots().get()
    }

    pub fn note(&self) -> Option<String> {
        self.0.lock().note.clone()
    }

    pub fn load(&self, names: impl Iterator<Item = String>) {
        let state = &mut *self.0.lock();
        let loaded = state.loaded.get_or_insert_default();
        for name in names {
            loaded.retain(|earlier| *earlier != name);
            loaded.push(name);
        }
        // A change in the registry is what has the prompt composed again.
        (state.needs_registering, state.revision) = (true, None);
    }

    /// Catches up with the hub. `tells` lets it log what the user should know.
    pub fn update(&self, hub: &Hub, registry: &Registry<dyn Tool>, agent: &AgentRef, limits: Limits, forced: bool, tells: bool) {
        let (state, revision) = (&mut *self.0.lock(), Some(hub.services.revision.load(Ordering::Acquire)));
        if state.revision == revision && !forced {
            return;
        }
        state.revision = revision;
        let resolved = resolve(hub, agent);
        if tells {
            state.tell(agent, &resolved);
        }
        let held =
            resolved.servers.into_iter().map(|server| Held { catalog: server.catalog(), _use: server.users.clone(), server });
        let held: Vec<Held> = held.collect();
        let identity = |held: &Held| (Arc::as_ptr(&held.server), held.catalog.as_ref().map(Arc::as_ptr));
        if !held.iter().map(identity).eq(state.servers.iter().map(identity)) {
            state.servers = held;
            state.rebuild(limits);
        }
        if std::mem::take(&mut state.needs_registering) {
            state.registered.drain(..).for_each(|effect| effect.dispose());
            for tool in state.all().collect::<Vec<_>>() {
                match registry.register(agent.ctx(), tool.spec().name.clone(), tool) {
                    Ok(effect) => state.registered.push(effect),
                    Err(error) => log::warn!("an MCP tool was not registered: {error}"),
                }
            }
        }
    }

    /// Leaves in the offer only those of the servers' tools that the model should see.
    pub fn shape(&self, offer: &mut Offer, limits: Limits) {
        let state = &mut *self.0.lock();
        if state.tools.is_empty() && state.helpers.is_empty() {
            return;
        }
        let last_offered =
            || offer.agent.surface().header().iter().flat_map(|header| &header.tools).map(|spec| spec.name.clone()).collect();
        let mut loaded: Vec<String> = state.loaded.take().unwrap_or_else(last_offered);
        let names: std::collections::HashSet<String> = state.all().map(|tool| tool.spec().name.clone()).collect();
        loaded.retain(|name| name.starts_with("mcp__") && names.contains(name));
        loaded.drain(..loaded.len().saturating_sub(limits.max_offered_tools));
        offer.tools.retain(|tool| !names.contains(&tool.spec().name));
        let shown = state.tools.iter().filter(|tool| !state.is_on_demand || loaded.contains(&tool.spec().name));
        offer.tools.extend(shown.map(|tool| tool.clone() as Arc<dyn Tool>).chain(state.helpers.iter().cloned()));
        offer.tools.sort_by(|a, b| a.spec().name.cmp(&b.spec().name));
        state.loaded = Some(loaded);
    }
}

impl State {
    fn all(&self) -> impl Iterator<Item = Arc<dyn Tool>> {
        self.tools.iter().map(|tool| tool.clone() as Arc<dyn Tool>).chain(self.helpers.iter().cloned())
    }

    fn rebuild(&mut self, limits: Limits) {
        let known: Vec<(&Arc<Server>, &Catalog)> =
            self.servers.iter().filter_map(|held| Some((&held.server, held.catalog.as_deref()?))).collect();
        let tools = known
            .iter()
            .flat_map(|(server, catalog)| catalog.tools.iter().map(|tool| ServerTool::new((*server).clone(), tool.clone())));
        self.tools = tools.map(Arc::new).collect();
        let bytes = self.tools.iter().map(|tool| tool.spec().description.len() + tool.spec().parameters.to_string().len());
        self.is_on_demand = self.tools.len() > limits.max_offered_tools || bytes.sum::<usize>() > limits.max_offered_bytes;

        self.helpers.clear();
        let with_resources: Vec<_> =
            known.iter().filter(|(_, catalog)| catalog.has_resources).map(|(server, _)| (*server).clone()).collect();
        if !with_resources.is_empty() {
            self.helpers.push(erase(Resources(with_resources)));
        }
        if self.is_on_demand {
            self.helpers.push(erase(Search(self.tools.clone())));
        }
        let notes: Vec<String> =
            known.iter().filter_map(|(server, catalog)| describe(&server.key.name, catalog, self.is_on_demand)).collect();
        let lead = if self.is_on_demand {
            "MCP servers. Load their tools with mcp_search before you call them."
        } else {
            "About the MCP servers:"
        };
        self.note = (!notes.is_empty()).then(|| format!("{lead}\n\n{}", notes.join("\n\n")));
        self.needs_registering = true;
    }

    /// Says once why a server's tools are missing.
    fn tell(&mut self, agent: &AgentRef, resolved: &Resolved) {
        let file = resolved.file.iter().filter(|file| !file.trusted).map(|file| match &file.error {
            Some(error) => format!("{} was not used. {error}", file.path.display()),
            None => format!(
                "The MCP servers in {} stay off until you trust that file: under Settings, MCP servers, or with `weft mcp trust`.",
                file.path.display()
            ),
        });
        let servers = resolved.servers.iter().filter(|server| server.catalog().is_none()).filter_map(|server| {
            let problem = match server.status() {
                McpStatus::Failed { message } => message,
                McpStatus::NeedsSignIn => crate::error::McpError::NeedsSignIn(None).to_string(),
                _ => return None,
            };
            Some(format!("The MCP server {} is not available. {problem}", server.key.name))
        });
        for text in file.chain(servers).filter(|text| !self.told.contains(text)).collect::<Vec<_>>() {
            if let Err(error) = agent.append(vec![Notice { source: "mcp".to_owned(), text: text.clone(), is_error: true }.into()])
            {
                log::warn!("a notice about an MCP server was not logged: {error}");
            }
            self.told.push(text);
        }
    }
}

fn describe(name: &str, catalog: &Catalog, lists_tools: bool) -> Option<String> {
    let start = |text: &str, bytes: usize| {
        if text.len() > bytes { format!("{}…", &text[..text.floor_char_boundary(bytes)]) } else { text.to_owned() }
    };
    let mut lines = Vec::new();
    if lists_tools && !catalog.tools.is_empty() {
        let names: Vec<&str> = catalog.tools.iter().map(|tool| &*tool.name).collect();
        lines.push(format!("{} tools: {}", names.len(), start(&names.join(", "), NAMES_BYTES)));
    }
    if catalog.has_resources {
        lines.push("It has resources.".to_owned());
    }
    if !catalog.instructions.trim().is_empty() {
        lines.push(format!("The server says: {}", start(catalog.instructions.trim(), INSTRUCTIONS_BYTES)));
    }
    (!lines.is_empty()).then(|| format!("## {name}\n{}", lines.join("\n")))
}
