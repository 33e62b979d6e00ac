//! Reads a DeepSeek Harness (DSH) home: its providers, presets and sessions.

mod log_file;
mod providers;
mod sessions;
mod translate;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use weft_contracts::api::{API, Api};
use weft_contracts::home::{HOME, Home};
use weft_contracts::settings::{SETTINGS, SettingsFile};
use weft_contracts::store::{STORE, Store};
use weft_kernel::{Ctx, NoConfig, Plugin};
use weft_protocol::CommandError;
use weft_protocol::import::{FindDshHome, ImportDsh, ImportOutcome, ImportedItem, ImportedKind};
use weft_protocol::presets::{AdoptPreset, CheckPreset, ListPresets};

pub fn plugins() -> Vec<Plugin> {
    let plugin =
        Plugin::new("import-dsh", "Imports sessions, presets and providers from DSH.", |ctx: Ctx, _: NoConfig| async move {
            let api = ctx.get(API)?;
            let importer = Arc::new(Importer {
                api: api.clone(),
                home: ctx.get(HOME)?,
                settings: ctx.get(SETTINGS)?,
                store: ctx.get(STORE)?,
            });
            api.handle(&ctx, &importer, |importer, FindDshHome {}| async move {
                Ok(Some(importer.usual_home()).filter(|home| is_home(home)))
            })?;
            Ok(api.handle(&ctx, &importer, import)?)
        });
    vec![plugin.inject(API).inject(HOME).inject(SETTINGS).inject(STORE)]
}

struct Importer {
    api: Arc<Api>,
    home: Arc<Home>,
    settings: Arc<dyn SettingsFile>,
    store: Arc<dyn Store>,
}

/// `Ok(None)` for something that was here already; else a note, which is empty if it came whole.
type Adoption = Result<Option<String>, CommandError>;

fn item(kind: ImportedKind, id: &str, adoption: Adoption) -> ImportedItem {
    let (outcome, note) = match adoption {
        Ok(Some(note)) => (ImportOutcome::Added, note),
        Ok(None) => (ImportOutcome::Present, String::new()),
        Err(error) => (ImportOutcome::Failed, error.message),
    };
    ImportedItem { kind, id: id.to_owned(), outcome, note: Some(note).filter(|note| !note.is_empty()) }
}

fn is_home(folder: &Path) -> bool {
    folder.join("sessions").is_dir() || folder.join(".agent-presets").is_dir() || folder.join("settings.yaml").is_file()
}

/// Sorted, and empty if there is no such folder.
fn folders_in(folder: &Path) -> Result<Vec<PathBuf>, CommandError> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>());
    let mut folders = entries.map_err(|error| CommandError::new(format!("{} cannot be read: {error}.", folder.display())))?;
    folders.retain(|path| path.is_dir());
    folders.sort();
    Ok(folders)
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

async fn import(importer: Arc<Importer>, ImportDsh { folder }: ImportDsh) -> Result<Vec<ImportedItem>, CommandError> {
    let folder = std::path::absolute(folder.unwrap_or_else(|| importer.usual_home()))?;
    if !is_home(&folder) {
        let folder = folder.display();
        return Err(CommandError::new(format!(
            "{folder} is not a DSH home. Name the folder that holds DSH's `sessions` and `settings.yaml`."
        )));
    }
    let mut items = providers::import(&*importer.settings, &folder);
    let mut presets: Vec<String> = importer.api.call(ListPresets {}).await?.into_iter().map(|preset| preset.id).collect();
    for source in folders_in(&folder.join(".agent-presets"))? {
        let id = name_of(&source);
        let adoption = if presets.contains(&id) { Ok(None) } else { importer.adopt_preset(&id, source).await };
        presets.extend(adoption.is_ok().then(|| id.clone()));
        items.push(item(ImportedKind::Preset, &id, adoption));
    }
    let importing = move || sessions::import(&*importer.store, &folder, &importer.settings.current(), &presets);
    items.extend(tokio::task::spawn_blocking(importing).await??);
    Ok(items)
}

impl Importer {
    fn usual_home(&self) -> PathBuf {
        std::env::var_os("DSH_HOME").filter(|home| !home.is_empty()).map_or_else(|| self.home.user.join(".dsh"), PathBuf::from)
    }

    async fn adopt_preset(&self, id: &str, folder: PathBuf) -> Adoption {
        self.api.call(AdoptPreset { id: id.to_owned(), folder }).await?;
        let problems = self.api.call(CheckPreset { id: id.to_owned(), text: None }).await?;
        Ok(Some(problems.first().map(|problem| format!("It needs mending before it loads: {problem}")).unwrap_or_default()))
    }
}
