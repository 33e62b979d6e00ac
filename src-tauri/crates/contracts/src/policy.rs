//! The one boundary that file tools and commands both obey.

use std::path::PathBuf;

use weft_protocol::permission::{Need, Permission};
use weft_protocol::session::SessionId;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Policy {
    /// The top-level session. It and its subagents share a sandbox and a temp folder.
    pub root: SessionId,
    pub workspace: PathBuf,
    /// Read-only in plan mode, whatever the user picked.
    pub permission: Permission,
    /// What the user granted beyond the permission: for the workspace, for the session and, on a call's policy, for that call.
    pub grants: Vec<Need>,
}

impl Policy {
    pub fn allows(&self, need: &Need) -> bool {
        let always_asks = matches!(need, Need::Action { .. });
        (self.permission == Permission::FullAccess && !always_asks) || self.grants.iter().any(|grant| grant.covers(need))
    }
}

/// Why a path is out of bounds, in words for the model.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{text}{}", need.as_ref().map(how_to_ask).unwrap_or_default())]
pub struct Denial {
    /// Names the boundary.
    pub text: String,
    /// The narrowest grant that would allow it.
    pub need: Option<Need>,
}

fn how_to_ask(need: &Need) -> String {
    let value = match need {
        Need::Network => "network".to_owned(),
        Need::Port { port } => format!("port:{port}"),
        Need::Folder { path } => format!("folder:{}", path.display()),
        _ => "unconfined".to_owned(),
    };
    format!(
        " If the task needs it, ask the user: call bash, write or edit with sandbox_permissions {value:?} and a justification."
    )
}
