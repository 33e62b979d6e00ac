//! One loaded module of a plugin: its script, and the checks on all that the script asks for.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use weft_contracts::tool::Call;
use weft_kernel::{Ctx, Effect, SetupError};

use super::recipe::{Identity, LIMITS, LONGEST_SETUP, Module, Recipe};
use super::runtime::{RUNTIME, Runtime};
use super::stand_ins::{self, Service};
use super::{fetch, hooks, storage};
use crate::engine::{Answer, Script, ScriptError, Sources, answered};
use crate::program::{ToolRequest, parse};

const LONGEST_CLEANUP: Duration = Duration::from_secs(2);
const LONGEST_SPIN: Duration = Duration::from_millis(500);

pub struct Instance {
    pub ctx: Ctx,
    pub runtime: Arc<Runtime>,
    pub recipe: Arc<Recipe>,
    pub identity: Identity,
    /// By the key that the script gave each.
    pub registrations: Mutex<HashMap<String, Effect>>,
    module: Module,
    config: Value,
    script: tokio::sync::Mutex<Option<Arc<Script>>>,
    /// The calls of its tools that are running. A script names one to call other tools under it.
    calls: Mutex<HashMap<u64, Call>>,
    last_call: AtomicU64,
}

/// A function that a script registered.
#[derive(Clone)]
pub struct Handler {
    pub instance: Arc<Instance>,
    pub key: String,
}

impl Handler {
    pub async fn call(&self, args: Value) -> Result<Value, String> {
        let Self { instance, key } = self;
        let calling = async {
            let script = instance.script().await?;
            let mut unanswered = Unanswered(Some(instance.clone()));
            let result = script.invoke("call", json!({ "key": key, "args": args })).await;
            unanswered.0 = None;
            result.map_err(|error| error.to_string())
        };
        let result = instance.ctx.cancellation().run_until_cancelled(calling).await;
        result.unwrap_or_else(|| Err(format!("The plugin {} was stopped.", instance.id())))
    }

    pub async fn call_within(&self, limit: Duration, args: Value) -> Result<Value, String> {
        let late = || Err(format!("The {} of the plugin {} gave no answer in {limit:?}.", self.key, self.instance.id()));
        tokio::time::timeout(limit, self.call(args)).await.unwrap_or_else(|_| late())
    }
}

/// Notices that a call was given up, as when its turn is stopped.
struct Unanswered(Option<Arc<Instance>>);

impl Drop for Unanswered {
    fn drop(&mut self) {
        if let (Some(instance), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(instance.stop_if_spinning());
        }
    }
}

/// While it lives, the script may call tools under the call that it was made for.
pub struct Ticket<'a> {
    instance: &'a Instance,
    pub number: u64,
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.instance.calls.lock().remove(&self.number);
    }
}

#[derive(Deserialize)]
struct ServiceRequest {
    name: String,
    method: String,
    args: Value,
}

impl Instance {
    pub async fn apply(
        ctx: Ctx,
        recipe: Arc<Recipe>,
        module: Module,
        identity: Identity,
        config: Value,
    ) -> Result<(), SetupError> {
        let instance = Arc::new(Self {
            runtime: ctx.get(RUNTIME)?,
            ctx: ctx.clone(),
            recipe,
            identity,
            module,
            config,
            registrations: Mutex::default(),
            script: tokio::sync::Mutex::default(),
            calls: Mutex::default(),
            last_call: AtomicU64::default(),
        });
        ctx.effect("script", instance.clone().end())?;
        ctx.cancellation().run_until_cancelled(instance.script()).await.transpose()?;
        Ok(())
    }

    pub fn id(&self) -> &str {
        &self.recipe.package.id
    }

    pub fn require(&self, capability: &str) -> Result<(), String> {
        if self.recipe.capabilities.contains(capability) {
            return Ok(());
        }
        Err(format!("The plugin {} lacks the capability `{capability}`. Add it to its capabilities.", self.id()))
    }

    pub fn ticket(&self, call: &Call) -> Ticket<'_> {
        let number = self.last_call.fetch_add(1, Ordering::Relaxed);
        self.calls.lock().insert(number, call.clone());
        Ticket { instance: self, number }
    }

    /// A script that ran into a limit is applied afresh when it is next needed. Its registrations stand meanwhile, so that a
    /// guard is never missing.
    async fn script(self: &Arc<Self>) -> Result<Arc<Script>, String> {
        let mut slot = self.script.lock().await;
        if let Some(script) = slot.as_ref().filter(|script| !script.has_ended()) {
            return Ok(script.clone());
        }
        let (script, mut server) = Script::start(Sources::shared(self.recipe.package.files.clone()), LIMITS);
        let (instance, logs) = (Arc::downgrade(self), self.identity.logs.clone());
        // Not the fiber's task, which would end before the script's own clean-up has run.
        tokio::spawn(async move {
            let serving = server.serve(|operation, value| match instance.upgrade() {
                Some(instance) => instance.answer(operation, value).unwrap_or_else(|refusal| answered(Err(refusal))),
                None => answered(Err(ScriptError::Stopped.to_string())),
            });
            match serving.await {
                ScriptError::Stopped => {}
                end => logs.add(&end.to_string()),
            }
        });
        let arguments = json!({ "path": self.module.path, "config": self.config, "services": self.module.inject });
        let applied = tokio::time::timeout(LONGEST_SETUP, script.invoke("apply", arguments)).await;
        applied.map_err(|_| format!("apply did not finish in {LONGEST_SETUP:?}."))?.map_err(|error| error.to_string())?;
        Ok(slot.insert(Arc::new(script)).clone())
    }

    /// A script that only waits keeps its state, and so does one that may be computing for another call.
    async fn stop_if_spinning(self: Arc<Self>) {
        if self.calls.lock().values().any(|call| !call.cancel.is_cancelled()) {
            return;
        }
        let mut slot = self.script.lock().await;
        let Some(script) = slot.clone() else { return };
        // No function has this key, so a script that is not computing refuses it at once.
        if tokio::time::timeout(LONGEST_SPIN, script.invoke("call", json!({ "key": "", "args": [] }))).await.is_err() {
            self.identity.logs.add("It went on computing for a call that was stopped, so it starts afresh.");
            script.stop();
            *slot = None;
        }
    }

    async fn end(self: Arc<Self>) {
        if let Some(script) = self.script.lock().await.take() {
            if tokio::time::timeout(LONGEST_CLEANUP, script.invoke("dispose", Value::Null)).await.is_err() {
                self.identity.logs.add(&format!("Its clean-up was cut off after {LONGEST_CLEANUP:?}."));
            }
            script.stop();
        }
        self.runtime.bus.stale("panels", None);
        self.runtime.bus.stale("skills", None);
    }

    fn answer(self: Arc<Self>, operation: &str, value: Value) -> Result<Answer<'static>, String> {
        match operation {
            "log" => self.identity.logs.add(value.as_str().unwrap_or_default()),
            "register" => stand_ins::register(&self, value)?,
            "unregister" => stand_ins::unregister(&self, value.as_str().unwrap_or_default()),
            "event" => hooks::emit(&self, parse(value)?),
            "storage" => return Ok(answered(storage::answer(&self, parse(value)?))),
            "fetch" => return Ok(fetch::fetch(self, parse(value)?).boxed()),
            "tool" => {
                let ToolRequest { call, name, args } = parse(value)?;
                self.require(&format!("tool:{name}"))?;
                let call = self.calls.lock().get(&call).cloned().ok_or("The call that these tools were given to has ended.")?;
                return Ok(
                    async move { self.runtime.pipeline.run_inner(&call, &name, args).await.map_err(|error| error.message) }
                        .boxed(),
                );
            }
            "service" => {
                let ServiceRequest { name, method, args } = parse(value)?;
                let service = self.ctx.get_named::<Service>(&name).map_err(|error| error.to_string())?;
                return Ok(async move { service.0.call(json!([method, args])).await }.boxed());
            }
            _ => return Err(format!("A plugin cannot ask for `{operation}`.")),
        }
        Ok(answered(Ok(Value::Null)))
    }
}
