//! `schedule_create`, `schedule_list` and `schedule_delete`.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::agent::AgentRef;
use weft_contracts::store::now;
use weft_contracts::tool::{self, Call, Manner, NoArgs, TOOLS, ToolError, TypedTool};
use weft_kernel::{Ctx, NoConfig, Plugin};
use weft_protocol::event::{Millis, Seq};
use weft_protocol::provider::Route;
use weft_protocol::schedule::Schedule;

use super::{Entry, SCHEDULER, Scheduler};

const MAX_SCHEDULES: usize = 50;
const MIN_INTERVAL_SECONDS: u64 = 60;
const MAX_SECONDS: u64 = 366 * 24 * 3600;

pub(super) fn plugin() -> Plugin {
    Plugin::new("schedule", "Lets the model send itself a prompt later, or on an interval.", |ctx: Ctx, _: NoConfig| async move {
        let scheduler = ctx.get(SCHEDULER)?;
        tool::register(&ctx, Create(scheduler.clone()))?;
        tool::register(&ctx, List(scheduler.clone()))?;
        tool::register(&ctx, Delete(scheduler))?;
        Ok(())
    })
    .inject(SCHEDULER)
    .inject(TOOLS)
}

fn local(time: Millis) -> String {
    let time = Timestamp::from_millisecond(time as i64).unwrap_or_default();
    time.to_zoned(TimeZone::system()).strftime("%Y-%m-%dT%H:%M:%S%:z").to_string()
}

fn describe(Schedule { id, prompt, due, every_seconds, .. }: &Schedule) -> String {
    let repeat = every_seconds.map(|seconds| format!(", then every {seconds} s")).unwrap_or_default();
    format!("{id} fires at {}{repeat}: {prompt}", local(*due))
}

/// A time with no offset is on the user's clock.
fn parse_time(text: &str) -> Option<Millis> {
    let on_local_clock = || text.parse::<jiff::civil::DateTime>()?.to_zoned(TimeZone::system()).map(|time| time.timestamp());
    text.parse::<Timestamp>().or_else(|_| on_local_clock()).ok()?.as_millisecond().try_into().ok()
}

/// An event of the call's own turn.
fn place_of(call: &Call) -> Seq {
    call.agent.surface().seqs().iter().max().copied().unwrap_or(0)
}

struct Create(Arc<Scheduler>);

#[derive(Deserialize, JsonSchema)]
struct CreateArgs {
    prompt: String,
    after_seconds: Option<u64>,
    /// Such as 2030-01-31T09:00, in local time unless it has an offset
    at: Option<String>,
    /// Repeat; at least 60
    every_seconds: Option<u64>,
}

#[async_trait]
impl TypedTool for Create {
    type Args = CreateArgs;
    type Output = String;
    const MANNER: Manner = Manner::UPDATES;

    fn name(&self) -> &str {
        "schedule_create"
    }

    fn description(&self) -> &str {
        "Send yourself a prompt in this session after a delay, at a time or on an interval. It fires while the Weft app is open, \
         or once when it next opens."
    }

    fn is_available(&self, agent: &AgentRef, _: &Route) -> bool {
        agent.parent().is_none()
    }

    async fn run(
        &self,
        CreateArgs { prompt, after_seconds, at, every_seconds }: CreateArgs,
        call: &Call,
    ) -> Result<String, ToolError> {
        let (now, session) = (now(), call.agent.id().clone());
        let refuse = |why: &str| ToolError::new(format!("{why} It is now {}.", local(now)));
        let due = match (at, after_seconds, every_seconds) {
            (Some(at), None, _) => parse_time(at.trim()).ok_or_else(|| refuse("Write `at` as a date and a time."))?,
            (None, Some(seconds), _) | (None, None, Some(seconds)) => now.saturating_add(seconds.saturating_mul(1000)),
            _ => return Err(refuse("Give `after_seconds` or `at`, and `every_seconds` to repeat.")),
        };
        if every_seconds.is_some_and(|seconds| !(MIN_INTERVAL_SECONDS..=MAX_SECONDS).contains(&seconds)) {
            return Err(ToolError::new(format!("An interval is {MIN_INTERVAL_SECONDS} seconds to a year.")));
        }
        if !(now..=now + MAX_SECONDS * 1000).contains(&due) {
            return Err(refuse("The time must be within the coming year."));
        }
        if prompt.trim().is_empty() {
            return Err(ToolError::new("The prompt is empty."));
        }
        if self.0.of(&session)?.len() >= MAX_SCHEDULES {
            return Err(ToolError::new(format!("A session can have {MAX_SCHEDULES} schedules. Delete one first.")));
        }
        let schedule = Schedule { id: format!("schedule-{:08x}", fastrand::u32(..)), session, prompt, due, every_seconds };
        let entry = Entry { schedule: schedule.clone(), made: place_of(call), cancelled: None };
        self.0.put(&schedule.session, &schedule.id, Some(entry))?;
        Ok(describe(&schedule))
    }
}

struct List(Arc<Scheduler>);

#[async_trait]
impl TypedTool for List {
    type Args = NoArgs;
    type Output = String;
    const MANNER: Manner = Manner::READS;

    fn name(&self) -> &str {
        "schedule_list"
    }

    fn description(&self) -> &str {
        "Show the time now and this session's schedules."
    }

    fn is_available(&self, agent: &AgentRef, _: &Route) -> bool {
        agent.parent().is_none()
    }

    async fn run(&self, _: NoArgs, call: &Call) -> Result<String, ToolError> {
        let lines: Vec<String> = self.0.of(call.agent.id())?.iter().map(describe).collect();
        let list = if lines.is_empty() { "Nothing is scheduled.".to_owned() } else { lines.join("\n") };
        Ok(format!("It is now {}.\n{list}", local(now())))
    }
}

struct Delete(Arc<Scheduler>);

#[derive(Deserialize, JsonSchema)]
struct DeleteArgs {
    id: String,
}

#[async_trait]
impl TypedTool for Delete {
    type Args = DeleteArgs;
    type Output = String;
    const MANNER: Manner = Manner::UPDATES;

    fn name(&self) -> &str {
        "schedule_delete"
    }

    fn description(&self) -> &str {
        "Cancel a schedule."
    }

    fn is_available(&self, agent: &AgentRef, _: &Route) -> bool {
        agent.parent().is_none()
    }

    async fn run(&self, DeleteArgs { id }: DeleteArgs, call: &Call) -> Result<String, ToolError> {
        let existed = self.0.change(call.agent.id(), &id, |entry| Some(Entry { cancelled: Some(place_of(call)), ..entry }))?;
        existed
            .then(|| "Cancelled.".to_owned())
            .ok_or_else(|| ToolError::new(format!("There is no `{id}`. `schedule_list` gives the ids.")))
    }
}
