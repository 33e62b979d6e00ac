//! Running programs where Weft has no sandbox, which is Windows. Each command asks first.

use std::io;
use std::process::Stdio;

use tokio::process::{Child, Command};
use weft_protocol::sandbox::{SandboxKind, SandboxStatus};

use super::{Exit, Launch, Pipes, Streams};
use crate::rules::Rules;

pub(crate) struct Runner;

impl Runner {
    pub(crate) fn new(_: Option<SandboxKind>) -> Self {
        Self
    }

    pub(crate) fn status(&self) -> SandboxStatus {
        SandboxStatus { kind: SandboxKind::None, problem: Some("Weft has no sandbox for this platform".to_owned()) }
    }

    pub(crate) fn can_enforce(&self, _: &Rules) -> bool {
        false
    }

    pub(crate) async fn close(&self) {}

    pub(crate) async fn spawn(&self, launch: Launch) -> io::Result<(Process, Pipes)> {
        if launch.rules.is_some_and(|rules| rules.is_confined()) {
            return Err(io::Error::other("no sandbox can be had here, and the user has not allowed this to run without one"));
        }
        let (program, arguments) = launch.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let stdin = if matches!(launch.streams, Streams::Piped) { Stdio::piped() } else { Stdio::null() };
        let mut command = Command::new(program);
        command.args(arguments).current_dir(launch.cwd).env_clear().envs(launch.env);
        let mut child = command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let mut pipes = Pipes::default();
        if let Some(stdin) = child.stdin.take() {
            pipes.stdin = Box::new(stdin);
        }
        if let (Some(stdout), Some(stderr)) = (child.stdout.take(), child.stderr.take()) {
            (pipes.stdout, pipes.stderr) = (Box::new(stdout), Box::new(stderr));
        }
        Ok((Process(child), pipes))
    }
}

pub(crate) struct Process(Child);

impl Process {
    pub(crate) async fn exit(&mut self) -> io::Result<Exit> {
        Ok(Exit { code: self.0.wait().await?.code().unwrap_or(1), lingers: false })
    }

    pub(crate) async fn gone(&mut self) {}

    pub(crate) async fn kill(&mut self) {
        self.kill_tree();
    }

    pub(crate) async fn after(&mut self, _: bool) -> Vec<String> {
        Vec::new()
    }

    fn kill_tree(&self) {
        let Some(pid) = self.0.id() else { return };
        let mut command = std::process::Command::new("taskkill");
        if let Err(error) =
            command.args(["/T", "/F", "/PID", &pid.to_string()]).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
        {
            log::warn!("process {pid} could not be ended: {error}");
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill_tree();
    }
}
