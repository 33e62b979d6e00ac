//! Keys and tokens: where they are kept, and keeping them out of everything else.

use async_trait::async_trait;
use weft_kernel::Key;

pub const SECRETS: Key<dyn Secrets> = Key::new("secrets");

#[async_trait]
pub trait Secrets: Send + Sync {
    /// From the OS keyring, or from what was kept for this run.
    async fn get(&self, name: &str) -> Result<Option<String>, SecretError>;

    /// Stores in the OS keyring or, with `None`, removes.
    async fn set(&self, name: &str, value: Option<&str>) -> Result<(), SecretError>;

    /// Keeps a secret in memory until the process ends, for a machine with no keyring.
    fn keep_for_run(&self, name: &str, value: &str);

    /// The names that start with `prefix`, and where each is kept. It does not open the keyring, so it never prompts.
    fn list(&self, prefix: &str) -> Vec<(String, Kept)>;

    /// Replaces every secret that this process knows. Cheap when the text has none.
    fn redact(&self, text: &mut String);

    /// Whether a child process must not inherit this variable: it is named as a key in the settings, or holds a known key.
    fn hides_variable(&self, name: &str, value: &str) -> bool;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kept {
    InKeyring,
    ForRun,
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum SecretError {
    #[error("No keyring is available ({0}). Start one, or name an environment variable that holds the key.")]
    NoKeyring(String),
    #[error("The keyring refused: {0}")]
    Refused(String),
}

/// Without the spaces and quotes that come along with a paste.
pub fn unquoted(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || "\"'`<>“”‘’\u{200b}\u{feff}".contains(c))
}

/// Without quotes, a `Bearer` or an `export NAME=`.
pub fn clean_key(pasted: &str) -> &str {
    let text = unquoted(pasted);
    let text = text.strip_prefix("export ").unwrap_or(text);
    let is_variable = |name: &str| {
        (name.ends_with("KEY") || name.ends_with("TOKEN"))
            && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
    };
    let text = unquoted(text.split_once('=').filter(|(name, _)| is_variable(name)).map_or(text, |(_, value)| value));
    let text = text.strip_prefix("Authorization:").map_or(text, str::trim_start);
    unquoted(text.strip_prefix("Bearer ").unwrap_or(text))
}
