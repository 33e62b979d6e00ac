//! Programs on pseudo-terminals, inside the sandbox: interactive ones, and a shell that lasts between calls.

use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use weft_kernel::Key;
use weft_protocol::permission::Need;
use weft_protocol::terminal::TerminalSummary;

use crate::agent::AgentRef;
use crate::shell::{Finished, ShellError};
use crate::tool::Call;

pub const TERMINALS: Key<dyn Terminals> = Key::new("terminals");

#[async_trait]
pub trait Terminals: Send + Sync {
    /// Runs a command in the agent's lasting bash, which is replaced when it has exited or the call's policy is another.
    async fn run(&self, call: &Call, command: &str, timeout: Duration, output_limit: usize) -> Result<Finished, ShellError>;

    /// Starts a command or, with none, a shell, and gives the terminal's id.
    async fn open(&self, call: &Call, command: Option<&str>, workdir: Option<&str>) -> Result<String, ShellError>;

    /// Types `text`, if any, and gives what was printed since the last time.
    async fn exchange(&self, call: &Call, id: &str, text: Option<&str>, wait: Wait<'_>) -> Result<Screen, ShellError>;

    /// Signals what runs in the foreground.
    fn signal(&self, agent: &AgentRef, id: &str, signal: TerminalSignal) -> Result<(), ShellError>;

    fn list(&self, agent: &AgentRef) -> Vec<TerminalSummary>;

    async fn close(&self, agent: &AgentRef, id: &str) -> Result<(), ShellError>;

    /// What typing into a terminal needs: all that it was opened with.
    fn needs(&self, call: &Call, id: &str) -> Result<Vec<Need>, ShellError>;
}

/// Until the program ends, time runs out, or `text` appears. With no `text`, until it has printed something and gone quiet.
#[derive(Debug, Clone, Copy)]
pub struct Wait<'a> {
    pub text: Option<&'a str>,
    pub limit: Duration,
}

#[derive(Debug, Clone)]
pub struct Screen {
    /// As a terminal would show it.
    pub text: String,
    pub exit_code: Option<i32>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
pub enum TerminalSignal {
    #[serde(rename = "SIGINT", alias = "INT")]
    Interrupt,
    #[serde(rename = "SIGTERM", alias = "TERM")]
    Terminate,
    #[serde(rename = "SIGKILL", alias = "KILL")]
    Kill,
    #[serde(rename = "SIGHUP", alias = "HUP")]
    HangUp,
    #[serde(rename = "SIGTSTP", alias = "TSTP")]
    Suspend,
}
