use std::pin::Pin;
use std::sync::Weak;
use std::task::{Context, Poll};

use serde::Serialize;
use tokio_util::sync::WaitForCancellationFutureOwned;

use crate::FiberInfo;
use crate::kernel::Shared;

/// Never reused.
pub type FiberId = u64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum FiberState {
    /// Waiting for a service that it injects.
    Pending,
    Loading,
    Active,
    Unloading,
    /// Its set-up failed and was unwound. Only [`Fiber::retry`] or a new config loads it again.
    Failed,
    Disposed,
}

/// A handle on one loaded plugin or open scope. Dropping it changes nothing.
#[derive(Debug, Clone)]
pub struct Fiber {
    pub(crate) kernel: Weak<Shared>,
    pub(crate) id: FiberId,
}

impl Fiber {
    pub fn id(&self) -> FiberId {
        self.id
    }

    pub fn state(&self) -> FiberState {
        let state = self.kernel.upgrade().and_then(|kernel| Some(kernel.graph.lock().nodes.get(&self.id)?.state));
        state.unwrap_or(FiberState::Disposed)
    }

    /// Its error, missing keys and effects; `None` once disposed.
    pub fn info(&self) -> Option<FiberInfo> {
        self.kernel.upgrade()?.graph.lock().info(self.id)
    }

    /// Waits until this fiber, its children and the providers that it is waiting for have come to rest.
    pub async fn settled(&self) -> FiberState {
        let Some(kernel) = self.kernel.upgrade() else { return FiberState::Disposed };
        loop {
            kernel.settled(&[self.id]).await;
            let state = self.state();
            if !matches!(state, FiberState::Loading | FiberState::Unloading) {
                return state;
            }
        }
    }

    /// Retires the fiber and hides its services now. Awaiting the result is optional, and must not be done from the fiber's
    /// own set-up, tasks or calls, which the unloading waits for.
    pub fn dispose(&self) -> Disposal {
        let gone = self.kernel.upgrade().and_then(|kernel| {
            kernel.update(|graph| {
                graph.retire(self.id);
                Some(graph.nodes.get(&self.id)?.gone.clone())
            })
        });
        Disposal(gone.map(|gone| Box::pin(gone.cancelled_owned())))
    }

    /// Loads a failed fiber again. Does nothing in any other state.
    pub fn retry(&self) {
        let Some(kernel) = self.kernel.upgrade() else { return };
        kernel.update(|graph| {
            if graph.nodes.get(&self.id).is_some_and(|node| node.state == FiberState::Failed) {
                graph.restart(self.id, None);
            }
        });
    }
}

/// Completes when a fiber's last undo has run.
pub struct Disposal(Option<Pin<Box<WaitForCancellationFutureOwned>>>);

impl Future for Disposal {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        self.0.as_mut().map_or(Poll::Ready(()), |gone| gone.as_mut().poll(context))
    }
}
