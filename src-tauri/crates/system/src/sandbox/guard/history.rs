//! The twins of one sandbox's git folders.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::twin::Twin;
use crate::rules::Rules;

/// How long one command waits for new twins. The next goes on from there.
const MAKING_TIME: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(in crate::sandbox) struct History(Arc<Mutex<BTreeMap<PathBuf, Twin>>>);

impl History {
    /// Each folder comes with whether a command may have changed it since the last time. Gives what the model should know.
    pub(in crate::sandbox) async fn tend(&self, rules: Arc<Rules>, folders: Vec<(PathBuf, bool)>) -> Vec<String> {
        let is_due = |twins: &BTreeMap<PathBuf, Twin>, folder: &PathBuf| twins.get(folder).is_none_or(Twin::is_due);
        if self.0.try_lock().is_some_and(|twins| !folders.iter().any(|(folder, _)| is_due(&twins, folder))) {
            return Vec::new();
        }
        let twins = self.0.clone();
        let tending = tokio::task::spawn_blocking(move || {
            let (mut twins, deadline) = (twins.lock(), Instant::now() + MAKING_TIME);
            let tend = |(folder, is_suspect): (PathBuf, bool)| {
                let twin = twins.entry(folder.clone()).or_insert_with(|| Twin::new(folder));
                (twin.is_due() && (twin.is_made() || Instant::now() < deadline)).then(|| twin.tend(&rules, is_suspect))?
            };
            folders.into_iter().filter_map(tend).collect()
        });
        tending.await.unwrap_or_else(|error| vec![format!("The sandbox could not check the repository: {error}.")])
    }
}
