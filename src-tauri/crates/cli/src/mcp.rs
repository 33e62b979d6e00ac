//! `weft mcp`: the servers that sessions in this folder get.

use std::io;
use std::path::PathBuf;

use anyhow::{Context, bail};
use weft_host::Host;
use weft_protocol::mcp::{
    AddMcpServers, ListMcpServers, McpOverview, McpStatus, RemoveMcpServer, SignInToMcpServer, SignOutOfMcpServer,
    StartMcpServer, TrustMcpFile,
};
use weft_protocol::provider_setup::CheckKeyring;

use crate::text::{confirm, count, one_line, plain};

#[derive(clap::Subcommand)]
pub enum Mcp {
    /// List the servers, without starting them
    List {
        #[arg(long)]
        json: bool,
    },
    /// Add servers from their `mcpServers` JSON; secrets in it go to the keyring
    Add {
        /// Read from stdin when left out
        json: Option<String>,
    },
    /// Remove a server from the settings
    Remove { name: String },
    /// Start a server and list its tools
    Check { name: String },
    /// Sign in to a server in the browser
    Login { name: String },
    /// Forget a server's tokens
    Logout { name: String },
    /// Let this folder's .mcp.json start its servers, as it is now
    Trust {
        /// Do not ask
        #[arg(long)]
        yes: bool,
    },
    /// Withdraw trust from this folder's .mcp.json
    Untrust,
}

impl Mcp {
    pub async fn run(self, host: &Host) -> anyhow::Result<()> {
        let folder = std::env::current_dir().context("The current folder cannot be read")?;
        let workspace = Some(folder.clone());
        let overview = async || host.call(ListMcpServers { workspace: Some(folder.clone()) }).await;
        match self {
            Self::List { json: true } => println!("{}", serde_json::to_string(&overview().await?.servers)?),
            Self::List { json: false } => list(overview().await?),
            Self::Add { json } => {
                let json = json.map_or_else(|| io::read_to_string(io::stdin()), Ok).context("stdin could not be read")?;
                println!("Added {}.", plain(&host.call(AddMcpServers { json }).await?.join(", ")));
            }
            Self::Remove { name } => host.call(RemoveMcpServer { name }).await?,
            Self::Check { name } => {
                host.call(StartMcpServer { name: name.clone(), workspace }).await?;
                for tool in overview().await?.servers.iter().filter(|server| server.name == name).flat_map(|server| &server.tools)
                {
                    println!("{}  {}", plain(&tool.name), one_line(&tool.description, 80));
                }
            }
            Self::Login { name } => login(host, name, folder).await?,
            Self::Logout { name } => host.call(SignOutOfMcpServer { name, workspace }).await?,
            Self::Trust { yes } => {
                let file = overview().await?.file.context("This folder has no .mcp.json.")?;
                eprintln!("{}\n\nThese servers will run outside the sandbox.", plain(file.text.trim()));
                if !yes && !confirm("Trust them?") {
                    bail!("Nothing was trusted. Pass --yes to trust the file without being asked.");
                }
                host.call(TrustMcpFile { workspace: folder, text: Some(file.text) }).await?;
            }
            Self::Untrust => host.call(TrustMcpFile { workspace: folder, text: None }).await?,
        }
        Ok(())
    }
}

fn list(overview: McpOverview) {
    for server in &overview.servers {
        let state = match &server.status {
            McpStatus::Disabled => "off".to_owned(),
            McpStatus::Failed { message } => one_line(message, 200),
            _ if server.tools.is_empty() => "no tools known yet".to_owned(),
            _ => count(server.tools.len(), "tool"),
        };
        println!("{}  {}  ({state})", plain(&server.name), one_line(&server.target, 80));
    }
    match overview.file.filter(|file| !file.trusted) {
        Some(file) => eprintln!(
            ".mcp.json is not in use. {}",
            plain(file.error.as_deref().unwrap_or("`weft mcp trust` shows it and asks."))
        ),
        None if overview.servers.is_empty() => eprintln!("There are no MCP servers. `weft mcp add` takes a server's JSON."),
        None => {}
    }
}

async fn login(host: &Host, name: String, folder: PathBuf) -> anyhow::Result<()> {
    if let Err(error) = host.call(CheckKeyring {}).await {
        bail!("The sign-in would be lost when this command ends. {error}");
    }
    let mut pushes = host.subscribe();
    let page = host.call(SignInToMcpServer { name: name.clone(), workspace: Some(folder.clone()) }).await?;
    eprintln!("Open this page in a browser on this machine:");
    println!("{}", plain(&page));
    while pushes.recv().await.is_some() {
        let servers = host.call(ListMcpServers { workspace: Some(folder.clone()) }).await?.servers;
        match servers.into_iter().find(|server| server.name == name).map(|server| server.status) {
            Some(McpStatus::Starting) => {}
            Some(McpStatus::Running) => break,
            Some(McpStatus::Failed { message }) => bail!(message),
            _ => bail!("The server did not accept the sign-in."),
        }
    }
    eprintln!("Signed in.");
    Ok(())
}
