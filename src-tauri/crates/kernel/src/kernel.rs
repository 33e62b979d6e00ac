use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::sync::watch;

use crate::activation::{Activation, GRACE, View};
use crate::graph::{Action, Graph};
use crate::services::Place;
use crate::{Ctx, Fiber, FiberId, FiberInfo, KernelError, Plugin, Scope};

/// Owns every fiber. Call [`Kernel::shutdown`] before dropping it: a drop cancels tasks, but cannot await undos.
pub struct Kernel {
    shared: Arc<Shared>,
    root: Ctx,
}

impl Kernel {
    /// Must be called inside a tokio runtime, on which all plugins then run.
    #[expect(clippy::new_without_default, reason = "it needs a runtime, which `Default` would hide")]
    pub fn new() -> Self {
        let mut graph = Graph::new(Handle::current());
        let place = Place { scope: Scope::new("global".to_owned(), None), overrides: Arc::default() };
        let activation = graph.insert_scope(None, place, View::Live);
        let shared = Arc::new(Shared { graph: Mutex::new(graph), changes: watch::Sender::new(0) });
        Self { root: Ctx { kernel: Arc::downgrade(&shared), activation }, shared }
    }

    pub fn root(&self) -> Ctx {
        self.root.clone()
    }

    /// Waits until no fiber is loading or unloading.
    pub async fn settled(&self) {
        self.shared.settled(&[self.root.activation.fiber]).await;
    }

    /// Unloads everything, dependents first.
    pub async fn shutdown(&self) {
        self.root.fiber().dispose().await;
    }

    /// Every fiber, oldest first.
    pub fn inspect(&self) -> Vec<FiberInfo> {
        self.root.inspect()
    }

    /// Changes whenever a fiber comes, goes or changes state.
    pub fn changes(&self) -> watch::Receiver<u64> {
        self.shared.changes.subscribe()
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        self.root.activation.cancellation.cancel();
        // Undos and listeners hold contexts, which hold the undos: without this they would keep each other alive.
        let activations: Vec<_> = self.shared.graph.lock().nodes.values().filter_map(|node| node.activation.clone()).collect();
        for activation in activations.iter().rev() {
            activation.calls.close();
            activation.release();
        }
    }
}

pub(crate) struct Shared {
    pub graph: Mutex<Graph>,
    changes: watch::Sender<u64>,
}

impl Shared {
    /// Changes the graph, then starts whatever that made due.
    pub fn update<R>(self: &Arc<Self>, change: impl FnOnce(&mut Graph) -> R) -> R {
        let mut graph = self.graph.lock();
        let result = change(&mut graph);
        graph.step();
        let actions = std::mem::take(&mut graph.actions);
        drop(graph);
        for action in actions {
            match action {
                Action::Load { activation, plugin, config } => {
                    activation.runtime.clone().spawn(self.clone().load(activation, plugin, config));
                }
                Action::Unload(activation) => drop(activation.runtime.clone().spawn(self.clone().unload(activation))),
                Action::Bury(node) => {
                    let gone = node.gone.clone();
                    drop(node);
                    gone.cancel();
                }
            }
        }
        self.changes.send_modify(|version| *version += 1);
        result
    }

    pub async fn settled(&self, fibers: &[FiberId]) {
        let mut changes = self.changes.subscribe();
        while !self.graph.lock().is_settled(fibers) && changes.changed().await.is_ok() {}
    }

    async fn load(self: Arc<Self>, activation: Arc<Activation>, plugin: Plugin, config: Arc<Value>) {
        let ctx = Ctx { kernel: Arc::downgrade(&self), activation: activation.clone() };
        // Dropping a set-up between acquiring something and recording its undo leaks, so that is the last resort.
        let overdue = async {
            activation.cancellation.cancelled().await;
            tokio::time::sleep(GRACE).await;
            log::warn!("the set-up of `{}` ignored its cancellation and was abandoned", activation.name);
        };
        let outcome = tokio::select! {
            biased;
            outcome = AssertUnwindSafe(plugin.apply(ctx, &config)).catch_unwind() => match outcome {
                Ok(outcome) => outcome.map_err(|error| error.to_string()),
                Err(panic) => Err(KernelError::from_panic(panic).to_string()),
            },
            () = overdue => Ok(()),
        };
        drop(plugin);
        self.update(|graph| graph.finish_load(&activation, outcome));
    }

    async fn unload(self: Arc<Self>, activation: Arc<Activation>) {
        let children = self.graph.lock().nodes.get(&activation.fiber).map(|node| node.children.clone()).unwrap_or_default();
        for id in children.into_iter().rev() {
            Fiber { kernel: Arc::downgrade(&self), id }.dispose().await;
        }
        activation.dependents.drained().await;
        activation.unwind().await;
        self.update(|graph| graph.finish_unload(activation.fiber));
    }
}
