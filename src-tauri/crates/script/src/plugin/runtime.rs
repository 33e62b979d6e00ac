//! The host row that every script plugin runs on.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;
use weft_contracts::agent::{AGENTS, Agents};
use weft_contracts::bus::{BUS, Bus};
use weft_contracts::home::HOME;
use weft_contracts::http::{HTTP, Http};
use weft_contracts::prompt::{SECTIONS, Section};
use weft_contracts::scripts::{SCRIPTS, Scripts};
use weft_contracts::secrets::{SECRETS, Secrets};
use weft_contracts::slash::{SLASH, SlashSource};
use weft_contracts::store::{STORE, Store};
use weft_contracts::tool::{PIPELINE, Pipeline, TOOLS, Tool};
use weft_kernel::{Ctx, Key, NoConfig, Plugin, Registry, SetupError};
use weft_protocol::plugins::PluginPanel;
use weft_protocol::session::SessionId;

use super::capability;
use super::hooks::{self, Listener};
use super::instance::Handler;
use super::package::{Package, check_id, read_folder};
use super::recipe::{Identity, Recipe};

pub const RUNTIME: Key<Runtime> = Key::new("scriptRuntime");
/// The key of a row's config that grants its plugin's capabilities.
pub const ALLOW: &str = "allow";

pub struct Runtime {
    pub ctx: Ctx,
    /// Where plugins are installed.
    pub folder: PathBuf,
    pub agents: Arc<dyn Agents>,
    pub bus: Arc<Bus>,
    pub http: Arc<dyn Http>,
    pub pipeline: Arc<dyn Pipeline>,
    pub secrets: Arc<dyn Secrets>,
    pub sections: Arc<Registry<Section>>,
    pub slash: Arc<Registry<dyn SlashSource>>,
    pub store: Arc<dyn Store>,
    pub tools: Arc<Registry<dyn Tool>>,
    pub actions: Registry<Handler>,
    pub guards: Registry<Handler>,
    pub listeners: Registry<Listener>,
    pub panels: Registry<PluginPanel>,
    /// The methods of the services that plugins provide.
    pub signatures: Registry<String>,
    /// The addresses of the specs of plugins' tools, which alone may be shadowed.
    pub script_tools: Mutex<HashSet<usize>>,
    pub storage_sizes: Mutex<HashMap<String, usize>>,
    /// Held from when a guard's old version stops until its new one runs, so that no call slips between the two.
    pub replacing_guard: tokio::sync::RwLock<()>,
    /// The sessions that have defined plugins, some of which may have closed.
    pub workshops: Mutex<BTreeSet<SessionId>>,
}

pub fn plugin() -> Plugin {
    Plugin::new("scripts", "Runs plugins written in TypeScript or JavaScript.", apply)
        .inject(AGENTS)
        .inject(BUS)
        .inject(HOME)
        .inject(HTTP)
        .inject(PIPELINE)
        .inject(SECRETS)
        .inject(SECTIONS)
        .inject(SLASH)
        .inject(STORE)
        .inject(TOOLS)
        .provides(RUNTIME)
        .provides(SCRIPTS)
}

async fn apply(ctx: Ctx, _: NoConfig) -> Result<(), SetupError> {
    let runtime = Arc::new(Runtime {
        ctx: ctx.clone(),
        folder: ctx.get(HOME)?.root.join("plugins"),
        agents: ctx.get(AGENTS)?,
        bus: ctx.get(BUS)?,
        http: ctx.get(HTTP)?,
        pipeline: ctx.get(PIPELINE)?,
        secrets: ctx.get(SECRETS)?,
        sections: ctx.get(SECTIONS)?,
        slash: ctx.get(SLASH)?,
        store: ctx.get(STORE)?,
        tools: ctx.get(TOOLS)?,
        actions: Registry::new("action"),
        guards: Registry::new("guard"),
        listeners: Registry::new("listener"),
        panels: Registry::new("panel"),
        signatures: Registry::new("service"),
        script_tools: Mutex::default(),
        storage_sizes: Mutex::default(),
        replacing_guard: tokio::sync::RwLock::default(),
        workshops: Mutex::default(),
    });
    hooks::attach(&runtime)?;
    ctx.provide(RUNTIME, runtime.clone())?;
    Ok(ctx.provide(SCRIPTS, runtime)?)
}

/// The space in the store of the plugin that a row names so: an installed one's id, or a preset's `./file`.
pub fn storage_of(name: &str) -> String {
    format!("plugin {name}")
}

impl Runtime {
    pub fn installed_package(&self, id: &str) -> Result<Package, String> {
        Ok(Package { id: id.to_owned(), ..Package::of_files(read_folder(&self.folder.join(id))?, id)? })
    }
}

#[async_trait]
impl Scripts for Runtime {
    async fn resolve(&self, name: &str, folder: &Path) -> Result<Option<Plugin>, SetupError> {
        let package = match name.strip_prefix("./") {
            Some(path) => package_at(folder, path.trim_end_matches('/'))?,
            None if check_id(name).is_ok() && self.folder.join(name).is_dir() => self.installed_package(name)?,
            None => return Ok(None),
        };
        let identity = Identity { storage: storage_of(name), is_experiment: false, logs: Arc::default() };
        Ok(Some(Recipe::read(self, package).await?.plugin_if(identity, granted_by_row)))
    }
}

fn package_at(folder: &Path, path: &str) -> Result<Package, String> {
    let place = folder.join(path);
    if !Path::new(path).components().all(|part| matches!(part, Component::Normal(_))) || !place.exists() {
        return Err(format!("there is no ./{path} in the preset's folder."));
    }
    let id = place.file_stem().unwrap_or_default().to_string_lossy();
    if place.is_dir() {
        Package::of_files(read_folder(&place)?, &id)
    } else {
        Ok(Package::of_module(&id, read_folder(folder)?, path))
    }
}

/// Only the user writes presets, so a row can carry their consent.
fn granted_by_row(recipe: &Recipe, config: &Value) -> Result<(), String> {
    let allowed = capability::parse(config[ALLOW].as_array().into_iter().flatten().filter_map(Value::as_str))?;
    if recipe.capabilities.is_subset(&allowed) {
        return Ok(());
    }
    let wanted = Value::from_iter(recipe.capabilities.iter().map(String::as_str));
    Err(format!("the plugin asks for capabilities. To grant them, give its row `config: {{ {ALLOW}: {wanted} }}`."))
}
