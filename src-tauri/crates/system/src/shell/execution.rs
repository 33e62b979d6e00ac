//! A command from its start until the last process that it started is gone.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::capture::{Capture, Tail};
use super::hints::boundary_met;
use crate::process::{Pipes, Process};
use crate::rules::Rules;

const RECENT_BYTES: usize = 32 << 10;
/// How long output may still come once the command has exited: briefly if what it left running holds the pipe open.
const DRAIN: Duration = Duration::from_millis(20);
const LONGEST_DRAIN: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Progress {
    /// The command's own exit code.
    pub code: Option<i32>,
    /// Whether all its processes are gone. With no `code`, it was killed.
    pub is_over: bool,
    pub printed: u64,
}

struct Output {
    unread: Capture,
    recent: Tail,
    notes: Vec<String>,
}

/// Dropping it kills the command.
pub(super) struct Execution {
    rules: Arc<Rules>,
    output: Arc<Mutex<Output>>,
    progress: watch::Receiver<Progress>,
    stop: CancellationToken,
    _stop_on_drop: DropGuard,
}

impl Execution {
    pub(super) fn follow(process: Process, pipes: Pipes, rules: Arc<Rules>, limit: usize, in_background: bool) -> Self {
        let output = Output { unread: Capture::new(rules.clone(), limit), recent: Tail::new(RECENT_BYTES), notes: Vec::new() };
        let (output, (sender, progress), stop) =
            (Arc::new(Mutex::new(output)), watch::channel(Progress::default()), CancellationToken::new());
        tokio::spawn(drive(process, pipes, output.clone(), sender, stop.clone(), in_background));
        Self { rules, output, progress, _stop_on_drop: stop.clone().drop_guard(), stop }
    }

    pub(super) fn progress(&self) -> watch::Receiver<Progress> {
        self.progress.clone()
    }

    pub(super) fn now(&self) -> Progress {
        *self.progress.borrow()
    }

    pub(super) async fn until(&self, condition: impl FnMut(&Progress) -> bool) -> Progress {
        // The sender goes only when all is over.
        drop(self.progress().wait_for(condition).await);
        self.now()
    }

    pub(super) async fn kill(&self) {
        self.stop.cancel();
        self.until(|progress| progress.is_over).await;
    }

    pub(super) fn recent(&self, offset: u64) -> (String, u64) {
        self.output.lock().recent.text_since(offset)
    }

    /// The output since the last time, and what the model should know with it.
    pub(super) fn take(&self) -> (String, Vec<String>) {
        let mut output = self.output.lock();
        let (text, mut notes) = (output.unread.take(), std::mem::take(&mut output.notes));
        notes.extend(boundary_met(&self.rules, &text, self.now().code.is_some_and(|code| code != 0)));
        (text, notes)
    }
}

async fn drive(
    mut process: Process,
    pipes: Pipes,
    output: Arc<Mutex<Output>>,
    progress: watch::Sender<Progress>,
    stop: CancellationToken,
    in_background: bool,
) {
    let read = async |mut pipe: Box<dyn AsyncRead + Send + Unpin>| {
        let mut buffer = Vec::with_capacity(64 << 10);
        while pipe.read_buf(&mut buffer).await.is_ok_and(|count| count > 0) {
            let mut output = output.lock();
            output.unread.push(&buffer);
            output.recent.push(&buffer);
            progress.send_modify(|progress| progress.printed = output.recent.end());
            buffer.clear();
        }
    };
    let drained = CancellationToken::new();
    let reading = async {
        tokio::join!(read(pipes.stdout), read(pipes.stderr));
        drained.cancel();
        std::future::pending().await
    };
    let living = async {
        let drain = async |limit| drop(tokio::time::timeout(limit, drained.cancelled()).await);
        let exit = stop.run_until_cancelled(process.exit()).await;
        if let Some(Err(error)) = &exit {
            output.lock().notes.push(format!("The command was lost: {error}."));
        }
        let exit = exit.and_then(Result::ok);
        let lingers = exit.is_some_and(|exit| exit.lingers);
        if lingers {
            drain(DRAIN).await;
            let notes = process.after(in_background).await;
            output.lock().notes.extend(notes);
        }
        // A child that was about to end is no job.
        if lingers && futures::FutureExt::now_or_never(process.gone()).is_none() {
            progress.send_modify(|progress| progress.code = exit.map(|exit| exit.code));
            stop.run_until_cancelled(process.gone()).await;
        }
        if stop.is_cancelled() {
            process.kill().await;
        }
        drain(LONGEST_DRAIN).await;
        let notes = process.after(in_background || lingers).await;
        output.lock().notes.extend(notes);
        exit.map(|exit| exit.code).filter(|_| !stop.is_cancelled())
    };
    let code = tokio::select! {
        code = living => code,
        never = reading => never,
    };
    drop(process);
    progress.send_modify(|progress| (progress.code, progress.is_over) = (code, true));
}
