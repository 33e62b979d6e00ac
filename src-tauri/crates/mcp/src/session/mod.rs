//! The preset's row: it gives the preset's sessions the servers' tools, resources and prompts.

mod content;
mod offering;
mod prompts;
mod resources;
mod search;
mod tool;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::agent::{AgentRef, root_of};
use weft_contracts::prompt::{COMPOSE, CONTEXT, ContextSource};
use weft_contracts::slash::SLASH;
use weft_contracts::tool::{TOOLS, Tool};
use weft_kernel::{Ctx, Plugin, Registry, SetupError};
use weft_protocol::mcp::McpStatus;

use crate::hub::{HUB, Hub, Resolved};
use crate::server::Server;
use offering::Offering;

/// How long a session waits for servers whose tools are not known yet. A slower one's tools arrive in mid-turn.
const DISCOVERY: Duration = Duration::from_secs(10);
/// Before whatever presents the tools in another form.
const COMPOSE_RANK: i32 = -100;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Limits {
    /// With more tools than this, the model loads them on demand.
    max_offered_tools: usize,
    /// Likewise with more bytes of descriptions and schemas than this.
    max_offered_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_offered_tools: 40, max_offered_bytes: 24_000 }
    }
}

pub fn plugin() -> Plugin {
    Plugin::new("tool-mcp", "The tools, resources and prompts of your MCP servers", apply)
        .inject(CONTEXT)
        .inject(HUB)
        .inject(SLASH)
        .inject(TOOLS)
}

async fn apply(ctx: Ctx, limits: Limits) -> Result<(), SetupError> {
    let row = Arc::new(Row { hub: ctx.get(HUB)?, tools: ctx.get(TOOLS)?, limits });
    ctx.get(SLASH)?.register(&ctx, "mcp", Arc::new(prompts::Prompts(row.hub.clone())))?;
    ctx.get(CONTEXT)?.register(&ctx, "MCP", row.clone())?;
    COMPOSE.on(&ctx, COMPOSE_RANK, move |mut offer, next| {
        let offering = Offering::of(&offer.agent);
        offering.update(&row.hub, &row.tools, &offer.agent, limits, false, false);
        offering.shape(&mut offer, limits);
        next.run(offer)
    })?;
    Ok(())
}

struct Row {
    hub: Arc<Hub>,
    tools: Arc<Registry<dyn Tool>>,
    limits: Limits,
}

#[async_trait]
impl ContextSource for Row {
    async fn current(&self, agent: &AgentRef, turn_start: bool) -> Option<String> {
        if turn_start {
            discover(&resolve(&self.hub, agent).servers, agent).await;
        }
        let offering = Offering::of(agent);
        offering.update(&self.hub, &self.tools, agent, self.limits, turn_start, agent.parent().is_none());
        offering.note()
    }
}

/// The session's servers that are turned on.
fn resolve(hub: &Hub, agent: &AgentRef) -> Resolved {
    let root = root_of(agent);
    let mut resolved = hub.resolve(Some(agent.workspace()), Some(root.id()));
    resolved.servers.retain(|server| server.status() != McpStatus::Disabled);
    resolved
}

/// Whether the session has already waited in vain, which it does only once.
#[derive(Default)]
struct HasWaited(AtomicBool);

async fn discover(servers: &[Arc<Server>], agent: &AgentRef) {
    if servers.is_empty() {
        return;
    }
    let has_waited = agent.slots().get::<HasWaited>();
    let limit = if has_waited.0.load(Ordering::Relaxed) { Duration::ZERO } else { DISCOVERY };
    if tokio::time::timeout(limit, join_all(servers.iter().map(Server::discover))).await.is_err() {
        has_waited.0.store(true, Ordering::Relaxed);
    }
}
