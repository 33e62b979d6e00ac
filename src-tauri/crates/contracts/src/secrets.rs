//! Keys and tokens: where they are kept, and keeping them out of everything else.

use std::ops::Range;

use async_trait::async_trait;
use weft_kernel::Key;

pub const SECRETS: Key<dyn Secrets> = Key::new("secrets");

/// What stands in place of a secret.
pub const REDACTED: &str = "[redacted]";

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

    /// Replaces every key and password of the user's settings and keyring. Cheap when the text has none.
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

/// Whether a header, a variable or an option of this name is likely to hold a secret.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    ["key", "token", "secret", "passw", "auth", "credential", "cookie"].iter().any(|word| name.contains(word))
        || name.ends_with("_pat")
}

/// Where an address or a `name=value` holds secrets: the login before its `@`, and values that have a secret's name. It reads the
/// text as it is, since an address that does not parse is the one that an error quotes.
pub fn secrets_in(address: &str) -> Vec<Range<usize>> {
    let start = address.find("://").map_or(0, |at| at + 3);
    let is_login = |login: &str| {
        let name = login.split(':').next().unwrap_or_default();
        !name.is_empty() && !name.contains('/') && !login.ends_with(['/', ':']) && (start > 0 || login.contains(':'))
    };
    let login = address[start..].rfind('@').map(|end| start..start + end).filter(|login| is_login(&address[login.clone()]));
    let mut at = login.as_ref().map_or(0, |login| login.end);
    let values = address[at..].split(['?', '&']).filter_map(|pair| {
        at += pair.len() + 1;
        let (_, value) = pair.split_once('=').filter(|(name, value)| is_secret_name(name) && !value.is_empty())?;
        Some(at - 1 - value.len()..at - 1)
    });
    login.into_iter().chain(values).filter(|secret| !address[secret.clone()].starts_with('$')).collect()
}

/// An address as it may be shown.
pub fn without_secrets(address: &str) -> String {
    let mut shown = address.to_owned();
    secrets_in(address).into_iter().rev().for_each(|secret| shown.replace_range(secret, REDACTED));
    shown
}

/// A message from a library, which may quote an address.
pub fn without_quoted_secrets(message: &str) -> String {
    let words = message.split(' ').map(|word| if word.contains("://") { without_secrets(word) } else { word.to_owned() });
    words.collect::<Vec<_>>().join(" ")
}
