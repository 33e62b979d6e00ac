//! What errors mean, which are retried, and what is learned from them.

use serde_json::json;
use weft_protocol::message::AssistantMessage;
use weft_protocol::request::Failure;
use weft_protocol::request::FailureKind::{self, Key, Overflow, Quota, Rejected, Settings};
use weft_tests::{API_KEY, Ending, Provider, Reply, Scratch, assert_says, chunk, event, refuse, say};

use super::{Line, calls_of, deltas, done};

#[tokio::test]
async fn passing_faults_are_retried_and_leave_nothing_behind() {
    let half_a_call =
        chunk(json!({ "tool_calls": [{ "index": 0, "id": "a", "function": { "name": "f", "arguments": "{\"n" } }] }), None);
    let faults = [
        refuse(429, "Too many tokens, please reduce the length."),
        refuse(408, "timeout"),
        refuse(503, "overloaded"),
        refuse(400, "odd").header("x-should-retry", "true"),
        Reply::wire([half_a_call.clone()]).ending(Ending::Cut),
        Reply::wire([half_a_call]),
        Reply::wire([event(&json!({ "error": { "code": 502, "message": "upstream" } }))]),
        Reply::wire([chunk(json!({ "content": "a" }), Some("insufficient_system_resource")), done()]),
        Reply::wire([chunk(json!({ "content": "a" }), Some("stop")), chunk(json!({ "content": "b" }), Some("stop"))])
            .ending(Ending::Cut),
        Reply::wire([b"data: {\"choices\": oops}\n\n".to_vec(), done()]),
        deltas(json!([{ "content": " " }])),
    ];
    let count = faults.len();
    let mut line = Line::plain(faults.into_iter().flat_map(|fault| [fault, say("whole")])).await;
    for case in 0..count {
        let reply = line.attempt().await.unwrap();
        assert_eq!((&*reply.text, calls_of(&reply), line.retries.len()), ("whole", vec![], 1), "case {case}");
    }
}

#[tokio::test]
async fn retries_wait_as_told_and_end() {
    let busy = || refuse(429, "Slow down.");
    let told = [busy().header("retry-after-ms", "30").header("retry-after", "9"), busy().header("retry-after", "0.02")];
    let rest = [busy().header("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"), busy(), busy().header("retry-after", "3600")];
    let mut line = Line::open(json!({ "maxRetries": 3 }), json!({}), told.into_iter().chain(rest)).await;
    assert_eq!(line.attempt().await.unwrap_err().kind, FailureKind::RateLimit);
    assert_eq!(line.retries.iter().map(|retry| retry.delay_ms).collect::<Vec<_>>(), [30, 20, 0]);
    assert_says(&line.attempt().await.unwrap_err().message, "60 minutes");
    assert!(line.retries.is_empty());
}

#[tokio::test]
async fn lasting_faults_fail_at_once_and_name_the_cure() {
    let cases = [
        (refuse(401, "no"), Key, "weft providers set-key test"),
        (refuse(400, "API key not valid."), Key, "No key was sent"),
        (refuse(402, "Insufficient Balance"), Quota, "Top up"),
        (refuse(429, "insufficient_quota"), Quota, "Top up"),
        (refuse(404, "no route"), Settings, "baseURL"),
        (Reply::wire([b"<!doctype html>\n<p>Welcome".to_vec()]), Settings, "a web page"),
        (refuse(307, "").header("location", "/v2/chat/completions?key=1"), Settings, "/v2/chat/completions)"),
        (refuse(400, "Unknown parameter: reasoning_effort"), Rejected, "reasoningEfforts"),
        (refuse(422, "max_tokens is too large"), Rejected, "maxTokens"),
        (refuse(413, "too large"), Overflow, "context window"),
        (refuse(500, "no").header("x-should-retry", "false"), FailureKind::Server, "Try again"),
    ];
    let mut line = Line::plain(cases.iter().map(|case| case.0.clone())).await;
    for (_, kind, cure) in cases {
        let failure = line.attempt().await.unwrap_err();
        assert_eq!((failure.kind, line.retries.len()), (kind, 0), "{failure}");
        assert_says(&failure.message, cure);
    }
}

#[tokio::test]
async fn each_vendors_overflow_is_known_with_its_window() {
    let cases = [
        ("prompt is too long: 213462 tokens > 200000 maximum", Some(200_000)),
        ("This model's maximum context length is 131,072 tokens. However, you requested 140000 tokens", Some(131_072)),
        ("The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)", Some(1_048_575)),
        ("This model's maximum prompt length is 131072 but the request contains 537812 tokens", Some(131_072)),
        ("request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it", Some(8192)),
        ("Your request exceeded model token limit: 262144 (requested: 300000)", Some(262_144)),
        ("Range of input length should be [1, 30720]", Some(30_720)),
        ("Prompt contains 40000 tokens, too large for model with 32768 maximum context length", Some(32_768)),
        ("Your input exceeds the context window of this model", None),
        ("Please reduce the length of the messages or completion", None),
        ("invalid params, context window exceeds limit", None),
    ];
    let mut line = Line::plain(cases.map(|(message, _)| refuse(400, message))).await;
    for (message, window) in cases {
        let failure = line.attempt().await.unwrap_err();
        assert_eq!((failure.kind, failure.window), (Overflow, window), "{message}");
    }
}

#[tokio::test]
async fn a_key_is_sent_but_never_repeated() {
    let (scratch, provider) = (Scratch::new(), Provider::scripted([refuse(401, &format!("Bad key {API_KEY}"))]).await);
    scratch.configure(&provider, |settings| settings["providers"]["test"]["apiKeyEnv"] = json!("TEST_API_KEY"));
    let ran = scratch.weft(&["run", "Hello.", "--json"]).await;
    assert_eq!(provider.last().headers["authorization"], format!("Bearer {API_KEY}"));
    assert!(!ran.stdout.contains(API_KEY) && !ran.stderr.contains(API_KEY));
    assert_says(&ran.failed(), "TEST_API_KEY");
}

#[tokio::test]
async fn only_a_guessed_window_is_learned_from_an_overflow() {
    for (written, expected) in [("", 32_000), (", contextWindow: 50000", 50_000)] {
        let (scratch, provider) =
            (Scratch::new(), Provider::scripted([refuse(400, "maximum context length is 32000 tokens")]).await);
        let settings = format!(
            "providers:\n  test:\n    baseURL: {}\n    models:\n      # mine\n      - {{ id: m{written} }}\n",
            provider.url
        );
        let file = scratch.write_home("settings.yaml", settings);
        let chat = scratch.chat("standard").await;
        chat.send("Hello.").await;
        chat.wait().await;
        let model = &chat.call("models.list", json!({})).await["models"][0];
        assert_eq!((&model["contextWindow"], &model["windowIsGuess"]), (&json!(expected), &json!(false)));
        assert_says(&scratch.read(file), "# mine");
    }
}

#[tokio::test]
async fn a_quirk_that_an_error_names_is_met_once() {
    let provider = Provider::answering(|request| match request.body.get("max_tokens") {
        Some(_) => refuse(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        None => say("finished"),
    })
    .await;
    let scratch = Scratch::new();
    scratch.configure(&provider, |settings| settings["providers"]["test"]["models"][0]["maxTokens"] = json!(500));
    for _ in 0..2 {
        scratch.weft(&["run", "Hello."]).await.ok();
    }
    assert_eq!((provider.steps().len(), &provider.last().body["max_completion_tokens"]), (3, &json!(500)));
}

#[tokio::test]
async fn a_key_written_as_a_variables_name_is_not_repeated() {
    let mut line = Line::open(json!({ "apiKeyEnv": API_KEY }), json!({}), [refuse(401, "no")]).await;
    let message = line.attempt().await.unwrap_err().message;
    assert!(message.contains("apiKeyEnv holds a key") && !message.contains(API_KEY), "{message}");
}

/// A server that drops its first connection, sends `start` on the next, and then `pulse` without end.
async fn attempt_with_pulse(start: &[u8], pulse: &'static str) -> Result<AssistantMessage, Failure> {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    let (listener, start) = (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), start.to_vec());
    let url = format!("http://{}", listener.local_addr().unwrap());
    let _server = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(async move {
        listener.accept().await.unwrap().0.read_u8().await.unwrap();
        let mut socket = listener.accept().await.unwrap().0;
        socket.read_u8().await.unwrap();
        socket.write_all(&start).await.unwrap();
        let mut clock = tokio::time::interval(std::time::Duration::from_millis(10));
        while socket.write_all(pulse.as_bytes()).await.is_ok() {
            clock.tick().await;
        }
    }));
    Line::open(json!({ "baseURL": url, "maxRetries": 0, "streamIdleTimeoutMs": 300 }), json!({}), []).await.attempt().await
}

#[tokio::test]
async fn silence_and_keep_alives_do_not_last_for_ever_and_cost_no_finished_reply() {
    let (head, keep_alive) = (b"HTTP/1.1 200 OK\r\n\r\n", ": keep-alive\n\n");
    for (start, pulse) in [(&b""[..], ""), (head, keep_alive), (head, "data: {\"choices\":[]}\n\n")] {
        assert_says(&attempt_with_pulse(start, pulse).await.unwrap_err().message, "streamIdleTimeoutMs");
    }
    let finished = [&head[..], &weft_tests::chunk(json!({ "content": "a" }), Some("stop"))].concat();
    assert_eq!(attempt_with_pulse(&finished, keep_alive).await.unwrap().text, "a");
}
