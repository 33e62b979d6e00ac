//! Which server serves a file. A session and its subagents share their servers, as they share a sandbox.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedMappedMutexGuard, OwnedMutexGuard};
use weft_contracts::agent::{AgentRef, root_of};
use weft_contracts::files::Files;
use weft_contracts::processes::Processes;

use crate::LspError;
use crate::config::ServerConfig;
use crate::server::Server;

pub struct Servers {
    pub configs: Vec<Arc<ServerConfig>>,
    pub files: Arc<dyn Files>,
    pub processes: Arc<dyn Processes>,
}

/// `Some(Err)` once it has failed to start.
type Slot = Option<Result<Server, LspError>>;
pub type Held = OwnedMappedMutexGuard<Slot, Server>;

/// By command line.
#[derive(Default)]
struct Running(Mutex<HashMap<Vec<String>, Arc<tokio::sync::Mutex<Slot>>>>);

#[derive(Clone, Copy, PartialEq)]
pub enum AfterFailure {
    TryAgain,
    /// So that every edit does not pay for a server that is not installed.
    GiveUp,
}

impl Servers {
    pub fn config_for(&self, path: &Path) -> Option<&Arc<ServerConfig>> {
        self.configs.iter().find(|config| config.serves(path))
    }

    /// The server, for one caller at a time. A start goes on when its caller gives up, so that a later one finds it ready.
    pub async fn hold(
        &self,
        agent: &AgentRef,
        config: &Arc<ServerConfig>,
        after_failure: AfterFailure,
    ) -> Result<Held, LspError> {
        let root = root_of(agent);
        let line = [&config.command].into_iter().chain(&config.args).cloned().collect();
        let slot = root.slots().get::<Running>().0.lock().entry(line).or_default().clone();
        let (mut slot, policy) = (slot.lock_owned().await, agent.policy());
        let is_usable = match &*slot {
            Some(Ok(server)) => {
                let is_within_policy = server.policy.permission == policy.permission
                    && server.policy.grants.iter().all(|grant| policy.allows(grant));
                is_within_policy && server.connection.news().borrow().ended.is_none()
            }
            Some(Err(error)) if after_failure == AfterFailure::GiveUp => return Err(error.clone()),
            _ => false,
        };
        if !is_usable {
            let (processes, config) = (self.processes.clone(), config.clone());
            let start = async move {
                *slot = None;
                *slot = Some(within_limit(&config, Server::start(&*processes, &config, policy)).await.flatten());
                slot
            };
            slot = tokio::spawn(start).await.map_err(LspError::of)?;
        }
        OwnedMutexGuard::try_map(slot, |slot| slot.as_mut()?.as_mut().ok()).map_err(|slot| {
            slot.as_ref().and_then(|failed| failed.as_ref().err().cloned()).unwrap_or_else(|| LspError::of("No server."))
        })
    }
}

pub async fn within_limit<T>(config: &ServerConfig, work: impl Future<Output = T>) -> Result<T, LspError> {
    let late = |_| LspError(format!("The language server {} gave no answer in {} s.", config.command, config.timeout_seconds));
    tokio::time::timeout(Duration::from_secs(config.timeout_seconds.into()), work).await.map_err(late)
}
