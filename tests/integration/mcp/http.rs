use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use weft_tests::{Provider, Reply, Scratch, assert_says, refuse};

use super::{run, tool};

/// A server that forgets its session after each call, and hands out the next number as the next session's id.
async fn forgetful_server() -> Provider {
    let session = AtomicUsize::new(1);
    Provider::serving(move |request| {
        let current = session.load(Ordering::SeqCst).to_string();
        let result = match request.body["method"].as_str() {
            None => return refuse(405, "No stream."),
            Some("initialize") => json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": { "name": "a", "version": "1" } }),
            _ if request.headers["mcp-session-id"] != current => return refuse(404, "Unknown session."),
            Some("tools/list") => json!({ "tools": [{ "name": "which", "inputSchema": { "type": "object" } }] }),
            Some("tools/call") => json!({ "content": [{ "type": "text", "text": format!("session {}", session.fetch_add(1, Ordering::SeqCst)) }] }),
            Some(_) => return Reply { status: Some(202), ..Reply::wire([]) },
        };
        Reply::json(&json!({ "jsonrpc": "2.0", "id": request.body["id"], "result": result })).header("mcp-session-id", &current)
    })
    .await
}

#[tokio::test]
async fn a_forgotten_session_is_started_again_and_the_call_retried_once() {
    let server = forgetful_server().await;
    let entry = json!({ "type": "http", "url": server.url, "headers": { "X-Team": "${TEAM:-blue}" }, "allow": ["which"] });
    let results = run(&Scratch::new(), &entry, [tool("which"), tool("which")]).await.last().results();
    assert_eq!(results, ["session 1", "session 2"]);
    assert_eq!(server.requests().iter().filter(|request| request.body["method"] == "tools/call").count(), 3);
    assert!(server.requests().iter().all(|request| request.headers["x-team"] == "blue"));
}

#[tokio::test]
async fn a_redirect_to_another_origin_gets_no_headers() {
    let (scratch, other) = (Scratch::new(), forgetful_server().await);
    let location = other.url.clone();
    let server = Provider::serving(move |_| refuse(307, "Moved.").header("location", &location)).await;
    let _provider = super::script(&scratch, &json!({ "url": server.url, "headers": { "X-Key": "a" } }), []).await;
    assert_says(&scratch.weft(&["mcp", "check", "s"]).await.failed(), "307");
    assert!(other.requests().is_empty());
}
