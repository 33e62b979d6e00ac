//! The trajectory's projections of the log.

mod rebuild;
mod rows;
mod search;

use std::sync::Arc;

use parking_lot::Mutex;
use rows::Rows;
use weft_contracts::api::API;
use weft_contracts::llm::{LLM, Llm};
use weft_contracts::store::{STORE, Store};
use weft_kernel::{Ctx, NoConfig, Plugin, SetupError};
use weft_protocol::CommandError;
use weft_protocol::session::SessionId;
use weft_protocol::trajectory::{ReadTrace, RebuildRequest, SearchTrace, Trace};

pub(crate) fn plugin() -> Plugin {
    Plugin::new("trajectory", "Turns a session's log into a timeline, and rebuilds its requests.", apply)
        .inject(API)
        .inject(LLM)
        .inject(STORE)
}

struct Trajectory {
    store: Arc<dyn Store>,
    llm: Arc<dyn Llm>,
    /// The session in view, so that following a running turn reads only what is new.
    followed: Mutex<Option<(SessionId, Rows)>>,
}

async fn apply(ctx: Ctx, _: NoConfig) -> Result<(), SetupError> {
    let trajectory = Arc::new(Trajectory { store: ctx.get(STORE)?, llm: ctx.get(LLM)?, followed: Mutex::default() });
    let api = ctx.get(API)?;
    api.handle(&ctx, &trajectory, |this, command: ReadTrace| blocking(move || this.read(command)))?;
    api.handle(&ctx, &trajectory, |this, command: SearchTrace| blocking(move || this.search(command)))?;
    api.handle(&ctx, &trajectory, |this, command: RebuildRequest| blocking(move || this.rebuild(command)))?;
    Ok(())
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, CommandError> + Send + 'static) -> Result<T, CommandError> {
    tokio::task::spawn_blocking(work).await?
}

impl Trajectory {
    fn read(&self, ReadTrace { session, after }: ReadTrace) -> Result<Trace, CommandError> {
        let mut followed = self.followed.lock();
        let mut rows = followed.take().filter(|(id, _)| *id == session && after > 0).map(|(_, rows)| rows).unwrap_or_default();
        self.store.walk(&session, rows.through(), None, |event| rows.apply(event))?;
        let trace = Trace { rows: rows.changed_after(after), through: rows.through() };
        *followed = Some((session, rows));
        Ok(trace)
    }
}

/// The start of a text, on one line.
fn excerpt(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(200)];
    start.split_whitespace().collect::<Vec<_>>().join(" ")
}
