//! The MCP client, against the reference server, the conformance suite and servers that misbehave.

mod conformance;
mod everything;
mod faults;
mod http;
mod setup;

use serde_json::{Value, json};
use weft_tests::{Provider, Reply, Scratch, call, fixture};

/// The misbehaving server, with every tool allowed. It notes each start in the file `starts`.
fn mock(scratch: &Scratch) -> Value {
    json!({ "command": "node", "args": [fixture("mcp-server.mjs")], "env": { "STARTS": scratch.root.join("starts") }, "allow": ["*"] })
}

/// The process id of each start.
fn starts(scratch: &Scratch) -> Vec<String> {
    std::fs::read_to_string(scratch.root.join("starts")).unwrap_or_default().lines().map(str::to_owned).collect()
}

/// Makes `entry` the server named `s`.
async fn script(scratch: &Scratch, entry: &Value, replies: impl IntoIterator<Item = Reply>) -> Provider {
    let provider = Provider::scripted(replies).await;
    scratch.configure(&provider, |settings| {
        settings["mcpServers"] = json!({ "s": entry });
        settings["providers"]["test"]["apiKeyEnv"] = "TEST_API_KEY".into();
    });
    provider
}

async fn run(scratch: &Scratch, entry: &Value, replies: impl IntoIterator<Item = Reply>) -> Provider {
    let provider = script(scratch, entry, replies).await;
    scratch.weft(&["run", "Do the task."]).await.ok();
    provider
}

fn tool(name: &str) -> Reply {
    call(&format!("mcp__s__{name}"), json!({}))
}
