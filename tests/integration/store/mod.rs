//! The event log, search, history, rewind and import.

mod event_log;
mod history;
mod import;
mod large_workspaces;
mod rewind;
mod search;
mod stress;

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use weft_contracts::store::{STORE, Store};
use weft_host::Host;
use weft_protocol::event::Payload;
use weft_protocol::message::{AssistantMessage, Part, ToolResult, UserMessage};
use weft_protocol::session::{SessionId, SessionSettings, SessionStart, TurnEnd, TurnStart};
use weft_tests::Scratch;

async fn boot(scratch: &Scratch) -> (Host, Arc<dyn Store>) {
    let host = Host::boot(scratch.options()).await.unwrap();
    let store = host.ctx().get(STORE).unwrap();
    (host, store)
}

fn opening(workspace: &Path) -> Vec<Payload> {
    let settings = SessionSettings { preset: "standard".into(), model: Some("test/m".into()), ..Default::default() };
    vec![SessionStart { workspace: workspace.to_owned(), parent: None }.into(), settings.into()]
}

fn turn(number: u32, prompt: &str, reply: &str) -> Vec<Payload> {
    let reply = AssistantMessage { text: reply.into(), ..Default::default() };
    vec![TurnStart { turn: number }.into(), UserMessage::human(prompt).into(), reply.into(), TurnEnd::Completed.into()]
}

fn result(text: &str) -> Payload {
    ToolResult { id: "c".into(), name: "read".into(), content: vec![Part::Text(text.into())], ..Default::default() }.into()
}

/// A finished session with these events after its opening.
fn stored(store: &dyn Store, workspace: &Path, payloads: Vec<Payload>) -> SessionId {
    let mut writer = store.create().unwrap();
    writer.append([opening(workspace), payloads].concat()).unwrap();
    writer.sync().unwrap();
    writer.session().clone()
}

/// Text that compresses about as source code does.
fn prose(random: &mut fastrand::Rng, lines: usize) -> String {
    let words: Vec<_> =
        "fn let impl match return self value index buffer error result config session parse token".split(' ').collect();
    let mut line = || {
        (0..7).map(|_| words[random.usize(..words.len())]).collect::<Vec<_>>().join(" ")
            + &format!(" {:x};\n", random.u32(..1 << 24))
    };
    (0..lines).map(|_| line()).collect()
}

/// Every byte that Weft keeps in a home.
fn bytes_in(folder: &Path) -> Vec<u8> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { bytes_in(&path) } else { std::fs::read(path).unwrap_or_default() }).collect()
}

fn ids_in(list: &Value) -> Vec<String> {
    list.as_array().unwrap().iter().map(|row| row["id"].as_str().unwrap().to_owned()).collect()
}

async fn listed(scratch: &Scratch, arguments: &[&str]) -> Vec<String> {
    ids_in(&serde_json::from_str(&scratch.weft(&[&["sessions"], arguments, &["--json"]].concat()).await.ok()).unwrap())
}
