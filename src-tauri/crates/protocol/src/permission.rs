//! What calls may do, and the narrow ways past that boundary.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// Ordered from the strictest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Permission {
    ReadOnly,
    #[default]
    WorkspaceWrite,
    #[serde(alias = "danger-full-access")]
    FullAccess,
}

impl Permission {
    pub const ALL: [Self; 3] = [Self::ReadOnly, Self::WorkspaceWrite, Self::FullAccess];

    pub fn name(self) -> &'static str {
        match self {
            Self::ReadOnly => "read-only",
            Self::WorkspaceWrite => "workspace-write",
            Self::FullAccess => "full-access",
        }
    }
}

/// Something that a call needs and that only the user can grant.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Need {
    /// Commands may reach the network.
    Network,
    /// Commands may reach this port on the user's machine.
    Port { port: u16 },
    /// Calls may write in this folder.
    Folder { path: PathBuf },
    /// This one call runs outside the sandbox.
    Unconfined,
    /// The agent may fetch pages from this host.
    Host { host: String },
    /// The agent may call this tool of a server that runs outside the sandbox or, with no `tool`, all of them.
    Server { server: String, tool: Option<String> },
    /// One action, which the user confirms every time and under every permission.
    Action { what: String },
}

impl Need {
    /// Whether a grant may outlast the call that asked for it.
    pub fn can_be_remembered(&self) -> bool {
        !matches!(self, Self::Unconfined | Self::Action { .. })
    }

    /// Whether it widens the sandbox that commands run in.
    pub fn shapes_sandbox(&self) -> bool {
        matches!(self, Self::Network | Self::Port { .. } | Self::Folder { .. })
    }

    /// Whether holding `self` grants `other` too.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Folder { path }, Self::Folder { path: inner }) => inner.starts_with(path),
            (Self::Server { server, tool: None }, Self::Server { server: same, .. }) => server == same,
            _ => self == other,
        }
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Network => f.write_str("use the network"),
            Self::Port { port } => write!(f, "reach local port {port}"),
            Self::Folder { path } => write!(f, "write in {}", path.display()),
            Self::Unconfined => f.write_str("run outside the sandbox"),
            Self::Host { host } => write!(f, "fetch from {host}"),
            Self::Server { server, tool: Some(tool) } => write!(f, "call {tool} of {server}"),
            Self::Server { server, tool: None } => write!(f, "call the tools of {server}"),
            Self::Action { what } => f.write_str(what),
        }
    }
}
