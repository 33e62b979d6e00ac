//! Shell commands under a call's policy, and the jobs that outlive their call.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;
use weft_kernel::{Emit, Key};
use weft_protocol::job::JobSummary;
use weft_protocol::permission::Need;

use crate::agent::AgentRef;
use crate::policy::{Denial, Policy};
use crate::tool::Call;

pub const SHELL: Key<dyn Shell> = Key::new("shell");

pub const JOBS: Key<dyn Jobs> = Key::new("jobs");

/// A job ended, and no call of the model's was there to see it.
pub const JOB_ENDED: Emit<JobEnded> = Emit::new("job/ended");

/// A job or a terminal has begun, and may change files between calls. The token is cancelled when it is over.
pub const LEFT_RUNNING: Emit<(AgentRef, CancellationToken)> = Emit::new("shell/left-running");

#[async_trait]
pub trait Shell: Send + Sync {
    /// What every command needs under this policy, because this machine cannot enforce it.
    fn lacks(&self, policy: &Policy) -> Option<Need>;

    /// The real path of a folder that the model asks for, if a grant could open it.
    fn folder(&self, policy: &Policy, written: &str) -> Result<PathBuf, Denial>;

    /// Returns when the shell exits; what it leaves running becomes a job. Dropping the future kills all that it started.
    async fn run(&self, call: &Call, script: Script<'_>, timeout: Duration) -> Result<Finished, ShellError>;

    /// Starts a job, and gives its id.
    async fn start(&self, call: &Call, script: Script<'_>) -> Result<String, ShellError>;
}

#[derive(Debug, Clone, Copy)]
pub struct Script<'a> {
    pub dialect: Dialect,
    pub text: &'a str,
    /// As the model wrote it; the workspace when absent.
    pub workdir: Option<&'a str>,
    /// The bytes of output to keep. The rest goes to a spill file.
    pub output_limit: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Bash,
    PowerShell,
}

#[derive(Debug, Clone, Default)]
pub struct Finished {
    /// Both streams, in the order written.
    pub output: String,
    /// `None` if it was stopped.
    pub code: Option<i32>,
    pub timed_out: bool,
    /// What the sandbox has to tell the model.
    pub notes: Vec<String>,
    /// The job that holds what it left running.
    pub job: Option<String>,
}

#[async_trait]
pub trait Jobs: Send + Sync {
    fn list(&self, agent: &AgentRef) -> Vec<JobSummary>;

    /// What a job printed since the last time, after waiting this long at most for its end.
    async fn output(&self, agent: &AgentRef, id: &str, wait: Duration) -> Result<JobOutput, ShellError>;

    async fn kill(&self, agent: &AgentRef, id: &str) -> Result<JobOutput, ShellError>;
}

#[derive(Debug, Clone)]
pub struct JobOutput {
    pub job: JobSummary,
    pub output: String,
    pub notes: Vec<String>,
}

#[derive(Clone)]
pub struct JobEnded {
    /// The agent that started it.
    pub agent: AgentRef,
    pub job: JobSummary,
}

#[derive(Debug, thiserror::Error)]
pub enum ShellError {
    #[error(transparent)]
    Denied(#[from] Denial),
    #[error("The command could not be started: {0}.")]
    Start(#[from] io::Error),
    #[error("There is no folder {}. Leave workdir out to start in {}.", path.display(), workspace.display())]
    NoFolder { path: PathBuf, workspace: PathBuf },
    #[error("The workspace {} no longer exists. Tell the user.", .0.display())]
    NoWorkspace(PathBuf),
    #[error("A command can be {0} bytes long at most. Write it to a file, and run that.")]
    TooLong(usize),
    #[error("There is no job {0}. job_list shows the jobs; none outlives a restart of Weft.")]
    NoJob(String),
    #[error("{0} jobs are running, which is the limit. Wait for one, or end one with job_kill.")]
    TooManyJobs(usize),
    #[error("There is no terminal {0}. terminal_list shows the terminals; none outlives a restart of Weft.")]
    NoTerminal(String),
    #[error("{0} terminals are open, which is the limit. Close one with terminal_close.")]
    TooManyTerminals(usize),
    #[error("That did not reach {id}: {cause}.")]
    Terminal { id: String, cause: &'static str },
}
