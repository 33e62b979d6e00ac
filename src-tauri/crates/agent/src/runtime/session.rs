//! One open session, as plugins see it.

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use weft_contracts::agent::{Agent, AgentError, AgentRef, Chore, STOPPED, Slots};
use weft_contracts::llm::Llm;
use weft_contracts::policy::Policy;
use weft_contracts::presets::Mount;
use weft_contracts::store::StoreError;
use weft_contracts::surface::Surface;
use weft_kernel::Ctx;
use weft_protocol::event::{Event, Payload};
use weft_protocol::message::UserMessage;
use weft_protocol::permission::{Need, Permission};
use weft_protocol::push::{Push, Stream};
use weft_protocol::request::{Failure, RequestHeader};
use weft_protocol::session::{Choices, Delivery, SessionId, SessionSettings, TurnEnd};

use super::agents::Services;
use super::compose::Composer;
use super::driver::{Driver, Phase};
use super::journal::{Journal, redacted};

/// Where both locks are needed, `driver` is taken before `journal`.
pub(super) struct Session {
    id: SessionId,
    workspace: PathBuf,
    parent: Option<AgentRef>,
    this: Weak<Self>,
    ctx: Ctx,
    slots: Slots,
    mount: Mutex<Option<Arc<dyn Mount>>>,
    /// Cloned by each guard that keeps the session open.
    holds: Arc<()>,
    pub children: Mutex<Vec<Weak<Self>>>,
    pub services: Arc<Services>,
    pub journal: Mutex<Journal>,
    pub driver: Mutex<Driver>,
    pub composer: Composer,
    pub running: watch::Sender<bool>,
    pub closed: CancellationToken,
}

pub(super) struct Parts {
    pub workspace: PathBuf,
    pub parent: Option<Arc<Session>>,
    pub mount: Arc<dyn Mount>,
    pub journal: Journal,
}

impl Session {
    pub fn new(services: &Arc<Services>, Parts { workspace, parent, mount, journal }: Parts) -> Result<Arc<Self>, AgentError> {
        let id = journal.writer.as_ref().map_or_else(|| "sketch".to_owned(), |writer| writer.session().clone());
        let (ctx, _) = mount.ctx().open_scope(format!("session {id}"))?;
        let session = Arc::new_cyclic(|this| Self {
            id,
            workspace,
            parent: parent.clone().map(|parent| parent as AgentRef),
            this: this.clone(),
            ctx,
            slots: Slots::default(),
            mount: Mutex::new(Some(mount)),
            holds: Arc::default(),
            children: Mutex::default(),
            services: services.clone(),
            journal: Mutex::new(journal),
            driver: Mutex::default(),
            composer: Composer::default(),
            running: watch::Sender::new(false),
            closed: CancellationToken::new(),
        });
        if let Some(parent) = parent {
            let mut children = parent.children.lock();
            children.retain(|child| child.strong_count() > 0);
            children.push(Arc::downgrade(&session));
        }
        Ok(session)
    }

    pub fn shared(&self) -> Arc<Self> {
        self.this.upgrade().expect("a session is only reached through its Arc")
    }

    pub fn mount(&self) -> Option<Arc<dyn Mount>> {
        self.mount.lock().clone()
    }

    /// This session and every open one below it, parents first.
    pub fn family(&self) -> Vec<Arc<Self>> {
        let children: Vec<_> = self.children.lock().iter().filter_map(Weak::upgrade).collect();
        let open = children.iter().filter(|child| !child.closed.is_cancelled());
        std::iter::once(self.shared()).chain(open.flat_map(|child| child.family())).collect()
    }

    pub fn is_in_use(&self) -> bool {
        self.is_running() || Arc::strong_count(&self.holds) > 1 || self.driver.lock().inbox.by_human().next().is_some()
    }

    pub fn is_closing(&self) -> bool {
        self.driver.lock().phase == Phase::Closing
    }

    /// Refuses further work; true for the one caller that must go on to `release`.
    pub fn begin_closing(&self) -> bool {
        let mut driver = self.driver.lock();
        driver.cancel.cancel();
        std::mem::replace(&mut driver.phase, Phase::Closing) != Phase::Closing
    }

    pub async fn release(&self) {
        self.idle().await;
        self.ctx.fiber().dispose().await;
        self.slots.clear();
        let held = (std::mem::take(&mut self.driver.lock().inbox), self.journal.lock().writer.take(), self.mount.lock().take());
        drop(held);
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // A sketch is never closed.
        drop(self.ctx.fiber().dispose());
    }
}

#[async_trait]
impl Agent for Session {
    fn id(&self) -> &SessionId {
        &self.id
    }

    fn workspace(&self) -> &Path {
        &self.workspace
    }

    fn parent(&self) -> Option<&AgentRef> {
        self.parent.as_ref()
    }

    fn ctx(&self) -> &Ctx {
        &self.ctx
    }

    fn slots(&self) -> &Slots {
        &self.slots
    }

    fn settings(&self) -> SessionSettings {
        self.journal.lock().settings.clone()
    }

    fn configure(&self, choices: Choices) -> Result<SessionSettings, AgentError> {
        let before = self.settings();
        if choices.preset.as_ref().is_some_and(|preset| *preset != before.preset) {
            return Err(AgentError::PresetIsFixed);
        }
        let after = choose(before.clone(), choices, &*self.services.llm)?;
        if after != before {
            self.append(vec![after.clone().into()])?;
        }
        Ok(after)
    }

    fn policy(&self) -> Policy {
        let (permission, plan, mut grants) = {
            let journal = self.journal.lock();
            (journal.permission(), journal.settings.plan, journal.grants.clone())
        };
        if let Some(parent) = &self.parent {
            let inherited = parent.policy();
            return Policy { permission: inherited.permission.min(permission), ..inherited };
        }
        // Choosing read-only outranks what was allowed for the workspace under a wider permission.
        let widens_sandbox = |need: &Need| matches!(need, Need::Folder { .. } | Need::Network | Need::Port { .. });
        let always = self.services.asker.workspace_grants(&self.workspace).into_iter();
        grants.extend(always.filter(|need| permission != Permission::ReadOnly || !widens_sandbox(need)));
        grants.retain(|need| !(plan && matches!(need, Need::Folder { .. })));
        Policy { root: self.id.clone(), workspace: self.workspace.clone(), permission, grants }
    }

    fn append(&self, payloads: Vec<Payload>) -> Result<Vec<Event>, StoreError> {
        if payloads.is_empty() {
            return Ok(Vec::new());
        }
        let payloads = payloads.into_iter().map(|payload| redacted(payload, &*self.services.secrets)).collect();
        // Pushed under the lock, so that clients get events in order.
        let mut journal = self.journal.lock();
        let events = journal.append(payloads)?;
        self.services.bus.push(Push::Events { session: self.id.clone(), events: events.clone() });
        Ok(events)
    }

    fn surface(&self) -> Arc<Surface> {
        self.journal.lock().surface.clone()
    }

    async fn header(&self) -> Result<Arc<RequestHeader>, Failure> {
        self.composer.header(self.shared(), &self.services).await
    }

    fn stream(&self, stream: Stream, text: &str) {
        let mut text = text.to_owned();
        self.services.secrets.redact(&mut text);
        let mut journal = self.journal.lock();
        if stream == Stream::Text {
            journal.draft.push_str(&text);
        }
        self.services.bus.push(Push::Delta { session: self.id.clone(), stream, text });
    }

    fn send(&self, message: UserMessage, delivery: Delivery) {
        self.with_driver(|driver| driver.inbox.push(message, delivery));
    }

    fn between_turns(&self, chore: Chore) {
        self.with_driver(|driver| driver.inbox.push_chore(chore));
    }

    fn keep_open(&self) -> Box<dyn Any + Send + Sync> {
        Box::new(self.holds.clone())
    }

    fn is_running(&self) -> bool {
        *self.running.borrow()
    }

    fn stop(&self) {
        for session in self.family() {
            session.with_driver(|driver| {
                driver.inbox.pause();
                driver.cancel.cancel();
            });
            STOPPED.emit(&session.ctx, &(session.clone() as AgentRef));
        }
    }

    async fn idle(&self) -> Option<TurnEnd> {
        self.running.subscribe().wait_for(|running| !running).await.ok()?;
        self.driver.lock().last_end.clone()
    }
}

/// Applies every choice but the preset, checking the model and its effort.
pub(super) fn choose(mut settings: SessionSettings, choices: Choices, llm: &dyn Llm) -> Result<SessionSettings, Failure> {
    settings.permission = choices.permission.unwrap_or(settings.permission);
    settings.plan = choices.plan.unwrap_or(settings.plan);
    if choices.model.is_none() && choices.effort.is_none() && settings.model.is_some() {
        return Ok(settings);
    }
    let model = choices.model.or(settings.model);
    settings.effort = match choices.effort {
        Some(effort) => Some(effort).filter(|effort| !effort.is_empty()),
        // An effort carries over only to a model that has it.
        None => settings.effort.filter(|effort| llm.route(model.as_deref(), Some(effort)).is_ok()),
    };
    settings.model = Some(llm.route(model.as_deref(), settings.effort.as_deref())?.id());
    Ok(settings)
}
