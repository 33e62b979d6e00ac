//! `${…}` in an entry, and moving an entry's secrets into the keyring.

use std::path::Path;

use serde_json::Value;
use weft_contracts::secrets::{SecretError, Secrets, is_secret_name};
use weft_protocol::mcp::McpSource;

use crate::error::McpError;

const KEYRING: &str = "keyring:";

pub struct Variables<'a> {
    pub secrets: &'a dyn Secrets,
    pub server: &'a str,
    pub source: McpSource,
    pub workspace: &'a Path,
}

impl Variables<'_> {
    /// Replaces `${NAME}`, `${NAME:-default}`, `${env:NAME}`, `${workspaceFolder}` and `${keyring:NAME}`.
    pub async fn expand(&self, mut text: &str) -> Result<String, McpError> {
        let mut out = String::new();
        // An editor sends final values.
        while self.source != McpSource::Client
            && let Some((before, rest)) = text.split_once("${")
            && let Some((reference, after)) = rest.split_once('}')
        {
            out += before;
            out += &self.value(reference).await?;
            text = after;
        }
        Ok(out + text)
    }

    async fn value(&self, reference: &str) -> Result<String, McpError> {
        let is_the_users = self.source == McpSource::Settings;
        let refuse = |why: &str| McpError::Config(format!("`${{{reference}}}` {why}."));
        if reference == "workspaceFolder" {
            return Ok(self.workspace.display().to_string());
        }
        if let Some(field) = reference.strip_prefix(KEYRING) {
            let secret = if is_the_users { self.secrets.get(&secret_name(self.server, field)).await? } else { None };
            return secret.ok_or_else(|| refuse("is not in the keyring. Add the server again, with the value in place"));
        }
        let reference = reference.strip_prefix("env:").unwrap_or(reference);
        let (name, default) = reference.split_once(":-").map_or((reference, None), |(name, default)| (name, Some(default)));
        match std::env::var(name).ok().filter(|value| !value.is_empty()) {
            Some(value) if !is_the_users && self.secrets.hides_variable(name, &value) => {
                Err(refuse("holds a provider's key, which a workspace's file may not pass on"))
            }
            value => value.or(default.map(str::to_owned)).ok_or_else(|| refuse("is not set. Set it where Weft starts")),
        }
    }
}

fn secret_name(server: &str, field: &str) -> String {
    format!("mcp/{server}/{field}")
}

/// The places in an entry that may hold a secret, by the names that they have in the keyring.
fn secret_fields(entry: &mut Value) -> impl Iterator<Item = (String, &mut String)> {
    let groups = entry.as_object_mut().into_iter().flatten();
    groups.filter(|(group, _)| matches!(group.as_str(), "env" | "headers" | "oauth")).flat_map(|(group, fields)| {
        fields.as_object_mut().into_iter().flatten().filter_map(move |(name, value)| {
            let Value::String(value) = value else { return None };
            let has_password = url::Url::parse(value).is_ok_and(|url| url.password().is_some());
            (is_secret_name(name) || has_password || value.contains(KEYRING)).then(|| (format!("{group}.{name}"), value))
        })
    })
}

pub async fn store_secrets(secrets: &dyn Secrets, server: &str, entry: &mut Value) -> Result<(), McpError> {
    let literal: Vec<_> = secret_fields(entry).filter(|(_, value)| !value.is_empty() && !value.contains("${")).collect();
    for (field, value) in literal {
        // The token alone, so that it is recognised and redacted wherever it turns up.
        let (scheme, secret) = value.strip_prefix("Bearer ").map_or(("", value.as_str()), |token| ("Bearer ", token));
        secrets.set(&secret_name(server, &field), Some(secret)).await.map_err(|error| match error {
            SecretError::NoKeyring(_) => McpError::Config(format!(
                "`{field}` of {server} looks like a secret, and there is no keyring to keep it in. Start one, or write `${{NAME}}` \
                 in its place and set that environment variable."
            )),
            refused => refused.into(),
        })?;
        *value = format!("{scheme}${{{KEYRING}{field}}}");
    }
    Ok(())
}

pub async fn forget_secrets(secrets: &dyn Secrets, server: &str, mut entry: Value) -> Result<(), McpError> {
    let stored: Vec<_> = secret_fields(&mut entry).filter(|(_, value)| value.contains(KEYRING)).map(|(field, _)| field).collect();
    for field in stored {
        secrets.set(&secret_name(server, &field), None).await?;
    }
    Ok(())
}
