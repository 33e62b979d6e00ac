//! Subagents: sessions that work for another session, in the foreground or the background.

mod control;
mod family;
mod ralph;
mod roster;
mod spawner;
mod tool;

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use async_trait::async_trait;
pub(crate) use family::awaits_children;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use spawner::{Origin, Spawner, Starter};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use weft_contracts::agent::{AGENTS, AgentRef, STOPPED};
use weft_contracts::api::API;
use weft_contracts::delegate::DELEGATES;
use weft_contracts::prompt::{CONTEXT, ContextSource};
use weft_contracts::store::STORE;
use weft_contracts::tool::{PIPELINE, TOOLS};
use weft_contracts::turn::{BEFORE_REQUEST, TURN_ENDED, Turn};
use weft_kernel::{Ctx, Key, Plugin, SetupError};
use weft_protocol::subagent::ListSubagents;

const SUBAGENTS: Key<Spawner> = Key::new("subagents");

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    /// How many levels of subagents a session may have below it.
    max_depth: usize,
    /// How many of a session's subagents run at once on each level. The rest wait.
    max_concurrent: NonZeroUsize,
}

impl Default for Config {
    fn default() -> Self {
        Self { max_depth: 3, max_concurrent: const { NonZeroUsize::new(10).unwrap() } }
    }
}

pub(crate) fn plugins() -> Vec<Plugin> {
    let host = Plugin::new("subagents", "Starts subagents, bounds them, and brings their answers back.", apply)
        .inject(AGENTS)
        .inject(API)
        .inject(CONTEXT)
        .inject(DELEGATES)
        .inject(PIPELINE)
        .inject(STORE)
        .inject(TOOLS)
        .provides(SUBAGENTS);
    vec![host, tool::plugin(), control::plugin(), ralph::plugin()]
}

async fn apply(ctx: Ctx, config: Config) -> Result<(), SetupError> {
    let (agents, store, pipeline) = (ctx.get(AGENTS)?, ctx.get(STORE)?, ctx.get(PIPELINE)?);
    let spawner = Arc::new(Spawner { agents, store, pipeline, max_depth: config.max_depth });
    for origin in Origin::ALL {
        ctx.get(DELEGATES)?.register(&ctx, origin.name(), Arc::new(Starter { spawner: spawner.clone(), origin }))?;
    }
    ctx.get(CONTEXT)?.register(&ctx, "role", Arc::new(Role))?;
    ctx.get(API)?.handle(&ctx, &spawner, |spawner, ListSubagents { session }| async move {
        Ok(tokio::task::spawn_blocking(move || roster::list(&spawner, &session, usize::MAX)).await??)
    })?;
    weft_contracts::tool::register(&ctx, control::Report)?;
    BEFORE_REQUEST.on(&ctx, -100, move |step| async move {
        take_seat(&step.turn, config.max_concurrent.get()).await;
        None
    })?;
    TURN_ENDED.on(&ctx, 0, |(turn, end)| async move {
        if turn.agent.parent().is_some() {
            turn.agent.slots().get::<Seat>().0.lock().take();
            family::turn_ended(&turn.agent, &end);
        }
        Ok(())
    })?;
    STOPPED.on(&ctx, 0, family::stopped)?;
    Ok(ctx.provide(SUBAGENTS, spawner)?)
}

/// The top-level session's seats for each depth. An agent waits only for agents deeper than itself, so none waits in a circle.
#[derive(Default)]
struct Seats(Mutex<HashMap<usize, Arc<Semaphore>>>);

/// Held from a subagent's first request to the end of its turn.
#[derive(Default)]
struct Seat(Mutex<Option<OwnedSemaphorePermit>>);

async fn take_seat(Turn { agent, cancel, .. }: &Turn, count: usize) {
    let Some(root) = std::iter::successors(agent.parent(), |agent| agent.parent()).last() else { return };
    let seat = agent.slots().get::<Seat>();
    if seat.0.lock().is_none() {
        let make = || Arc::new(Semaphore::new(count.min(Semaphore::MAX_PERMITS)));
        let seats = root.slots().get::<Seats>().0.lock().entry(agent.depth()).or_insert_with(make).clone();
        let permit = cancel.run_until_cancelled(seats.acquire_owned()).await;
        *seat.0.lock() = permit.and_then(Result::ok);
    }
}

struct Role;

#[async_trait]
impl ContextSource for Role {
    async fn current(&self, agent: &AgentRef, _: bool) -> Option<String> {
        agent.parent().map(|_| {
            "You are a subagent. Another agent gives you the task below: do that task and no other. It cannot answer questions, \
             and it sees only your last message, so put there all that it needs: findings, paths, what you changed, what failed."
                .to_owned()
        })
    }
}
