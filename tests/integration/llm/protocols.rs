//! Anthropic Messages and OpenAI Responses.

use serde_json::{Value, json};
use weft_protocol::message::Finish;
use weft_tests::{Reply, event};

use super::requests::foreign_history;
use super::{Line, calls_of, done};

fn events(events: Value) -> Reply {
    Reply::wire(events.as_array().unwrap().iter().map(event))
}

async fn open(api: &str, replies: impl IntoIterator<Item = Reply>) -> Line {
    let model = json!({ "images": true, "reasoningEfforts": { "off": null, "low": 2048, "high": "high" } });
    Line::open(json!({ "api": api }), model, replies).await
}

fn signed_call() -> Reply {
    events(json!([
        { "type": "message_start", "message": { "usage": { "input_tokens": 10, "cache_read_input_tokens": 200, "cache_creation_input_tokens": 30 } } },
        { "type": "content_block_start", "index": 0, "content_block": { "type": "thinking", "thinking": "" } },
        { "type": "content_block_delta", "index": 0, "delta": { "type": "thinking_delta", "thinking": "hmm" } },
        { "type": "content_block_delta", "index": 0, "delta": { "type": "signature_delta", "signature": "sig" } },
        { "type": "content_block_start", "index": 1, "content_block": { "type": "redacted_thinking", "data": "x" } },
        { "type": "ping" },
        { "type": "content_block_start", "index": 2, "content_block": { "type": "text", "text": "" } },
        { "type": "content_block_delta", "index": 2, "delta": { "type": "text_delta", "text": "yes" } },
        { "type": "content_block_start", "index": 3, "content_block": { "type": "tool_use", "id": "t1", "name": "f", "input": {} } },
        { "type": "content_block_delta", "index": 3, "delta": { "type": "input_json_delta", "partial_json": "{\"n\"" } },
        { "type": "content_block_delta", "index": 3, "delta": { "type": "input_json_delta", "partial_json": ":1}" } },
        { "type": "message_delta", "delta": { "stop_reason": "tool_use" }, "usage": { "output_tokens": 7 } },
        { "type": "message_stop" },
    ]))
}

#[tokio::test]
async fn messages_replays_signed_thinking_and_moves_its_breakpoint() {
    let overloaded = events(json!([{ "type": "error", "error": { "type": "overloaded_error", "message": "Overloaded" } }]));
    let mut line = open("anthropic-messages", [overloaded, signed_call()]).await;
    line.set_effort("low");
    let reply = line.step().await;
    assert_eq!(
        (&*reply.reasoning, &*reply.text, calls_of(&reply), line.retries.len()),
        ("hmm", "yes", vec![("f", r#"{"n":1}"#)], 1)
    );
    assert_eq!(
        reply.usage.map(|usage| (usage.input, usage.cache_read, usage.cache_write, usage.output)),
        Some((240, 200, 30, 7))
    );
    let sent = line.provider.last();
    assert!(sent.path == "/v1/messages" && sent.headers["anthropic-version"] == "2023-06-01");

    let (body, breakpoint) = (line.body(), json!({ "type": "ephemeral" }));
    let expected = json!([
        { "role": "user", "content": [{ "type": "text", "text": "Hello." }] },
        { "role": "assistant", "content": [
            { "type": "thinking", "thinking": "hmm", "signature": "sig" },
            { "type": "redacted_thinking", "data": "x" },
            { "type": "text", "text": "yes" },
            { "type": "tool_use", "id": "t1", "name": "f", "input": { "n": 1 } },
        ] },
        { "role": "user", "content": [
            { "type": "tool_result", "tool_use_id": "t1", "content": [{ "type": "text", "text": "ok" }], "is_error": false, "cache_control": breakpoint },
        ] },
    ]);
    assert_eq!(body["messages"], expected);
    assert!(body["system"][0]["cache_control"] == breakpoint && body["tools"][0]["cache_control"] == breakpoint);
    assert_eq!(body["thinking"], json!({ "type": "enabled", "budget_tokens": 2048 }));
    line.set_effort("high");
    assert_eq!(
        json!([line.body()["thinking"], line.body()["output_config"]]),
        json!([{ "type": "adaptive" }, { "effort": "high" }])
    );
}

#[tokio::test]
async fn messages_takes_over_another_models_turn() {
    let mut line = open("anthropic-messages", []).await;
    line.set_effort("low");
    line.history = foreign_history()[..4].to_vec();
    let body = line.body();
    let (calls, results) = (&body["messages"][1]["content"], &body["messages"][2]["content"]);
    for at in 0..2 {
        let id = calls[at]["id"].as_str().unwrap();
        assert!(
            id.chars().all(|c| c.is_ascii_alphanumeric()) && results[at]["tool_use_id"] == id && calls[at]["input"].is_object()
        );
    }
    assert_eq!(results[1]["content"][1]["source"]["data"], "AAAA");
    assert!(body["thinking"]["type"] == "disabled" && !body.to_string().contains("foreign"));
}

#[tokio::test]
async fn responses_replays_reasoning_with_the_item_after_it() {
    let reasoning = json!({ "type": "reasoning", "id": "rs_1", "summary": [{ "type": "summary_text", "text": "hmm" }] });
    let mut sealed = reasoning.clone();
    sealed["encrypted_content"] = json!("sealed");
    let call = json!({ "type": "function_call", "id": "fc_1", "call_id": "c1", "name": "f", "arguments": "{\"n\":1}" });
    let usage = json!({ "input_tokens": 90, "output_tokens": 7, "input_tokens_details": { "cached_tokens": 64 } });
    let unfinished = json!([
        { "type": "response.reasoning_summary_text.delta", "delta": "hmm" },
        { "type": "response.output_item.done", "item": reasoning },
        { "type": "response.output_item.added", "item": { "type": "function_call", "name": "f" } },
        { "type": "response.function_call_arguments.delta", "delta": "{\"n\"" },
    ]);
    let mut whole = unfinished.clone();
    whole.as_array_mut().unwrap().extend([
        json!({ "type": "response.output_item.done", "item": call }),
        json!({ "type": "response.completed", "response": { "output": [sealed, call], "usage": usage } }),
    ]);
    let failed = json!([{ "type": "response.failed", "response": { "status": "failed", "error": { "code": "server_error", "message": "no" } } }]);
    let mut line = open("openai-responses", [unfinished, failed, whole].map(events)).await;
    line.set_effort("high");
    let reply = line.step().await;
    assert_eq!((&*reply.reasoning, calls_of(&reply), line.retries.len()), ("hmm", vec![("f", r#"{"n":1}"#)], 2));
    assert_eq!(reply.usage.map(|usage| (usage.input, usage.cache_read)), Some((90, 64)));

    let body = line.body();
    assert_eq!(
        body["input"].as_array().unwrap()[1..],
        [sealed, call, json!({ "type": "function_call_output", "call_id": "c1", "output": "ok" })]
    );
    assert_eq!(
        json!([body["store"], body["include"], body["reasoning"]["effort"]]),
        json!([false, ["reasoning.encrypted_content"], "high"])
    );
    line.history = foreign_history();
    let body = line.body();
    assert!(!body.to_string().contains("foreign") && body["input"][1]["call_id"] == body["input"][3]["call_id"]);
    assert_eq!(body["input"][4]["output"][1]["image_url"], "data:image/png;base64,AAAA");
}

#[tokio::test]
async fn a_reply_cut_by_the_limit_says_so_streamed_or_not() {
    let message = json!({ "type": "message", "content": [{ "type": "text", "text": "a" }], "stop_reason": "max_tokens" });
    let output = json!([{ "type": "message", "content": [{ "type": "output_text", "text": "a" }] }]);
    let response = json!({ "object": "response", "status": "incomplete", "output": output });
    let streamed = [
        event(&json!({ "type": "content_block_delta", "index": 0, "delta": { "text": "a" } })),
        event(&json!({ "type": "message_delta", "delta": { "stop_reason": "max_tokens" } })),
        done(),
    ];
    let cases = [
        ("anthropic-messages", [Reply::json(&message), Reply::wire(streamed)]),
        ("openai-responses", [Reply::json(&response), events(json!([{ "type": "response.incomplete", "response": response }]))]),
    ];
    for (api, replies) in cases {
        let mut line = open(api, replies).await;
        for _ in 0..2 {
            let reply = line.step().await;
            assert_eq!((&*reply.text, reply.finish), ("a", Finish::Length), "{api}");
        }
    }
}
