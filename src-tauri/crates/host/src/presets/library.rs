//! Finding presets, and mounting their generations.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use tokio::sync::watch;
use weft_contracts::presets::{Mount, PRESET_HOME, PresetError, PresetHome, Presets};
use weft_contracts::store::STORE;
use weft_kernel::{Ctx, Key, Loader, Row};
use weft_protocol::settings::Problem;

use super::folder::Folder;
use super::generations::{Generations, Hold};
use super::preset::Preset;
use super::{ABOUT_FILE, ROWS_FILE, built_in};
use crate::catalog::{Catalog, Lookup};
use crate::rows::RowReader;
use crate::yaml::Node;
use crate::{spelling, text_file};

pub(crate) const LIBRARY: Key<Library> = Key::new("presetLibrary");

pub(crate) struct Library {
    pub(super) root: Ctx,
    home: PathBuf,
    generations: Generations,
    pub(super) catalog: Arc<Catalog>,
    mounts: tokio::sync::Mutex<HashMap<(String, String), Weak<Mounted>>>,
    /// Each mount holds a receiver.
    users: watch::Sender<()>,
}

impl Library {
    pub fn new(root: Ctx, home: PathBuf, catalog: Arc<Catalog>) -> Self {
        Self {
            root,
            generations: Generations(home.join("generations")),
            home,
            catalog,
            mounts: Default::default(),
            users: watch::Sender::new(()),
        }
    }

    /// Whether any session is open.
    pub fn is_in_use(&self) -> bool {
        !self.users.is_closed()
    }

    pub async fn until_unused(&self) {
        self.users.closed().await;
    }

    pub(super) fn folder(&self) -> PathBuf {
        self.home.join("presets")
    }

    /// The names of the folders in `presets/`, whether or not they are valid ids.
    pub(super) fn user_ids(&self) -> Vec<String> {
        let folders = std::fs::read_dir(self.folder()).into_iter().flatten().flatten().filter(|entry| entry.path().is_dir());
        folders.map(|entry| entry.file_name().to_string_lossy().into_owned()).filter(|name| !name.starts_with('.')).collect()
    }

    /// Where a user's preset of this id is or would be.
    pub(super) fn user_path(&self, id: &str) -> Result<PathBuf, PresetError> {
        let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
        if !id.starts_with(is_plain) || !id.chars().all(|letter| is_plain(letter) || letter == '-') || id.len() > 64 {
            return Err(PresetError(format!(
                "`{id}` cannot be a preset's id. Use up to 64 lowercase letters, digits and hyphens, as in `backend-reviewer`."
            )));
        }
        if built_in::IDS.contains(&id) {
            return Err(PresetError(format!(
                "`{id}` is the id of a built-in preset, which cannot be changed. A copy needs an id of its own."
            )));
        }
        Ok(self.folder().join(id))
    }

    pub(super) fn load(&self, id: &str) -> Result<Preset, PresetError> {
        if built_in::IDS.contains(&id) {
            let files = built_in::folder(id).map_err(|error| error.in_file(id))?;
            return Ok(Preset { id: id.to_owned(), path: None, files });
        }
        let path = self.user_path(id).ok().filter(|path| path.is_dir()).ok_or_else(|| self.not_found(id))?;
        Ok(Preset { id: id.to_owned(), files: Folder::read(&path)?, path: Some(path) })
    }

    pub(super) fn not_found(&self, id: &str) -> PresetError {
        let users: Vec<String> = self.user_ids().into_iter().filter(|id| self.user_path(id).is_ok()).collect();
        let hint = spelling::suggestion(id, built_in::IDS.into_iter().chain(users.iter().map(String::as_str)));
        PresetError(format!("There is no preset `{id}`.{hint} `weft presets list` shows those there are."))
    }

    fn load_generation(&self, id: &str, hash: &str) -> Option<Preset> {
        self.generations.read(hash).map(|(path, files)| Preset { id: id.to_owned(), path: Some(path), files })
    }

    /// The copy of the preset's files that its sessions use, whatever happens to the original.
    fn snapshot(&self, preset: &Preset, hash: &str) -> Result<Option<Hold>, Problem> {
        if preset.path.is_none() && preset.files.0.keys().all(|name| name == ROWS_FILE || name == ABOUT_FILE) {
            return Ok(None);
        }
        // One whose rows cannot be read is not worth a copy.
        preset.document()?;
        let failed = |error| text_file::problem(&self.generations.0, format!("the preset cannot be copied here: {error}."));
        let hold = self.generations.hold(&preset.files, hash).map_err(failed)?;
        if hold.is_new {
            self.collect_generations();
        }
        Ok(Some(hold))
    }

    pub(super) fn collect_generations(&self) {
        if let Ok(Err(error)) = self.root.get(STORE).map(|store| self.generations.collect(&*store)) {
            log::warn!("unused generations of presets were not removed: {error}");
        }
    }

    pub(super) fn rows(&self, preset: &Preset, document: &Node, folder: &Path) -> Result<Vec<Row>, Problem> {
        let mut rows = RowReader { folder, extra_keys: &[] }.rows(document).map_err(|error| preset.problem(error))?;
        if preset.path.is_some() {
            self.catalog.normalise_config(&mut rows, document).map_err(|error| preset.problem(error))?;
        }
        self.catalog.apply_aliases(&mut rows);
        Ok(rows)
    }

    pub(super) fn lookup(&self, folder: PathBuf) -> Lookup {
        Lookup { catalog: self.catalog.clone(), root: self.root.clone(), folder }
    }

    async fn mount_shared(&self, preset: &Preset) -> Result<Arc<Mounted>, Problem> {
        let key = (preset.id.clone(), preset.files.hash());
        let mut mounts = self.mounts.lock().await;
        mounts.retain(|_, mount| mount.strong_count() > 0);
        if let Some(mount) = mounts.get(&key).and_then(Weak::upgrade) {
            return Ok(mount);
        }
        let hold = self.snapshot(preset, &key.1)?;
        let mut mount = self.open(preset, hold.as_ref().map(|hold| hold.path.clone())).await?;
        (mount.generation, mount._hold) = (preset.path.as_ref().map(|_| key.1.clone()), hold);
        let mount = Arc::new(mount);
        mounts.insert(key, Arc::downgrade(&mount));
        Ok(mount)
    }

    /// Loads the preset's rows in a new scope, with its other files taken from `folder`.
    pub(super) async fn open(&self, preset: &Preset, folder: Option<PathBuf>) -> Result<Mounted, Problem> {
        let (document, base) = (preset.document()?, folder.clone().unwrap_or_default());
        let rows = self.rows(preset, &document, &base)?;
        let closed = |error| text_file::problem(&preset.file(ROWS_FILE), error);
        let (ctx, _) = self.root.open_scope(format!("preset {}", preset.id)).map_err(closed)?;
        // From here on, an error or a dropped future unloads the scope.
        let mount = Mounted { ctx, generation: None, _hold: None, _user: self.users.subscribe() };
        mount.ctx.provide(PRESET_HOME, Arc::new(PresetHome { id: preset.id.clone(), folder })).map_err(closed)?;
        let mut loader = Loader::new(mount.ctx.clone(), Arc::new(self.lookup(base)));
        loader.reconcile_fully(rows).await.map_err(|error| preset.locate(&document, &error))?;
        Ok(mount)
    }
}

#[async_trait]
impl Presets for Library {
    async fn mount(&self, id: &str, generation: Option<&str>) -> Result<Arc<dyn Mount>, PresetError> {
        if let Some(hash) = generation
            && let Some(mount) = self.mounts.lock().await.get(&(id.to_owned(), hash.to_owned())).and_then(Weak::upgrade)
        {
            return Ok(mount);
        }
        let preset = generation.and_then(|hash| self.load_generation(id, hash)).map_or_else(|| self.load(id), Ok)?;
        Ok(self
            .mount_shared(&preset)
            .await
            .map_err(|problem| PresetError(format!("The preset `{id}` cannot be used. {problem}")))?)
    }
}

pub(super) struct Mounted {
    ctx: Ctx,
    generation: Option<String>,
    _hold: Option<Hold>,
    _user: watch::Receiver<()>,
}

impl Mount for Mounted {
    fn ctx(&self) -> &Ctx {
        &self.ctx
    }

    fn generation(&self) -> Option<&str> {
        self.generation.as_deref()
    }
}

impl Drop for Mounted {
    fn drop(&mut self) {
        self.ctx.fiber().dispose();
    }
}
