//! `weft run`: one task, to its end.

mod asks;
mod printer;

use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use printer::Printer;
use weft_host::Host;
use weft_protocol::history::DeleteSession;
use weft_protocol::message::Part;
use weft_protocol::permission::Permission;
use weft_protocol::push::Push;
use weft_protocol::session::{
    Choices, CloseSession, ConfigureSession, CreateSession, Delivery, HasFolder, ListSessions, MAX_MESSAGE_BYTES, MoveSession,
    SendMessage, SessionId, TurnEnd, WaitForSession,
};

const STOPPED: u8 = 130;
const CLOSED_PIPE: u8 = 141;

#[derive(clap::Args)]
#[command(
    after_help = "The answer goes to stdout and progress to stderr. Approvals are asked at a terminal; elsewhere the answer is no."
)]
pub struct Run {
    /// The task. Text piped to stdin is added to it, or is the task if there is none
    prompt: Vec<String>,
    /// The agent's tools and prompt; see `weft presets list`
    #[arg(long, value_name = "ID")]
    preset: Option<String>,
    /// See `weft providers list`
    #[arg(long, value_name = "PROVIDER/MODEL")]
    model: Option<String>,
    /// One of the model's reasoning levels
    #[arg(long, value_name = "LEVEL")]
    effort: Option<String>,
    /// What calls may do without asking
    #[arg(long, value_name = "NAME", value_parser = permission_parser(), ignore_case = true)]
    permission: Option<Permission>,
    /// Go on with this folder's latest session
    #[arg(long = "continue", short = 'c', conflicts_with = "resume")]
    latest: bool,
    /// Go on with this session
    #[arg(long, value_name = "ID")]
    resume: Option<SessionId>,
    /// Print the log's events, one a line, in place of the answer
    #[arg(long)]
    json: bool,
    /// Work in this folder
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

fn permission_parser() -> impl TypedValueParser<Value = Permission> {
    PossibleValuesParser::new(Permission::ALL.map(Permission::name))
        .try_map(|name| serde_json::from_value(name.to_lowercase().into()))
}

pub fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

impl Run {
    pub async fn run(self, host: &Host) -> anyhow::Result<ExitCode> {
        let prompt = read_prompt((!self.prompt.is_empty()).then(|| self.prompt.join(" ")))?;
        // Beside the agent's own tasks, so that an event does not wake another thread.
        tokio::spawn(self.converse(host.clone(), prompt)).await?
    }

    async fn converse(self, host: Host, prompt: String) -> anyhow::Result<ExitCode> {
        let mut pushes = host.subscribe();
        let (json, is_new) = (self.json, !self.latest && self.resume.is_none());
        let session = self.open(&host).await?;
        let mut printer = Printer::new(session.clone(), json);
        let work = async {
            let send = SendMessage { session: session.clone(), content: vec![Part::Text(prompt)], delivery: Delivery::Queue };
            let sent = host.call(send).await;
            // Or the next --continue would take this empty session for the latest.
            if sent.is_err() && is_new {
                host.call(DeleteSession { session: session.clone() }).await?;
            }
            sent?;
            anyhow::Ok(host.call(WaitForSession { session: session.clone() }).await?)
        };
        let asks_changed = tokio::sync::Notify::new();
        let print = async {
            while let Some(push) = pushes.recv().await {
                if matches!(&push, Push::Stale { topic, .. } if topic == "asks") {
                    asks_changed.notify_one();
                }
                printer.print(push)?;
            }
            io::Result::Ok(())
        };
        let mut printed = Ok(());
        let end = tokio::select! {
            biased;
            signal = stop_signal() => signal.map(|()| Some(TurnEnd::Stopped)).map_err(Into::into),
            result = print => { printed = result; Ok(None) }
            end = work => end,
            error = asks::answer_at_terminal(&host, &asks_changed) => Err(error),
        };
        host.call(CloseSession { session: session.clone() }).await?;
        match printed.and_then(|()| std::iter::from_fn(|| pushes.try_recv().ok()).try_for_each(|push| printer.print(push))) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(ExitCode::from(CLOSED_PIPE)),
            printed => printed.context("The output could not be written")?,
        }
        match end? {
            None if printer.saw_error() => Ok(ExitCode::FAILURE),
            None | Some(TurnEnd::Completed) => Ok(ExitCode::SUCCESS),
            Some(TurnEnd::Failed { failure }) => bail!(failure),
            Some(TurnEnd::Stopped | TurnEnd::Interrupted) => {
                printer.progress(&format!("Stopped. Go on with: weft run --resume {session} PROMPT"));
                Ok(ExitCode::from(STOPPED))
            }
        }
    }

    async fn open(self, host: &Host) -> anyhow::Result<SessionId> {
        let Self { preset, model, effort, permission, folder, .. } = self;
        let choices = Choices { preset, model, effort, permission, plan: None };
        let workspace = folder.canonicalize().with_context(|| format!("Cannot work in {}", folder.display()))?;
        let session = match self.resume {
            Some(session) => {
                if !host.call(HasFolder { session: session.clone() }).await? {
                    host.call(MoveSession { session: session.clone(), workspace: workspace.clone() }).await?;
                    crate::report(&format!("The session's folder is gone, so it goes on in {}.", workspace.display()));
                }
                session
            }
            None if self.latest => {
                let query = ListSessions {
                    workspace: Some(workspace.clone()),
                    archived: Some(false),
                    limit: Some(1),
                    ..Default::default()
                };
                let none =
                    || format!("There is no session to continue in {}. Leave out --continue to start one.", workspace.display());
                host.call(query).await?.pop().with_context(none)?.id
            }
            None => return Ok(host.call(CreateSession { workspace, choices }).await?),
        };
        host.call(ConfigureSession { session: session.clone(), choices }).await?;
        Ok(session)
    }
}

fn read_prompt(argument: Option<String>) -> anyhow::Result<String> {
    let wants_stdin = argument.as_deref() == Some("-") || (argument.is_none() && !io::stdin().is_terminal());
    let mut piped = Vec::new();
    if wants_stdin || stdin_is_piped() {
        io::stdin().take(MAX_MESSAGE_BYTES as u64 + 1).read_to_end(&mut piped).context("stdin could not be read")?;
    }
    if piped.len() > MAX_MESSAGE_BYTES {
        bail!(
            "The text on stdin is longer than {} MiB. Save it in a file, and name the file in the prompt.",
            MAX_MESSAGE_BYTES >> 20
        );
    }
    if piped.contains(&0) {
        bail!("What came on stdin is not UTF-8 text. Convert it, or save it in a file and name the file in the prompt.");
    }
    let piped = String::from_utf8_lossy(&piped);
    let parts =
        [argument.as_deref().filter(|text| *text != "-").unwrap_or_default(), piped.trim_start_matches('\u{feff}').trim_end()];
    let prompt = parts.into_iter().filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join("\n\n");
    if prompt.is_empty() {
        bail!("There is no task. Give one as an argument (weft run \"Fix the failing test\") or on stdin.");
    }
    Ok(prompt)
}

/// A pipe or a file, as a shell makes for `|` and `<`. A socket that a parent program left open would never end.
fn stdin_is_piped() -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::FileTypeExt;
        std::fs::metadata("/dev/stdin").is_ok_and(|stdin| stdin.is_file() || stdin.file_type().is_fifo())
    }
    #[cfg(not(unix))]
    !io::stdin().is_terminal()
}

async fn stop_signal() -> io::Result<()> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let mut terminate = signal(SignalKind::terminate())?;
        tokio::select! {
            result = tokio::signal::ctrl_c() => result,
            _ = terminate.recv() => Ok(()),
        }
    }
    #[cfg(not(unix))]
    tokio::signal::ctrl_c().await
}
