//! `weft sessions`.

mod rewind;

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Context;
use clap::{Args, Subcommand, ValueEnum};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use weft_host::Host;
use weft_protocol::history::{
    DeleteSession, ExportFormat, ExportSession, ForkSession, ImportSessions, MarkSession, RenameSession, RescueStore,
    SearchSessions, SessionHit,
};
use weft_protocol::session::{EventQuery, ListSessions, ReadEvents, SessionSummary};

use crate::text::{one_line, plain};

#[derive(Subcommand)]
pub enum Sessions {
    /// List the sessions of every workspace, the latest first; `*` marks a pinned one
    List {
        /// List the archived sessions instead
        #[arg(long)]
        archived: bool,
        #[command(flatten)]
        listing: Listing,
    },
    /// Find the sessions that have all these words, or parts of words, in one message
    Search(Search),
    /// Print a conversation
    Show {
        id: String,
        /// Print its events, one a line
        #[arg(long)]
        json: bool,
    },
    /// Print a session, or write it to a file
    Export {
        id: String,
        /// By default markdown for a .md file, and otherwise jsonl
        #[arg(long)]
        format: Option<Format>,
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Add the sessions of a JSON Lines export
    Import { file: PathBuf },
    /// Copy a conversation into a new session, and print its id
    Fork {
        id: String,
        /// The last turn to copy
        #[arg(long)]
        turn: Option<u32>,
    },
    /// Change a session's title
    Rename { id: String, title: String },
    /// Move a session to the archive
    Archive { id: String },
    /// Bring a session back from the archive
    Restore { id: String },
    /// Delete a session for good, with its subagents and snapshots
    Delete {
        id: String,
        /// Accepted for scripts; it never asks
        #[arg(long, short, hide = true)]
        yes: bool,
    },
    /// Take the files and the conversation back to just before a turn
    Rewind(rewind::Rewind),
    /// Set a damaged database aside, and save what can be read from it
    Rescue,
}

#[derive(Args)]
pub struct Listing {
    /// Only this folder's sessions
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// At most this many
    #[arg(long, short = 'n')]
    limit: Option<usize>,
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct Search {
    /// Put `--` before one that starts with a dash
    #[arg(required = true)]
    query: Vec<String>,
    #[arg(long, value_name = "ID")]
    preset: Option<String>,
    #[arg(long, value_name = "PROVIDER/MODEL")]
    model: Option<String>,
    /// Only sessions in use on or after this day
    #[arg(long, value_name = "YYYY-MM-DD")]
    since: Option<Date>,
    /// Only sessions begun on or before this day
    #[arg(long, value_name = "YYYY-MM-DD")]
    until: Option<Date>,
    #[command(flatten)]
    listing: Listing,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// The conversation, to read
    #[value(alias = "md")]
    Markdown,
    /// Every event, to import again
    Jsonl,
}

impl Sessions {
    pub async fn run(self, host: &Host) -> anyhow::Result<()> {
        let archive = |session, archived| host.call(MarkSession { session, pinned: None, archived: Some(archived) });
        match self {
            Self::List { archived, listing } => list(host, archived, listing).await?,
            Self::Search(search) => search.run(host).await?,
            Self::Show { id, json: false } => {
                let text = host.call(ExportSession { session: id, format: ExportFormat::Markdown, path: None }).await?;
                print!("{}", plain(&text.unwrap_or_default()));
            }
            Self::Show { id, json: true } => {
                for event in host.call(ReadEvents { session: id, query: EventQuery::default() }).await? {
                    println!("{}", serde_json::to_string(&event)?);
                }
            }
            Self::Export { id, format, output } => export(host, id, format, output).await?,
            Self::Import { file } => {
                for session in host.call(ImportSessions { path: file }).await? {
                    println!("{} {}", session.id, if session.added { "imported" } else { "was here already, and is unchanged" });
                }
            }
            Self::Fork { id, turn } => println!("{}", host.call(ForkSession { session: id, turn }).await?),
            Self::Rename { id, title } => host.call(RenameSession { session: id, title }).await?,
            Self::Archive { id } => archive(id, true).await?,
            Self::Restore { id } => archive(id, false).await?,
            Self::Delete { id, .. } => host.call(DeleteSession { session: id }).await?,
            Self::Rewind(rewind) => rewind.run(host).await?,
            Self::Rescue => rescue(host).await?,
        }
        Ok(())
    }
}

impl Listing {
    /// As sessions record it. A folder that is gone can still be named.
    fn workspace(&self) -> std::io::Result<Option<PathBuf>> {
        self.workspace.as_ref().map(|folder| folder.canonicalize().or_else(|_| std::path::absolute(folder))).transpose()
    }
}

async fn list(host: &Host, archived: bool, listing: Listing) -> anyhow::Result<()> {
    let query = ListSessions { workspace: listing.workspace()?, parent: None, archived: Some(archived), limit: listing.limit };
    let sessions = host.call(query).await?;
    match &sessions[..] {
        _ if listing.json => println!("{}", serde_json::to_string(&sessions)?),
        [] => eprintln!("No sessions."),
        _ => sessions.iter().for_each(print_session),
    }
    Ok(())
}

impl Search {
    async fn run(self, host: &Host) -> anyhow::Result<()> {
        let start_of = |day: Date| anyhow::Ok(day.to_zoned(TimeZone::system())?.timestamp().as_millisecond().max(0) as u64);
        let (since, until) =
            (self.since.map(start_of).transpose()?, self.until.map(|day| start_of(day.tomorrow()?)).transpose()?);
        let (workspace, limit) = (self.listing.workspace()?, self.listing.limit.or(Some(usize::MAX)));
        let query = SearchSessions {
            query: self.query.join(" "),
            workspace,
            preset: self.preset,
            model: self.model,
            since,
            until,
            limit,
        };
        let hits = host.call(query).await?;
        match &hits[..] {
            _ if self.listing.json => println!("{}", serde_json::to_string(&hits)?),
            [] => eprintln!("No session matches."),
            _ => hits.iter().for_each(print_hit),
        }
        Ok(())
    }
}

fn print_session(session: &SessionSummary) {
    let updated = jiff::Timestamp::from_millisecond(session.updated as i64).unwrap_or_default().to_zoned(TimeZone::system());
    let (mark, folder) = (if session.pinned { '*' } else { ' ' }, one_line(&session.workspace.to_string_lossy(), 200));
    println!("{} {mark} {}  {}  ({folder})", session.id, updated.strftime("%Y-%m-%d %H:%M"), one_line(&session.title, 60));
}

fn print_hit(hit: &SessionHit) {
    let is_styled = std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let parts = hit.snippet.iter().map(|part| match part.matched && is_styled {
        true => format!("\x1b[1m{}\x1b[0m", plain(&part.text)),
        false => plain(&part.text).into_owned(),
    });
    print_session(&hit.session);
    println!("    {}", parts.collect::<String>());
}

async fn export(host: &Host, session: String, format: Option<Format>, output: Option<PathBuf>) -> anyhow::Result<()> {
    let names_markdown =
        output.as_ref().and_then(|file| file.extension()).is_some_and(|ending| ending.eq_ignore_ascii_case("md"));
    let is_markdown = format.map_or(names_markdown, |format| matches!(format, Format::Markdown));
    let format = if is_markdown { ExportFormat::Markdown } else { ExportFormat::Jsonl };
    let text = host.call(ExportSession { session, format, path: output }).await?.unwrap_or_default();
    print!("{}", if std::io::stdout().is_terminal() { plain(&text) } else { text.as_str().into() });
    Ok(())
}

async fn rescue(host: &Host) -> anyhow::Result<()> {
    let rescued = host.call(RescueStore {}).await.map_err(anyhow::Error::from).context("The rescue stopped")?;
    if rescued.set_aside.is_empty() {
        println!("Nothing is damaged.");
        return Ok(());
    }
    for file in &rescued.set_aside {
        println!("The damaged file is kept as {}.", file.display());
    }
    println!("Sessions rescued: {}. Events known to be lost: {}.", rescued.sessions, rescued.lost_events);
    Ok(())
}
