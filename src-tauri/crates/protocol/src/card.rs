//! What the window shows of a tool's result or of a request for approval, beyond its text.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::plugins::ViewBlock;
use crate::session::SessionId;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Card {
    Diff {
        files: Vec<FileDiff>,
    },
    /// How a command ended; its output is the result's text.
    Exit {
        code: Option<i32>,
        timed_out: bool,
    },
    /// A command line or a program, shown as it is.
    Code {
        language: String,
        text: String,
    },
    /// Pages that were found or read.
    Links {
        links: Vec<crate::web::WebHit>,
    },
    /// The session of a subagent.
    Child {
        session: SessionId,
    },
    /// A plugin, and what it asks to be allowed.
    Plugin {
        id: String,
        purpose: String,
        capabilities: Vec<String>,
        source: String,
    },
    /// What a plugin's tool shows.
    View {
        plugin: String,
        blocks: Vec<ViewBlock>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct FileDiff {
    pub path: String,
    /// Unified hunks, starting at the first `@@`.
    pub patch: String,
    pub added: usize,
    pub removed: usize,
}
