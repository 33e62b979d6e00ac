//! What goes out as a chat completion.

use std::sync::Arc;

use serde_json::{Value, json};
use weft_protocol::message::{AssistantMessage, Message, Part, ToolCall};
use weft_tests::{Provider, Scratch, assert_says, call, say};

use super::{Line, deltas, result, user};

/// What another provider's model left: odd ids and names, broken arguments, signed reasoning, an image and an empty reply.
pub fn foreign_history() -> Vec<Message> {
    let call = |id: &str, name: &str, arguments: &str| ToolCall { id: id.into(), name: name.into(), arguments: arguments.into() };
    let reply = |calls| {
        let replay =
            Some(json!({ "thinking": [{ "signature": "foreign" }], "details": ["foreign"], "outline": [{ "id": "foreign" }] }));
        Message::Assistant(Arc::new(AssistantMessage {
            model: "other/x".into(),
            reasoning: "foreign".into(),
            replay,
            calls,
            ..Default::default()
        }))
    };
    let long = "call|".repeat(30);
    let calls = vec![call(&long, "no such.tool", "{\"n\": "), call("functions.f:1", "f", "[1]")];
    let image = Part::Image { media_type: "image/png".into(), data: "AAAA".into() };
    vec![user("Hello."), reply(calls), result(&long, vec![]), result("functions.f:1", vec![image]), reply(vec![]), user("Go on.")]
}

#[tokio::test]
async fn an_unknown_host_gets_nothing_but_the_basics() {
    let body = Line::plain([]).await.body();
    assert_eq!(body.as_object().unwrap().keys().collect::<Vec<_>>(), ["model", "stream", "stream_options", "tools", "messages"]);
    assert_eq!(body["messages"], json!([{ "role": "system", "content": "Be brief." }, { "role": "user", "content": "Hello." }]));
}

#[tokio::test]
async fn each_thinking_format_switches_on_and_off() {
    let cases = json!({
        "openai": [{ "reasoning_effort": "deep" }, {}],
        "deepseek": [{ "thinking": { "type": "enabled" }, "reasoning_effort": "deep" }, { "thinking": { "type": "disabled" } }],
        "openrouter": [{ "reasoning": { "effort": "deep" } }, { "reasoning": { "effort": "none" } }],
        "zai": [{ "thinking": { "type": "enabled", "clear_thinking": false } }, { "thinking": { "type": "disabled" } }],
        "qwen": [{ "enable_thinking": true }, { "enable_thinking": false }],
        "chat-template": [{ "chat_template_kwargs": { "enable_thinking": true } }, { "chat_template_kwargs": { "enable_thinking": false } }],
        "together": [{ "reasoning": { "enabled": true } }, { "reasoning": { "enabled": false } }],
        "string-thinking": [{ "thinking": "deep" }, { "thinking": "none" }],
    });
    for (format, expected) in cases.as_object().unwrap() {
        let levels = json!({ "reasoningEfforts": { "off": null, "high": "deep" } });
        let mut line = Line::open(json!({ "compat": { "thinkingFormat": format } }), levels, []).await;
        let plain = line.body();
        let added = ["high", "off"].map(|level| {
            line.set_effort(level);
            Value::Object(
                line.body().as_object().unwrap().clone().into_iter().filter(|(name, _)| plain.get(name).is_none()).collect(),
            )
        });
        assert_eq!(&json!(added), expected, "{format}");
    }
}

#[tokio::test]
async fn each_switch_changes_what_it_names() {
    let cases = json!([
        [{ "supportsDeveloperRole": true }, "/messages/0/role", "developer"],
        [{ "supportsSystemRole": false }, "/messages/0/role", "user"],
        [{ "supportsStore": true }, "/store", false],
        [{ "supportsStreaming": false }, "/stream", false],
        [{ "supportsUsageInStreaming": false }, "/stream_options", null],
        [{ "maxTokensField": "max_completion_tokens" }, "/max_completion_tokens", 700],
        [{ "supportsCacheControl": true }, "/messages/5/content/0/cache_control/type", "ephemeral"],
        [{ "requiresToolResultName": true }, "/messages/3/name", "f"],
        [{ "requiresReasoningContentOnAssistantMessages": true }, "/messages/2/reasoning_content", " "],
        [{ "requiresThoughtSignatures": true }, "/messages/2/tool_calls/0/extra_content/google/thought_signature", "skip_thought_signature_validator"],
        [{ "extraBody": { "max_tokens": 5 } }, "/max_tokens", 5],
        [{ "extraBody": { "stream_options": null } }, "/stream_options", null],
    ]);
    for case in cases.as_array().unwrap() {
        let mut line = Line::open(json!({}), json!({ "maxTokens": 700, "compat": case[0] }), []).await;
        line.history = foreign_history();
        assert_eq!(line.body().pointer(case[1].as_str().unwrap()).unwrap_or(&Value::Null), &case[2], "{case}");
    }
}

#[tokio::test]
async fn another_models_history_is_made_acceptable() {
    for images in [false, true] {
        let mut line = Line::open(json!({ "compat": { "requiresShortCallIds": images } }), json!({ "images": images }), []).await;
        line.history = foreign_history();
        line.step().await;
        let sent = line.provider.last();
        let calls = sent.messages()[2]["tool_calls"].as_array().unwrap();
        assert!(calls.iter().all(|call| call["id"].as_str().unwrap().len() <= if images { 9 } else { 40 }));
        assert_eq!(calls[0]["function"]["name"], "no_such_tool");
        assert!(!sent.holds("foreign") && sent.results().iter().all(|text| !text.is_empty()));
        assert_eq!((sent.holds("data:image/png;base64,AAAA"), sent.holds("left out")), (images, !images));
    }
}

#[tokio::test]
async fn a_signature_returns_on_its_own_call() {
    let extra = json!({ "google": { "thought_signature": "sig" } });
    let calls = json!([{ "tool_calls": [{ "id": "a", "function": { "name": "f", "arguments": "{}" } }] }, { "tool_calls": [{ "extra_content": extra }] }]);
    let mut line = Line::plain([deltas(calls)]).await;
    line.step().await;
    assert_eq!(line.body()["messages"][2]["tool_calls"][0]["extra_content"], extra);
}

#[tokio::test]
async fn deepseek_thinks_by_default_gets_its_reasoning_back_and_fits_its_output() {
    let replies = [deltas(json!([{ "reasoning_content": "hmm" }, { "content": "yes" }])), say("no thought")];
    let mut line = Line::open(json!({ "api": "deepseek" }), json!({ "maxTokens": 64_000 }), replies).await;
    line.step().await;
    line.step().await;
    let body = line.body();
    assert_eq!(
        json!([body["thinking"]["type"], body["reasoning_effort"], body["max_tokens"]]),
        json!(["enabled", "high", 64_000])
    );
    assert_eq!(json!([body["messages"][2]["reasoning_content"], body["messages"][4]["reasoning_content"]]), json!(["hmm", " "]));
    line.prompt_tokens = 170_000;
    assert!((1000..30_000).contains(&line.body()["max_tokens"].as_u64().unwrap()));
    assert_says(&line.llm.route(None, Some("low")).unwrap_err().message, "off, high, max");
}

#[tokio::test]
async fn shared_blocks_send_the_same_bytes_as_a_fresh_encoding() {
    let mut line = Line::plain((0..12).map(|n| call("f", json!({ "n": n })))).await;
    for step in 0..12 {
        line.history.push(user(&"长 text ".repeat(4000)));
        if step == 8 {
            line.history[0] = user("A summary.");
        }
        let expected = line.body().to_string();
        line.step().await;
        let sent = line.provider.last();
        assert!(sent.raw == expected.as_bytes(), "step {step}");
        assert_eq!(sent.headers["content-length"], expected.len().to_string());
    }
}

#[tokio::test]
async fn a_header_can_carry_the_key_and_a_query_stays() {
    let (scratch, provider) = (Scratch::new(), Provider::scripted([]).await);
    scratch.configure(&provider, |settings| {
        let url = format!(" {}/chat/completions/?api-version=1", provider.url);
        settings["providers"]["test"] =
            json!({ "baseURL": url, "apiKeyEnv": "TEST_API_KEY", "headers": { "api-key": "$API_KEY" }, "models": [{ "id": "org/m" }] });
        settings["defaultModel"] = json!("test/org/m");
    });
    scratch.weft(&["run", "Hello."]).await.ok();
    let sent = provider.last();
    assert_eq!((&*sent.path, &sent.body["model"]), ("/v1/chat/completions?api-version=1", &json!("org/m")));
    assert!(sent.headers["api-key"] == weft_tests::API_KEY && !sent.headers.contains_key("authorization"));
    assert_says(&scratch.weft(&["run", "Hello.", "--model", "test/x"]).await.failed(), "test/org/m");
}
