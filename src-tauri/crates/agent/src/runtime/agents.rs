//! The open sessions of this process.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use weft_contracts::agent::{AGENTS, Agent, AgentError, AgentRef, Agents, OPENED, Opened};
use weft_contracts::api::API;
use weft_contracts::bus::{BUS, Bus};
use weft_contracts::llm::{LLM, Llm};
use weft_contracts::presets::{Mount, PRESETS, Presets};
use weft_contracts::prompt::{SECTIONS, Section};
use weft_contracts::secrets::{SECRETS, Secrets};
use weft_contracts::settings::{SETTINGS, SettingsFile};
use weft_contracts::slash::{SLASH, SlashSource};
use weft_contracts::store::{STORE, Store, StoreError};
use weft_contracts::tool::{ASKER, Asker, TOOLS, Tool};
use weft_contracts::turn::{AgentLoop, LOOP};
use weft_kernel::{Ctx, NoConfig, Plugin, Registry, SetupError};
use weft_protocol::event::{Event, Payload};
use weft_protocol::session::{Choices, CreateSession, EventQuery, Notice, SessionId, SessionSettings, SessionStart, Target};

use super::driver::Phase;
use super::journal::Journal;
use super::session::{Parts, Session, choose};

/// A session that has been idle this long is closed, which frees its memory and lets another process open it.
const IDLE_LIMIT: Duration = Duration::from_secs(15 * 60);

pub(super) fn plugin() -> Plugin {
    Plugin::new("agents", "Opens sessions, queues their messages and runs their turns.", apply)
        .inject(API)
        .inject(ASKER)
        .inject(BUS)
        .inject(LLM)
        .inject(LOOP)
        .inject(PRESETS)
        .inject(SECRETS)
        .inject(SECTIONS)
        .inject(SETTINGS)
        .inject(SLASH)
        .inject(STORE)
        .inject(TOOLS)
        .provides(AGENTS)
}

async fn apply(ctx: Ctx, _: NoConfig) -> Result<(), SetupError> {
    let services = Arc::new(Services {
        agent_loop: ctx.get(LOOP)?,
        asker: ctx.get(ASKER)?,
        bus: ctx.get(BUS)?,
        llm: ctx.get(LLM)?,
        presets: ctx.get(PRESETS)?,
        secrets: ctx.get(SECRETS)?,
        sections: ctx.get(SECTIONS)?,
        settings: ctx.get(SETTINGS)?,
        slash: ctx.get(SLASH)?,
        store: ctx.get(STORE)?,
        tools: ctx.get(TOOLS)?,
        tasks: TaskTracker::new(),
        unloading: ctx.cancellation(),
    });
    let sessions = Arc::new_cyclic(|this| Sessions {
        services,
        this: this.clone(),
        open: Mutex::default(),
        loading: tokio::sync::Mutex::default(),
    });
    let closing = sessions.clone();
    ctx.effect("open sessions", async move {
        join_all(closing.all().iter().map(|session| closing.close(session.id()))).await;
        closing.services.tasks.close();
        closing.services.tasks.wait().await;
    })?;
    super::commands::answer(&ctx, &sessions)?;
    Ok(ctx.provide(AGENTS, sessions)?)
}

pub(super) struct Services {
    pub agent_loop: Arc<dyn AgentLoop>,
    pub asker: Arc<dyn Asker>,
    pub bus: Arc<Bus>,
    pub llm: Arc<dyn Llm>,
    pub presets: Arc<dyn Presets>,
    pub secrets: Arc<dyn Secrets>,
    pub sections: Arc<Registry<Section>>,
    pub settings: Arc<dyn SettingsFile>,
    pub slash: Arc<Registry<dyn SlashSource>>,
    pub store: Arc<dyn Store>,
    pub tools: Arc<Registry<dyn Tool>>,
    /// Not the kernel's tasks, which are dropped on unload: a turn that is stopped still logs its end.
    pub tasks: TaskTracker,
    pub unloading: CancellationToken,
}

pub(super) struct Sessions {
    pub services: Arc<Services>,
    this: Weak<Self>,
    open: Mutex<HashMap<SessionId, Arc<Session>>>,
    /// Keeps two callers from racing for one log's writer.
    loading: tokio::sync::Mutex<()>,
}

impl Sessions {
    pub fn all(&self) -> Vec<Arc<Session>> {
        self.open.lock().values().cloned().collect()
    }

    pub fn find(&self, id: &str) -> Option<Arc<Session>> {
        self.open.lock().get(id).cloned()
    }

    pub async fn session(&self, id: &str) -> Result<Arc<Session>, AgentError> {
        if let Some(session) = self.find(id) {
            if !session.is_closing() {
                return Ok(session);
            }
            session.closed.cancelled().await;
        }
        let store = &self.services.store;
        let summary = store.summary(id)?;
        // A subagent runs under its parent's policy, so the parent opens first.
        let parent = match &summary.parent {
            Some(parent) => Some(Box::pin(self.session(parent)).await?),
            None => None,
        };
        let loading = self.loading.lock().await;
        if let Some(session) = self.find(id) {
            return Ok(session);
        }
        let mut journal = Journal::default();
        journal.writer = Some(store.open(id)?);
        let mut events = store.read(id, &EventQuery::default())?;
        events.iter().for_each(|event| journal.apply(event));
        let mount = self.mount(&journal.settings).await?;
        let repairs = [journal.repairs(), journal.unsent()].concat();
        let workspace = resolve(parent.as_ref().map_or(&summary.workspace, |parent| parent.workspace()))?;
        let session = Session::new(&self.services, Parts { workspace, parent, mount, journal })?;
        events.extend(session.append(repairs)?);
        self.open.lock().insert(id.to_owned(), session.clone());
        drop(loading);
        Ok(self.announce(session, events).await)
    }

    pub async fn mount(&self, settings: &SessionSettings) -> Result<Arc<dyn Mount>, AgentError> {
        Ok(self.services.presets.mount(&settings.preset, settings.generation.as_deref()).await?)
    }

    async fn start(
        &self,
        mut parts: Parts,
        mut settings: SessionSettings,
        history: Vec<Payload>,
    ) -> Result<AgentRef, AgentError> {
        settings.generation = parts.mount.generation().map(str::to_owned);
        parts.journal.writer = Some(self.services.store.create()?);
        let start =
            SessionStart { workspace: parts.workspace.clone(), parent: parts.parent.as_ref().map(|parent| parent.id().clone()) };
        let session = Session::new(&self.services, parts)?;
        let events = session.append([start.into(), settings.into()].into_iter().chain(history).collect())?;
        self.open.lock().insert(session.id().clone(), session.clone());
        Ok(self.announce(session, events).await)
    }

    /// Lets plugins restore their state before anything runs. It goes on by itself if the caller gives up.
    async fn announce(&self, session: Arc<Session>, events: Vec<Event>) -> Arc<Session> {
        let (sessions, opening) = (self.this.clone(), session.clone());
        let announced = self.services.tasks.spawn(async move {
            let errors = OPENED.run(opening.ctx(), Opened { agent: opening.clone(), events: events.into() }).await.err();
            let notice =
                |error: SetupError| Notice { source: "plugin".to_owned(), text: error.to_string(), is_error: true }.into();
            if let Err(error) = opening.append(errors.into_iter().flatten().map(notice).collect()) {
                log::error!("a plugin's failure was not logged: {error}");
            }
            opening.with_driver(|driver| driver.phase = if driver.phase == Phase::Opening { Phase::Open } else { driver.phase });
            tokio::spawn(opening.closed.clone().run_until_cancelled_owned(close_when_idle(sessions, opening)));
        });
        if let Err(error) = announced.await {
            log::error!("opening a session: {error}");
        }
        session
    }

    /// The settings of a new top-level session, before its model is chosen.
    fn defaults(&self, choices: &Choices) -> SessionSettings {
        let file = self.services.settings.current();
        let preset = choices.preset.as_deref().or(file.default_preset.as_deref()).unwrap_or("standard").to_owned();
        SessionSettings { preset, permission: file.default_permission.unwrap_or_default(), ..SessionSettings::default() }
    }
}

async fn close_when_idle(sessions: Weak<Sessions>, session: Arc<Session>) {
    let mut activity = session.running.subscribe();
    while tokio::time::timeout(IDLE_LIMIT, activity.changed()).await.is_ok()
        || session.family().iter().any(|member| member.is_in_use())
    {}
    if let Some(sessions) = sessions.upgrade() {
        sessions.close(session.id()).await;
    }
}

pub(super) fn resolve(workspace: &Path) -> Result<PathBuf, AgentError> {
    let unusable = |cause: String| AgentError::Workspace { path: workspace.display().to_string(), cause };
    let path = workspace.canonicalize().map_err(|error| unusable(error.to_string()))?;
    match path.to_str() {
        None => Err(unusable("its name is not valid UTF-8".to_owned())),
        Some(_) if !path.is_dir() => Err(unusable("it is a file".to_owned())),
        Some(_) => Ok(path),
    }
}

#[async_trait]
impl Agents for Sessions {
    async fn create(&self, CreateSession { workspace, choices }: CreateSession) -> Result<AgentRef, AgentError> {
        let workspace = resolve(&workspace)?;
        let settings = choose(self.defaults(&choices), choices, &*self.services.llm)?;
        let mount = self.mount(&settings).await?;
        self.start(Parts { workspace, parent: None, mount, journal: Journal::default() }, settings, Vec::new()).await
    }

    async fn create_child(&self, parent: &AgentRef, choices: Choices, history: Vec<Payload>) -> Result<AgentRef, AgentError> {
        let gone = || StoreError::NotFound(parent.id().clone());
        let parent = self.find(parent.id()).filter(|parent| !parent.is_closing()).ok_or_else(gone)?;
        let settings = choose(SessionSettings { plan: false, ..parent.settings() }, choices, &*self.services.llm)?;
        let (workspace, mount) = (parent.workspace().to_owned(), parent.mount().ok_or_else(gone)?);
        self.start(Parts { workspace, parent: Some(parent), mount, journal: Journal::default() }, settings, history).await
    }

    async fn open(&self, session: &str) -> Result<AgentRef, AgentError> {
        Ok(self.session(session).await?)
    }

    fn get(&self, session: &str) -> Option<AgentRef> {
        Some(self.find(session)?)
    }

    async fn sketch(&self, target: Target) -> Result<AgentRef, AgentError> {
        let mut journal = Journal::default();
        let workspace = match target {
            Target::Session(id) => {
                if let Some(session) = self.get(&id) {
                    return Ok(session);
                }
                let summary = self.services.store.summary(&id)?;
                journal.settings = summary.settings;
                summary.workspace
            }
            Target::New(CreateSession { workspace, choices }) => {
                journal.settings = SessionSettings { model: choices.model.clone(), ..self.defaults(&choices) };
                workspace
            }
        };
        let mount = self.mount(&journal.settings).await?;
        Ok(Session::new(&self.services, Parts { workspace: resolve(&workspace)?, parent: None, mount, journal })?)
    }

    async fn close(&self, session: &str) {
        let family = self.find(session).map(|session| session.family()).unwrap_or_default();
        for member in family.iter().filter(|member| member.begin_closing()) {
            let (sessions, member, below) = (self.this.clone(), member.clone(), member.family());
            // On its own task, so that a caller who gives up leaves no session half closed.
            self.services.tasks.spawn(async move {
                join_all(below.iter().skip(1).map(|child| child.closed.cancelled())).await;
                member.release().await;
                if let Some(sessions) = sessions.upgrade() {
                    sessions.open.lock().remove(member.id());
                }
                member.closed.cancel();
                member.services.bus.stale("active", None);
            });
        }
        join_all(family.iter().map(|member| member.closed.cancelled())).await;
    }
}
