//! `job_list`, `job_output` and `job_kill`, and the notice of a job's end.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use weft_contracts::shell::{JOB_ENDED, JOBS, JobEnded, JobOutput, Jobs};
use weft_contracts::tool::{self, Call, Manner, NoArgs, Output, TOOLS, ToolError, TypedTool};
use weft_contracts::turn::TURN_ENDED;
use weft_kernel::Plugin;
use weft_protocol::card::Card;
use weft_protocol::job::{JobState, JobSummary};
use weft_protocol::message::UserMessage;
use weft_protocol::session::Delivery;

use super::with_remarks;

/// Without a person in between, so that a job that restarts a job cannot run the model for ever.
const MOST_WAKEUPS: u32 = 3;
const SHOWN_COMMAND_BYTES: usize = 120;

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    /// How long the agent waits for a job, unless it asks for another limit.
    wait_timeout_ms: u64,
    /// The longest wait that the agent may ask for.
    max_wait_timeout_ms: u64,
    /// Whether a job's end wakes an idle agent, or waits for its next turn.
    completion_delivery: CompletionDelivery,
}

impl Default for Config {
    fn default() -> Self {
        Self { wait_timeout_ms: 30_000, max_wait_timeout_ms: 600_000, completion_delivery: CompletionDelivery::Wakeup }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum CompletionDelivery {
    Wakeup,
    Quiet,
}

#[derive(Default)]
struct Wakeups(AtomicU32);

pub(super) fn plugin() -> Plugin {
    Plugin::new(
        "tool-jobs",
        "Lets the agent read and stop background jobs, and tells it when one ends.",
        |ctx, config: Config| async move {
            let (jobs, wanted) = (ctx.get(JOBS)?, config.completion_delivery);
            JOB_ENDED.on(&ctx, 0, move |ended| announce(ended, wanted))?;
            TURN_ENDED.on(&ctx, 0, |(turn, _)| async move {
                if turn.by_human {
                    turn.agent.slots().get::<Wakeups>().0.store(0, Ordering::Relaxed);
                }
                Ok(())
            })?;
            tool::register(&ctx, List(jobs.clone()))?;
            tool::register(&ctx, Kill(jobs.clone()))?;
            tool::register(&ctx, Read { jobs, config })?;
            Ok(())
        },
    )
    .inject(TOOLS)
    .inject(JOBS)
}

fn announce(JobEnded { agent, job }: &JobEnded, wanted: CompletionDelivery) {
    let may_wake = || agent.parent().is_none() && agent.slots().get::<Wakeups>().0.fetch_add(1, Ordering::Relaxed) < MOST_WAKEUPS;
    let wakes = wanted == CompletionDelivery::Wakeup && job.state != JobState::Killed && (agent.is_running() || may_wake());
    let text = match job.state {
        JobState::Killed => Job::from(job).line(),
        _ => format!("{}\njob_output has what it printed.", Job::from(job).line()),
    };
    agent.send(UserMessage::injected("job", text), if wakes { Delivery::Steer } else { Delivery::Quiet });
}

fn brief(command: &str) -> String {
    let line = command.lines().next().unwrap_or_default();
    let line = &line[..line.floor_char_boundary(SHOWN_COMMAND_BYTES)];
    if line.len() < command.trim_end().len() { format!("{line}…") } else { line.to_owned() }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Job {
    id: String,
    command: String,
    running: bool,
    exit_code: Option<i32>,
}

impl From<&JobSummary> for Job {
    fn from(job: &JobSummary) -> Self {
        let exit_code = if let JobState::Exited { code } = job.state { Some(code) } else { None };
        Self { id: job.id.clone(), command: job.command.clone(), running: job.state == JobState::Running, exit_code }
    }
}

impl Job {
    fn state(&self) -> String {
        match self.exit_code {
            _ if self.running => format!("{} is running", self.id),
            Some(code) => format!("{} ended with exit code {code}", self.id),
            None => format!("{} was stopped", self.id),
        }
    }

    fn line(&self) -> String {
        format!("{}: {}", self.state(), brief(&self.command))
    }
}

#[derive(Serialize, JsonSchema)]
struct Listed {
    jobs: Vec<Job>,
}

impl Output for Listed {
    fn text(&self) -> String {
        if self.jobs.is_empty() {
            "There are no jobs.".to_owned()
        } else {
            self.jobs.iter().map(Job::line).collect::<Vec<_>>().join("\n")
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Printed {
    #[serde(flatten)]
    job: Job,
    output: String,
    notes: Vec<String>,
}

impl From<JobOutput> for Printed {
    fn from(JobOutput { job, output, notes }: JobOutput) -> Self {
        Self { job: Job::from(&job), output, notes }
    }
}

impl Output for Printed {
    fn text(&self) -> String {
        with_remarks(&self.output, [&self.job.state()].into_iter().chain(&self.notes))
    }

    fn card(&self) -> Option<Card> {
        self.job.exit_code.map(|code| Card::Exit { code: Some(code), timed_out: false })
    }
}

struct List(Arc<dyn Jobs>);

#[async_trait]
impl TypedTool for List {
    type Args = NoArgs;
    type Output = Listed;
    const MANNER: Manner = Manner::READS;

    fn name(&self) -> &str {
        "job_list"
    }

    fn description(&self) -> &str {
        "List background jobs and their state."
    }

    async fn run(&self, _: NoArgs, call: &Call) -> Result<Listed, ToolError> {
        Ok(Listed { jobs: self.0.list(&call.agent).iter().map(Job::from).collect() })
    }
}

#[derive(Deserialize, JsonSchema)]
struct ReadArgs {
    job_id: String,
    /// Wait for it to end, up to timeout_ms
    wait: Option<bool>,
    timeout_ms: Option<f64>,
}

struct Read {
    jobs: Arc<dyn Jobs>,
    config: Config,
}

#[async_trait]
impl TypedTool for Read {
    type Args = ReadArgs;
    type Output = Printed;
    const MANNER: Manner = Manner::UPDATES.deadline(None);

    fn name(&self) -> &str {
        "job_output"
    }

    fn description(&self) -> &str {
        "Read what a background job printed since you last looked."
    }

    async fn run(&self, args: ReadArgs, call: &Call) -> Result<Printed, ToolError> {
        let asked = args.timeout_ms.map_or(self.config.wait_timeout_ms, |asked| asked as u64);
        let wait = if args.wait == Some(true) { asked.min(self.config.max_wait_timeout_ms) } else { 0 };
        Ok(self.jobs.output(&call.agent, &args.job_id, Duration::from_millis(wait)).await?.into())
    }
}

#[derive(Deserialize, JsonSchema)]
struct KillArgs {
    job_id: String,
    #[expect(dead_code, reason = "the window reads it from the call")]
    reason: Option<String>,
}

struct Kill(Arc<dyn Jobs>);

#[async_trait]
impl TypedTool for Kill {
    type Args = KillArgs;
    type Output = Printed;
    const MANNER: Manner = Manner::UPDATES;

    fn name(&self) -> &str {
        "job_kill"
    }

    fn description(&self) -> &str {
        "Stop a background job and all that it started."
    }

    async fn run(&self, args: KillArgs, call: &Call) -> Result<Printed, ToolError> {
        Ok(self.0.kill(&call.agent, &args.job_id).await?.into())
    }
}
