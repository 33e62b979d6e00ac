use std::error::Error;

use weft_contracts::secrets::{SecretError, without_quoted_secrets};

#[derive(Debug, Clone, thiserror::Error)]
pub enum McpError {
    #[error("{0}")]
    Config(String),
    /// Holds the server's `WWW-Authenticate` header, if it sent one.
    #[error("The server needs the user to sign in: under Settings, MCP servers, or with `weft mcp login`.")]
    NeedsSignIn(Option<String>),
    #[error("The server gave no answer for {0} s. If it needs longer, raise `timeoutSeconds` in its entry.")]
    Silent(u64),
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Secret(#[from] SecretError),
}

impl McpError {
    const MESSAGE_BYTES: usize = 2000;

    /// With its causes, which is where HTTP errors say what went wrong.
    pub fn of(error: impl Error) -> Self {
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |&cause| cause.source()).map(ToString::to_string) {
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        message.truncate(message.floor_char_boundary(Self::MESSAGE_BYTES));
        Self::Failed(without_quoted_secrets(&message))
    }
}
