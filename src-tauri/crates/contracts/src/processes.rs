//! Long-lived child programs that speak over their standard streams: MCP servers, language servers, other agents.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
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

/// The end of what a program printed on its standard error, kept to explain a failure.
#[derive(Default)]
pub struct StderrTail(Mutex<Vec<u8>>);

impl StderrTail {
    const KEPT_BYTES: usize = 16 << 10;
    const QUOTED_BYTES: usize = 1000;
    /// The rest between reads, so that a flood slows its writer and not Weft.
    const PAUSE: Duration = Duration::from_millis(20);

    /// Starts afresh, and reads in the background until the stream ends.
    pub fn follow(self: &Arc<Self>, mut stderr: Box<dyn AsyncRead + Send + Unpin>, changed: impl Fn() + Send + 'static) {
        let tail = self.clone();
        tail.0.lock().clear();
        tokio::spawn(async move {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(read @ 1..) = stderr.read(&mut buffer).await {
                tail.add(&buffer[..read]);
                changed();
                tokio::time::sleep(Self::PAUSE).await;
            }
        });
    }

    fn add(&self, bytes: &[u8]) {
        let mut kept = self.0.lock();
        kept.extend_from_slice(bytes);
        let excess = kept.len().saturating_sub(Self::KEPT_BYTES);
        kept.drain(..excess);
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock()).into_owned()
    }

    /// A sentence to add to the message about a program that has just ended, or nothing.
    pub async fn last_words(&self) -> String {
        tokio::time::sleep(Self::PAUSE * 3).await;
        let text = self.text();
        let words = text[text.ceil_char_boundary(text.len().saturating_sub(Self::QUOTED_BYTES))..].trim();
        if words.is_empty() { String::new() } else { format!(" It printed:\n{words}") }
    }
}
