//! From a package to a plugin of the kernel.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use weft_kernel::{Ctx, Loader, Plugin, Row, SetupError};

use super::capability::{self, Capabilities};
use super::instance::Instance;
use super::package::{Member, Package};
use super::runtime::{RUNTIME, Runtime};
use crate::engine::{Limits, Script, Sources, answered};
use crate::program::parse;

pub const LIMITS: Limits = Limits { memory_mb: 128, compute: Duration::from_secs(10), is_total: false };
pub const LONGEST_SETUP: Duration = Duration::from_secs(30);
/// What `ctx` always has, so that injecting it waits for nothing.
const FACETS: [&str; 6] = ["tools", "prompt", "commands", "storage", "http", "ui"];
const PREFIX: &str = "plugin:";
const LOG_LINES: usize = 100;
const LOG_LINE_BYTES: usize = 2000;

/// A package whose modules have been read for what they need and offer.
pub struct Recipe {
    pub package: Package,
    pub capabilities: Capabilities,
    modules: Vec<Module>,
}

#[derive(Clone, Deserialize)]
pub struct Module {
    #[serde(skip)]
    pub path: String,
    pub inject: Vec<String>,
    provides: Vec<String>,
    capabilities: Vec<String>,
}

/// What a plugin keeps across its versions.
#[derive(Clone)]
pub struct Identity {
    /// Its space in the store.
    pub storage: String,
    /// Whether the agent wrote it, for one session.
    pub is_experiment: bool,
    pub logs: Arc<Logs>,
}

#[derive(Default)]
pub struct Logs(Mutex<VecDeque<String>>);

impl Logs {
    pub fn add(&self, line: &str) {
        let mut lines = self.0.lock();
        if lines.len() == LOG_LINES {
            lines.pop_front();
        }
        lines.push_back(line[..line.floor_char_boundary(LOG_LINE_BYTES)].to_owned());
    }

    pub fn lines(&self) -> Vec<String> {
        self.0.lock().iter().cloned().collect()
    }
}

/// Has a guest with no `ctx` do something with one of a package's modules.
pub async fn examine(package: &Package, entry: &'static str, path: &str) -> Result<Value, String> {
    let (script, mut server) = Script::start(Sources::shared(package.files.clone()), LIMITS);
    let result = tokio::select! {
        result = script.invoke(entry, path.into()) => result,
        end = server.serve(|_, _| answered(Err("Nothing can be done before apply is called.".to_owned()))) => Err(end),
        () = tokio::time::sleep(LONGEST_SETUP) => return Err(format!("{path} did not finish loading in {LONGEST_SETUP:?}.")),
    };
    result.map_err(|error| error.to_string())
}

impl Recipe {
    pub async fn read(runtime: &Runtime, package: Package) -> Result<Arc<Self>, String> {
        let mut modules = Vec::new();
        for Member { name, .. } in &package.rows {
            let mut module = Module { path: name.clone(), ..parse(examine(&package, "describe", name).await?)? };
            module.inject.retain(|key| !FACETS.contains(&key.as_str()));
            check_services(runtime, &module)?;
            modules.push(module);
        }
        let declared = modules.iter().flat_map(|module| &module.capabilities).chain(&package.capabilities);
        Ok(Arc::new(Self { capabilities: capability::parse(declared)?, package, modules }))
    }

    /// The caller has checked that the user granted the recipe's capabilities.
    pub fn plugin(self: &Arc<Self>, identity: Identity) -> Plugin {
        self.plugin_if(identity, |_, _| Ok(()))
    }

    /// `admit` sees the row's config first.
    pub fn plugin_if(self: &Arc<Self>, identity: Identity, admit: fn(&Self, &Value) -> Result<(), String>) -> Plugin {
        if self.modules.len() == 1 {
            return self.module_plugin(0, identity, admit);
        }
        let recipe = self.clone();
        Plugin::new(format!("{PREFIX}{}", self.package.id), &self.package.purpose, move |ctx: Ctx, config: Value| {
            let (recipe, identity) = (recipe.clone(), identity.clone());
            async move {
                admit(&recipe, &config)?;
                let row = |(index, member): (usize, &Member)| {
                    Row::new(&member.id, index.to_string()).with_config(config[&member.id].clone())
                };
                let rows = recipe.package.rows.iter().enumerate().map(row).collect();
                let resolve =
                    move |index: &str| Ok::<_, SetupError>(recipe.module_plugin(index.parse()?, identity.clone(), |_, _| Ok(())));
                Ok(Loader::new(ctx, Arc::new(resolve)).reconcile(rows).await?)
            }
        })
    }

    fn module_plugin(
        self: &Arc<Self>,
        index: usize,
        identity: Identity,
        admit: fn(&Self, &Value) -> Result<(), String>,
    ) -> Plugin {
        let recipe = self.clone();
        let plugin =
            Plugin::new(format!("{PREFIX}{}", self.package.id), &self.package.purpose, move |ctx: Ctx, config: Value| {
                let (recipe, identity) = (recipe.clone(), identity.clone());
                async move {
                    admit(&recipe, &config)?;
                    let mut merged = recipe.package.rows[index].config.as_object().cloned().unwrap_or_default();
                    merged.extend(config.as_object().cloned().unwrap_or_default());
                    Instance::apply(ctx, recipe.clone(), recipe.modules[index].clone(), identity, merged.into()).await
                }
            });
        let module = &self.modules[index];
        let plugin = module.inject.iter().fold(plugin.inject(RUNTIME), |plugin, key| plugin.inject_named(key.as_str()));
        module.provides.iter().fold(plugin, |plugin, key| plugin.provides_named(key.as_str()))
    }
}

/// Weft's own services are neither open to scripts nor theirs to replace.
fn check_services(runtime: &Runtime, module: &Module) -> Result<(), String> {
    if module.inject.is_empty() && module.provides.is_empty() {
        return Ok(());
    }
    let native = runtime.ctx.inspect().into_iter().filter(|fiber| !is_script(&fiber.plugin)).flat_map(|fiber| fiber.provides);
    let mut reserved = native.chain(FACETS.map(str::to_owned));
    match reserved.find(|key| module.inject.contains(key) || module.provides.contains(key)) {
        Some(key) => Err(format!("The service `{key}` is Weft's own. A plugin can inject and provide only services of plugins.")),
        None => Ok(()),
    }
}

pub fn is_script(plugin_name: &str) -> bool {
    plugin_name.starts_with(PREFIX)
}
