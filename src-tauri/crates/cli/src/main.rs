//! `weft`: the agent in a terminal.

mod config;
mod doctor;
mod import;
mod mcp;
mod plugins;
mod presets;
mod providers;
mod run;
mod sessions;
mod text;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use weft_host::{Host, Options, Profile};
use weft_protocol::settings::GetSettings;

const EXIT_CODES: &str = "\
Settings, presets and sessions are kept in $WEFT_HOME (default ~/.weft).

Exit codes:
    0  done
    1  failed; the cause is on stderr
    2  wrong usage
  130  stopped by a signal; the session can be continued
  141  stdout was closed";

/// A coding agent for any OpenAI-compatible provider.
#[derive(Parser)]
#[command(name = "weft", version, after_help = EXIT_CODES, override_usage = "weft run <PROMPT>\n       weft <COMMAND>")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Give the agent a task in the current folder
    Run(run::Run),
    /// List, search, export, rewind and delete sessions
    #[command(subcommand)]
    Sessions(sessions::Sessions),
    /// List, copy, check and share presets
    #[command(subcommand)]
    Presets(presets::Presets),
    /// Install, list and remove plugins
    #[command(subcommand)]
    Plugins(plugins::Plugins),
    /// Add, list and test providers, and store their keys
    #[command(subcommand)]
    Providers(providers::Providers),
    /// Bring over what another agent has kept
    #[command(subcommand)]
    Import(import::Import),
    /// Add, check and sign in to MCP servers
    #[command(subcommand)]
    Mcp(mcp::Mcp),
    /// Be an editor's agent, over the Agent Client Protocol on stdin and stdout
    Acp,
    /// Show how the host is composed
    #[command(subcommand)]
    Config(config::Config),
    /// Check the sandbox, keyring, database, providers and presets
    Doctor(doctor::Doctor),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    async fn run(self, host: &Host) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(command) => return command.run(host).await,
            Self::Import(command) => command.run(host).await?,
            Self::Sessions(command) => command.run(host).await?,
            Self::Plugins(command) => command.run(host).await?,
            Self::Presets(command) => command.run(host).await?,
            Self::Providers(command) => command.run(host).await?,
            Self::Mcp(command) => command.run(host).await?,
            Self::Acp => {
                let host = host.clone();
                tokio::spawn(async move { host.serve_acp(tokio::io::stdin(), tokio::io::stdout()).await }).await??;
            }
            Self::Config(command) => command.run(host).await?,
            Self::Doctor(command) => return Ok(command.run(host).await),
            Self::Completions { shell } => clap_complete::generate(shell, &mut Cli::command(), "weft", &mut std::io::stdout()),
        }
        Ok(ExitCode::SUCCESS)
    }

    /// A command that acts on the settings fails when they cannot be read, since the defaults are not what the user chose.
    async fn check_files(&self, host: &Host) -> anyhow::Result<()> {
        let problems = if matches!(self, Self::Doctor(_)) { Vec::new() } else { host.problems() };
        if !problems.is_empty()
            && matches!(self, Self::Run(_) | Self::Providers(_) | Self::Mcp(_))
            && let Some(error) = host.call(GetSettings {}).await?.error
        {
            anyhow::bail!(error);
        }
        problems.iter().for_each(report);
        Ok(())
    }

    fn profile(&self) -> Profile {
        match self {
            Self::Config(config::Config::Dump { desktop: true }) => Profile::Desktop,
            _ => Profile::Headless,
        }
    }

    /// Whether someone can answer the agent's asks.
    fn is_attended(&self) -> bool {
        matches!(self, Self::Acp) || (matches!(self, Self::Run(_)) && run::has_terminal())
    }

    /// Whether it drives an agent, and so must outlive a child's closed pipe and close its session before it exits.
    fn runs_agents(&self) -> bool {
        matches!(self, Self::Run(_) | Self::Acp | Self::Doctor(_) | Self::Mcp(mcp::Mcp::Check { .. } | mcp::Mcp::Login { .. }))
    }
}

fn main() -> ExitCode {
    weft_host::run_helper_if_asked();
    let command = Cli::parse().command;
    if !command.runs_agents() {
        die_on_closed_pipe();
    }
    execute(command).unwrap_or_else(|error| {
        report(&format!("{error:#}"));
        ExitCode::FAILURE
    })
}

fn report(problem: &impl AsRef<str>) {
    // With stderr closed too, the exit code is all that is left to say it with.
    writeln!(std::io::stderr(), "weft: {}", text::plain(problem.as_ref())).ok();
}

fn execute(command: Command) -> anyhow::Result<ExitCode> {
    // One worker: a step passes through several tasks, and waking another thread for each costs more than the work.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let options = Options { profile: command.profile(), attended: command.is_attended(), ..Options::default() };
    let result = runtime.block_on(async {
        let host = tokio::spawn(Host::boot(options)).await??;
        let result = async {
            command.check_files(&host).await?;
            command.run(&host).await
        };
        let result = result.await;
        tokio::spawn(async move { host.shutdown().await }).await?;
        result
    });
    // A read from the terminal cannot be cancelled, so it is not waited for.
    runtime.shutdown_background();
    result
}

/// As other Unix tools do, so that `weft sessions list | head` ends quietly.
fn die_on_closed_pipe() {
    #[cfg(unix)]
    // SAFETY: no other thread exists yet, and the default action is not a handler.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
    }
}
