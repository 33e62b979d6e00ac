//! The plugin runtime: fibers, effects, services, scopes, events and row reconciliation.
//!
//! A *fiber* is one loaded [`Plugin`]. Everything it registers through its [`Ctx`] is an *effect*, undone in reverse order
//! when it unloads. It runs only while every service it injects has an active provider, and reloads when one is replaced.
//! The kernel knows nothing of agents, files or YAML.

mod activation;
mod context;
mod error;
mod events;
mod fiber;
mod gate;
mod graph;
mod inspect;
mod kernel;
mod loader;
mod plugin;
mod registry;
mod row;
mod scope;
mod services;

pub use activation::Effect;
pub use context::Ctx;
pub use error::{KernelError, SetupError};
pub use events::{Emit, Next, Parallel, Serial, Waterfall};
pub use fiber::{Disposal, Fiber, FiberId, FiberState};
pub use gate::Lease;
pub use inspect::FiberInfo;
pub use kernel::Kernel;
pub use loader::{Loader, Resolver};
pub use plugin::{NoConfig, Plugin};
pub use registry::{Leased, Registry};
pub use row::{Isolate, Row, RowError, RowProblem};
pub use scope::Scope;
pub use services::Key;
pub use tokio_util::sync::CancellationToken;

/// Ids are never reused, in any kernel of the process, so a stale handle cannot name a newer thing.
fn fresh_id() -> u64 {
    use std::sync::atomic::{AtomicU64, Ordering};
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
