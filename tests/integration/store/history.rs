use serde_json::json;
use weft_protocol::session::EventQuery;
use weft_tests::{Chat, assert_says, bash, say};

use super::*;

#[tokio::test]
async fn a_session_is_renamed_pinned_archived_and_restored() {
    let scratch = Scratch::new();
    let _provider = scratch.script([]).await;
    let chat = scratch.chat("standard").await;
    chat.turn("one").await;
    chat.call("session.rename", json!({ "title": "While open" })).await;
    chat.call("session.mark", json!({ "pinned": true })).await;
    chat.turn("two").await;
    for title in [" \n", &"中".repeat(201)] {
        assert_says(&chat.try_call("session.rename", json!({ "title": title })).await.unwrap_err(), "1 to 200");
    }
    scratch.weft(&["sessions", "archive", &chat.session]).await.ok();
    assert!(listed(&scratch, &["list"]).await.is_empty());
    assert_eq!(listed(&scratch, &["list", "--archived"]).await, [&*chat.session]);
    scratch.weft(&["sessions", "restore", &chat.session]).await.ok();
    let line = scratch.weft(&["sessions", "list"]).await.ok();
    assert!(line.starts_with(&format!("{} * ", chat.session)) && line.contains("While open"), "{line}");
}

#[tokio::test]
async fn deleting_leaves_no_trace_and_gives_the_space_back() {
    let scratch = Scratch::new();
    let (host, store) = boot(&scratch).await;
    let mut random = fastrand::Rng::with_seed(5);
    let kept = stored(&*store, &scratch.root, turn(1, "keep the session", "x"));
    host.shutdown().await;
    scratch.write("big.txt", prose(&mut random, 40_000));
    scratch.run(&[], [bash("echo 龘靐齉 >big.txt; echo x >/tmp/note"), say(prose(&mut random, 20_000))]).await;
    let doomed = listed(&scratch, &["search", "龘靐"]).await.remove(0);
    assert!(bytes_in(&scratch.home).len() > 1_000_000);

    scratch.weft(&["sessions", "delete", &doomed]).await.ok();
    let left = bytes_in(&scratch.home);
    assert!(left.len() < 300_000, "{}", left.len());
    for trace in ["龘靐", &doomed, "big.txt", "Do the task"] {
        assert!(!left.windows(trace.len()).any(|bytes| bytes == trace.as_bytes()), "{trace} is still there");
    }
    assert!(!scratch.home.join("tmp").join(&doomed).exists());
    assert_eq!(listed(&scratch, &["search", "session"]).await, [kept]);
    assert_says(&scratch.weft(&["sessions", "show", &doomed]).await.failed(), "There is no session");
    assert_says(&scratch.weft(&["sessions", "rescue"]).await.ok(), "Nothing is damaged");
}

#[tokio::test]
async fn an_export_imports_again_whole() {
    let (scratch, elsewhere) = (Scratch::new(), Scratch::new());
    let _provider = scratch.script([bash("echo '```'"), say("first answer")]).await;
    let chat = scratch.chat("standard").await;
    chat.turn("one").await;
    chat.turn("undone words").await;
    chat.call("rewind.apply", json!({ "turn": 2, "files": false, "conversation": true, "overwrite": [] })).await;
    chat.call("session.mark", json!({ "pinned": true })).await;
    let mut child = chat.host.ctx().get(STORE).unwrap().create().unwrap();
    let start = SessionStart { workspace: scratch.workspace.clone(), parent: Some(chat.session.clone()) };
    child.append(vec![start.into(), Payload::Unknown { name: "later/thing".into(), data: Arc::new(json!([1.5])) }]).unwrap();

    let markdown = scratch.weft(&["sessions", "export", &chat.session, "--format", "markdown"]).await.ok();
    assert!(markdown.contains("### Assistant\n\nfirst answer") && markdown.contains("````text\n```\n````"), "{markdown}");
    assert!(!markdown.contains("undone words"));

    let export = scratch.weft(&["sessions", "export", &chat.session]).await.ok();
    elsewhere.write("saved.jsonl", format!("\u{feff}{}", export.replace('\n', "\r\n\r\n")));
    assert_eq!(elsewhere.weft(&["sessions", "import", "saved.jsonl"]).await.ok().matches(" imported").count(), 2);
    assert_says(&elsewhere.weft(&["sessions", "import", "saved.jsonl"]).await.ok(), "was here already");
    assert_eq!(elsewhere.weft(&["sessions", "export", &chat.session]).await.ok(), export);
    assert_eq!(
        elsewhere.weft(&["sessions", "list", "--json"]).await.ok(),
        scratch.weft(&["sessions", "list", "--json"]).await.ok()
    );
}

#[tokio::test]
async fn a_bad_export_is_refused_with_its_cause() {
    let scratch = Scratch::new();
    let heading =
        |id: &str, version: u32| json!({ "weftExport": version, "id": id, "pinned": false, "archived": false }).to_string();
    let start = |seq: u32, parent: Option<&str>| {
        json!({ "seq": seq, "time": 1, "type": "session/start", "data": { "workspace": "/w", "parent": parent } }).to_string()
    };
    let cases = [
        (vec![], "not a JSON Lines export"),
        (vec!["# Notes".to_owned()], "not a JSON Lines export"),
        (vec![heading("a", 2)], "newer Weft"),
        (vec![heading("a", 1)], "session/start"),
        (vec![heading("a", 1), start(2, None)], "line 2"),
        (vec![heading("a", 1), start(1, None), "{\"seq\":2,".to_owned()], "line 3"),
        (vec![heading("../a", 1), start(1, None)], "an id has"),
        (vec![heading("a", 1), start(1, Some("a"))], "imported first"),
    ];
    for (lines, cause) in cases {
        scratch.write("bad.jsonl", lines.join("\n"));
        assert_says(&scratch.weft(&["sessions", "import", "bad.jsonl"]).await.failed(), cause);
    }
    std::fs::File::create(scratch.workspace.join("bad.jsonl")).unwrap().set_len((1 << 30) + 1).unwrap();
    assert_says(&scratch.weft(&["sessions", "import", "bad.jsonl"]).await.failed(), "1 GiB");
    assert!(listed(&scratch, &["list"]).await.is_empty());
}

#[tokio::test]
async fn fork_resend_and_regenerate_leave_the_original_intact() {
    let scratch = Scratch::new();
    let provider = scratch.script([]).await;
    let mut chat = scratch.chat("minimal").await;
    for prompt in ["one", "two", "three"] {
        chat.turn(prompt).await;
    }
    let (original, before) = (chat.session.clone(), chat.events().await);
    let check = async |chat: &mut Chat, command: &str, mut arguments: Value, expected: &[&str]| {
        arguments["session"] = json!(original);
        chat.session = chat.call(command, arguments).await.as_str().unwrap().to_owned();
        if command == "session.fork" {
            chat.send("next").await;
        }
        assert_eq!(chat.wait().await, Some(TurnEnd::Completed));
        assert_eq!(provider.last().texts("user"), expected);
        assert_eq!(chat.records::<TurnStart>().await.last().unwrap().turn as usize, expected.len());
    };
    check(&mut chat, "session.fork", json!({ "turn": 1 }), &["one", "next"]).await;
    check(&mut chat, "session.fork", json!({}), &["one", "two", "three", "next"]).await;
    check(&mut chat, "session.resend", json!({ "turn": 2 }), &["one", "two"]).await;
    check(&mut chat, "session.resend", json!({ "turn": 1, "content": [{ "text": "edited" }] }), &["edited"]).await;
    assert_says(&chat.try_call("session.fork", json!({ "turn": 9 })).await.unwrap_err(), "no turn 9");
    assert_says(&chat.try_call("session.resend", json!({ "turn": 1, "content": [] })).await.unwrap_err(), "empty");
    assert_eq!(listed(&scratch, &["list"]).await.len(), 5);
    assert_eq!(chat.host.ctx().get(STORE).unwrap().read(&original, &EventQuery::default()).unwrap(), before);
}
