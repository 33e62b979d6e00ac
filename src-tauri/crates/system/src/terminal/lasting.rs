//! A bash that keeps its folder, variables and functions from one call to the next.
//!
//! A command reaches it in a file, since a terminal limits a line's length and acts on control characters. What is typed only
//! reads that file, and prints marks around the output.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bstr::ByteSlice;
use weft_contracts::secrets::Secrets;
use weft_contracts::shell::{Finished, ShellError};
use weft_contracts::tool::Call;
use weft_protocol::message::Message;

use super::pty::Pty;
use crate::process::{Launch, Launcher, Process, Streams};
use crate::rules::Rules;
use crate::shell::capture::{Capture, Tail};
use crate::shell::hints::boundary_met;
use crate::shell::{LIVE_INTERVAL, UNATTENDED, show, variables, working_folder};

/// How long an interrupted command has to give the shell back.
const RECOVERY: Duration = Duration::from_secs(2);
const LIVE_BYTES: usize = 16 << 10;
/// A mark is `ESC ] <nonce> ; <fields> BEL`.
const MARK_END: u8 = 7;
const LONGEST_MARK: usize = 8 << 10;

/// An agent's shell. It is taken out while a command runs, so a call that is dropped kills it.
#[derive(Default)]
pub(super) struct Slot(tokio::sync::Mutex<State>);

#[derive(Default)]
struct State {
    shell: Option<Bash>,
    cwd: Option<PathBuf>,
    /// Why the next shell is not the last one, until the model has been told.
    change: Option<&'static str>,
    has_run: bool,
}

impl Slot {
    pub(super) async fn run(
        &self,
        launcher: &Launcher,
        secrets: &dyn Secrets,
        call: &Call,
        command: Command<'_>,
    ) -> Result<Finished, ShellError> {
        let (mut state, rules) = (self.0.lock().await, launcher.book.rules(&call.policy));
        let mut notes = Vec::new();
        let is_result = |message: &Message| matches!(message, Message::Tool(result) if result.name == call.tool);
        if !std::mem::replace(&mut state.has_run, true) && call.agent.surface().messages().iter().any(is_result) {
            state.change = Some("The session was reopened");
        }
        // What was granted once must not outlast its call, so that call gets a shell of its own.
        let is_one_off = call.policy != call.agent.policy() && launcher.runner.can_enforce(&rules);
        let mut kept = if is_one_off { None } else { state.shell.take() };
        if kept.take_if(|shell| shell.rules.policy != call.policy).is_some() {
            state.change = Some("The sandbox changed");
        }
        let cwd = state.cwd.as_ref().and_then(|cwd| working_folder(&rules, cwd.to_str()).ok());
        let cwd = cwd.map_or_else(|| working_folder(&rules, None), Ok)?;
        let mut shell = match kept {
            Some(shell) => shell,
            None => Bash::start(launcher, rules.clone(), cwd.clone()).await?,
        };
        if is_one_off {
            notes.push("This ran in a shell of its own, without your variables.".to_owned());
        } else {
            notes.extend(
                state
                    .change
                    .replace("The last command was stopped")
                    .map(|change| format!("{change}, so this ran in a new shell.")),
            );
        }

        let mut output = Output::new(Capture::new(rules.clone(), command.output_limit), call, secrets);
        shell.process.before(command.text).await;
        let end = shell.run(&command, &mut output).await?;
        if !matches!(end, End::Prompt { .. }) {
            shell.process.kill().await;
        }
        notes.extend(shell.process.after(false).await);
        let mut finished = Finished { output: output.capture.take(), timed_out: output.timed_out, ..Finished::default() };
        let (shell, cwd) = match end {
            End::Prompt { code, cwd, was_deleted } => {
                finished.code = (!finished.timed_out).then_some(code);
                notes.extend(was_deleted.then(|| format!("The shell's folder was deleted, so it is now in {}.", cwd.display())));
                (Some(shell), Some(cwd))
            }
            End::Exited(code) => {
                finished.code = code;
                notes.push("The shell exited. The next command gets a new one, in the workspace.".to_owned());
                (None, None)
            }
            End::Stuck => {
                notes.push("It ignored the interrupt, so the shell was ended. The next command gets a new one.".to_owned());
                (None, Some(cwd))
            }
        };
        if !is_one_off {
            *state = State { shell, cwd, change: None, has_run: true };
        }
        notes.extend(boundary_met(&rules, &finished.output, finished.code != Some(0)));
        Ok(Finished { notes, ..finished })
    }
}

pub(super) struct Command<'a> {
    pub text: &'a str,
    pub timeout: Duration,
    pub output_limit: usize,
}

enum End {
    Prompt { code: i32, cwd: PathBuf, was_deleted: bool },
    Exited(Option<i32>),
    Stuck,
}

struct Output<'a> {
    capture: Capture,
    live: Tail,
    shown: u64,
    timed_out: bool,
    call: &'a Call,
    secrets: &'a dyn Secrets,
}

impl<'a> Output<'a> {
    fn new(capture: Capture, call: &'a Call, secrets: &'a dyn Secrets) -> Self {
        Self { capture, live: Tail::new(LIVE_BYTES), shown: 0, timed_out: false, call, secrets }
    }

    fn push(&mut self, bytes: &[u8]) {
        self.capture.push(bytes);
        self.live.push(bytes);
    }

    fn show(&mut self) {
        let (text, next) = self.live.text_since(self.shown);
        self.shown = next;
        show(self.call, self.secrets, &text);
    }
}

struct Bash {
    rules: Arc<Rules>,
    pty: Pty,
    process: Process,
    /// What has been read and may be the start of a mark.
    pending: Vec<u8>,
}

impl Bash {
    async fn start(launcher: &Launcher, rules: Arc<Rules>, cwd: PathBuf) -> Result<Self, ShellError> {
        use nix::sys::termios::{LocalFlags, OutputFlags, SetArg, tcgetattr, tcsetattr};
        let (pty, theirs) = Pty::open()?;
        let mut modes = tcgetattr(&theirs).map_err(std::io::Error::from)?;
        modes.local_flags.remove(LocalFlags::ECHO);
        modes.output_flags.remove(OutputFlags::ONLCR);
        tcsetattr(&theirs, SetArg::TCSANOW, &modes).map_err(std::io::Error::from)?;
        let mut env = variables(&UNATTENDED);
        // A prompt that a command sets, as activating a virtual environment does, would be printed into its output.
        env.extend(variables(&[("PS1", ""), ("PS2", ""), ("PROMPT_COMMAND", "{ PS1=; } 2>/dev/null"), ("HISTFILE", "")]));
        env.push(("WEFT_WORKSPACE".to_owned(), rules.policy.workspace.display().to_string()));
        let argv = ["bash", "--noprofile", "--norc", "--noediting", "+H", "-i"].map(str::to_owned).to_vec();
        let launch = Launch { argv, cwd, env, rules: Some(rules.clone()), streams: Streams::Terminal(theirs) };
        Ok(Self { rules, pty, process: launcher.launch(launch).await?.0, pending: Vec::new() })
    }

    async fn run(&mut self, command: &Command<'_>, output: &mut Output<'_>) -> std::io::Result<End> {
        crate::rules::make_private_folder(&self.rules.spill)?;
        let mut file = tempfile::Builder::new().prefix("command-").rand_bytes(12).tempfile_in(&self.rules.spill)?;
        file.write_all(command.text.as_bytes())?;
        let nonce = file.path().file_name().unwrap_or_default().display().to_string();
        let path = file.path().display().to_string().replace('\'', r"'\''");
        // The braces keep `set -x` from tracing what is not the model's.
        let finish = format!(
            r#"{{ _weft_gone=; [[ -d $PWD ]] || {{ _weft_gone=1; builtin cd -- "$WEFT_WORKSPACE"; }}; builtin printf '\033]{nonce};%s;%s;%s\a' "$_weft_code" "$_weft_gone" "$PWD" >/dev/tty; PS1=; }} 2>/dev/null"#
        );
        // Lines of their own: some errors make bash drop the rest of a line, and after an unclosed quote it misreads a brace.
        let finish = format!("_weft_code=$?\n{finish}\n");
        self.pty.write(format!("builtin eval -- \"$(<'{path}')\" </dev/null\n{finish}").as_bytes()).await?;

        let mark = format!("\x1b]{nonce};");
        if let Ok(end) = tokio::time::timeout(command.timeout, self.read_until(mark.as_bytes(), output)).await {
            return Ok(end);
        }
        output.timed_out = true;
        let recover = async {
            // The interrupt key also discards what was typed ahead.
            self.pty.write(b"\x03").await?;
            tokio::time::sleep(LIVE_INTERVAL).await;
            self.pty.write(format!("\n{finish}").as_bytes()).await?;
            Ok(self.read_until(mark.as_bytes(), output).await)
        };
        tokio::time::timeout(RECOVERY, recover).await.unwrap_or(Ok(End::Stuck))
    }

    async fn read_until(&mut self, mark: &[u8], output: &mut Output<'_>) -> End {
        let (mut buffer, mut live) =
            (vec![0; 16 << 10], tokio::time::interval_at(tokio::time::Instant::now() + LIVE_INTERVAL, LIVE_INTERVAL));
        let mut is_open = true;
        loop {
            tokio::select! {
                count = self.pty.read(&mut buffer), if is_open => {
                    is_open = count > 0;
                    self.pending.extend_from_slice(&buffer[..count]);
                    if let Some(end) = self.scan(mark, output) {
                        return end;
                    }
                }
                exit = self.process.exit() => {
                    output.push(&std::mem::take(&mut self.pending));
                    let rest = async {
                        while let count @ 1.. = self.pty.read(&mut buffer).await {
                            output.push(&buffer[..count]);
                        }
                    };
                    // What the shell left running may keep the terminal open.
                    drop(tokio::time::timeout(LIVE_INTERVAL, rest).await);
                    return End::Exited(exit.ok().map(|exit| exit.code));
                }
                _ = live.tick() => output.show(),
            }
        }
    }

    /// Passes on all that cannot be part of the mark, and reads the mark once it is whole.
    fn scan(&mut self, mark: &[u8], output: &mut Output<'_>) -> Option<End> {
        let unfinished = || self.pending.rfind_byte(0x1b).filter(|start| mark.starts_with(&self.pending[*start..]));
        let start =
            self.pending.find(mark).or_else(unfinished).filter(|start| self.pending.len() - start < LONGEST_MARK + (16 << 10));
        output.push(self.pending.drain(..start.unwrap_or(self.pending.len())).as_slice());
        let end = self.pending.find_byte(MARK_END)?;
        let whole: Vec<u8> = self.pending.drain(..=end).collect();
        let fields = whole[mark.len()..end].to_str_lossy();
        let mut fields = fields.splitn(3, ';');
        Some(End::Prompt {
            code: fields.next()?.parse().ok()?,
            was_deleted: !fields.next()?.is_empty(),
            cwd: fields.next()?.into(),
        })
    }
}
