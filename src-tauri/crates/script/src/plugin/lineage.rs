//! One plugin through its versions: which of them runs, what it was granted, and the way back from a failed update.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;
use weft_contracts::diff::diff;
use weft_kernel::{Ctx, Fiber, FiberInfo, FiberState};
use weft_protocol::card::FileDiff;
use weft_protocol::plugins::{PluginStatus, PluginVersion, PluginView};
use weft_protocol::session::SessionId;

use super::capability::{self, Capabilities, GUARD};
use super::package::Package;
use super::recipe::{Identity, Recipe};
use super::runtime::Runtime;
use crate::engine::Files;

pub struct Lineage {
    pub id: String,
    pub identity: Identity,
    pub versions: Vec<Package>,
    pub granted: Capabilities,
    /// The version that was last to be started, and what it asks for.
    tried: Option<u32>,
    wanted: Capabilities,
    running: Option<Running>,
    pub problem: Option<String>,
}

struct Running {
    version: u32,
    recipe: Arc<Recipe>,
    fiber: Fiber,
}

impl Lineage {
    pub fn new(id: &str, storage: String, is_experiment: bool) -> Self {
        let identity = Identity { storage, is_experiment, logs: Arc::default() };
        let (granted, wanted) = Default::default();
        Self { id: id.to_owned(), identity, versions: Vec::new(), granted, tried: None, wanted, running: None, problem: None }
    }

    pub fn running(&self) -> Option<u32> {
        self.running.as_ref().map(|running| running.version)
    }

    /// By default the newest.
    pub fn version(&self, version: Option<u32>) -> Result<(u32, &Package), String> {
        let newest = self.versions.len() as u32;
        let version = version.unwrap_or(newest);
        let package = version.checked_sub(1).and_then(|index| self.versions.get(index as usize));
        let missing = || format!("The plugin {} has no version {version}. Its newest is {newest}.", self.id);
        Ok((version, package.ok_or_else(|| self.problem.clone().filter(|_| newest == 0).unwrap_or_else(missing))?))
    }

    /// Runs a version in place of the one that runs. If it cannot, that one runs on.
    pub async fn run(&mut self, runtime: &Runtime, ctx: &Ctx, version: Option<u32>) -> Result<(), String> {
        let (version, package) = self.version(version)?;
        let outcome = match Recipe::read(runtime, package.clone()).await {
            Ok(recipe) => self.replace(runtime, ctx, version, recipe).await,
            Err(error) => Err(error),
        };
        let fallback = self.running().map(|running| format!("\nVersion {running} is running instead.")).unwrap_or_default();
        self.problem = outcome.err().map(|error| format!("Version {version} of {} did not start: {error}{fallback}", self.id));
        runtime.bus.stale("plugins", None);
        self.problem.clone().map_or(Ok(()), Err)
    }

    async fn replace(&mut self, runtime: &Runtime, ctx: &Ctx, version: u32, recipe: Arc<Recipe>) -> Result<(), String> {
        (self.tried, self.wanted) = (Some(version), recipe.capabilities.clone());
        if !self.wanted.is_subset(&self.granted) {
            return Err(format!("it needs approval for {}.", capability::list(self.wanted.difference(&self.granted))));
        }
        let has_guard = self.running.as_ref().is_some_and(|running| running.recipe.capabilities.contains(GUARD));
        let _calls_wait = if has_guard { Some(runtime.replacing_guard.write().await) } else { None };
        let previous = self.running.take();
        if let Some(previous) = &previous {
            previous.fiber.dispose().await;
        }
        let Err(error) = self.load(ctx, version, recipe).await else { return Ok(()) };
        match previous {
            Some(previous) => match self.load(ctx, previous.version, previous.recipe).await {
                Ok(()) => Err(error),
                Err(again) => Err(format!("{error}\nVersion {} could not be put back either: {again}", previous.version)),
            },
            None => Err(error),
        }
    }

    async fn load(&mut self, ctx: &Ctx, version: u32, recipe: Arc<Recipe>) -> Result<(), String> {
        let fiber = ctx.load(recipe.plugin(self.identity.clone()), Value::Null).map_err(|error| error.to_string())?;
        if fiber.settled().await == FiberState::Failed {
            let error = fiber.info().and_then(|info| info.error).unwrap_or_default();
            fiber.dispose().await;
            return Err(error);
        }
        self.running = Some(Running { version, recipe, fiber });
        Ok(())
    }

    pub async fn stop(&mut self, runtime: &Runtime) {
        self.problem = None;
        if let Some(running) = self.running.take() {
            running.fiber.dispose().await;
        }
        runtime.bus.stale("plugins", None);
    }

    /// Stops the plugin if it runs on a grant that it no longer has.
    pub async fn set_granted(&mut self, runtime: &Runtime, granted: Capabilities) {
        self.granted = granted;
        if let Some(running) = self.running.as_ref().filter(|running| !running.recipe.capabilities.is_subset(&self.granted)) {
            (self.tried, self.wanted) = (Some(running.version), running.recipe.capabilities.clone());
            self.stop(runtime).await;
        }
    }

    pub fn view(&self, fibers: &[FiberInfo], owner: Option<SessionId>, folder: Option<PathBuf>) -> PluginView {
        let root = self.running.as_ref().map(|running| running.fiber.id());
        let own: Vec<_> =
            fibers.iter().filter(|fiber| root.is_some() && (Some(fiber.id) == root || fiber.parent == root)).collect();
        let waits = own.iter().find(|fiber| fiber.state == FiberState::Pending);
        let failure = own.iter().find(|fiber| fiber.state == FiberState::Failed).and_then(|fiber| fiber.error.clone());
        let status = match () {
            () if failure.is_some() => PluginStatus::Failed,
            () if waits.is_some() => PluginStatus::Waiting,
            () if root.is_some() => PluginStatus::Running,
            () if !self.wanted.is_subset(&self.granted) => PluginStatus::NeedsApproval,
            () if self.problem.is_some() => PluginStatus::Failed,
            () => PluginStatus::Stopped,
        };
        let wait = waits.map(|fiber| {
            fiber.error.clone().unwrap_or_else(|| format!("It waits for a plugin that provides {}.", fiber.missing.join(" and ")))
        });
        let effects = own.iter().flat_map(|fiber| &fiber.effects).filter(|effect| *effect != "script");
        let short = |effect: &String| effect.split(" #").next().unwrap_or_default().replacen(&format!(" {}/", self.id), " ", 1);
        PluginView {
            id: self.id.clone(),
            owner,
            folder,
            purpose: self.version(self.running()).map(|(_, package)| package.purpose.clone()).unwrap_or_default(),
            status,
            problem: failure.or_else(|| self.problem.clone()).or(wait),
            versions: self.versions.len() as u32,
            running: self.running(),
            tried: self.tried,
            capabilities: self.wanted.iter().cloned().collect(),
            granted: self.granted.iter().cloned().collect(),
            effects: effects.map(short).collect(),
            logs: self.identity.logs.lines(),
        }
    }

    /// Takes back the newest version, as if it had never been there.
    pub fn withdraw(&mut self, granted: Capabilities) {
        self.versions.pop();
        self.wanted = self.running.as_ref().map(|running| running.recipe.capabilities.clone()).unwrap_or_default();
        (self.tried, self.granted, self.problem) = (self.running(), granted, None);
    }

    pub fn changes(&self, version: u32) -> Result<PluginVersion, String> {
        let (_, package) = self.version(Some(version))?;
        let before = self.version(Some(version - 1)).map(|(_, before)| before.files.clone()).unwrap_or_default();
        Ok(PluginVersion { files: (*package.files).clone(), changes: changes(&before, &package.files) })
    }
}

fn changes(before: &Files, after: &Files) -> Vec<FileDiff> {
    let paths = after.keys().chain(before.keys().filter(|path| !after.contains_key(*path)));
    let bytes = |files: &Files, path: &String| files.get(path).cloned().unwrap_or_default().into_bytes();
    let changed = paths.filter(|path| before.get(*path) != after.get(*path));
    changed.map(|path| diff(path.clone(), &bytes(before, path), &bytes(after, path))).collect()
}
