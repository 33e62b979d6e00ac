//! The plugins in `$WEFT_HOME/plugins`, which run for every session. The folder is the truth: every change is written there
//! first, so that each of Weft's processes follows it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use weft_kernel::{Ctx, Key};
use weft_protocol::plugins::{PluginChange, PluginStatus, PluginVersion, PluginView};

use super::capability::{self, Capabilities};
use super::lineage::Lineage;
use super::package::{Package, check_id, write_folder};
use super::recipe::Recipe;
use super::runtime::{Runtime, storage_of};
use super::storage;

pub const INSTALLED: Key<Installed> = Key::new("installedPlugins");
const CHOICES_FILE: &str = "choices.json";
const CHOICES_FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct ChoicesFile {
    version: u32,
    plugins: BTreeMap<String, Choices>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Choices {
    granted: Capabilities,
    stopped: bool,
}

struct Entry {
    lineage: Lineage,
    /// What was last acted on, so that a plugin that failed is tried again only when something has changed.
    seen: Option<(Result<u32, String>, Choices)>,
}

pub struct Installed {
    ctx: Ctx,
    runtime: Arc<Runtime>,
    entries: Mutex<BTreeMap<String, Entry>>,
}

impl Installed {
    pub fn new(ctx: Ctx, runtime: Arc<Runtime>) -> Self {
        Self { ctx, runtime, entries: Mutex::default() }
    }

    /// Brings what runs in step with the folder.
    pub async fn refresh(&self) {
        self.follow_folder(&mut *self.entries.lock().await).await;
    }

    async fn follow_folder(&self, entries: &mut BTreeMap<String, Entry>) {
        let runtime = &*self.runtime;
        let folders = fs::read_dir(&runtime.folder).into_iter().flatten().flatten().filter(|entry| entry.path().is_dir());
        let names = folders.map(|entry| entry.file_name().to_string_lossy().into_owned());
        let ids: BTreeSet<String> = names.filter(|name| !name.starts_with('.') && name != "node_modules").collect();
        let gone: Vec<_> = entries.extract_if(.., |id, _| !ids.contains(id)).collect();
        for (_, mut entry) in gone {
            entry.lineage.stop(runtime).await;
        }
        if ids.is_empty() {
            return;
        }
        let file = self.read_choices();
        for id in ids {
            let new = || Entry { lineage: Lineage::new(&id, storage_of(&id), false), seen: None };
            let Entry { lineage, seen } = entries.entry(id.clone()).or_insert_with(new);
            let package = check_id(&id).and(file.as_ref().map_err(String::clone)).and_then(|_| runtime.installed_package(&id));
            let newest = package.map(|package| {
                if lineage.versions.last() != Some(&package) {
                    lineage.versions.push(package);
                }
                lineage.versions.len() as u32
            });
            let choices = match &file {
                Ok(file) => file.plugins.get(&id).cloned().unwrap_or_default(),
                Err(_) => Choices { granted: lineage.granted.clone(), stopped: false },
            };
            let now = (newest, choices);
            if seen.replace(now.clone()).as_ref() == Some(&now) {
                continue;
            }
            lineage.set_granted(runtime, now.1.granted).await;
            match now.0 {
                _ if now.1.stopped => lineage.stop(runtime).await,
                Err(problem) => lineage.problem = Some(problem),
                // Its problem is kept, and shown wherever the plugin is.
                Ok(version) => drop(lineage.run(runtime, &self.ctx, Some(version)).await),
            }
            runtime.bus.stale("plugins", None);
        }
    }

    fn read_choices(&self) -> Result<ChoicesFile, String> {
        let path = self.runtime.folder.join(CHOICES_FILE);
        let file = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Ok(ChoicesFile { version: CHOICES_FORMAT, plugins: BTreeMap::new() })
            }
            text => text.and_then(|text| Ok(serde_json::from_str(text.trim_start_matches('\u{feff}'))?)),
        };
        let newer = || io::Error::other("a later release of Weft wrote it");
        let file = file.and_then(|file| if file.version > CHOICES_FORMAT { Err(newer()) } else { Ok(file) });
        file.map_err(|error| {
            format!("Cannot read {}: {error}. Mend it, or delete it and approve the plugins again.", path.display())
        })
    }

    fn choose(&self, id: &str, change: impl FnOnce(&mut Choices)) -> Result<(), String> {
        let folder = &self.runtime.folder;
        let failed = |error: io::Error| format!("Cannot write {}: {error}.", folder.join(CHOICES_FILE).display());
        fs::create_dir_all(folder).map_err(failed)?;
        let turn = fs::File::create(folder.join(".lock")).map_err(failed)?;
        turn.lock().map_err(failed)?;
        let mut file = self.read_choices()?;
        change(file.plugins.entry(id.to_owned()).or_default());
        file.plugins.retain(|_, choices| *choices != Choices::default());
        let write = || {
            let mut draft = tempfile::Builder::new().prefix(".weft-").tempfile_in(folder)?;
            writeln!(draft, "{}", serde_json::to_string_pretty(&file)?)?;
            draft.as_file().sync_all()?;
            Ok(draft.persist(folder.join(CHOICES_FILE)).map(drop)?)
        };
        write().map_err(failed)
    }

    pub fn has(&self, id: &str) -> bool {
        self.runtime.folder.join(id).exists()
    }

    /// Installs a package with all that it asks for, which the user has seen. If it does not start, all is put back.
    pub async fn install(&self, recipe: &Recipe) -> Result<(), String> {
        let (runtime, id) = (&*self.runtime, &recipe.package.id);
        check_id(id)?;
        let mut entries = self.entries.lock().await;
        self.follow_folder(&mut entries).await;
        let is_new = !entries.contains_key(id);
        let new = || Entry { lineage: Lineage::new(id, storage_of(id), false), seen: None };
        let Entry { lineage, seen } = entries.entry(id.clone()).or_insert_with(new);
        let choices = Choices { granted: recipe.capabilities.clone(), stopped: false };
        let granted_before = std::mem::replace(&mut lineage.granted, choices.granted.clone());
        lineage.versions.push(recipe.package.clone());
        if let Err(error) = lineage.run(runtime, &self.ctx, None).await {
            lineage.withdraw(granted_before);
            if is_new {
                entries.remove(id);
            }
            return Err(format!("Nothing was installed. {error}"));
        }
        *seen = Some((Ok(lineage.versions.len() as u32), choices.clone()));
        let written = self.choose(id, |stored| *stored = choices);
        let written = written.and_then(|()| write_folder(&runtime.folder.join(id), &recipe.package.files));
        self.follow_folder(&mut entries).await;
        written
    }

    pub async fn change(&self, id: &str, change: PluginChange) -> Result<(), String> {
        let (runtime, mut entries) = (&*self.runtime, self.entries.lock().await);
        self.follow_folder(&mut entries).await;
        let Entry { lineage, seen } = entries.get_mut(id).ok_or_else(|| not_installed(id))?;
        match change {
            PluginChange::Run { version, allow } => {
                lineage.granted.extend(capability::parse(allow)?);
                let choices = Choices { granted: lineage.granted.clone(), stopped: false };
                self.choose(id, |stored| stored.clone_from(&choices))?;
                if let Some((_, seen)) = seen {
                    *seen = choices;
                }
                return lineage.run(runtime, &self.ctx, version).await;
            }
            PluginChange::Stop => self.choose(id, |stored| stored.stopped = true)?,
            PluginChange::Revoke { capability } => self.choose(id, |stored| _ = stored.granted.remove(&capability))?,
            PluginChange::Remove => {
                lineage.stop(runtime).await;
                let folder = runtime.folder.join(id);
                fs::remove_dir_all(&folder).map_err(|error| format!("Cannot remove {}: {error}.", folder.display()))?;
                storage::clear(runtime, &storage_of(id))?;
                self.choose(id, |stored| *stored = Choices::default())?;
            }
        }
        self.follow_folder(&mut entries).await;
        Ok(())
    }

    pub async fn views(&self) -> Vec<PluginView> {
        let entries = self.entries.lock().await;
        let fibers = if entries.is_empty() { Vec::new() } else { self.ctx.inspect() };
        entries.iter().map(|(id, entry)| entry.lineage.view(&fibers, None, Some(self.runtime.folder.join(id)))).collect()
    }

    /// A plugin that should run and does not may be a guard that the user counts on, so each session is told.
    pub async fn problems(&self) -> Vec<String> {
        let is_down = |view: &PluginView| matches!(view.status, PluginStatus::Failed | PluginStatus::NeedsApproval);
        let told = |view: PluginView| Some(format!("The plugin {} is not running. {}", view.id, view.problem?));
        self.views().await.into_iter().filter(is_down).filter_map(told).collect()
    }

    pub async fn changes(&self, id: &str, version: u32) -> Result<PluginVersion, String> {
        self.entries.lock().await.get(id).ok_or_else(|| not_installed(id))?.lineage.changes(version)
    }

    pub async fn newest(&self, id: &str) -> Option<Package> {
        self.entries.lock().await.get(id)?.lineage.versions.last().cloned()
    }
}

fn not_installed(id: &str) -> String {
    format!("No plugin `{id}` is installed. `weft plugins list` shows those that are.")
}
