//! What a plugin may do beyond computing. Each capability is a short string, so that grants compare, log and show simply.

use std::collections::BTreeSet;

use crate::code_mode::RUN_CODE;

pub type Capabilities = BTreeSet<String>;

pub const STORAGE: &str = "storage";
pub const WATCH: &str = "watch";
pub const GUARD: &str = "guard";

pub fn parse(names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Capabilities, String> {
    names.into_iter().map(|name| parse_one(name.as_ref().trim())).collect()
}

fn parse_one(name: &str) -> Result<String, String> {
    let (kind, target) = name.split_once(':').unwrap_or((name, ""));
    match (kind.to_lowercase().as_str(), target.trim()) {
        (kind @ (STORAGE | WATCH | GUARD), "") => Ok(kind.to_owned()),
        // One would stand for every tool; the others would have a plugin wait for its own end.
        ("tool", tool) if tool == RUN_CODE || tool.starts_with("cordis_") => Err(format!("No plugin may call {tool}.")),
        ("tool", tool) if is_tool_name(tool) => Ok(format!("tool:{tool}")),
        ("http", host) if !host.is_empty() && !host.contains(['/', '*', '@', '?', '#', '\\']) => {
            let url = url::Url::parse(&format!("http://{}", host.strip_suffix(":443").unwrap_or(host)));
            url.map(|url| to_reach(&url)).map_err(|error| format!("`{name}` names no host: {error}."))
        }
        _ => Err(format!(
            "`{name}` is no capability. There are tool:NAME, http:HOST (no scheme, path or *), storage, watch and guard."
        )),
    }
}

pub fn to_reach(url: &url::Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("http:{}{port}", url.host_str().unwrap_or_default())
}

/// What every provider accepts.
pub fn is_tool_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}

pub fn list<'a>(capabilities: impl IntoIterator<Item = &'a String>) -> String {
    capabilities.into_iter().map(String::as_str).collect::<Vec<_>>().join(", ")
}
