//! Prompts that fire later. They are kept beside the log, so that they fire without their session being open, and a fork or an
//! import does not double them.

mod tools;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use weft_contracts::agent::{AGENTS, AgentError, Agents};
use weft_contracts::api::API;
use weft_contracts::bus::{BUS, Bus};
use weft_contracts::home::HOME;
use weft_contracts::store::{STORE, Store, StoreError, now};
use weft_kernel::{Ctx, Key, NoConfig, Plugin, SetupError};
use weft_protocol::event::Millis;
use weft_protocol::message::UserMessage;
use weft_protocol::schedule::{DeleteSchedule, ListSchedules, Schedule};
use weft_protocol::session::Delivery;

const SCHEDULER: Key<Scheduler> = Key::new("scheduler");
const SPACE: &str = "schedules/1";
/// Timers stand still while the machine sleeps, so the clock is looked at this often while something is scheduled.
const LONGEST_WAIT: Millis = 30_000;
const BUSY_WAIT: Millis = 1000;

pub(crate) fn plugins() -> Vec<Plugin> {
    let timer = Plugin::new("scheduler", "Fires scheduled prompts while the app is open.", apply);
    vec![timer.inject(AGENTS).inject(API).inject(BUS).inject(HOME).inject(STORE).provides(SCHEDULER), tools::plugin()]
}

async fn apply(ctx: Ctx, _: NoConfig) -> Result<(), SetupError> {
    let (agents, bus, store) = (ctx.get(AGENTS)?, ctx.get(BUS)?, ctx.get(STORE)?);
    let scheduler = Arc::new(Scheduler { agents, bus, store, changed: Notify::new(), editing: Mutex::new(()) });
    let api = ctx.get(API)?;
    api.handle(&ctx, &scheduler, |scheduler, ListSchedules { session }| async move { Ok(scheduler.of(&session)?) })?;
    api.handle(&ctx, &scheduler, |scheduler, DeleteSchedule { session, id }| async move {
        Ok(scheduler.replace(&session, &id, None).map(drop)?)
    })?;
    if !ctx.get(HOME)?.one_shot {
        ctx.spawn(scheduler.clone().run())?;
    }
    Ok(ctx.provide(SCHEDULER, scheduler)?)
}

struct Scheduler {
    agents: Arc<dyn Agents>,
    bus: Arc<Bus>,
    store: Arc<dyn Store>,
    changed: Notify,
    /// Keeps a schedule that is deleted as it fires from coming back.
    editing: Mutex<()>,
}

impl Scheduler {
    /// The soonest first.
    fn all(&self) -> Result<Vec<Schedule>, StoreError> {
        let read = |(key, value): (String, _)| {
            serde_json::from_value(value).inspect_err(|error| log::warn!("the schedule {key} cannot be read: {error}")).ok()
        };
        let mut all: Vec<Schedule> = self.store.entries(SPACE)?.into_iter().filter_map(read).collect();
        all.sort_by_key(|schedule| schedule.due);
        Ok(all)
    }

    fn of(&self, session: &str) -> Result<Vec<Schedule>, StoreError> {
        Ok(self.all()?.into_iter().filter(|schedule| schedule.session == session).collect())
    }

    fn put(&self, session: &str, id: &str, schedule: Option<&Schedule>) -> Result<(), StoreError> {
        self.store.put(SPACE, &format!("{session}/{id}"), schedule.map(|schedule| serde_json::json!(schedule)).as_ref())?;
        self.bus.stale("schedules", Some(session));
        self.changed.notify_one();
        Ok(())
    }

    /// Whether it was there to replace.
    fn replace(&self, session: &str, id: &str, next: Option<&Schedule>) -> Result<bool, StoreError> {
        let _editing = self.editing.lock();
        let exists = self.store.get(SPACE, &format!("{session}/{id}"))?.is_some();
        if exists {
            self.put(session, id, next)?;
        }
        Ok(exists)
    }

    async fn run(self: Arc<Self>) {
        loop {
            let wait = self.fire_due().await.unwrap_or_else(|error| {
                log::warn!("schedules did not fire: {error}");
                Some(LONGEST_WAIT)
            });
            tokio::select! {
                () = self.changed.notified() => {}
                () = tokio::time::sleep(Duration::from_millis(wait.unwrap_or(0).min(LONGEST_WAIT))), if wait.is_some() => {}
            }
        }
    }

    /// Gives how long to wait, if anything is scheduled.
    async fn fire_due(&self) -> Result<Option<Millis>, StoreError> {
        let mut waits = Vec::new();
        for schedule in self.all()? {
            waits.push(if schedule.due > now() { schedule.due.saturating_sub(now()) } else { self.fire(schedule).await? });
        }
        Ok(waits.into_iter().min())
    }

    async fn fire(&self, schedule: Schedule) -> Result<Millis, StoreError> {
        let Schedule { id, session, prompt, due, every_seconds } = &schedule;
        let agent = match self.agents.open(session).await {
            Ok(agent) if agent.is_running() => return Ok(BUSY_WAIT),
            Ok(agent) => agent,
            Err(AgentError::Store(StoreError::NotFound(_))) => return self.replace(session, id, None).map(|_| LONGEST_WAIT),
            // Another process has the session, or its folder is away. The schedule stays, and shows as overdue.
            Err(error) => {
                log::debug!("the schedule {id} waits: {error}");
                return Ok(LONGEST_WAIT);
            }
        };
        // However many times were missed, it fires once, and next a whole interval from now if it was late.
        let next = every_seconds
            .map(|seconds| seconds * 1000)
            .map(|every| Schedule { due: if now() < due + every / 2 { due + every } else { now() + every }, ..schedule.clone() });
        if self.replace(session, id, next.as_ref())? {
            agent.send(UserMessage::injected("schedule", format!("{prompt}\n\n[Sent by your schedule {id}.]")), Delivery::Queue);
        }
        Ok(LONGEST_WAIT)
    }
}
