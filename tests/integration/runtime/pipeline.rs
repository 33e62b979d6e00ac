use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Barrier;
use weft_contracts::tool::{AROUND_CALL, Manner, PIPELINE, ToolError};
use weft_protocol::message::ToolResult;
use weft_tests::{API_KEY, Provider, Reply, Scratch, assert_says, call};

use super::offer;

#[tokio::test]
async fn reading_calls_overlap_and_their_results_keep_the_calls_order() {
    let scratch = Scratch::new();
    let provider = scratch.script([(0..3).fold(Reply::default(), |reply, n| reply.and_call("meet", json!({ "n": n })))]).await;
    let chat = scratch.chat("standard").await;
    let barrier = Arc::new(Barrier::new(3));
    offer(&chat.host, "meet", Manner::READS, move |args, _| {
        let barrier = barrier.clone();
        async move {
            barrier.wait().await;
            Ok(json!(args["n"].to_string()))
        }
    });
    chat.turn("go").await;
    assert_eq!(provider.last().results(), ["0", "1", "2"]);
}

#[tokio::test]
async fn a_writing_call_runs_alone_and_in_order() {
    let scratch = Scratch::new();
    let calls = ["look", "change", "look", "change"].into_iter().enumerate();
    let _provider =
        scratch.script([calls.fold(Reply::default(), |reply, (n, tool)| reply.and_call(tool, json!({ "n": n })))]).await;
    let chat = scratch.chat("standard").await;
    let seen = Arc::new(Mutex::new(String::new()));
    for (name, manner) in [("look", Manner::READS), ("change", Manner::UPDATES)] {
        let seen = seen.clone();
        offer(&chat.host, name, manner, move |args, _| {
            let seen = seen.clone();
            async move {
                seen.lock().push_str(&format!("({}", args["n"]));
                tokio::task::yield_now().await;
                seen.lock().push(')');
                Ok(json!(""))
            }
        });
    }
    chat.turn("go").await;
    assert_eq!(*seen.lock(), "(0)(1)(2)(3)");
}

#[tokio::test]
async fn every_kind_of_failure_goes_back_to_the_model() {
    let cases = [
        ("missing", json!({}), "no tool named missing"),
        ("read", json!({ "file_path": 7 }), "file_path"),
        ("read", json!([]), "JSON object"),
        ("misfit", json!({ "n": "seven" }), "do not fit misfit"),
        ("misfit", json!({}), "not what it declares"),
        ("panics", json!({}), "crashed"),
        ("hangs", json!({}), "was stopped after"),
        ("recurses", json!({}), "8 deep"),
        ("guarded", json!({}), "not today"),
    ];
    let scratch = Scratch::new();
    let provider = scratch.script(cases.iter().map(|(tool, arguments, _)| call(tool, arguments.clone()))).await;
    let chat = scratch.chat("standard").await;
    let pipeline = chat.host.ctx().get(PIPELINE).unwrap();
    offer(&chat.host, "misfit", Manner::READS, |_, _| async { Ok(json!(7)) });
    offer(&chat.host, "panics", Manner::READS, |_, _| async { panic!("on purpose") });
    offer(&chat.host, "hangs", Manner::READS.deadline(Some(Duration::ZERO)), |_, _| std::future::pending());
    offer(&chat.host, "guarded", Manner::READS, |_, _| async { Ok(json!("ran")) });
    offer(&chat.host, "recurses", Manner::READS, move |args, call| {
        let pipeline = pipeline.clone();
        async move { pipeline.run_inner(&call, "recurses", args).await }
    });
    let guard = AROUND_CALL.on(&chat.host.ctx(), 0, |invocation, next| async move {
        if invocation.call.tool == "guarded" { Err(ToolError::new("not today")) } else { next.run(invocation).await }
    });
    guard.unwrap();
    chat.turn("go").await;
    let results = provider.last().results();
    assert_eq!(results.len(), cases.len());
    results.iter().zip(&cases).for_each(|(result, (_, _, cause))| assert_says(result, cause));
    assert!(chat.records::<ToolResult>().await.iter().all(|result| result.is_error));
}

#[tokio::test]
async fn null_stands_for_an_argument_left_out() {
    let scratch = Scratch::new();
    scratch.write("a.txt", "one");
    let edit = json!({ "file_path": "a.txt", "old_string": "one", "new_string": "two", "replace_all": null });
    scratch.run(&[], [call("read", json!({ "file_path": "a.txt", "limit": null })), call("edit", edit)]).await;
    assert_eq!(scratch.read("a.txt"), "two");
}

#[tokio::test]
async fn a_long_result_is_cut_between_characters_and_the_rest_can_be_read() {
    let scratch = Scratch::new();
    let provider = Provider::answering(|request| match request.step {
        step @ 0..3 => call("flood", json!({ "n": step })),
        3 => {
            let result = &request.results()[0];
            let path = result.split("read or grep ").nth(1).and_then(|rest| rest.split(" for them").next()).unwrap();
            call("grep", json!({ "pattern": "needle", "path": path }))
        }
        _ => weft_tests::say("done"),
    })
    .await;
    scratch.point_at(&provider);
    let chat = scratch.chat("standard").await;
    offer(&chat.host, "flood", Manner::READS, |args, _| async move {
        let (offset, half) = ("x".repeat(args["n"].as_u64().unwrap() as usize), "中".repeat(20_000));
        Ok(Value::from(format!("{offset}{half}\nneedle-1\n{half}")))
    });
    chat.turn("go").await;
    let results = provider.last().results();
    assert!(results[..3].iter().all(|result| result.len() < 64_000 && !result.contains("needle") && result.ends_with('中')));
    assert_says(&results[3], "needle-1");
}

#[tokio::test]
async fn a_key_is_in_no_event_and_no_request_body() {
    let scratch = Scratch::new();
    scratch.write(".env", format!("KEY={API_KEY}\nA=1\n"));
    let edit = json!({ "file_path": ".env", "old_string": "A=1", "new_string": "A=2" });
    let provider = Provider::scripted([call("read", json!({ "file_path": ".env" })), call("edit", edit)]).await;
    scratch.configure(&provider, |settings| settings["providers"]["test"]["apiKeyEnv"] = json!("TEST_API_KEY"));
    let events = scratch.weft(&["run", "--json", &format!("My key is {API_KEY}")]).await.ok();
    assert_says(&events, "A=2");
    assert!(!events.contains(API_KEY) && !provider.last().holds(API_KEY));
    assert_eq!(scratch.read(".env"), format!("KEY={API_KEY}\nA=2\n"));
}
