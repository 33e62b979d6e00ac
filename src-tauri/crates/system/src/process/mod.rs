//! Starting programs, inside the sandbox or outside it: the row `sandbox`.

mod environment;
#[cfg(not(unix))]
mod plain;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use environment::Environment;
#[cfg(not(unix))]
pub(crate) use plain::{Process, Runner};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};
use weft_contracts::api::API;
use weft_contracts::home::HOME;
use weft_contracts::processes::{Child, PROCESSES, ProcessHandle, Processes, Program};
use weft_contracts::secrets::SECRETS;
use weft_contracts::spill::SPILL;
use weft_kernel::{Key, Plugin};
use weft_protocol::sandbox::{GetSandboxStatus, SandboxKind};

use crate::rules::{RULES, RuleBook, Rules};
#[cfg(unix)]
pub(crate) use crate::sandbox::{Process, Runner};
use crate::spill::SpillFiles;

pub(crate) const LAUNCHER: Key<Launcher> = Key::new("sandbox");

#[derive(Deserialize, JsonSchema)]
struct Config {
    /// Use only this one: bubblewrap, landlock, seatbelt, or none to ask before each command. The best that works by default.
    #[schemars(with = "Option<String>")]
    backend: Option<SandboxKind>,
}

pub(crate) fn plugin() -> Plugin {
    Plugin::new("sandbox", "Confines commands and file tools to what the permission allows.", |ctx, config: Config| async move {
        let (home, runner) = (ctx.get(HOME)?, Arc::new(Runner::new(config.backend)));
        let probing = runner.clone();
        let book = Arc::new(RuleBook::new(home.clone(), Arc::new(move || probing.status().kind == SandboxKind::Bubblewrap)));
        let environment = Environment::new(home.clone(), ctx.get(SECRETS)?);
        let launcher = Arc::new(Launcher { book: book.clone(), runner: runner.clone(), environment });
        ctx.get(API)?.handle(&ctx, &runner, |runner, _: GetSandboxStatus| async move {
            Ok(tokio::task::spawn_blocking(move || runner.status()).await?)
        })?;
        ctx.provide(SPILL, Arc::new(SpillFiles(book.clone())))?;
        ctx.provide(RULES, book)?;
        ctx.provide(PROCESSES, launcher.clone())?;
        ctx.provide(LAUNCHER, launcher)?;
        ctx.effect("sandboxes", async move { runner.close().await })?;
        Ok(())
    })
    .inject(API)
    .inject(HOME)
    .inject(SECRETS)
    .provides(SPILL)
    .provides(RULES)
    .provides(PROCESSES)
    .provides(LAUNCHER)
}

pub(crate) struct Launch {
    pub argv: Vec<String>,
    pub cwd: PathBuf,
    /// Added to the user's own.
    pub env: Vec<(String, String)>,
    /// `None` for a program of no session, which is not confined.
    pub rules: Option<Arc<Rules>>,
    pub streams: Streams,
}

pub(crate) enum Streams {
    /// No input, and both outputs in the order written, as `stdout`.
    Merged,
    Piped,
    #[cfg(unix)]
    Terminal(std::os::fd::OwnedFd),
}

pub(crate) struct Pipes {
    pub stdin: Box<dyn AsyncWrite + Send + Unpin>,
    pub stdout: Box<dyn AsyncRead + Send + Unpin>,
    pub stderr: Box<dyn AsyncRead + Send + Unpin>,
}

impl Default for Pipes {
    fn default() -> Self {
        Self { stdin: Box::new(tokio::io::sink()), stdout: Box::new(tokio::io::empty()), stderr: Box::new(tokio::io::empty()) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Exit {
    /// 128 plus the signal for a program that was killed.
    pub code: i32,
    /// Whether processes that it started still run.
    pub lingers: bool,
}

pub(crate) struct Launcher {
    pub book: Arc<RuleBook>,
    pub runner: Arc<Runner>,
    environment: Environment,
}

impl Launcher {
    pub(crate) async fn launch(&self, mut launch: Launch) -> io::Result<(Process, Pipes)> {
        let rules = launch.rules.clone();
        let mut env = self.environment.for_child(rules.as_deref()).await;
        env.append(&mut launch.env);
        let started = self.runner.spawn(Launch { env, ..launch }).await;
        // Only now are the twins that this session needs marked as in use.
        rules.inspect(|rules| crate::spill::sweep_once(rules));
        started
    }
}

#[async_trait]
impl Processes for Launcher {
    async fn spawn(&self, Program { argv, cwd, env, policy }: Program) -> io::Result<Child> {
        let rules = policy.map(|policy| self.book.rules(&policy));
        let (process, Pipes { stdin, stdout, stderr }) =
            self.launch(Launch { argv, cwd, env, rules, streams: Streams::Piped }).await?;
        Ok(Child { stdin, stdout, stderr, handle: Box::new(Handle { process, code: None }) })
    }
}

struct Handle {
    process: Process,
    code: Option<i32>,
}

#[async_trait]
impl ProcessHandle for Handle {
    async fn wait(&mut self) -> io::Result<i32> {
        let code = match self.code {
            Some(code) => code,
            None => self.process.exit().await?.code,
        };
        Ok(*self.code.insert(code))
    }
}

/// The child gets a session of its own: no terminal to read or type into, and none of the signals that Weft's group gets.
#[cfg(unix)]
pub(crate) fn detach_from_terminal(command: &mut tokio::process::Command) {
    // SAFETY: it makes one system call and allocates nothing.
    unsafe { command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) };
}
