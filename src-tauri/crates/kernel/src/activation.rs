use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::gate::Gate;
use crate::services::{Binding, Place, Provision};
use crate::{FiberId, KernelError, Lease};

/// How long an unloading fiber waits for calls in flight, or for a set-up that ignores its cancellation.
pub(crate) const GRACE: Duration = Duration::from_secs(5);

pub(crate) enum Undo {
    Now(Box<dyn FnOnce() + Send>),
    Later(BoxFuture<'static, ()>),
}

/// Which services a context may `get`.
#[derive(Clone)]
pub(crate) enum View {
    /// Any that is active: the root, and scopes opened from it.
    Live,
    /// Those committed to when the load began.
    Committed,
    /// A scope sees what the plugin that opened it sees.
    Opener(Arc<Activation>),
}

/// One run of a fiber, from the start of its set-up to its last undo.
pub(crate) struct Activation {
    pub fiber: FiberId,
    pub name: Arc<str>,
    pub place: Place,
    pub view: View,
    pub runtime: Handle,
    pub cancellation: CancellationToken,
    pub calls: Arc<Gate>,
    pub dependents: Arc<Gate>,
    pub state: Mutex<Holdings>,
}

#[derive(Default)]
pub(crate) struct Holdings {
    pub sealed: bool,
    pub bindings: Vec<Binding>,
    /// Kept here so that a service is never dropped under the graph's lock.
    pub provisions: Vec<Arc<Provision>>,
    pub effects: BTreeMap<u64, (String, Undo)>,
}

impl Activation {
    pub fn unavailable(&self) -> KernelError {
        KernelError::Unavailable { plugin: self.name.to_string() }
    }

    pub fn lease(&self) -> Result<Lease, KernelError> {
        self.calls.enter().ok_or_else(|| self.unavailable())
    }

    pub fn record(self: &Arc<Self>, label: String, undo: Undo) -> Result<Effect, KernelError> {
        self.record_with(label, undo, || Ok(()))
    }

    /// Runs `act` and records its undo as one step, so that an unload sees both or neither.
    pub fn record_with(
        self: &Arc<Self>,
        label: String,
        undo: Undo,
        act: impl FnOnce() -> Result<(), KernelError>,
    ) -> Result<Effect, KernelError> {
        let mut state = self.state.lock();
        let outcome = if state.sealed { Err(self.unavailable()) } else { act() };
        if let Err(error) = outcome {
            drop(state);
            return Err(error);
        }
        let id = crate::fresh_id();
        state.effects.insert(id, (label, undo));
        Ok(Effect { owner: Arc::downgrade(self), id })
    }

    pub fn spawn(&self, task: BoxFuture<'static, ()>, lease: Lease) {
        let name = self.name.clone();
        self.runtime.spawn(async move {
            if let Err(panic) = AssertUnwindSafe(task).catch_unwind().await {
                log::error!("a task of `{name}` {}", KernelError::from_panic(panic));
            }
            drop(lease);
        });
    }

    /// The end of an unload: close admission, drain, undo in reverse order, and only then let the providers go.
    pub async fn unwind(&self) {
        self.calls.close();
        if self.calls.users() > 0 && tokio::time::timeout(GRACE, self.calls.drained()).await.is_err() {
            log::warn!("`{}` is unloading with {} calls or tasks still running", self.name, self.calls.users());
        }
        loop {
            let Some((_, (label, undo))) = self.state.lock().effects.pop_last() else { break };
            let outcome = match undo {
                Undo::Now(undo) => catch_unwind(AssertUnwindSafe(undo)),
                Undo::Later(undo) => AssertUnwindSafe(undo).catch_unwind().await,
            };
            if let Err(panic) = outcome {
                log::error!("undoing `{label}` of `{}` {}", self.name, KernelError::from_panic(panic));
            }
        }
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| self.release())) {
            log::error!("dropping a service of `{}` {}", self.name, KernelError::from_panic(panic));
        }
    }

    pub fn release(&self) {
        let held = std::mem::replace(&mut *self.state.lock(), Holdings { sealed: true, ..Holdings::default() });
        drop((held.effects, held.provisions, held.bindings));
    }
}

/// A registration that its fiber will undo on unloading. Dropping this handle changes nothing.
#[derive(Debug, Clone)]
pub struct Effect {
    owner: Weak<Activation>,
    id: u64,
}

impl Effect {
    /// Undoes the effect now, once, and forgets it. Registry entries and listeners are gone on return; an asynchronous
    /// undo runs as a task that the fiber's unloading waits for.
    pub fn dispose(&self) {
        let Some(owner) = self.owner.upgrade() else { return };
        // With admission closed, the unload under way runs this undo in its turn.
        let Ok(lease) = owner.lease() else { return };
        let entry = owner.state.lock().effects.remove(&self.id);
        match entry {
            Some((_, Undo::Now(undo))) => undo(),
            Some((_, Undo::Later(undo))) => owner.spawn(undo, lease),
            None => {}
        }
    }
}
