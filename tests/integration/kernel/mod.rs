mod events;
mod fibers;
mod histories;
mod loader;
mod services;

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use weft_kernel::{Ctx, Fiber, Key, NoConfig, Plugin, SetupError};

const A: Key<str> = Key::new("a");
const B: Key<str> = Key::new("b");

/// What the plugins of a test did, in order.
#[derive(Clone, Default)]
struct Trace(Arc<Mutex<Vec<String>>>);

impl Trace {
    fn push(&self, line: impl Into<String>) {
        self.0.lock().push(line.into());
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock())
    }

    /// Notes `+name` now and `-name` on undo. The undo yields first, so that undos run side by side would interleave.
    fn effect(&self, ctx: &Ctx, name: &str) -> Result<weft_kernel::Effect, SetupError> {
        let (trace, undone) = (self.clone(), format!("-{name}"));
        let effect = ctx.effect(name, async move {
            tokio::task::yield_now().await;
            trace.push(undone);
        })?;
        self.push(format!("+{name}"));
        Ok(effect)
    }

    fn plugin<Fut>(&self, name: &str, apply: impl Fn(Ctx, Trace) -> Fut + Send + Sync + 'static) -> Plugin
    where
        Fut: Future<Output = Result<(), SetupError>> + Send + 'static,
    {
        let trace = self.clone();
        Plugin::new(name, "", move |ctx, _: NoConfig| apply(ctx, trace.clone()))
    }

    fn provider(&self, key: Key<str>, value: &'static str) -> Plugin {
        let apply = move |ctx: Ctx, trace: Trace| async move {
            ctx.provide(key, value.into())?;
            trace.effect(&ctx, value).map(drop)
        };
        self.plugin(value, apply).provides(key)
    }

    fn consumer(&self, key: Key<str>) -> Plugin {
        let apply = move |ctx: Ctx, trace: Trace| async move { trace.effect(&ctx, &format!("uses {}", ctx.get(key)?)).map(drop) };
        self.plugin("consumer", apply).inject(key)
    }
}

async fn load(ctx: &Ctx, plugin: Plugin) -> Fiber {
    let fiber = ctx.load(plugin, Value::Null).unwrap();
    fiber.settled().await;
    fiber
}

fn error_of(fiber: &Fiber) -> String {
    fiber.info().unwrap().error.unwrap_or_default()
}
