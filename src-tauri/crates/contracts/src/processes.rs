//! Long-lived child programs that speak over their standard streams: MCP servers, language servers, other agents.

use std::io;
use std::path::PathBuf;

use async_trait::async_trait;
use tokio::io::{AsyncRead, AsyncWrite};
use weft_kernel::Key;

use crate::policy::Policy;

pub const PROCESSES: Key<dyn Processes> = Key::new("processes");

#[async_trait]
pub trait Processes: Send + Sync {
    /// The child gets the login shell's PATH and no provider key. Its whole tree dies with its handle, and with Weft.
    async fn spawn(&self, program: Program) -> io::Result<Child>;
}

#[derive(Debug, Clone)]
pub struct Program {
    pub argv: Vec<String>,
    pub cwd: PathBuf,
    pub env: Vec<(String, String)>,
    /// The sandbox to run in; `None` is unconfined.
    pub policy: Option<Policy>,
}

pub struct Child {
    pub stdin: Box<dyn AsyncWrite + Send + Unpin>,
    pub stdout: Box<dyn AsyncRead + Send + Unpin>,
    pub stderr: Box<dyn AsyncRead + Send + Unpin>,
    pub handle: Box<dyn ProcessHandle>,
}

/// Dropping it kills the process and all that it started.
#[async_trait]
pub trait ProcessHandle: Send + Sync {
    /// The exit code; 128 plus the signal for a process that was killed.
    async fn wait(&mut self) -> io::Result<i32>;
}
