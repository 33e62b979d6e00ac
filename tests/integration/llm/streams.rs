//! The shapes in which servers stream a chat completion.

use std::collections::HashSet;

use serde_json::{Value, json};
use weft_protocol::message::Finish;
use weft_protocol::request::FailureKind;
use weft_tests::{Ending, Reply, assert_says, chunk, event, say};

use super::{Line, calls_of, deltas, done};

/// From `[index, id, name, arguments]`.
fn fragment(fields: &Value) -> Value {
    json!({ "tool_calls": [{ "index": fields[0], "id": fields[1], "function": { "name": fields[2], "arguments": fields[3] } }] })
}

#[tokio::test]
async fn two_calls_come_out_of_every_way_to_fragment_them() {
    let (one, two) = (r#"{"n":1}"#, r#"{"n":2}"#);
    let shapes = json!({
        "interleaved": [[0, "a", "f", ""], [1, "b", "f", ""], [0, null, null, "{\"n\""], [1, null, null, two], [0, null, null, ":1}"]],
        "no index": [[null, "a", "f", "{\"n\""], [null, null, null, ":1}"], [null, "b", "f", ""], [null, null, null, two]],
        "interleaved by id": [[null, "a", "f", ""], [null, "b", "f", ""], [null, "a", null, one], [null, "b", null, two]],
        "always index 0": [[0, "a", "f", one], [0, "b", "f", ""], [0, null, null, two]],
        "blanks repeat": [[0, "a", "f", ""], [0, "", "", one], [1, "b", "f", null], [1, "", null, two]],
        "names repeat": [[0, "a", "f", "{\"n\""], [0, "a", "f", ":1}"], [0, "a", "f", ""], [1, "b", "f", two]],
        "no id": [[0, "", "f", one], [1, null, "f", two]],
        "neither id nor index": [[null, null, "f", one], [null, null, "f", ""], [null, null, null, two]],
        "one id": [[0, "a", "f", one], [1, "a", "f", two]],
        "one id and index": [[0, "a", "f", one], [0, "a", "f", two]],
        "a new id on each fragment": [[0, "a", "f", ""], [0, "x", null, one], [1, "b", "f", ""], [1, "y", null, two]],
        "sent again at the end": [[0, "a", "f", "{\"n\""], [0, null, null, ":1}"], [1, "b", "f", two], [0, "a", "f", one], [1, "b", "f", two]],
        "other types": [["0", 7, "f", json!(one).to_string()], ["1", 8, "f", two]],
        "objects": [[0, "a", "f", { "n": 1 }], [1, "b", "f", { "n": 2 }]],
        "a placeholder first": [[0, "a", "f", "{}"], [0, null, null, one], [1, "b", "f", two]],
        "from index 1, name last": [[1, "a", null, one], [1, null, "f", null], [2, "b", "f", two]],
    });
    let shapes = shapes.as_object().unwrap();
    let mut line =
        Line::plain(shapes.values().map(|shape| deltas(shape.as_array().unwrap().iter().map(fragment).collect()))).await;
    let mut ids = HashSet::new();
    for name in shapes.keys() {
        let reply = line.step().await;
        assert_eq!(calls_of(&reply), [("f", one), ("f", two)], "{name}");
        assert!(reply.calls.iter().all(|call| !call.id.is_empty() && ids.insert(call.id.clone())), "{name}: {:?}", reply.calls);
    }
}

#[tokio::test]
async fn empty_arguments_are_an_empty_object_unless_the_limit_cut_them_off() {
    let head = chunk(fragment(&json!([0, "a", "f", ""])), None);
    let mut line =
        Line::plain(["tool_calls", "length"].map(|reason| Reply::wire([head.clone(), chunk(json!({}), Some(reason))]))).await;
    assert_eq!(calls_of(&line.step().await), [("f", "{}")]);
    let cut = line.step().await;
    assert_eq!(cut.finish, Finish::Length);
    assert!(serde_json::from_str::<Value>(&cut.calls[0].arguments).is_err());
}

#[tokio::test]
async fn every_framing_gives_the_same_text() {
    let (a, b) =
        (r#"{"choices":[{"delta":{"content":"a"}}]}"#, r#"{"choices":[{"delta":{"content":"b"},"finish_reason":"stop"}]}"#);
    let bodies = [
        format!("\u{feff}data:{a}\r\n\r\n: keep-alive\r\n\r\nevent: x\r\nid: 1\r\ndata:{b}\r\n\r\n"),
        format!("data: {a}\ndata: {b}\ndata: [DONE]"),
        format!("data: {a}\r\rdata: {b}"),
        format!("data: {a}\n\ndata: ping\n\ndata:\n\ndata: {}\r\n\r\n", b.replace("[{", "[\r\ndata: {")),
        format!("data: {a}\n\ndata: {}\n\ndata: [DONE]\n\ndata: {a}\n\n", a.replace("\"a\"", "\"b\"")),
        format!("data: {}\n\ndata: {b}\n\n", b.replace("\"b\"", "\"a\"")),
        "\n\n{\n \"choices\": [{\"message\": {\"content\": \"ab\"}}]\n}".to_owned(),
        r#"data: {"choices":[null,{"delta":{},"message":{"content":"ab"},"finish_reason":"STOP"}],"error":{}}"#.to_owned(),
    ];
    let mut line = Line::plain(bodies.iter().map(|body| Reply::wire([body.clone().into_bytes()]))).await;
    for body in &bodies {
        assert_eq!((line.step().await.text.as_str(), line.retries.len()), ("ab", 0), "{body}");
    }
}

#[tokio::test]
async fn reasoning_is_told_from_text_and_goes_back_as_it_came() {
    let tagged = json!({ "content": "<think>\nhmm\n</think>\n\nyes" });
    let cases = [
        (json!([{ "reasoning_content": "hmm" }, { "content": "yes" }]), json!({ "reasoning_content": "hmm" })),
        (
            json!([{ "reasoning": "h", "reasoning_text": "h" }, { "reasoning": "mm", "content": "yes" }]),
            json!({ "reasoning": "hmm" }),
        ),
        (
            json!([{ "content": "\n<th" }, { "content": "ink>hmm</th" }, { "content": "ink>\n" }, { "content": "\nyes" }]),
            tagged.clone(),
        ),
        (json!([{ "content": "hmm\n</think>" }, { "content": "\n\nyes" }]), tagged.clone()),
        (
            json!([{ "content": [{ "type": "thinking", "thinking": [{ "text": "hmm" }] }, { "type": "text", "text": "yes" }] }]),
            tagged,
        ),
        (
            json!([
                { "reasoning": "h", "reasoning_details": [{ "type": "reasoning.text", "index": 0, "text": "h" }] },
                { "reasoning_details": [{ "type": "reasoning.text", "index": 0, "text": "mm", "signature": "s" }] },
                { "content": "yes", "reasoning_details": [{ "type": "reasoning.encrypted", "index": 0, "data": "x" }] },
            ]),
            json!({ "reasoning_details": [
                { "type": "reasoning.text", "index": 0, "text": "hmm", "signature": "s" },
                { "type": "reasoning.encrypted", "index": 0, "data": "x" },
            ] }),
        ),
    ];
    let mut line = Line::plain(cases.iter().map(|(sent, _)| deltas(sent.clone()))).await;
    for (sent, back) in cases {
        let reply = line.step().await;
        assert_eq!((&*reply.reasoning, &*reply.text), ("hmm", "yes"), "{sent}");
        let (field, value) = back.as_object().unwrap().iter().next().unwrap();
        assert_eq!(&line.body()["messages"][line.history.len() - 1][field], value);
    }
}

#[tokio::test]
async fn text_about_think_tags_stays_text() {
    let texts = ["Strip `</think>` first.", "<b>Tags</b> such as <think>\nx\n</think>\n stay.", "```\n</think>\n```", "<thin"];
    let mut line = Line::plain(texts.map(say)).await;
    for text in texts {
        assert_eq!(line.step().await.text, text);
    }
}

#[tokio::test]
async fn usage_is_found_wherever_it_is_and_priced() {
    let usages = [
        json!({ "choices": [], "usage": { "prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": { "cached_tokens": 600 } } }),
        json!({ "usage": { "prompt_tokens": 1000, "completion_tokens": 50, "prompt_cache_hit_tokens": 600 } }),
        json!({ "choices": [{ "usage": { "prompt_tokens": 1000, "completion_tokens": 50, "cached_tokens": 600 } }] }),
    ];
    let replies = usages.iter().map(|usage| Reply::wire([chunk(json!({ "content": "a" }), Some("stop")), event(usage), done()]));
    let mut line = Line::open(json!({}), json!({ "prices": { "input": 2, "output": 10, "cacheRead": 0.5 } }), replies).await;
    for _ in &usages {
        let usage = line.step().await.usage.unwrap();
        assert_eq!((usage.input, usage.output, usage.cache_read, usage.cost), (1000, 50, 600, Some(0.0016)));
    }
}

#[tokio::test]
async fn any_reply_survives_any_chunking_of_its_fields_and_bytes() {
    const PIECES: [&str; 13] = ["}{", "a", " ", "\n", "\r\n", "\"", "\\", "完成", "✅", "😀", "data: ", "\"}}]}", "[DONE]"];
    let mut random = fastrand::Rng::with_seed(7);
    let mut cases = Vec::new();
    for _ in 0..150 {
        let mut pieces = |first: &str| -> Vec<String> {
            let rest: Vec<String> = (0..random.usize(0..12)).map(|_| PIECES[random.usize(..PIECES.len())].to_owned()).collect();
            [vec![first.to_owned()], rest].concat()
        };
        let (thoughts, words, values) = (pieces("t"), pieces("w"), [pieces("x"), pieces("y")]);
        let arguments = values.map(|value| json!({ "n": value.concat() }).to_string());
        let mut lanes: Vec<Vec<Value>> = vec![
            thoughts.iter().map(|piece| json!({ "content": null, "reasoning_content": piece })).collect(),
            words.iter().map(|piece| json!({ "content": piece })).collect(),
        ];
        let mut sent: Vec<Value> = (0..2).map(|index| fragment(&json!([index, format!("id{index}"), "f", ""]))).collect();
        for (index, text) in arguments.iter().enumerate() {
            let characters: Vec<char> = text.chars().collect();
            let parts = characters.chunks(random.usize(1..9)).map(String::from_iter);
            let name = random.bool().then_some("f");
            lanes.push(parts.map(|part| fragment(&json!([index, null, name, part]))).collect());
        }
        while !lanes.is_empty() {
            let lane = random.usize(..lanes.len());
            sent.push(lanes[lane].remove(0));
            lanes.retain(|lane| !lane.is_empty());
        }
        let wire = String::from_utf8(deltas(sent.into()).wire.unwrap().concat()).unwrap();
        let wire = wire.replace('\n', ["\n", "\r\n", "\r"][random.usize(..3)]);
        let reply = Reply::wire(wire.as_bytes().chunks(random.usize(5..400)).map(<[u8]>::to_vec));
        cases.push((reply, thoughts.concat(), words.concat(), arguments));
    }
    let mut line = Line::plain(cases.iter().map(|case| case.0.clone())).await;
    for (_, reasoning, text, [first, second]) in &cases {
        let reply = line.attempt().await.unwrap();
        assert_eq!((&reply.reasoning, &reply.text, &line.shown), (reasoning, text, text));
        assert_eq!(calls_of(&reply), [("f", &**first), ("f", &**second)]);
    }
}

#[tokio::test]
async fn a_character_split_into_its_surrogates_is_joined_in_every_protocol() {
    let said = ["aHIGH", "LOW \\ud83d HIGHLOW", " HIGH!"];
    let arguments = [(0, "{\"n\":\"HIGH"), (1, "{\"n\":\"OTHER"), (1, "LOW\"}"), (0, "LOW\"}")];
    let each = |make: &dyn Fn(&str) -> [Value; 2]| said.iter().flat_map(|piece| make(piece)).collect::<Vec<_>>();
    let chat = each(&|piece| [json!({ "content": piece }), json!({ "reasoning_content": piece })]).into_iter();
    let chat = chat.chain(arguments.map(|(index, piece)| fragment(&json!([index, null, "f", piece]))));
    let start = |index: usize, block: Value| json!({ "type": "content_block_start", "index": index, "content_block": block });
    let delta = |index: usize, delta: Value| json!({ "type": "content_block_delta", "index": index, "delta": delta });
    let messages = [0, 1].map(|index| start(index, json!({ "type": "tool_use", "name": "f" }))).into_iter();
    let messages = messages
        .chain([start(2, json!({ "type": "thinking", "signature": "s" }))])
        .chain(each(&|piece| [delta(3, json!({ "text": piece })), delta(2, json!({ "thinking": piece }))]))
        .chain(arguments.map(|(index, piece)| delta(index, json!({ "partial_json": piece }))));
    let responses = each(&|piece| {
        ["output", "reasoning"].map(|kind| json!({ "type": format!("response.{kind}_text.delta"), "delta": piece }))
    });
    let cases: [(&str, Vec<Value>, usize); 3] = [
        ("openai-completions", chat.map(|delta| json!({ "choices": [{ "delta": delta }] })).collect(), 2),
        ("anthropic-messages", messages.collect(), 2),
        ("openai-responses", responses, 0),
    ];
    for (api, events, calls) in cases {
        let escaped = |data: &Value| {
            let data = data.to_string().replace("HIGH", "\\ud83d").replace("OTHER", "\\uD83E").replace("LOW", "\\ude00");
            format!("data: {data}\n\n").into_bytes()
        };
        let mut line =
            Line::open(json!({ "api": api }), json!({}), [Reply::wire(events.iter().map(escaped).chain([done()]))]).await;
        let (reply, whole) = (line.step().await, "a😀 \\ud83d 😀 \u{fffd}!");
        assert_eq!([&reply.text, &reply.reasoning, &line.shown], [whole; 3], "{api}");
        assert_eq!(calls_of(&reply), [("f", "{\"n\":\"😀\"}"), ("f", "{\"n\":\"\u{1fa00}\"}")][..calls], "{api}");
        assert!(reply.replay.is_none_or(|replay| replay["thinking"][0]["thinking"] == whole));
    }
}

#[tokio::test]
async fn a_chunk_that_only_looks_like_the_last_is_read_in_full() {
    let mut line =
        Line::plain([deltas(json!([{ "content": "a" }, { "content": "b", "reasoning": "c" }, { "content": "d" }]))]).await;
    let reply = line.step().await;
    assert_eq!((&*reply.text, &*reply.reasoning), ("abd", "c"));
}

#[tokio::test]
async fn an_error_in_any_envelope_is_not_taken_for_the_replys_end() {
    let cases = [
        ("event: error\ndata: upstream timed out", FailureKind::Server, "upstream timed out"),
        (r#"data: {"object":"error","message":"The maximum context length is 4096.","code":400}"#, FailureKind::Overflow, "4096"),
        (r#"data: {"code":401,"msg":"token expired"}"#, FailureKind::Key, "token expired"),
        (
            r#"data: {"base_resp":{"status_code":1008,"status_msg":"insufficient balance"}}"#,
            FailureKind::Quota,
            "(insufficient balance)",
        ),
    ];
    let replies =
        cases.map(|(error, ..)| Reply::wire([chunk(json!({ "content": "a" }), None), format!("{error}\n\n").into(), done()]));
    let mut line = Line::open(json!({ "maxRetries": 0 }), json!({}), replies).await;
    for (_, kind, said) in cases {
        let failure = line.attempt().await.unwrap_err();
        assert_eq!(failure.kind, kind);
        assert_says(&failure.message, said);
    }
}

#[tokio::test]
async fn a_reply_that_has_ended_does_not_wait_for_its_connection() {
    let mut line = Line::plain([deltas(json!([{ "content": "a" }])).ending(Ending::Stalled)]).await;
    assert_eq!(line.step().await.text, "a");
}

#[tokio::test]
async fn a_stall_is_retried_and_then_reported() {
    let stall = || say("half").ending(Ending::Stalled);
    let mut line = Line::open(json!({ "streamIdleTimeoutMs": 100 }), json!({}), [stall(), stall(), stall(), stall()]).await;
    assert_says(&line.attempt().await.unwrap_err().message, "streamIdleTimeoutMs");
    assert_eq!(line.retries.len(), 2);
}

#[tokio::test]
async fn a_reply_or_a_line_without_end_is_cut_off() {
    let megabyte = "x".repeat(1 << 20);
    let calls = (0..300).map(|_| fragment(&json!([null, null, "f", "{\"n\":1}"])));
    let deltas = [json!({ "content": megabyte }), json!({ "reasoning": megabyte }), fragment(&json!([0, "a", "f", megabyte]))];
    let [text, reasoning, arguments] = deltas.map(|delta| chunk(delta, None));
    let floods = [text, reasoning, arguments, calls.flat_map(|call| chunk(call, None)).collect(), megabyte.into_bytes()];
    let mut line = Line::plain(floods.map(|flood| Reply::wire(vec![flood; 17]).ending(Ending::Stalled))).await;
    for _ in 0..5 {
        assert_says(&line.attempt().await.unwrap_err().message, "16 MB");
    }
}
