use serde_json::json;
use weft_protocol::trajectory::{CacheBreak, ReadTrace, RebuildRequest, RebuiltRequest, SearchTrace, TraceKind, TraceRow};
use weft_tests::{Chat, Provider, Reply, Scratch, bash, call, refuse, say};

use super::offer;

async fn rows(chat: &Chat, kind: TraceKind) -> Vec<TraceRow> {
    let trace = chat.host.call(ReadTrace { session: chat.session.clone(), after: 0 }).await.unwrap();
    trace.rows.into_iter().filter(|row| row.kind == kind).collect()
}

async fn rebuilt(chat: &Chat) -> Vec<RebuiltRequest> {
    let mut all = Vec::new();
    for row in rows(chat, TraceKind::Request).await {
        all.push(chat.host.call(RebuildRequest { session: chat.session.clone(), seq: row.seq }).await.unwrap());
    }
    all
}

#[tokio::test]
async fn every_request_is_rebuilt_byte_for_byte_with_what_broke_the_cache() {
    let scratch = Scratch::new();
    scratch.write("a.txt", "说明 \"quoted\"\n");
    let thinking =
        Reply { reasoning: "hm".to_owned(), ..call("read", json!({ "file_path": "a.txt" })).and_call("nothing", json!({})) };
    let provider = Provider::scripted([thinking, say("one"), say("two"), bash("echo hi")]).await;
    scratch.configure(&provider, |settings| {
        settings["providers"]["test"]["models"].as_array_mut().unwrap().push(json!({ "id": "other" }))
    });
    let chat = scratch.chat("standard").await;
    chat.turn("first").await;
    offer(&chat.host, "extra", weft_contracts::tool::Manner::READS, |_, _| async { Ok(json!("")) });
    chat.turn("second").await;
    chat.call("session.close", json!({})).await;
    chat.call("session.configure", json!({ "choices": { "model": "test/other" } })).await;
    chat.turn("third").await;

    let rebuilt = rebuilt(&chat).await;
    let sent: Vec<String> = provider.steps().iter().map(|step| String::from_utf8(step.raw.to_vec()).unwrap()).collect();
    assert_eq!(rebuilt.iter().map(|request| &request.body).collect::<Vec<_>>(), sent.iter().collect::<Vec<_>>());
    let breaks: Vec<_> = rebuilt.into_iter().filter_map(|request| request.change).map(|change| change.breaks).collect();
    let tools = CacheBreak::Tools { added: vec!["extra".to_owned()], removed: vec![], changed: vec![] };
    let model = CacheBreak::Model { from: "test/m".to_owned(), to: "test/other".to_owned() };
    assert_eq!(breaks, [vec![], vec![tools], vec![model], vec![]]);
}

#[tokio::test]
async fn rows_pair_calls_with_results_and_search_reaches_past_their_excerpts() {
    let scratch = Scratch::new();
    let busy = refuse(503, "busy").header("retry-after-ms", "1");
    let _provider =
        scratch.script([busy, bash("seq 500; echo ZEBRA$((1+1))").and_call("bash", json!({ "command": "exit 3" }))]).await;
    let chat = scratch.chat("standard").await;
    chat.turn("go").await;
    let tools = rows(&chat, TraceKind::Tool).await;
    assert_eq!(
        tools.iter().map(|row| (row.failed, row.end.is_some(), row.step)).collect::<Vec<_>>(),
        [(false, true, 1), (true, true, 1)]
    );
    assert_eq!(rows(&chat, TraceKind::Retry).await.len(), 1);
    for (query, row) in [("zebra2", &tools[0]), ("EXIT 3", &tools[1])] {
        assert_eq!(
            chat.host.call(SearchTrace { session: chat.session.clone(), query: query.to_owned() }).await.unwrap(),
            [row.seq]
        );
    }
}

#[tokio::test]
async fn following_a_session_gives_the_same_rows_as_reading_it_whole() {
    let scratch = Scratch::new();
    let _provider = scratch.script([bash("true"), say("one"), bash("false")]).await;
    let chat = scratch.chat("standard").await;
    let read = async |after| chat.host.call(ReadTrace { session: chat.session.clone(), after }).await.unwrap();
    chat.turn("first").await;
    let first = read(0).await;
    chat.turn("second").await;
    let rest = read(first.through).await;
    assert_eq!([first.rows, rest.rows].concat(), read(0).await.rows);
}

#[tokio::test]
async fn a_summarys_request_and_the_one_after_it_are_rebuilt_too() {
    let scratch = Scratch::new();
    let provider = scratch.script([say("word ".repeat(2000)), say("word ".repeat(2000))]).await;
    let chat = scratch.chat("standard").await;
    for message in ["one", "two", "/compact", "three"] {
        chat.turn(message).await;
    }
    let seq = rows(&chat, TraceKind::Summary).await[0].seq;
    let summary = chat.host.call(RebuildRequest { session: chat.session.clone(), seq }).await.unwrap();
    assert_eq!(summary.body, provider.requests()[2].raw);
    let after = rebuilt(&chat).await.pop().unwrap();
    assert_eq!(after.body, provider.last().raw);
    assert!(matches!(&after.change.unwrap().breaks[..], [CacheBreak::History { reason, .. }] if reason == "summary"));
}
