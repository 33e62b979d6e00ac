//! Finding skills on disk.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::agent::AgentRef;
use weft_contracts::bus::{BUS, Bus};
use weft_contracts::files::{Entry, FILES, Files};
use weft_contracts::home::HOME;
use weft_contracts::policy::Policy;
use weft_contracts::presets::PRESET_HOME;
use weft_contracts::watch::{WATCH, Watch};
use weft_kernel::{Ctx, Key, Plugin, SetupError};

use super::file::{self, FILE_NAME, Skill};
use crate::project;

pub(super) const SKILLS: Key<Library> = Key::new("skills");

const PROJECT_ROOTS: [&str; 4] = [".weft/skills", ".agents/skills", ".claude/skills", ".dsh/skills"];
const USER_ROOTS: [&str; 2] = [".agents/skills", ".claude/skills"];

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    /// More folders of skills: absolute, under `~/`, or relative to the preset.
    custom_skill_dirs: Vec<PathBuf>,
    /// Whether to look in the project and the home too.
    include_default_roots: bool,
    /// Whether the `/` menu follows the disk.
    watch: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self { custom_skill_dirs: Vec::new(), include_default_roots: true, watch: true }
    }
}

pub(crate) fn plugin() -> Plugin {
    Plugin::new("skill-filesystem", "Finds skills in the project, the preset and the home", apply)
        .inject(BUS)
        .inject(FILES)
        .inject(HOME)
        .inject(PRESET_HOME)
        .inject(WATCH)
        .provides(SKILLS)
}

async fn apply(ctx: Ctx, config: Config) -> Result<(), SetupError> {
    let (home, preset) = (ctx.get(HOME)?, ctx.get(PRESET_HOME)?);
    let locate = |folder: &PathBuf| match folder.strip_prefix("~") {
        Ok(inside) => home.user.join(inside),
        Err(_) => preset.folder.as_ref().unwrap_or(&home.root).join(folder),
    };
    let mut own_roots: Vec<PathBuf> = config.custom_skill_dirs.iter().map(locate).collect();
    own_roots.extend(preset.folder.iter().map(|folder| folder.join("skills")));
    if config.include_default_roots {
        own_roots.push(home.root.join("skills"));
        own_roots.extend(USER_ROOTS.map(|root| home.user.join(root)));
    }
    let library = Library {
        files: ctx.get(FILES)?,
        bus: ctx.get(BUS)?,
        watch: config.watch.then_some(ctx.get(WATCH)?),
        watched: Mutex::default(),
        own_roots,
        in_project: config.include_default_roots,
        ctx: ctx.clone(),
    };
    Ok(ctx.provide(SKILLS, Arc::new(library))?)
}

pub(super) struct Library {
    ctx: Ctx,
    files: Arc<dyn Files>,
    bus: Arc<Bus>,
    watch: Option<Arc<dyn Watch>>,
    watched: Mutex<HashSet<PathBuf>>,
    /// The user's own folders, which no policy bounds.
    own_roots: Vec<PathBuf>,
    in_project: bool,
}

#[derive(Default)]
pub(super) struct Found {
    pub skills: BTreeMap<String, Skill>,
    pub problems: Vec<String>,
}

impl Library {
    /// The skills as they are now. Of two with one name, the one nearer to the project wins.
    pub fn scan(&self, agent: &AgentRef) -> Found {
        let (policy, project_roots, mut found) = (agent.policy(), self.project_roots(agent), Found::default());
        let roots = project_roots.iter().map(|root| (Some(&policy), root)).chain(self.own_roots.iter().map(|root| (None, root)));
        for (policy, root) in roots {
            for entry in project::entries(&*self.files, policy, root) {
                match self.load(policy, root, &entry) {
                    Ok(Some(skill)) => drop(found.skills.entry(skill.name.clone()).or_insert(skill)),
                    Ok(None) => {}
                    Err(cause) => {
                        found.problems.push(format!("The skill {} was left out. {cause}", root.join(&entry.name).display()));
                    }
                }
            }
        }
        found
    }

    /// Tells clients when this agent's skills may have changed.
    pub fn follow(&self, agent: &AgentRef) {
        let Some(watch) = &self.watch else { return };
        for root in self.project_roots(agent).iter().chain(&self.own_roots) {
            let bus = self.bus.clone();
            if self.watched.lock().insert(root.clone())
                && let Err(error) = watch.watch(&self.ctx, root, Box::new(move || bus.stale("skills", None)))
            {
                log::warn!("{} is not watched: {error}", root.display());
            }
        }
    }

    fn project_roots(&self, agent: &AgentRef) -> Vec<PathBuf> {
        let folders = if self.in_project { project::folders(agent.workspace()) } else { Vec::new() };
        folders.into_iter().flat_map(|folder| PROJECT_ROOTS.map(|root| folder.join(root))).collect()
    }

    fn load(&self, policy: Option<&Policy>, root: &Path, entry: &Entry) -> Result<Option<Skill>, String> {
        let path = root.join(&entry.name);
        if entry.is_folder {
            let inside = project::entries(&*self.files, policy, &path);
            let Some(file) = inside.iter().find(|file| file.name.eq_ignore_ascii_case(FILE_NAME)) else { return Ok(None) };
            let text = project::read(&*self.files, policy, &path.join(&file.name))?;
            return text.map(|text| Skill::parse(&text, &entry.name, &path)).transpose();
        }
        let Some((stem, _)) = entry.name.rsplit_once('.').filter(|(_, end)| end.eq_ignore_ascii_case("md")) else {
            return Ok(None);
        };
        // A loose file without front matter is a README, not a broken skill.
        let text = project::read(&*self.files, policy, &path)?.filter(|text| file::split(text).is_some());
        text.map(|text| Skill::parse(&text, stem, root)).transpose()
    }
}
