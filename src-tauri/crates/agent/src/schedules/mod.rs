//! Prompts that fire later. They are kept beside the log, so that they fire without their session being open, and a fork or an
//! import does not double them. Each notes where in the log it was made or cancelled, so that a rewind undoes that too.

mod tools;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use weft_contracts::agent::{AGENTS, Agents};
use weft_contracts::api::API;
use weft_contracts::bus::{BUS, Bus};
use weft_contracts::home::HOME;
use weft_contracts::store::{STORE, Store, StoreError, now};
use weft_kernel::{Ctx, Key, NoConfig, Plugin, SetupError};
use weft_protocol::event::{Millis, Seq};
use weft_protocol::history::SessionRewind;
use weft_protocol::message::UserMessage;
use weft_protocol::schedule::{DeleteSchedule, ListSchedules, Schedule};
use weft_protocol::session::Delivery;

const SCHEDULER: Key<Scheduler> = Key::new("scheduler");
const SPACE: &str = "schedules/1";
/// Timers stand still while the machine sleeps, so the clock is looked at this often while something is scheduled.
const LONGEST_WAIT: Millis = 30_000;
const BUSY_WAIT: Millis = 1000;

/// How long past its time a cancelled or undone schedule is kept, in case the conversation is taken back or forward again.
const KEPT_DORMANT: Millis = 7 * 24 * 3600 * 1000;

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
        Ok(scheduler.change(&session, &id, |_| None).map(drop)?)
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

#[derive(Serialize, Deserialize)]
struct Entry {
    schedule: Schedule,
    /// Events of the turns in which the model made it and cancelled it.
    made: Seq,
    cancelled: Option<Seq>,
}

impl Scheduler {
    /// The soonest first.
    fn all(&self) -> Result<Vec<Entry>, StoreError> {
        let mut all: Vec<Entry> = self.store.entries(SPACE)?.into_iter().filter_map(|(_, value)| decode(value)).collect();
        all.sort_by_key(|entry| entry.schedule.due);
        Ok(all)
    }

    fn is_live(&self, entry: &Entry) -> Result<bool, StoreError> {
        let rewind = match self.store.latest::<SessionRewind>(&entry.schedule.session) {
            Err(StoreError::NotFound(_)) => return Ok(false),
            rewind => rewind?.unwrap_or_default(),
        };
        let stands = |seq: Seq| !rewind.undone.iter().any(|(first, last)| (*first..=*last).contains(&seq));
        Ok(stands(entry.made) && !entry.cancelled.is_some_and(stands))
    }

    fn of(&self, session: &str) -> Result<Vec<Schedule>, StoreError> {
        let own = self.all()?.into_iter().filter(|entry| entry.schedule.session == session);
        own.filter_map(|entry| self.is_live(&entry).map(|is_live| is_live.then_some(entry.schedule)).transpose()).collect()
    }

    fn put(&self, session: &str, id: &str, entry: Option<Entry>) -> Result<(), StoreError> {
        self.store.put(SPACE, &format!("{session}/{id}"), entry.map(|entry| serde_json::json!(entry)).as_ref())?;
        self.bus.stale("schedules", Some(session));
        self.changed.notify_one();
        Ok(())
    }

    /// Replaces or removes a schedule that is live, and tells whether it was.
    fn change(&self, session: &str, id: &str, next: impl FnOnce(Entry) -> Option<Entry>) -> Result<bool, StoreError> {
        let _editing = self.editing.lock();
        match self.store.get(SPACE, &format!("{session}/{id}"))?.and_then(decode) {
            Some(entry) if self.is_live(&entry)? => self.put(session, id, next(entry)).map(|()| true),
            _ => Ok(false),
        }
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
        for entry in self.all()? {
            let Schedule { session, id, due, .. } = &entry.schedule;
            waits.push(match due.checked_sub(now()) {
                Some(wait @ 1..) => wait,
                _ if self.is_live(&entry)? => self.fire(&entry.schedule).await?,
                _ if now() > due + KEPT_DORMANT => self.put(session, id, None).map(|()| LONGEST_WAIT)?,
                _ => LONGEST_WAIT,
            });
        }
        Ok(waits.into_iter().min())
    }

    async fn fire(&self, Schedule { id, session, prompt, due, every_seconds }: &Schedule) -> Result<Millis, StoreError> {
        let agent = match self.agents.open(session).await {
            Ok(agent) if agent.is_running() => return Ok(BUSY_WAIT),
            Ok(agent) => agent,
            // Another process has the session, or its folder is away. The schedule stays, and shows as overdue.
            Err(error) => {
                log::debug!("the schedule {id} waits: {error}");
                return Ok(LONGEST_WAIT);
            }
        };
        // However many times were missed, it fires once, and next a whole interval from now if it was late.
        let next = |mut entry: Entry| {
            let every = (*every_seconds)? * 1000;
            entry.schedule.due = if now() < due + every / 2 { due + every } else { now() + every };
            Some(entry)
        };
        if self.change(session, id, next)? {
            agent.send(UserMessage::injected("schedule", format!("{prompt}\n\n[Sent by your schedule {id}.]")), Delivery::Queue);
        }
        Ok(LONGEST_WAIT)
    }
}

fn decode(value: serde_json::Value) -> Option<Entry> {
    serde_json::from_value(value).inspect_err(|error| log::warn!("a schedule cannot be read: {error}")).ok()
}
