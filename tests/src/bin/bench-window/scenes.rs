//! Stored sessions and streaming replies to measure the window with.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use weft_contracts::store::{STORE, WholeSession};
use weft_host::Host;
use weft_tests::{Scratch, chunk};

const PROSE: &str = "The parser drops the last field when a line has **no newline**, since `split` sees an empty piece.\n\n\
    - Keep the piece when it is not empty.\n- Add a test for it.\n\n```rust\nlet fields: Vec<&str> = line.split(',').collect();\n```\n\n";

/// Stores a session of turns of ten steps, each a read of 40 lines, that ends in the words "End of TITLE.".
pub fn store_session(host: &Host, scratch: &Scratch, title: &str, steps: usize) {
    let file: String = (1..=40).map(|line| format!("{line}\tlet value_{line} = compute(&input, {line});\n")).collect();
    let mut log: Vec<(&str, Value)> = vec![
        ("session/start", json!({ "workspace": scratch.workspace })),
        ("session/settings", json!({ "preset": "standard", "model": "test/m" })),
        ("session/title", json!({ "title": title })),
    ];
    for turn in 1..=steps / 10 {
        log.extend([
            ("turn/start", json!({ "turn": turn })),
            ("user/message", json!({ "content": [{ "text": "Mend the parser." }] })),
        ]);
        for step in 0..9 {
            let call =
                json!({ "id": format!("call_{turn}_{step}"), "name": "read", "arguments": r#"{"file_path":"src/parse.rs"}"# });
            log.extend([
                ("request/start", json!({ "promptTokens": 1000 })),
                ("assistant/message", json!({ "text": "", "model": "test/m", "calls": [call] })),
                ("tool/call", json!({ "id": call["id"], "name": "read" })),
                ("tool/result", json!({ "id": call["id"], "name": "read", "content": [{ "text": file }] })),
            ]);
        }
        let reply = json!({ "text": format!("{PROSE}End of {title}."), "model": "test/m" });
        log.extend([
            ("request/start", json!({ "promptTokens": 1000 })),
            ("assistant/message", reply),
            ("turn/end", json!({ "reason": "completed" })),
        ]);
    }
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
    let count = log.len() as u64;
    let event =
        |(seq, (name, data))| json!({ "seq": seq, "time": now - 100 * (count - seq), "type": name, "data": data }).to_string();
    let events = (1_u64..).zip(log).map(event).map(|line| serde_json::from_str(&line).unwrap()).collect();
    let session = WholeSession { id: title.replace(' ', "-"), events, ..WholeSession::default() };
    assert!(host.ctx().get(STORE).unwrap().adopt(session).unwrap());
}

/// The base URL of a provider that streams Markdown without end, at 100 words a second.
pub async fn endless_provider() -> String {
    let reply = async || {
        let words: Vec<String> = PROSE.split_inclusive(' ').map(String::from).collect();
        let words = stream::iter(words.into_iter().cycle()).then(async |word| {
            tokio::time::sleep(Duration::from_millis(10)).await;
            Ok::<_, Infallible>(chunk(json!({ "content": word }), None))
        });
        ([("content-type", "text/event-stream")], Body::from_stream(words))
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    tokio::spawn(async move { axum::serve(listener, axum::Router::new().fallback(reply)).await.unwrap() });
    url
}
