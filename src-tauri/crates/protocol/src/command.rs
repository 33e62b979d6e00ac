use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// A request from a client (the window, the CLI, an editor) to the host.
pub trait Command: Serialize + DeserializeOwned + TS + Send + 'static {
    const NAME: &'static str;
    type Reply: Serialize + DeserializeOwned + TS + Send + 'static;
}

/// Why a command failed: the cause and the cure, in words for the user.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct CommandError {
    pub message: String,
}

impl CommandError {
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string() }
    }
}

impl fmt::Display for CommandError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

// Not itself an `Error`, so that `?` can turn any error into one.
impl<E: std::error::Error> From<E> for CommandError {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

impl From<CommandError> for anyhow::Error {
    fn from(error: CommandError) -> Self {
        Self::msg(error)
    }
}

/// Declares a module's commands, once for both Rust and TypeScript.
macro_rules! commands {
    ($($name:literal: $command:ty => $reply:ty,)*) => {
        $(impl $crate::Command for $command {
            const NAME: &'static str = $name;
            type Reply = $reply;
        })*

        pub(crate) fn declare(all: &mut $crate::Declarations) {
            $(all.command::<$command>();)*
        }
    };
}
