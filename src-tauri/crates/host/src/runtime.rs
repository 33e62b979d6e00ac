//! The host's view of itself: its rows, and the graph of fibers.

use std::sync::Arc;
use std::time::Duration;

use weft_contracts::api::Api;
use weft_contracts::bus::Bus;
use weft_kernel::{Ctx, Kernel, KernelError};
use weft_protocol::CommandError;
use weft_protocol::runtime::{FiberView, GetGraph, GetHostRows, HostRows};

use crate::composition::Composition;

/// Fibers change in bursts, and clients need only the end of each.
const BURST: Duration = Duration::from_millis(100);

pub(crate) fn serve(root: &Ctx, api: &Api, composition: &Arc<Composition>) -> Result<(), KernelError> {
    api.handle(root, root, graph)?;
    api.handle(root, composition, host_rows)
}

pub(crate) fn announce_changes(kernel: &Kernel, bus: Arc<Bus>) -> Result<(), KernelError> {
    let mut changes = kernel.changes();
    kernel.root().spawn(async move {
        while changes.changed().await.is_ok() {
            tokio::time::sleep(BURST).await;
            changes.mark_unchanged();
            bus.stale("runtime", None);
        }
    })
}

async fn host_rows(composition: Arc<Composition>, _: GetHostRows) -> Result<HostRows, CommandError> {
    Ok(composition.describe()?)
}

/// The kernel and the protocol may not know each other's types, and agree on the JSON.
async fn graph(root: Ctx, _: GetGraph) -> Result<Vec<FiberView>, CommandError> {
    Ok(serde_json::from_value(serde_json::to_value(root.inspect())?)?)
}
