//! AGENTS.md and CLAUDE.md: the user's, the project's and, once a call touches their folder, deeper ones.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::agent::{AgentRef, OPENED, Opened};
use weft_contracts::files::{FILES, Files};
use weft_contracts::home::HOME;
use weft_contracts::policy::Policy;
use weft_contracts::prompt::{CONTEXT, ContextSource};
use weft_contracts::tool::{AROUND_CALL, Invocation};
use weft_kernel::{Ctx, Plugin, Registry, SetupError};
use weft_protocol::event::Record;
use weft_protocol::message::UserMessage;

use crate::{notice, project};

const SOURCE: &str = "instructions";
/// Followed by a folder, relative to the workspace.
const DEEPER_SOURCE: &str = "instructions/";
const NAMES: [&str; 4] = ["AGENTS.md", "CLAUDE.md", "AGENTS.local.md", "CLAUDE.local.md"];
/// What strangers wrote there is not the user's instructions.
const FOREIGN_FOLDERS: [&str; 4] = [".git", "node_modules", "site-packages", "vendor"];

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    /// The most that all instruction files together may add to a session.
    max_bytes: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self { max_bytes: 64 << 10 }
    }
}

pub(crate) fn plugin() -> Plugin {
    Plugin::new("agent-instructions", "Gives the model the AGENTS.md and CLAUDE.md files that apply", apply)
        .inject(CONTEXT)
        .inject(FILES)
        .inject(HOME)
}

async fn apply(ctx: Ctx, config: Config) -> Result<(), SetupError> {
    let (files, sources, home) = (ctx.get(FILES)?, ctx.get(CONTEXT)?, ctx.get(HOME)?.root.clone());
    let reader = Arc::new(Reader { files, sources, home, max_bytes: config.max_bytes });
    reader.sources.register(&ctx, SOURCE, Arc::new(Source::new(&reader, None)))?;

    let restorer = reader.clone();
    OPENED.on(&ctx, 0, move |Opened { agent, events }| {
        for source in events.iter().filter_map(|event| UserMessage::of(&event.payload)?.source.as_deref()) {
            if source == SOURCE {
                agent.slots().get::<Memory>().0.lock().text_mut(None);
            } else if let Some(folder) = source.strip_prefix(DEEPER_SOURCE) {
                restorer.follow(&agent, Path::new(folder));
            }
        }
        async { Ok(()) }
    })?;
    AROUND_CALL.on(&ctx, 0, move |invocation, next| {
        reader.notice_folders(&invocation);
        next.run(invocation)
    })?;
    Ok(())
}

#[derive(Default)]
struct Memory(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// What each source says, in the order in which they claimed their part of the budget.
    texts: Vec<(Option<PathBuf>, Text)>,
    /// The folders that this turn has looked in.
    searched: HashSet<PathBuf>,
    reported: HashSet<String>,
}

#[derive(Default)]
struct Text {
    message: String,
    /// Of the files' own text.
    bytes: usize,
}

impl Known {
    fn text(&self, folder: Option<&Path>) -> Option<&Text> {
        self.texts.iter().find(|(other, _)| other.as_deref() == folder).map(|(_, text)| text)
    }

    fn text_mut(&mut self, folder: Option<&Path>) -> &mut Text {
        let at = self.texts.iter().position(|(other, _)| other.as_deref() == folder).unwrap_or_else(|| {
            self.texts.push((folder.map(Path::to_owned), Text::default()));
            self.texts.len() - 1
        });
        &mut self.texts[at].1
    }
}

struct Reader {
    files: Arc<dyn Files>,
    sources: Arc<Registry<dyn ContextSource>>,
    home: PathBuf,
    max_bytes: usize,
}

impl Reader {
    fn notice_folders(self: &Arc<Self>, Invocation { call, args, .. }: &Invocation) {
        let workspace = call.agent.workspace();
        for key in ["file_path", "path", "workdir"] {
            let Some(path) = args.get(key).and_then(|path| path.as_str()).map(|path| workspace.join(path)) else { continue };
            let folder = if key == "file_path" { path.parent() } else { Some(&*path) };
            let Some(inside) = folder.and_then(|folder| folder.strip_prefix(workspace).ok()) else { continue };
            let memory = call.agent.slots().get::<Memory>();
            let mut folder = PathBuf::new();
            for component in inside.components() {
                let Component::Normal(name) = component else { break };
                if FOREIGN_FOLDERS.iter().any(|foreign| name == *foreign) {
                    break;
                }
                folder.push(name);
                let is_new = memory.0.lock().searched.insert(folder.clone());
                if is_new && !self.names_in(Some(&call.policy), &workspace.join(&folder)).is_empty() {
                    self.follow(&call.agent, &folder);
                }
            }
        }
    }

    /// A source of its own for each folder, so that a change to one is sent alone.
    fn follow(self: &Arc<Self>, agent: &AgentRef, folder: &Path) {
        let name = format!("{DEEPER_SOURCE}{}", folder.display());
        if self.sources.get(agent.ctx().scope(), &name).is_none()
            && let Err(error) = self.sources.register(agent.ctx(), name, Arc::new(Source::new(self, Some(folder))))
        {
            log::debug!("the instructions in {} were not added: {error}", folder.display());
        }
    }

    fn names_in(&self, policy: Option<&Policy>, folder: &Path) -> Vec<String> {
        let entries = project::entries(&*self.files, policy, folder);
        let spellings = |name: &'static str| entries.iter().filter(move |e| !e.is_folder && e.name.eq_ignore_ascii_case(name));
        NAMES.into_iter().flat_map(spellings).map(|entry| entry.name.clone()).collect()
    }

    /// The files of one source, the broadest first, and what went wrong.
    fn read(&self, agent: &AgentRef, deeper: Option<&Path>) -> (Vec<(PathBuf, String)>, Vec<String>) {
        let policy = agent.policy();
        let folders: Vec<(Option<&Policy>, PathBuf)> = match deeper {
            Some(folder) => vec![(Some(&policy), agent.workspace().join(folder))],
            None => {
                let project = project::folders(agent.workspace()).into_iter().rev();
                [(None, self.home.clone())].into_iter().chain(project.map(|folder| (Some(&policy), folder.to_owned()))).collect()
            }
        };
        let (mut found, mut problems) = (Vec::<(PathBuf, String)>::new(), Vec::new());
        for (policy, folder) in folders {
            for path in self.names_in(policy, &folder).into_iter().map(|name| folder.join(name)) {
                match project::read(&*self.files, policy, &path) {
                    Ok(Some(text)) if !text.is_empty() && found.iter().all(|(_, other)| *other != text) => {
                        found.push((path, text));
                    }
                    Ok(_) => {}
                    Err(cause) => problems.push(format!("{} was left out. {cause}", path.display())),
                }
            }
        }
        (found, problems)
    }
}

struct Source {
    reader: Arc<Reader>,
    /// `None` for the home and the project's root down to the workspace.
    folder: Option<PathBuf>,
}

impl Source {
    fn new(reader: &Arc<Reader>, folder: Option<&Path>) -> Self {
        Self { reader: reader.clone(), folder: folder.map(Path::to_owned) }
    }

    /// Reads the files again, and gives the problems that the user has not been told of.
    fn refresh(&self, agent: &AgentRef, known: &mut Known) -> Vec<String> {
        let folder = self.folder.as_deref();
        let (mut found, mut problems) = self.reader.read(agent, folder);
        if !found.is_empty() || folder.is_some() || known.text(None).is_some() {
            let earlier = known.texts.iter().take_while(|(other, _)| other.as_deref() != folder);
            let budget = self.reader.max_bytes.saturating_sub(earlier.map(|(_, text)| text.bytes).sum());
            let mut left = budget;
            // The file nearest to the work has the first claim.
            for (path, text) in found.iter_mut().rev() {
                let kept = text.floor_char_boundary(left);
                left -= kept;
                if kept < text.len() {
                    text.replace_range(kept.., "\n[Cut short. Read the file for the rest.]");
                    let (path, limit) = (path.display(), self.reader.max_bytes);
                    problems.push(format!("{path} was cut short: instructions may take {limit} bytes in all. Shorten them."));
                }
            }
            *known.text_mut(folder) = Text { message: self.render(&found), bytes: budget - left };
        }
        problems.retain(|problem| known.reported.insert(problem.clone()));
        problems
    }

    fn render(&self, found: &[(PathBuf, String)]) -> String {
        let scope = self.folder.as_ref().map_or("this project".to_owned(), |folder| format!("work under {}/", folder.display()));
        if found.is_empty() {
            return format!("There are now no instruction files for {scope}.");
        }
        let names: Vec<_> = found.iter().filter_map(|(path, _)| path.file_name()?.to_str()).collect();
        let files = found.iter().map(|(path, text)| format!("\n\n<file path=\"{}\">\n{text}\n</file>", path.display()));
        format!(
            "{}, for {scope}\nThese are the user's standing instructions, in their current version. Follow them. Where they \
             disagree, a later or deeper file wins, and what the user asks directly wins over all.{}",
            names.join(", "),
            files.collect::<String>()
        )
    }
}

#[async_trait]
impl ContextSource for Source {
    async fn current(&self, agent: &AgentRef, turn_start: bool) -> Option<String> {
        let (memory, folder) = (agent.slots().get::<Memory>(), self.folder.as_deref());
        let mut known = memory.0.lock();
        if turn_start {
            known.searched.clear();
        }
        let is_stale = turn_start || (folder.is_some() && known.text(folder).is_none());
        let problems = if is_stale { self.refresh(agent, &mut known) } else { Vec::new() };
        let message = known.text(folder).map(|text| text.message.clone());
        drop(known);
        problems.into_iter().for_each(|problem| notice::warn(agent, SOURCE, problem));
        message
    }
}
