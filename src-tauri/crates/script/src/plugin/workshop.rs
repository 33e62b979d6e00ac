//! The plugins of one session. They live in its scope, and the log is all that remembers them.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::Mutex;
use weft_contracts::agent::{AgentRef, Opened};
use weft_protocol::event::Payload;
use weft_protocol::plugins::{PluginChange, PluginChanged, PluginDefined, PluginVersion, PluginView};

use super::capability::{self, Capabilities};
use super::lineage::Lineage;
use super::package::{ENTRY, Package, check_id};
use super::recipe::examine;
use super::runtime::Runtime;
use super::storage;

#[derive(Default)]
struct Bench {
    lineages: BTreeMap<String, Lineage>,
    /// A running plugin may have timers and state, which closing an idle session would end.
    keep_open: Option<Box<dyn Any + Send + Sync>>,
}

#[derive(Clone)]
pub struct Workshop {
    runtime: Arc<Runtime>,
    agent: AgentRef,
    bench: Arc<Mutex<Bench>>,
}

/// A version, with what stands between it and running.
pub struct Draft {
    pub version: u32,
    pub package: Package,
    pub granted: Capabilities,
    pub storage: String,
}

impl Bench {
    fn find(&mut self, id: &str) -> Result<&mut Lineage, String> {
        let known = capability::list(self.lineages.keys());
        let cure = if known.is_empty() { "Define one first.".to_owned() } else { format!("It has {known}.") };
        self.lineages.get_mut(id).ok_or_else(|| format!("This session has no plugin {id}. {cure}"))
    }
}

impl Workshop {
    pub fn of(runtime: &Arc<Runtime>, agent: &AgentRef) -> Self {
        Self { runtime: runtime.clone(), agent: agent.clone(), bench: agent.slots().get() }
    }

    /// Brings back what the log says was defined and running.
    pub async fn restore(runtime: Arc<Runtime>, Opened { agent, events }: Opened) -> Result<(), String> {
        let workshop = Self::of(&runtime, &agent);
        let mut bench = workshop.bench.lock().await;
        let mut running = BTreeMap::new();
        for event in events.iter() {
            match &event.payload {
                Payload::PluginDefined(defined) => workshop.add(&mut bench, defined),
                Payload::PluginChanged(changed) => {
                    running.insert(&changed.id, changed.running);
                    if changed.removed {
                        bench.lineages.remove(&changed.id);
                    } else if let Some(lineage) = bench.lineages.get_mut(&changed.id) {
                        lineage.granted = changed.granted.iter().cloned().collect();
                    }
                }
                _ => {}
            }
        }
        let mut problems = Vec::new();
        for (id, version) in running.into_iter().filter(|(_, version)| version.is_some()) {
            problems.extend(bench.find(id)?.run(&runtime, agent.ctx(), version).await.err());
        }
        workshop.settle(&mut bench).await;
        if problems.is_empty() { Ok(()) } else { Err(problems.join("\n")) }
    }

    fn add(&self, bench: &mut Bench, PluginDefined { id, purpose, code, capabilities, .. }: &PluginDefined) {
        let new = || Lineage::new(id, format!("session {} plugin {id}", self.agent.id()), true);
        bench.lineages.entry(id.clone()).or_insert_with(new).versions.push(Package::of_source(id, purpose, code, capabilities));
        let mut workshops = self.runtime.workshops.lock();
        if workshops.insert(self.agent.id().clone()) {
            workshops.retain(|session| self.runtime.agents.get(session).is_some());
        }
    }

    /// Waits for the plugins that a change has set loading or unloading, so that the next request has their tools.
    async fn settle(&self, bench: &mut Bench) {
        if !bench.lineages.is_empty() {
            self.agent.ctx().fiber().settled().await;
        }
        let is_needed = bench.lineages.values().any(|lineage| lineage.running().is_some());
        bench.keep_open = is_needed.then(|| self.agent.keep_open());
        self.runtime.bus.stale("plugins", None);
    }

    /// Checks the syntax and stores a version, whose number it gives. Nothing runs.
    pub async fn define(&self, id: String, purpose: String, code: String, capabilities: Vec<String>) -> Result<u32, String> {
        check_id(&id)?;
        let capabilities = Vec::from_iter(capability::parse(capabilities)?);
        examine(&Package::of_source(&id, &purpose, &code, &capabilities), "check", ENTRY).await?;
        let mut bench = self.bench.lock().await;
        let version = bench.lineages.get(&id).map_or(0, |lineage| lineage.versions.len() as u32) + 1;
        let defined = PluginDefined { id, version, purpose, code, capabilities };
        self.agent.append(vec![defined.clone().into()]).map_err(|error| error.to_string())?;
        self.add(&mut bench, &defined);
        self.runtime.bus.stale("plugins", None);
        Ok(version)
    }

    /// `pick` is given the version that runs, and gives the one wanted or, for the newest, none.
    pub async fn draft(&self, id: &str, pick: impl FnOnce(Option<u32>) -> Option<u32>) -> Result<Draft, String> {
        let mut bench = self.bench.lock().await;
        let lineage = bench.find(id)?;
        let (version, package) = lineage.version(pick(lineage.running()))?;
        Ok(Draft {
            version,
            package: package.clone(),
            granted: lineage.granted.clone(),
            storage: lineage.identity.storage.clone(),
        })
    }

    /// Goes on by itself if the caller gives up, since half a change would leave the log and the kernel apart.
    pub async fn change(&self, id: &str, change: PluginChange) -> Result<(), String> {
        let (workshop, id) = (self.clone(), id.to_owned());
        tokio::spawn(async move { workshop.apply(id, change).await }).await.map_err(|error| error.to_string())?
    }

    async fn apply(&self, id: String, change: PluginChange) -> Result<(), String> {
        let (runtime, mut bench) = (&*self.runtime, self.bench.lock().await);
        let lineage = bench.find(&id)?;
        let mut outcome = Ok(());
        let removed = matches!(change, PluginChange::Remove);
        match change {
            PluginChange::Run { version, allow } => {
                lineage.granted.extend(capability::parse(allow)?);
                outcome = lineage.run(runtime, self.agent.ctx(), version).await;
            }
            PluginChange::Stop => lineage.stop(runtime).await,
            PluginChange::Revoke { capability } => {
                let rest = lineage.granted.iter().filter(|granted| **granted != capability).cloned().collect();
                lineage.set_granted(runtime, rest).await;
            }
            PluginChange::Remove => {
                lineage.stop(runtime).await;
                outcome = storage::clear(runtime, &lineage.identity.storage);
            }
        }
        let changed =
            PluginChanged { id, running: lineage.running(), granted: lineage.granted.iter().cloned().collect(), removed };
        if removed {
            bench.lineages.remove(&changed.id);
        }
        self.settle(&mut bench).await;
        self.agent.append(vec![changed.into()]).map_err(|error| error.to_string())?;
        outcome
    }

    pub async fn views(&self) -> Vec<PluginView> {
        let bench = self.bench.lock().await;
        let fibers = self.runtime.ctx.inspect();
        bench.lineages.values().map(|lineage| lineage.view(&fibers, Some(self.agent.id().clone()), None)).collect()
    }

    pub async fn changes(&self, id: &str, version: u32) -> Result<PluginVersion, String> {
        self.bench.lock().await.find(id)?.changes(version)
    }
}
