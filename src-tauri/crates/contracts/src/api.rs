//! Commands from clients. A plugin answers the commands of its own feature; the host provides the table and dispatches.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::Value;
use weft_kernel::{Ctx, KernelError, Key, Registry, Scope};
use weft_protocol::{Command, CommandError};

pub const API: Key<Api> = Key::new("api");

type Handler = dyn Fn(Value) -> BoxFuture<'static, Result<Value, CommandError>> + Send + Sync;

pub struct Api {
    handlers: Registry<Handler>,
    scope: Scope,
}

impl Api {
    pub fn new(scope: Scope) -> Self {
        Self { handlers: Registry::new("command"), scope }
    }

    /// Answers `C` until `ctx` unloads. The handler gets a clone of `state`, which is usually the plugin's own `Arc`.
    pub fn handle<C, S, F>(&self, ctx: &Ctx, state: &S, handler: fn(S, C) -> F) -> Result<(), KernelError>
    where
        C: Command,
        S: Clone + Send + Sync + 'static,
        F: Future<Output = Result<C::Reply, CommandError>> + Send + 'static,
    {
        let state = state.clone();
        let erased = move |args: Value| {
            let running = serde_json::from_value(args).map(|command| handler(state.clone(), command));
            async move { Ok(serde_json::to_value(running?.await?)?) }.boxed()
        };
        self.handlers.register(ctx, C::NAME, Arc::new(erased)).map(drop)
    }

    pub async fn dispatch(&self, name: &str, args: Value) -> Result<Value, CommandError> {
        let Some(handler) = self.handlers.get(&self.scope, name) else {
            return Err(CommandError::new(format!(
                "No running plugin answers `{name}`. `weft config dump` shows the host's rows."
            )));
        };
        handler(args).await
    }

    pub async fn call<C: Command>(&self, command: C) -> Result<C::Reply, CommandError> {
        Ok(serde_json::from_value(self.dispatch(C::NAME, serde_json::to_value(command)?).await?)?)
    }
}
