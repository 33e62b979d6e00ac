use serde_json::json;
use weft_contracts::store::StoreError;
use weft_protocol::push::Push;
use weft_protocol::request::{RequestHeader, RequestStart};
use weft_protocol::session::EventQuery;
use weft_tests::{assert_says, call};

use super::*;

#[tokio::test]
async fn a_query_picks_its_part_of_the_log() {
    let scratch = Scratch::new();
    let (_host, store) = boot(&scratch).await;
    let long = prose(&mut fastrand::Rng::with_seed(1), 200);
    let session = stored(&*store, &scratch.workspace, [turn(1, "a", &long), turn(2, "b", &long)].concat());
    stored(&*store, &scratch.workspace, turn(1, "of another session", "x"));
    let check = |query: Value, expected: &[u64]| {
        let events = store.read(&session, &serde_json::from_value(query.clone()).unwrap()).unwrap();
        assert_eq!(events.iter().map(|event| event.seq).collect::<Vec<_>>(), expected, "{query}");
    };
    check(json!({}), &[1, 2, 3, 4, 5, 6, 7, 8, 9, 10]);
    check(json!({ "after": 3, "before": 6 }), &[4, 5]);
    check(json!({ "after": u64::MAX }), &[]);
    check(json!({ "before": 0 }), &[]);
    check(json!({ "limit": 2, "tail": true }), &[9, 10]);
    check(json!({ "types": ["turn/end", "turn/start"] }), &[3, 6, 7, 10]);
    check(json!({ "types": ["assistant/message", "turn/end"], "tail": true, "limit": 3 }), &[6, 9, 10]);
    check(json!({ "types": [] }), &[]);
    check(json!({ "tail": true, "maxBytes": long.len() * 3 / 2 }), &[6, 7, 8, 9, 10]);
    check(json!({ "after": 4, "maxBytes": 1 }), &[5]);
}

#[tokio::test]
async fn a_session_has_one_writer_across_processes() {
    let scratch = Scratch::new();
    let _provider = scratch.script([]).await;
    let (_host, store) = boot(&scratch).await;
    let session = stored(&*store, &scratch.workspace, turn(1, "a", "b"));
    let writer = store.open(&session).unwrap();
    assert!(matches!(store.open(&session), Err(StoreError::Locked(_))));
    assert_says(&scratch.weft(&["run", "Go on.", "--resume", &session]).await.failed(), "open in another");
    assert_says(&scratch.weft(&["sessions", "delete", &session]).await.failed(), "open in another");
    drop(writer);
    scratch.weft(&["run", "Go on.", "--resume", &session]).await.ok();
}

#[tokio::test]
async fn an_unknown_event_is_kept_and_the_session_goes_on() {
    let scratch = Scratch::new();
    let (_host, store) = boot(&scratch).await;
    let unknown = Payload::Unknown { name: "later/thing".into(), data: Arc::new(json!({ "n": 1 })) };
    let session = stored(&*store, &scratch.workspace, [turn(1, "first words", "b"), vec![unknown.clone()]].concat());
    assert!(scratch.run(&["--resume", &session], []).await.last().holds("first words"));
    assert_eq!(store.read(&session, &EventQuery::default()).unwrap()[6].payload, unknown);
}

#[tokio::test]
async fn a_newer_format_is_refused_and_left_alone() {
    let scratch = Scratch::new();
    scratch.run(&[], []).await;
    rusqlite::Connection::open(scratch.home.join("weft.db")).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();
    let before = std::fs::read(scratch.home.join("weft.db")).unwrap();
    for command in [&["sessions", "list"][..], &["sessions", "rescue"], &["run", "Hello."]] {
        assert_says(&scratch.weft(command).await.failed(), "newer Weft");
    }
    assert_eq!(std::fs::read(scratch.home.join("weft.db")).unwrap(), before);
}

#[tokio::test]
async fn only_a_change_to_its_row_makes_the_list_stale() {
    let scratch = Scratch::new();
    let (host, store) = boot(&scratch).await;
    let mut writer = store.create().unwrap();
    writer.append(opening(&scratch.workspace)).unwrap();
    let mut pushes = host.subscribe();
    writer.append(vec![RequestStart::default().into(), result("x"), UserMessage::injected("skills", "y").into()]).unwrap();
    assert!(pushes.try_recv().is_err());
    writer.append(vec![UserMessage::human(format!("  Fix\n{}", "中".repeat(200))).into()]).unwrap();
    assert_eq!(pushes.try_recv().unwrap(), Push::Stale { topic: "sessions".into(), session: None });
    assert_eq!(store.summary(writer.session()).unwrap().title, format!("Fix {}", "中".repeat(76)));
}

#[tokio::test]
async fn a_repeated_header_is_stored_once() {
    let scratch = Scratch::new();
    let (host, store) = boot(&scratch).await;
    let header =
        RequestHeader { route: Default::default(), system: prose(&mut fastrand::Rng::with_seed(2), 2000), tools: Vec::new() };
    let sessions: Vec<_> = (0..30).map(|_| stored(&*store, &scratch.workspace, vec![header.clone().into()])).collect();
    host.dispatch("session.delete", json!({ "session": sessions[0] })).await.unwrap();
    assert_eq!(*store.latest::<RequestHeader>(&sessions[29]).unwrap().unwrap(), header);
    assert!(bytes_in(&scratch.home).len() < 250_000);
}

#[tokio::test]
async fn a_long_session_that_only_reads_takes_less_disk_than_its_text() {
    let scratch = Scratch::new();
    let mut random = fastrand::Rng::with_seed(3);
    let reads =
        (0..300).map(|n| call("read", json!({ "file_path": scratch.write(format!("f{n}.txt"), prose(&mut random, 80)) })));
    let provider = weft_tests::Provider::scripted(reads).await;
    scratch.configure(&provider, |settings| settings["providers"]["test"]["models"][0]["contextWindow"] = json!(10_000_000));
    scratch.weft(&["run", "Read them."]).await.ok();
    assert!(!scratch.home.join("snapshots.db").exists());
    let size = bytes_in(&scratch.home).len();
    assert!(size < 1_000_000, "{size}");
}

#[cfg(unix)]
#[tokio::test]
async fn what_is_stored_is_private_to_its_user() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = Scratch::new();
    std::fs::remove_dir(&scratch.home).unwrap();
    let (_host, store) = boot(&scratch).await;
    stored(&*store, &scratch.workspace, Vec::new());
    for name in ["", "weft.db", "weft.db-wal", "weft.db-shm"] {
        assert_eq!(scratch.home.join(name).metadata().unwrap().permissions().mode() & 0o077, 0, "{name}");
    }
}

#[tokio::test]
async fn a_full_session_takes_no_more_events() {
    let scratch = Scratch::new();
    let (_host, store) = boot(&scratch).await;
    let session = stored(&*store, &scratch.workspace, turn(1, "a", "b"));
    let to_the_end = "UPDATE events SET key = key | 0xFFFFFF WHERE type = 'turn/end'";
    rusqlite::Connection::open(scratch.home.join("weft.db")).unwrap().execute_batch(to_the_end).unwrap();
    let refused = store.open(&session).unwrap().append(turn(2, "c", "d")).unwrap_err();
    assert_says(&refused.to_string(), "at most 16777215 events");
}
