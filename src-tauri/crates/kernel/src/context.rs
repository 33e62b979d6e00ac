use std::sync::{Arc, Weak};

use futures::FutureExt;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::activation::{Activation, Undo, View};
use crate::graph::Node;
use crate::kernel::Shared;
use crate::services::{Place, Provision};
use crate::{Effect, Fiber, FiberInfo, KernelError, Key, Lease, Plugin, Scope};

/// A fiber's access to the kernel, for one load. Once that load has ended, the context refuses everything.
#[derive(Clone)]
pub struct Ctx {
    pub(crate) kernel: Weak<Shared>,
    pub(crate) activation: Arc<Activation>,
}

impl Ctx {
    /// A service that the plugin injects, the same from set-up through the last undo. The root may get any
    /// active service, and a scope whatever its opener may.
    pub fn get<T: ?Sized + 'static>(&self, key: Key<T>) -> Result<Arc<T>, KernelError> {
        self.get_named(key.name())
    }

    pub fn get_named<T: ?Sized + 'static>(&self, key: &str) -> Result<Arc<T>, KernelError> {
        let viewer = match &self.activation.view {
            View::Live => {
                let provision = self.shared()?.graph.lock().resolve(key, &self.activation.place, None).cloned();
                return provision.ok_or_else(|| KernelError::Missing { key: key.to_owned() })?.downcast(key);
            }
            View::Committed => &self.activation,
            View::Opener(opener) => opener,
        };
        let state = viewer.state.lock();
        match state.bindings.iter().find(|binding| *binding.key == *key) {
            Some(binding) => binding.provision.downcast(key),
            None if state.sealed && state.bindings.is_empty() => Err(viewer.unavailable()),
            None => Err(KernelError::NotInjected { plugin: viewer.name.to_string(), key: key.to_owned() }),
        }
    }

    /// Offers a service to this scope and its descendants, from when the fiber is active until it begins to unload.
    pub fn provide<T: ?Sized + Send + Sync + 'static>(&self, key: Key<T>, service: Arc<T>) -> Result<(), KernelError> {
        self.provide_named(key.name(), service)
    }

    pub fn provide_named<T: ?Sized + Send + Sync + 'static>(&self, key: &str, service: Arc<T>) -> Result<(), KernelError> {
        let owner = &self.activation;
        let provision = Provision { provider: owner.fiber, value: Box::new(service), dependents: owner.dependents.clone() };
        self.offer(key, Arc::new(provision))
    }

    fn offer(&self, key: &str, provision: Arc<Provision>) -> Result<(), KernelError> {
        self.shared()?.update(|graph| graph.provide(&self.activation, key, &provision))
    }

    /// What this fiber's row and its groups set under `intercept` for a service, the nearest winning.
    pub fn intercept(&self, key: &str) -> Option<&Value> {
        self.activation.place.overrides.intercepts.get(key)
    }

    /// Records `undo`, which is first polled when the fiber unloads.
    pub fn effect(
        &self,
        label: impl Into<String>,
        undo: impl Future<Output = ()> + Send + 'static,
    ) -> Result<Effect, KernelError> {
        self.activation.record(label.into(), Undo::Later(undo.boxed()))
    }

    /// Runs a task that is dropped at its next await once the fiber begins to unload, which is before its dependents have left.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> Result<(), KernelError> {
        let lease = self.lease()?;
        if self.activation.state.lock().sealed {
            return Err(self.activation.unavailable());
        }
        self.activation.spawn(self.cancellation().run_until_cancelled_owned(task.boxed()).map(drop).boxed(), lease);
        Ok(())
    }

    /// Fires first when this fiber or an ancestor unloads. Cancelling it has no effect on the fiber.
    pub fn cancellation(&self) -> CancellationToken {
        self.activation.cancellation.child_token()
    }

    pub fn lease(&self) -> Result<Lease, KernelError> {
        self.activation.lease()
    }

    pub fn scope(&self) -> &Scope {
        &self.activation.place.scope
    }

    pub fn fiber(&self) -> Fiber {
        Fiber { kernel: self.kernel.clone(), id: self.activation.fiber }
    }

    /// Adds a child fiber, which loads in the background once its services are there.
    pub fn load(&self, plugin: Plugin, config: Value) -> Result<Fiber, KernelError> {
        let parent = &self.activation;
        let node = || Node::new(Some(parent.fiber), parent.place.clone(), Some(plugin.clone()), config, None);
        let id = self.shared()?.update(|graph| graph.admits(parent).then(|| graph.insert(node())));
        Ok(Fiber { kernel: self.kernel.clone(), id: id.ok_or_else(|| parent.unavailable())? })
    }

    /// Opens a child scope. What is registered, provided or loaded on its context is private to it and its descendants, and
    /// ends when the fiber is disposed.
    pub fn open_scope(&self, label: impl Into<String>) -> Result<(Ctx, Fiber), KernelError> {
        let parent = &self.activation;
        let scope = Scope::new(label.into(), Some(self.scope().clone()));
        let place = Place { scope, overrides: parent.place.overrides.clone() };
        let view = match &parent.view {
            View::Committed => View::Opener(parent.clone()),
            inherited => inherited.clone(),
        };
        let opened = self.shared()?.update(|graph| graph.admits(parent).then(|| graph.insert_scope(Some(parent), place, view)));
        let ctx = Ctx { kernel: self.kernel.clone(), activation: opened.ok_or_else(|| parent.unavailable())? };
        let fiber = ctx.fiber();
        Ok((ctx, fiber))
    }

    /// Every fiber of the kernel, oldest first.
    pub fn inspect(&self) -> Vec<FiberInfo> {
        let Some(kernel) = self.kernel.upgrade() else { return Vec::new() };
        let graph = kernel.graph.lock();
        graph.nodes.keys().filter_map(|id| graph.info(*id)).collect()
    }

    pub(crate) fn shared(&self) -> Result<Arc<Shared>, KernelError> {
        self.kernel.upgrade().ok_or_else(|| self.activation.unavailable())
    }
}

impl std::fmt::Debug for Ctx {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Ctx({} in {})", self.activation.name, self.scope().label())
    }
}
