//! Shell commands, in the foreground and as jobs: the row `shell`.

pub(crate) mod capture;
mod execution;
pub(crate) mod hints;
mod jobs;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use execution::Execution;
use jobs::JobBoard;
use tokio_util::sync::CancellationToken;
use weft_contracts::agent::{AGENTS, AgentRef, root_of};
use weft_contracts::api::API;
use weft_contracts::bus::BUS;
use weft_contracts::policy::{Denial, Policy};
use weft_contracts::secrets::{SECRETS, Secrets};
use weft_contracts::shell::{Dialect, Finished, JOBS, LEFT_RUNNING, SHELL, Script, Shell, ShellError};
use weft_contracts::tool::Call;
use weft_kernel::{NoConfig, Plugin};
use weft_protocol::job::{KillJob, ListJobs, ReadJob};
use weft_protocol::permission::Need;

use crate::process::{LAUNCHER, Launch, Launcher, Streams};
use crate::rules::{Access, Rules};

/// How often a running command's output goes to the window.
pub(crate) const LIVE_INTERVAL: Duration = Duration::from_millis(80);
/// Linux's limit on one argument, less some room.
const LONGEST_COMMAND: usize = 120 << 10;

/// No one is there to page, edit or answer.
pub(crate) const UNATTENDED: [(&str, &str); 12] = [
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("PYTHONUNBUFFERED", "1"),
];

pub(crate) fn variables(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect()
}

pub(crate) fn plugin() -> Plugin {
    Plugin::new("shell", "Runs shell commands in the sandbox, and keeps background jobs.", |ctx, _: NoConfig| async move {
        let jobs = Arc::new(JobBoard { agents: ctx.get(AGENTS)?, bus: ctx.get(BUS)?, secrets: ctx.get(SECRETS)? });
        let api = ctx.get(API)?;
        api.handle(&ctx, &jobs, |jobs, list: ListJobs| async move { Ok(jobs.list_for_user(&list.session)) })?;
        api.handle(&ctx, &jobs, |jobs, read: ReadJob| async move { Ok(jobs.read_for_user(&read.session, &read.id)?) })?;
        api.handle(&ctx, &jobs, |jobs, kill: KillJob| async move { Ok(jobs.kill_for_user(&kill.session, &kill.id).await?) })?;
        ctx.provide(SHELL, Arc::new(Commands { launcher: ctx.get(LAUNCHER)?, jobs: jobs.clone() }))?;
        ctx.provide(JOBS, jobs)?;
        Ok(())
    })
    .inject(AGENTS)
    .inject(API)
    .inject(BUS)
    .inject(SECRETS)
    .inject(LAUNCHER)
    .provides(SHELL)
    .provides(JOBS)
}

/// Where to start a command, as the command will see it.
pub(crate) fn working_folder(rules: &Rules, written: Option<&str>) -> Result<PathBuf, ShellError> {
    let workspace = &rules.policy.workspace;
    let Some(written) = written.filter(|written| !written.is_empty()) else {
        return workspace.is_dir().then(|| workspace.clone()).ok_or_else(|| ShellError::NoWorkspace(workspace.clone()));
    };
    let place = rules.read(written)?;
    if !place.real.is_dir() && place.real != rules.temp {
        return Err(ShellError::NoFolder { path: place.shown, workspace: workspace.clone() });
    }
    Ok(if rules.is_confined() || !place.real.is_dir() { place.shown } else { place.real })
}

/// Held for as long as a job or a terminal runs. It keeps the session open.
pub(crate) fn left_running(agent: &AgentRef) -> impl Send + use<> {
    let is_over = CancellationToken::new();
    LEFT_RUNNING.emit(agent.ctx(), &(agent.clone(), is_over.clone()));
    (root_of(agent).keep_open(), is_over.drop_guard())
}

pub(crate) fn show(call: &Call, secrets: &dyn Secrets, output: &str) {
    let mut text = capture::plain(output);
    secrets.redact(&mut text);
    if !text.is_empty() {
        call.print(&text);
    }
}

struct Commands {
    launcher: Arc<Launcher>,
    jobs: Arc<JobBoard>,
}

impl Commands {
    async fn execute(&self, call: &Call, script: &Script<'_>, in_background: bool) -> Result<Execution, ShellError> {
        if script.text.len() > LONGEST_COMMAND {
            return Err(ShellError::TooLong(LONGEST_COMMAND));
        }
        let rules = self.launcher.book.rules(&call.policy);
        let cwd = working_folder(&rules, script.workdir)?;
        let program: &[&str] = match script.dialect {
            Dialect::Bash => &["bash", "-c"],
            Dialect::PowerShell => &["pwsh", "-NoLogo", "-NoProfile", "-NonInteractive", "-Command"],
        };
        let mut env = variables(&UNATTENDED);
        env.push(("PWD".to_owned(), cwd.display().to_string()));
        let argv = program.iter().chain([&script.text]).map(|word| (*word).to_owned()).collect();
        let launch = Launch { argv, cwd, env, rules: Some(rules.clone()), streams: Streams::Merged };
        let (process, pipes) = self.launcher.launch(launch).await.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => io::Error::other(format!("{} is not on PATH", program[0])),
            _ => error,
        })?;
        Ok(Execution::follow(process, pipes, rules, script.output_limit, in_background))
    }
}

#[async_trait]
impl Shell for Commands {
    fn lacks(&self, policy: &Policy) -> Option<Need> {
        let rules = self.launcher.book.rules(policy);
        (rules.is_confined() && !self.launcher.runner.can_enforce(&rules)).then_some(Need::Unconfined)
    }

    fn folder(&self, policy: &Policy, written: &str) -> Result<PathBuf, Denial> {
        let rules = self.launcher.book.rules(policy);
        let path = rules.locate_outside(written.as_ref());
        if rules.is_confined() && rules.access(&path) >= Access::Protected {
            let text = format!("The sandbox keeps {} from every command, whatever folder is granted.", path.display());
            return Err(Denial { text, need: Some(Need::Unconfined) });
        }
        Ok(path)
    }

    async fn run(&self, call: &Call, script: Script<'_>, timeout: Duration) -> Result<Finished, ShellError> {
        let execution = self.execute(call, &script, false).await?;
        let live = async {
            let (mut progress, mut offset) = (execution.progress(), 0);
            loop {
                tokio::time::sleep(LIVE_INTERVAL).await;
                drop(progress.wait_for(|progress| progress.printed > offset).await);
                let (text, next) = execution.recent(offset);
                offset = next;
                show(call, &*self.jobs.secrets, &text);
            }
        };
        let timed_out = tokio::select! {
            exit = tokio::time::timeout(timeout, execution.until(|progress| progress.code.is_some() || progress.is_over)) => exit.is_err(),
            never = live => never,
        };
        if timed_out {
            execution.kill().await;
        }
        let (progress, (output, notes)) = (execution.now(), execution.take());
        let job = (!progress.is_over).then(|| self.jobs.add(&call.agent, script.text, execution, false));
        Ok(Finished { output, code: progress.code, timed_out, notes, job })
    }

    async fn start(&self, call: &Call, script: Script<'_>) -> Result<String, ShellError> {
        if !self.jobs.has_room(&call.agent) {
            return Err(ShellError::TooManyJobs(jobs::MOST_RUNNING));
        }
        Ok(self.jobs.add(&call.agent, script.text, self.execute(call, &script, true).await?, true))
    }
}
