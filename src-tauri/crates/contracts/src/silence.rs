//! Telling an outside program that hangs from one that is slow, or that waits for the user.

use std::time::Duration;

use tokio::sync::{Notify, RwLock, RwLockReadGuard};

#[derive(Default)]
pub struct Silence {
    sign_of_life: Notify,
    excuses: RwLock<()>,
}

impl Silence {
    pub fn break_off(&self) {
        self.sign_of_life.notify_waiters();
    }

    /// Silence does not count while this is held.
    pub async fn excuse(&self) -> RwLockReadGuard<'_, ()> {
        self.break_off();
        self.excuses.read().await
    }

    /// Ends once there has been no sign of life and no excuse for this long.
    pub async fn lasting(&self, limit: Duration) {
        loop {
            let sign = self.sign_of_life.notified();
            if self.excuses.try_write().is_err() {
                tokio::time::sleep(limit / 10).await;
            } else if tokio::time::timeout(limit, sign).await.is_err() {
                return;
            }
        }
    }
}
