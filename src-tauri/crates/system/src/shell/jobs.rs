//! Commands that run on after their call. A session and its subagents share one list.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use weft_contracts::agent::{AgentRef, Agents, root_of};
use weft_contracts::bus::Bus;
use weft_contracts::secrets::Secrets;
use weft_contracts::shell::{JOB_ENDED, JobEnded, JobOutput, Jobs, ShellError};
use weft_contracts::store::now;
use weft_protocol::event::Millis;
use weft_protocol::job::{JobState, JobSummary};

use super::capture::plain;
use super::execution::Execution;
use super::{LIVE_INTERVAL, left_running};

pub(super) const MOST_RUNNING: usize = 10;
const MOST_KEPT: usize = 50;

struct Job {
    id: String,
    command: String,
    started: Millis,
    ended: Mutex<Option<Millis>>,
    execution: Execution,
    /// Calls that will tell the model of its end themselves.
    watchers: AtomicUsize,
}

impl Job {
    fn summary(&self) -> JobSummary {
        let progress = self.execution.now();
        let state = match progress.code {
            _ if !progress.is_over => JobState::Running,
            Some(code) => JobState::Exited { code },
            None => JobState::Killed,
        };
        JobSummary { id: self.id.clone(), command: self.command.clone(), started: self.started, ended: *self.ended.lock(), state }
    }
}

struct Watcher<'a>(&'a Job);

impl<'a> Watcher<'a> {
    fn new(job: &'a Job) -> Self {
        job.watchers.fetch_add(1, Ordering::Relaxed);
        Self(job)
    }
}

impl Drop for Watcher<'_> {
    fn drop(&mut self) {
        // After the end the count stays, since the notice may not have been decided on yet.
        if !self.0.execution.now().is_over {
            self.0.watchers.fetch_sub(1, Ordering::Relaxed);
        }
    }
}

/// In the top-level session's slots, so its jobs die when it closes.
#[derive(Default)]
struct List {
    jobs: Mutex<Vec<Arc<Job>>>,
    count: AtomicUsize,
}

fn list_of(agent: &AgentRef) -> Arc<List> {
    root_of(agent).slots().get()
}

fn find(agent: &AgentRef, id: &str) -> Result<Arc<Job>, ShellError> {
    list_of(agent).jobs.lock().iter().find(|job| job.id == id).cloned().ok_or_else(|| ShellError::NoJob(id.to_owned()))
}

pub(super) struct JobBoard {
    pub agents: Arc<dyn Agents>,
    pub bus: Arc<Bus>,
    pub secrets: Arc<dyn Secrets>,
}

impl JobBoard {
    pub(super) fn has_room(&self, agent: &AgentRef) -> bool {
        list_of(agent).jobs.lock().iter().filter(|job| !job.execution.now().is_over).count() < MOST_RUNNING
    }

    /// `is_announced`: whether the model wants to hear of its end.
    pub(super) fn add(&self, agent: &AgentRef, command: &str, execution: Execution, is_announced: bool) -> String {
        let (list, root) = (list_of(agent), root_of(agent).clone());
        let id = format!("bash-{}", list.count.fetch_add(1, Ordering::Relaxed) + 1);
        let (mut progress, mut command) = (execution.progress(), command.to_owned());
        self.secrets.redact(&mut command);
        let watchers = AtomicUsize::new(usize::from(!is_announced));
        let job = Arc::new(Job { id: id.clone(), command, started: now(), ended: Mutex::default(), execution, watchers });
        let (weak, agent, bus) = (Arc::downgrade(&job), agent.clone(), self.bus.clone());
        let mut jobs = list.jobs.lock();
        if jobs.len() >= MOST_KEPT
            && let Some(oldest) = jobs.iter().position(|job| job.execution.now().is_over)
        {
            jobs.remove(oldest);
        }
        jobs.push(job);
        bus.stale("jobs", Some(root.id()));
        let open = (left_running(&agent), agent.keep_open());
        tokio::spawn(async move {
            while !progress.borrow_and_update().is_over && progress.changed().await.is_ok() {
                tokio::time::sleep(LIVE_INTERVAL).await;
                bus.stale("jobOutput", Some(root.id()));
            }
            let Some(job) = weak.upgrade() else { return };
            *job.ended.lock() = Some(now());
            bus.stale("jobs", Some(root.id()));
            if job.watchers.load(Ordering::Relaxed) == 0 {
                JOB_ENDED.emit(agent.ctx(), &JobEnded { agent: agent.clone(), job: job.summary() });
            }
            drop(open);
        });
        id
    }

    pub(super) fn list_for_user(&self, session: &str) -> Vec<JobSummary> {
        self.agents.get(session).map(|agent| self.list(&agent)).unwrap_or_default()
    }

    /// The end of its output, which stays unread for the model.
    pub(super) fn read_for_user(&self, session: &str, id: &str) -> Result<String, ShellError> {
        let mut text = plain(&self.find_for_user(session, id)?.execution.recent(0).0);
        self.secrets.redact(&mut text);
        Ok(text)
    }

    pub(super) async fn kill_for_user(&self, session: &str, id: &str) -> Result<(), ShellError> {
        self.find_for_user(session, id)?.execution.kill().await;
        Ok(())
    }

    fn find_for_user(&self, session: &str, id: &str) -> Result<Arc<Job>, ShellError> {
        find(&self.agents.get(session).ok_or_else(|| ShellError::NoJob(id.to_owned()))?, id)
    }
}

#[async_trait]
impl Jobs for JobBoard {
    fn list(&self, agent: &AgentRef) -> Vec<JobSummary> {
        list_of(agent).jobs.lock().iter().map(|job| job.summary()).collect()
    }

    async fn output(&self, agent: &AgentRef, id: &str, wait: Duration) -> Result<JobOutput, ShellError> {
        let job = find(agent, id)?;
        let _watcher = Watcher::new(&job);
        if !wait.is_zero() {
            // Running out of time is an answer too: the job's state says so.
            drop(tokio::time::timeout(wait, job.execution.until(|progress| progress.is_over)).await);
        }
        let (summary, (output, notes)) = (job.summary(), job.execution.take());
        Ok(JobOutput { job: summary, output, notes })
    }

    async fn kill(&self, agent: &AgentRef, id: &str) -> Result<JobOutput, ShellError> {
        let job = find(agent, id)?;
        let _watcher = Watcher::new(&job);
        job.execution.kill().await;
        self.output(agent, id, Duration::ZERO).await
    }
}
