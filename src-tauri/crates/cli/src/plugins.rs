//! `weft plugins`.

use anyhow::{Context, bail};
use clap::Subcommand;
use weft_host::{Host, PLUGIN_TYPES};
use weft_protocol::plugins::{ChangePlugin, FetchPlugin, InstallPlugin, ListPlugins, PluginChange, PluginStatus, PluginView};

use crate::text::{confirm, plain};

#[derive(Subcommand)]
pub enum Plugins {
    /// List the installed plugins and how they stand
    List {
        #[arg(long)]
        json: bool,
    },
    /// Install a plugin, or update it, for every session
    Install {
        /// A folder, a .ts or .js file, a .tgz file or its URL, or a git URL with an optional #branch
        source: String,
        /// Grant its capabilities without asking
        #[arg(long)]
        yes: bool,
    },
    /// Remove a plugin, with its grants and its storage
    Remove { id: String },
    /// Start a plugin that was stopped, or that asks for more than it was granted
    Start {
        id: String,
        /// Grant its capabilities without asking
        #[arg(long)]
        yes: bool,
    },
    /// Stop a plugin until it is started again
    Stop { id: String },
    /// Print the TypeScript declarations for writing plugins
    Types,
}

impl Plugins {
    pub async fn run(self, host: &Host) -> anyhow::Result<()> {
        let change = async |id: String, change| host.call(ChangePlugin { id, owner: None, change }).await;
        match self {
            Self::List { json: true } => println!("{}", serde_json::to_string(&host.call(ListPlugins {}).await?)?),
            Self::List { json: false } => print_list(&host.call(ListPlugins {}).await?),
            Self::Install { source, yes } => {
                let review = host.call(FetchPlugin { source }).await?;
                ask_for(&review.id, &review.capabilities, yes)?;
                host.call(InstallPlugin { token: review.token }).await?;
                println!("{} `{}`.", if review.replaces { "Updated" } else { "Installed" }, review.id);
            }
            Self::Remove { id } => change(id, PluginChange::Remove).await?,
            Self::Start { id, yes } => {
                let plugin = host.call(ListPlugins {}).await?.into_iter().find(|plugin| plugin.id == id);
                let PluginView { mut capabilities, granted, .. } = plugin
                    .with_context(|| format!("No plugin `{id}` is installed. `weft plugins list` shows those that are."))?;
                capabilities.retain(|capability| !granted.contains(capability));
                ask_for(&id, &capabilities, yes)?;
                change(id, PluginChange::Run { version: None, allow: capabilities }).await?;
            }
            Self::Stop { id } => change(id, PluginChange::Stop).await?,
            Self::Types => print!("{PLUGIN_TYPES}"),
        }
        Ok(())
    }
}

fn ask_for(id: &str, capabilities: &[String], is_agreed: bool) -> anyhow::Result<()> {
    if capabilities.is_empty() {
        return Ok(());
    }
    let wanted = plain(&capabilities.join(", ")).to_string();
    println!("`{id}` asks for: {wanted}");
    if !is_agreed && !confirm("Grant them?") {
        bail!("`{id}` was not granted {wanted}, so nothing changed. Pass --yes to grant them.");
    }
    Ok(())
}

fn print_list(plugins: &[PluginView]) {
    if plugins.is_empty() {
        println!("No plugin is installed. Add one with `weft plugins install SOURCE`.");
    }
    let width = plugins.iter().map(|plugin| plugin.id.len()).max().unwrap_or(0);
    for plugin in plugins {
        let status = match plugin.status {
            PluginStatus::Running => "running",
            PluginStatus::Waiting => "waiting",
            PluginStatus::NeedsApproval => "needs approval",
            PluginStatus::Stopped => "stopped",
            PluginStatus::Failed => "failed",
        };
        let about = plugin.problem.as_ref().unwrap_or(&plugin.purpose).replace('\n', " ");
        println!("{}", plain(format!("{:width$}  {status:14}  {about}", plugin.id).trim_end()));
    }
}
