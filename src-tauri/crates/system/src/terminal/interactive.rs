//! One interactive program, and what its terminal has shown.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use weft_contracts::shell::ShellError;
use weft_contracts::terminals::{Screen, Wait};
use weft_protocol::terminal::{TerminalOutput, TerminalSummary};

use super::pty::{COLUMNS, Pty, ROWS};
use crate::process::{Launch, Launcher, Process, Streams};
use crate::rules::Rules;
use crate::shell::capture::{Tail, plain};
use crate::shell::hints::boundary_met;
use crate::shell::variables;

const KEPT_BYTES: usize = 256 << 10;
/// What the model gets of a long stretch of output is its end.
const MOST_LINES: usize = 400;
const QUIET: Duration = Duration::from_millis(400);
const BURST: Duration = Duration::from_millis(8);
const LONGEST_POLL: Duration = Duration::from_secs(20);
const TYPING_LIMIT: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, Default)]
struct Progress {
    printed: u64,
    exit_code: Option<i32>,
}

struct Shown {
    output: Tail,
    /// How far the model has read.
    read: u64,
    /// The screen as of `read`. It is brought up to date only when the model looks, so a flood costs no drawing.
    screen: vt100::Parser,
}

pub(super) struct Terminal {
    pub id: String,
    pub rules: Arc<Rules>,
    pub pty: Pty,
    command: String,
    shown: Mutex<Shown>,
    progress: watch::Sender<Progress>,
    /// Asks the task that owns the process to ready the sandbox for some input, or to check it afterwards.
    errands: tokio::sync::mpsc::UnboundedSender<Errand>,
    pub stop: CancellationToken,
}

struct Errand {
    typed: Option<String>,
    notes: tokio::sync::oneshot::Sender<Vec<String>>,
}

impl Terminal {
    /// Gives the terminal, and the future that runs until its program is gone.
    pub(super) async fn open(
        launcher: &Launcher,
        rules: Arc<Rules>,
        id: String,
        command: Option<&str>,
        cwd: PathBuf,
    ) -> Result<(Arc<Self>, impl Future<Output = ()> + use<>), ShellError> {
        let (pty, theirs) = Pty::open()?;
        let argv = command.map_or(vec!["bash", "--noprofile", "--norc", "-i"], |command| vec!["bash", "-c", command]);
        let env = variables(&[
            ("TERM", "xterm-256color"),
            ("PS1", r"\W \$ "),
            ("HISTFILE", ""),
            ("PAGER", "cat"),
            ("GIT_PAGER", "cat"),
        ]);
        let argv = argv.into_iter().map(str::to_owned).collect();
        let launch = Launch { argv, cwd, env, rules: Some(rules.clone()), streams: Streams::Terminal(theirs) };
        let (process, _) = launcher.launch(launch).await?;
        let (errands, requests) = tokio::sync::mpsc::unbounded_channel();
        let shown = Mutex::new(Shown { output: Tail::new(KEPT_BYTES), read: 0, screen: vt100::Parser::new(ROWS, COLUMNS, 0) });
        let (command, progress, stop) =
            (command.unwrap_or("bash").to_owned(), watch::Sender::default(), CancellationToken::new());
        let terminal = Arc::new(Self { id, rules, pty, command, shown, progress, errands, stop });
        Ok((terminal.clone(), terminal.drive(process, requests)))
    }

    async fn drive(self: Arc<Self>, mut process: Process, mut errands: tokio::sync::mpsc::UnboundedReceiver<Errand>) {
        let (mut buffer, mut is_open) = (vec![0; 16 << 10], true);
        let code = loop {
            tokio::select! {
                has_more = self.read(&mut buffer), if is_open => is_open = has_more,
                Some(errand) = errands.recv() => {
                    let notes = match errand.typed {
                        Some(typed) => {
                            process.before(&typed).await;
                            Vec::new()
                        }
                        None => process.after(true).await,
                    };
                    // The call may have been stopped meanwhile.
                    drop(errand.notes.send(notes));
                }
                exit = process.exit() => break exit.ok().map(|exit| exit.code),
                () = self.stop.cancelled() => break None,
            }
        };
        process.kill().await;
        drop(tokio::time::timeout(QUIET, async { while self.read(&mut buffer).await {} }).await);
        for note in process.after(true).await {
            self.print(format!("\r\n[{note}]\r\n").as_bytes());
        }
        self.progress.send_modify(|progress| progress.exit_code = Some(code.unwrap_or(128 + libc::SIGKILL)));
    }

    async fn read(&self, buffer: &mut [u8]) -> bool {
        let count = self.pty.read(buffer).await;
        self.print(&buffer[..count]);
        count > 0
    }

    fn print(&self, bytes: &[u8]) {
        let mut shown = self.shown.lock();
        shown.output.push(bytes);
        self.progress.send_modify(|progress| progress.printed = shown.output.end());
    }

    pub(super) fn summary(&self) -> TerminalSummary {
        TerminalSummary { id: self.id.clone(), command: self.command.clone(), exit_code: self.progress.borrow().exit_code }
    }

    pub(super) async fn close(&self) {
        self.stop.cancel();
        self.until(Duration::MAX, |_| false).await;
    }

    /// Whether the condition came true before the program ended or time ran out.
    async fn until(&self, limit: Duration, condition: impl Fn(&Progress) -> bool) -> bool {
        let mut progress = self.progress.subscribe();
        let met =
            tokio::time::timeout(limit, progress.wait_for(|progress| progress.exit_code.is_some() || condition(progress))).await;
        met.is_ok_and(|progress| progress.is_ok_and(|progress| progress.exit_code.is_none()))
    }

    async fn errand(&self, typed: Option<&str>) -> Vec<String> {
        let (notes, answer) = tokio::sync::oneshot::channel();
        // With the program gone there is nothing to ready or check, and the answer is empty.
        drop(self.errands.send(Errand { typed: typed.map(str::to_owned), notes }));
        answer.await.unwrap_or_default()
    }

    pub(super) async fn type_in(&self, text: &str) -> Result<(), ShellError> {
        let refused = |cause| ShellError::Terminal { id: self.id.clone(), cause };
        if self.progress.borrow().exit_code.is_some() {
            return Err(refused("its program has ended"));
        }
        let written = tokio::time::timeout(TYPING_LIMIT, self.pty.write(text.as_bytes())).await;
        written.ok().and_then(Result::ok).ok_or_else(|| refused("its program is not reading its input"))
    }

    pub(super) async fn exchange(&self, text: Option<&str>, wait: Wait<'_>) -> Result<Screen, ShellError> {
        let mut from = self.shown.lock().read;
        if let Some(text) = text {
            self.errand(Some(text)).await;
            from = self.progress.borrow().printed;
            self.type_in(text).await?;
        }
        let is_settled = tokio::time::timeout(wait.limit, self.settle(from, wait.text, text.unwrap_or_default())).await.is_ok();
        let mut notes = self.errand(None).await;
        notes.extend(wait.text.filter(|_| !is_settled).map(|text| format!("{text:?} did not appear within {:?}.", wait.limit)));
        let (exit_code, text) = (self.progress.borrow().exit_code, self.shown.lock().take());
        notes.extend(boundary_met(&self.rules, &text, false));
        Ok(Screen { text, exit_code, notes })
    }

    async fn settle(&self, from: u64, awaited: Option<&str>, typed: &str) {
        let mut seen = from;
        while self.until(if awaited.is_none() && seen > from { QUIET } else { Duration::MAX }, |now| now.printed > seen).await {
            seen = self.progress.borrow().printed;
            if let Some(awaited) = awaited {
                let printed = plain(&self.shown.lock().output.text_since(from).0);
                // The echo of what was typed is no answer.
                if printed.replacen(typed.trim_end(), "", 1).contains(awaited) {
                    return;
                }
                tokio::time::sleep(BURST).await;
            }
        }
    }

    pub(super) async fn read_for_user(&self, from: Option<u64>) -> TerminalOutput {
        if let Some(from) = from {
            self.until(LONGEST_POLL, |now| now.printed > from).await;
            // Gathers a burst into one reply, and keeps half a character from being asked for in a loop.
            tokio::time::sleep(BURST).await;
        }
        let from = from.unwrap_or(0);
        let is_over = self.progress.borrow().exit_code.is_some();
        let (text, next) = self.shown.lock().output.text_since(from);
        TerminalOutput { text, next, is_over }
    }

    pub(super) fn resize(&self, rows: u16, columns: u16) -> std::io::Result<()> {
        let (rows, columns) = (rows.clamp(2, 200), columns.clamp(20, 400));
        self.shown.lock().screen.screen_mut().set_size(rows, columns);
        self.pty.resize(rows, columns)
    }
}

impl Shown {
    /// What is new since the last time, from the line that the cursor was on; or the whole screen of a program that draws one.
    fn take(&mut self) -> String {
        let (unread, next) = self.output.text_since(self.read);
        if unread.is_empty() {
            return unread;
        }
        self.read = next;
        let before = self.screen.screen();
        let ((rows, columns), (row, column), was_drawn) = (before.size(), before.cursor_position(), before.alternate_screen());
        let prompt = before.contents_between(row, 0, row, column);
        self.screen.process(unread.as_bytes());
        if was_drawn || self.screen.screen().alternate_screen() {
            return self.screen.screen().contents();
        }
        let lines: usize = unread.split('\n').map(|line| 1 + line.len() / usize::from(columns)).sum();
        let mut page = vt100::Parser::new(lines.min(MOST_LINES) as u16 + rows, columns, 0);
        page.process(format!("{prompt}\x1b[{}G{unread}", column + 1).as_bytes());
        let is_cut = page.screen().cursor_position().0 + 1 == page.screen().size().0;
        format!("{}{}", if is_cut { "[earlier lines are left out]\n" } else { "" }, page.screen().contents())
    }
}
