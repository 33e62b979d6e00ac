//! MCP servers. Every answer here goes stale with the topic `mcp`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::session::SessionId;

commands! {
    "mcp.list": ListMcpServers => McpOverview,
    "mcp.add": AddMcpServers => Vec<String>,
    "mcp.remove": RemoveMcpServer => (),
    "mcp.enable": EnableMcpServer => (),
    "mcp.start": StartMcpServer => (),
    "mcp.signIn": SignInToMcpServer => String,
    "mcp.signOut": SignOutOfMcpServer => (),
    "mcp.trust": TrustMcpFile => (),
    "mcp.attach": AttachMcpServers => (),
}

/// Starts nothing. With a workspace, its `.mcp.json` is looked at too.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ListMcpServers {
    pub workspace: Option<PathBuf>,
}

#[derive(Debug, Clone, Serialize, Deserialize, TS)]
pub struct McpOverview {
    pub servers: Vec<McpServer>,
    pub file: Option<McpFile>,
}

/// A workspace's `.mcp.json`.
#[derive(Debug, Clone, Serialize, Deserialize, TS)]
pub struct McpFile {
    pub path: PathBuf,
    pub text: String,
    /// Whether the user trusts these very servers. Any change to them needs trust anew.
    pub trusted: bool,
    pub error: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct McpServer {
    pub name: String,
    pub source: McpSource,
    /// The command line or the URL, as written.
    pub target: String,
    pub status: McpStatus,
    pub signed_in: bool,
    /// From the last time that it ran.
    pub tools: Vec<McpListed>,
    pub prompts: Vec<McpListed>,
    /// The end of what it printed.
    pub stderr: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum McpSource {
    Settings,
    Workspace,
    /// An editor that drives the session.
    Client,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "state", rename_all = "camelCase")]
pub enum McpStatus {
    Disabled,
    /// It starts when it is first needed.
    #[default]
    Idle,
    Starting,
    Running,
    NeedsSignIn,
    Failed {
        message: String,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize, TS)]
pub struct McpListed {
    pub name: String,
    pub description: String,
}

/// Adds to the settings, replacing servers of the same names, and gives the names. Secrets go to the keyring.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct AddMcpServers {
    /// `{"mcpServers": {…}}`, as servers' documentation gives it.
    pub json: String,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct RemoveMcpServer {
    pub name: String,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct EnableMcpServer {
    pub name: String,
    pub enabled: bool,
}

/// Starts or restarts a server, and waits until it is ready.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct StartMcpServer {
    pub name: String,
    pub workspace: Option<PathBuf>,
}

/// Gives the page to open in a browser. The server's status is `starting` until the user is done there.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct SignInToMcpServer {
    pub name: String,
    pub workspace: Option<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct SignOutOfMcpServer {
    pub name: String,
    pub workspace: Option<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct TrustMcpFile {
    pub workspace: PathBuf,
    /// The text that the user was shown; absent to withdraw trust.
    pub text: Option<String>,
}

/// Gives a session these servers too, in place of any attached before, for as long as this process runs.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct AttachMcpServers {
    pub session: SessionId,
    pub servers: BTreeMap<String, Value>,
}
