//! Where plugins' guards and listeners meet the session's events.
//!
//! The kernel's listeners are this row's, not each plugin's: one wrapped around a call would hold its plugin until the call
//! ended, and the call may be the one that stops the plugin.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use weft_contracts::agent::{AgentRef, OPENED};
use weft_contracts::tool::{AROUND_CALL, Invocation, Outcome, ToolError};
use weft_contracts::turn::TURN_ENDED;
use weft_kernel::{KernelError, Next, Registry};
use weft_protocol::message::text_of;

use super::instance::{Handler, Instance};
use super::runtime::Runtime;

const SESSION_OPENED: &str = "session/opened";
const TOOL_RESULT: &str = "tool/result";
const TURN_END: &str = "turn/end";
/// Listening to these needs a grant, and no plugin can emit them.
pub const EVENTS: [&str; 3] = [SESSION_OPENED, TOOL_RESULT, TURN_END];

const LONGEST_GUARD: Duration = Duration::from_secs(15);
const LONGEST_LISTENER: Duration = Duration::from_secs(5);
const MOST_RESULT_BYTES: usize = 64 << 10;
/// A broken experiment must not be able to keep itself running.
const NEVER_GUARDED_BY_EXPERIMENTS: [&str; 2] = ["cordis_stop", "cordis_undefine"];

pub struct Listener {
    pub event: String,
    pub handler: Handler,
}

#[derive(Deserialize)]
pub struct Emitted {
    event: String,
    #[serde(default)]
    payload: Value,
}

pub fn session_of(agent: &AgentRef) -> Value {
    json!({ "id": agent.id(), "workspace": agent.workspace().to_string_lossy() })
}

pub fn attach(runtime: &Arc<Runtime>) -> Result<(), KernelError> {
    let ctx = &runtime.ctx;
    let own = runtime.clone();
    AROUND_CALL.on(ctx, -100, move |invocation, next| around_call(own.clone(), invocation, next))?;
    let own = runtime.clone();
    OPENED.on(ctx, 0, move |opened| {
        let listeners = listeners(&own, &opened.agent, SESSION_OPENED);
        async move {
            tell(listeners, || json!({ "session": session_of(&opened.agent) })).await;
            Ok(())
        }
    })?;
    let own = runtime.clone();
    TURN_ENDED.on(ctx, 0, move |(turn, end)| {
        let listeners = listeners(&own, &turn.agent, TURN_END);
        async move {
            tell(
                listeners,
                || json!({ "session": session_of(&turn.agent), "turn": turn.number, "reason": json!(end)["reason"] }),
            )
            .await;
            Ok(())
        }
    })?;
    Ok(())
}

pub fn emit(instance: &Instance, Emitted { event, payload }: Emitted) {
    if EVENTS.contains(&event.as_str()) {
        return instance.identity.logs.add(&format!("Only Weft can emit {event}."));
    }
    let in_scope = instance.runtime.listeners.list(instance.ctx.scope()).into_iter().map(|(_, listener)| listener);
    tokio::spawn(tell(in_scope.filter(|listener| listener.event == event).collect(), || payload));
}

/// A session's own plugins cover its subagents too, or delegating would be a way around a guard.
fn covering<T: Send + Sync + 'static>(registry: &Registry<T>, agent: &AgentRef) -> impl Iterator<Item = Arc<T>> + use<T> {
    let family = std::iter::successors(Some(agent), |agent| agent.parent());
    family.flat_map(|agent| registry.list(agent.ctx().scope())).collect::<BTreeMap<_, _>>().into_values()
}

fn listeners(runtime: &Runtime, agent: &AgentRef, event: &str) -> Vec<Arc<Listener>> {
    covering(&runtime.listeners, agent).filter(|listener| listener.event == event).collect()
}

async fn tell(listeners: Vec<Arc<Listener>>, payload: impl FnOnce() -> Value) {
    if listeners.is_empty() {
        return;
    }
    let arguments = json!([payload()]);
    let calls = listeners.iter().map(|listener| listener.handler.call_within(LONGEST_LISTENER, arguments.clone()));
    for (listener, outcome) in listeners.iter().zip(join_all(calls).await) {
        if let Err(error) = outcome {
            listener.handler.instance.identity.logs.add(&format!("In a listener of {}: {error}", listener.event));
        }
    }
}

async fn around_call(
    runtime: Arc<Runtime>,
    invocation: Invocation,
    next: Next<Invocation, Result<Outcome, ToolError>>,
) -> Result<Outcome, ToolError> {
    let guards: Vec<_> = {
        let _steady = runtime.replacing_guard.read().await;
        covering(&runtime.guards, &invocation.call.agent).collect()
    };
    let listeners = listeners(&runtime, &invocation.call.agent, TOOL_RESULT);
    if guards.is_empty() && listeners.is_empty() {
        return next.run(invocation).await;
    }
    let tool = invocation.call.tool.as_str();
    let mut call = json!({ "session": session_of(&invocation.call.agent), "tool": tool, "args": invocation.args });
    for guard in guards {
        let id = guard.instance.id();
        if guard.instance.identity.is_experiment && NEVER_GUARDED_BY_EXPERIMENTS.contains(&tool) {
            continue;
        }
        match guard.call_within(LONGEST_GUARD, json!([call])).await {
            Ok(Value::Null) => {}
            Ok(Value::String(reason)) => return Err(ToolError::new(format!("The plugin {id} refused this call: {reason}"))),
            Ok(other) => {
                return Err(ToolError::new(format!(
                    "The guard of the plugin {id} gave {other}, which refuses. To allow a call, a guard returns nothing."
                )));
            }
            Err(error) => {
                return Err(ToolError::new(format!(
                    "This call was refused because the guard of the plugin {id} failed: {error}"
                )));
            }
        }
    }
    let started = Instant::now();
    let outcome = next.run(invocation).await;
    let payload = || {
        let mut text = outcome.as_ref().map_or_else(|error| error.message.clone(), |outcome| text_of(&outcome.content));
        runtime.secrets.redact(&mut text);
        call["text"] = text[..text.floor_char_boundary(MOST_RESULT_BYTES)].into();
        call["isError"] = outcome.is_err().into();
        call["milliseconds"] = (started.elapsed().as_millis() as u64).into();
        call
    };
    tell(listeners, payload).await;
    outcome
}
