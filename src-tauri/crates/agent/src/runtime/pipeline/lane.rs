//! Which calls may run at the same time.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use weft_contracts::tool::Call;

/// The calls of one reply, or of one program. They start in the order in which they entered.
pub(super) struct Lane {
    places: Semaphore,
    width: u32,
    entered: AtomicU32,
    /// How many calls are above these.
    pub depth: u32,
}

impl Lane {
    pub fn new(width: u32, depth: u32) -> Self {
        Self { places: Semaphore::new(width as usize), width, entered: AtomicU32::new(0), depth }
    }

    /// The lane of the calls that `parent` makes.
    pub fn under(parent: &Call, width: u32) -> Arc<Self> {
        let lanes = parent.agent.slots().get::<InnerLanes>();
        let mut lanes = lanes.0.lock();
        let depth = 1 + parent.parent.as_ref().and_then(|above| lanes.get(above)).map_or(0, |lane| lane.depth);
        lanes.entry(parent.id.clone()).or_insert_with(|| Arc::new(Self::new(width, depth))).clone()
    }

    pub fn forget_under(parent: &Call) {
        parent.agent.slots().get::<InnerLanes>().0.lock().remove(&parent.id);
    }

    pub fn next_number(&self) -> u32 {
        self.entered.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub async fn enter(&self, overlaps: bool) -> SemaphorePermit<'_> {
        // Unconstrained, or tokio could put off the first poll, which is what fixes a call's place in the queue.
        let place = tokio::task::unconstrained(self.places.acquire_many(if overlaps { 1 } else { self.width }));
        place.await.expect("a lane is never closed")
    }
}

#[derive(Default)]
struct InnerLanes(Mutex<HashMap<String, Arc<Lane>>>);
