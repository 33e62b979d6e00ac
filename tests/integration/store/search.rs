use serde_json::json;
use weft_protocol::history::{HitKind, SearchSessions, SessionHit};
use weft_protocol::message::ToolCall;
use weft_protocol::session::SessionTitle;
use weft_tests::{assert_says, call};

use super::*;

async fn search(host: &Host, query: &str) -> Vec<SessionHit> {
    host.call(SearchSessions { query: query.into(), ..Default::default() })
        .await
        .unwrap_or_else(|error| panic!("{query:?}: {error}"))
}

#[tokio::test]
async fn any_part_of_any_text_is_found_and_no_query_is_an_error() {
    let scratch = Scratch::new();
    let (host, store) = boot(&scratch).await;
    let reply = "请修复登录页面 ログイン画面 in parseConfig_v2() for C++ and a->b,\r\nÜBER \"quoted\" C:\\tmp 100% done 🎉";
    let arguments = json!({ "command": "grep \"needle\"\nnext" }).to_string();
    let calls =
        AssistantMessage { calls: vec![ToolCall { id: "c".into(), name: "bash".into(), arguments }], ..Default::default() };
    let output = result(&format!("headword {} middleword {0} tailword", "-".repeat(5000)));
    let injected = UserMessage::injected("instructions", "boilerplate").into();
    stored(&*store, &scratch.workspace, [turn(1, "hello", reply), vec![calls.into(), output, injected]].concat());
    let found = [
        "登",
        "面",
        "登录",
        "页面",
        "修复登录",
        "グイ",
        "config",
        "RSECON",
        "_v2(",
        "()",
        "C++",
        "+",
        "->",
        "über",
        "c:\\tmp",
        "100%",
        "🎉",
        "z",
        "\"quoted\"",
        "\"b, über\"",
        "done 登录",
        "\"needle",
        "headword",
        "tailword",
    ];
    for query in found {
        assert_eq!(search(&host, query).await.len(), usize::from(query != "z"), "{query}");
    }
    let absent = [
        "",
        "  ",
        "录登",
        "no \"such AND",
        "\"done 登录\"",
        "hello done",
        "NEAR(a b)",
        "a* OR",
        "^x",
        "x:y",
        "{",
        "'; DROP",
        "\0",
        "\"\"",
        "middleword",
        "boilerplate",
        "configparse",
    ];
    for query in absent {
        assert_eq!(search(&host, query).await, [], "{query}");
    }
    let refused = host.call(SearchSessions { query: "x".repeat(1001), ..Default::default() }).await.unwrap_err();
    assert_says(&refused.message, "1000");
}

#[tokio::test]
async fn search_agrees_with_a_plain_scan() {
    let scratch = Scratch::new();
    let (host, store) = boot(&scratch).await;
    let mut random = fastrand::Rng::with_seed(4);
    let alphabet: Vec<char> = "abcABC_*'\\(中文é ".chars().collect();
    let mut text = |length: std::ops::Range<usize>| {
        (0..random.usize(length)).map(|_| alphabet[random.usize(..alphabet.len())]).collect::<String>()
    };
    let texts: Vec<String> = (0..30).map(|_| text(5..60)).collect();
    let sessions: Vec<_> = texts.iter().map(|text| stored(&*store, &scratch.workspace, vec![result(text)])).collect();
    for query in (0..400).map(|_| text(1..7)).filter(|query| !query.trim().is_empty()) {
        let has_all = |text: &str| query.to_lowercase().split_whitespace().all(|word| text.to_lowercase().contains(word));
        let mut expected: Vec<_> =
            sessions.iter().zip(&texts).filter(|(_, text)| has_all(text)).map(|(id, _)| id.clone()).collect();
        let mut found: Vec<_> = search(&host, &query).await.into_iter().map(|hit| hit.session.id).collect();
        expected.sort();
        found.sort();
        assert_eq!(found, expected, "{query:?}");
    }
}

#[tokio::test]
async fn hits_are_ranked_and_show_where_they_are() {
    let scratch = Scratch::new();
    let (host, store) = boot(&scratch).await;
    let store_one = |payloads| stored(&*store, &scratch.workspace, payloads);
    let titled = store_one(vec![SessionTitle { title: "Walrus plan".into() }.into(), result("walrus")]);
    let whole = store_one(turn(1, "x", &format!("{} a Walrus here", "lead ".repeat(50))));
    let part = store_one(turn(1, "x", "walruses"));
    let output = store_one(vec![result("walrus")]);
    let hits = search(&host, "walrus").await;
    let order: Vec<_> = hits.iter().map(|hit| (&hit.session.id, hit.kind)).collect();
    assert_eq!(order, [(&titled, HitKind::Title), (&whole, HitKind::Reply), (&part, HitKind::Reply), (&output, HitKind::Result)]);
    let marked: String =
        hits[1].snippet.iter().map(|part| if part.matched { format!("[{}]", part.text) } else { part.text.clone() }).collect();
    assert_eq!((hits[1].seq, marked), (5, format!("…{}a [Walrus] here", "lead ".repeat(7))));

    host.dispatch("session.rename", json!({ "session": titled, "title": " Seal\nplan " })).await.unwrap();
    assert_eq!(search(&host, "walrus plan").await, []);
    assert_eq!(search(&host, "seal").await[0].session.title, "Seal plan");
}

#[tokio::test]
async fn filters_narrow_it_and_a_subagent_counts_as_its_parent() {
    let scratch = Scratch::new();
    let (host, store) = boot(&scratch).await;
    let here = stored(&*store, &scratch.workspace, turn(1, "otter", "x"));
    let settings = SessionSettings { preset: "code".into(), model: Some("other/m".into()), ..Default::default() };
    let there = stored(&*store, &scratch.root, vec![settings.into()]);
    // Still open, and so not yet indexed.
    let mut child = store.create().unwrap();
    child
        .append(vec![SessionStart { workspace: scratch.root.clone(), parent: Some(there.clone()) }.into(), result("otter")])
        .unwrap();
    let later = weft_contracts::store::now() + 60_000;
    let cases = [
        (json!({}), vec![&here, &there]),
        (json!({ "workspace": scratch.workspace }), vec![&here]),
        (json!({ "preset": "code" }), vec![&there]),
        (json!({ "model": "test/m" }), vec![&here]),
        (json!({ "since": later }), vec![]),
        (json!({ "until": 5 }), vec![]),
        (json!({ "since": 5, "until": later, "limit": 1 }), vec![&here]),
    ];
    for (mut filters, expected) in cases {
        filters["query"] = json!("otter");
        assert_eq!(
            ids_in(&host.dispatch("sessions.search", filters.clone()).await.unwrap()).iter().collect::<Vec<_>>(),
            expected,
            "{filters}"
        );
    }
    assert_eq!(search(&host, "otter").await[1].holder, *child.session());
}

#[tokio::test]
async fn the_agent_can_search_and_read_its_own_workspace_only() {
    let scratch = Scratch::new();
    let (_host, store) = boot(&scratch).await;
    let ours = stored(&*store, &scratch.workspace, turn(1, "why the lemur?", "It is a codename."));
    let theirs = stored(&*store, &scratch.root, turn(1, "lemur secrets", "x"));
    scratch.write_home("presets/past/agent.cordis.yml", "- id: past\n  name: tool-sessions\n");
    let read = |id: &str| call("session_read", json!({ "id": id }));
    let seen = scratch
        .results(&["--preset", "past"], [call("session_search", json!({ "query": "lemur" })), read(&ours), read(&theirs)])
        .await;
    assert!(seen[0].contains(&ours) && !seen[0].contains(&theirs), "{}", seen[0]);
    assert_says(&seen[1], "It is a codename.");
    assert_says(&seen[2], "There is no session");
}
