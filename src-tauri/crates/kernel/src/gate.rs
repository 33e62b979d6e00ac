use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::Notify;

const CLOSED: usize = 1 << (usize::BITS - 1);

/// Counts the users of something. Admission and the count share one word, so nobody slips in after `close`.
#[derive(Default)]
pub(crate) struct Gate {
    state: AtomicUsize,
    emptied: Notify,
}

impl Gate {
    pub fn enter(self: &Arc<Self>) -> Option<Lease> {
        let admit = |state: usize| (state & CLOSED == 0).then_some(state + 1);
        self.state.fetch_update(Ordering::AcqRel, Ordering::Acquire, admit).ok().map(|_| Lease(self.clone()))
    }

    pub fn close(&self) {
        self.state.fetch_or(CLOSED, Ordering::AcqRel);
    }

    pub fn users(&self) -> usize {
        self.state.load(Ordering::Acquire) & !CLOSED
    }

    /// Only meaningful after `close`.
    pub async fn drained(&self) {
        let emptied = self.emptied.notified();
        if self.users() > 0 {
            emptied.await;
        }
    }
}

/// Holds back a fiber's undos for as long as it lives. Never await that fiber's disposal while holding one.
pub struct Lease(Arc<Gate>);

impl Drop for Lease {
    fn drop(&mut self) {
        if self.0.state.fetch_sub(1, Ordering::AcqRel) == CLOSED + 1 {
            self.0.emptied.notify_waiters();
        }
    }
}

impl std::fmt::Debug for Lease {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Lease")
    }
}
