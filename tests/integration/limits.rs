//! Input just past a limit that the docs state is refused, with the limit named.

use serde_json::json;
use tokio::io::AsyncWriteExt;
use weft_contracts::turn::REQUEST_FAILED;
use weft_protocol::session::TurnEnd;
use weft_tests::{Provider, Ran, Reply, Scratch, assert_says, call, patiently, refuse, say};

#[tokio::test]
async fn a_call_past_a_tools_limit_is_refused() {
    let scratch = Scratch::new();
    for (name, mebibytes) in [("a.txt", 64), ("a.png", 50), ("a.ts", 4)] {
        std::fs::File::create(scratch.workspace.join(name)).unwrap().set_len((mebibytes << 20) + 1).unwrap();
    }
    let question = |id: usize, options: usize| {
        let options: Vec<_> = (0..options).map(|label| json!({ "label": label.to_string() })).collect();
        json!({ "id": id.to_string(), "question": "Which?", "options": options })
    };
    let schedule = ("schedule_create", json!({ "prompt": "p", "after_seconds": 600 }), "fires at");
    let mut cases = vec![schedule.clone(); 50];
    cases.extend([
        (schedule.0, schedule.1, "50 schedules"),
        ("edit", json!({ "file_path": "a.txt", "old_string": "a", "new_string": "b" }), "limit of 67108864 bytes"),
        ("read_image", json!({ "file_path": "a.png" }), "limit of 52428800 bytes"),
        ("lsp", json!({ "operation": "symbols", "file_path": "a.ts" }), "limit of 4194304 bytes"),
        ("todo_write", json!({ "todos": vec![json!({ "content": "a", "status": "pending" }); 201] }), "200 items"),
        ("ask_user_question", json!({ "questions": (0..11).map(|id| question(id, 2)).collect::<Vec<_>>() }), "1 to 10 questions"),
        ("ask_user_question", json!({ "questions": [question(0, 21)] }), "20 options"),
        ("create_goal", json!({ "objective": "o", "max_goal_rounds": 10_001 }), "1 to 10000 rounds"),
        ("ralph", json!({ "objective": "o", "maxRounds": 65 }), "1 to 64"),
        ("web_search", json!({ "queries": vec!["q"; 5] }), "1 to 4 queries"),
    ]);
    let calls = cases.iter().fold(Reply::default(), |reply, (tool, arguments, _)| reply.and_call(tool, arguments.clone()));
    let provider = Provider::scripted([calls]).await;
    scratch.configure(&provider, |settings| {
        settings["providers"]["test"]["models"][0]["images"] = json!(true);
        settings["web"] = json!({ "search": { "service": "searxng", "baseURL": provider.url } });
    });
    let rows = ["schedule", "tool-fs", "tool-lsp", "tool-todo", "tool-ask-user", "tool-goal", "tool-ralph", "tool-web"];
    scratch.write_home("presets/own/agent.cordis.yml", rows.map(|name| format!("- {{ id: {name}, name: {name} }}\n")).concat());
    scratch.chat("own").await.turn("Go.").await;
    let results = provider.last().results();
    cases.iter().enumerate().for_each(|(at, (.., expected))| assert_says(&results[at], expected));
}

#[tokio::test]
async fn a_background_subagents_long_answer_loses_its_middle() {
    let provider = Provider::answering(|request| match request.step {
        0 => call("subagent", json!({ "prompt": "Talk." })),
        _ if request.holds("You are a subagent") => say("x".repeat(50_001)),
        _ => say("Done."),
    })
    .await;
    let scratch = Scratch::new();
    scratch.point_at(&provider);
    scratch.weft(&["run", "Go."]).await.ok();
    assert!(provider.last().holds("The middle was left out"));
}

#[tokio::test]
async fn a_request_is_mended_and_sent_again_eight_times_at_most() {
    let scratch = Scratch::new();
    let (provider, chat) = (scratch.script(vec![refuse(400, "no"); 20]).await, scratch.chat("standard").await);
    REQUEST_FAILED.on(&chat.host.ctx(), 0, |_| async { Some(Ok(())) }).unwrap();
    chat.send("Go.").await;
    assert!(matches!(chat.wait().await, Some(TurnEnd::Failed { .. })));
    assert_eq!(provider.steps().len(), 1 + 8);
}

#[tokio::test]
async fn a_session_that_is_idle_for_fifteen_minutes_is_let_go() {
    let scratch = Scratch::new();
    let (_provider, chat) = (scratch.script([]).await, scratch.chat("standard").await);
    let agents = chat.host.ctx().get(weft_contracts::agent::AGENTS).unwrap();
    tokio::time::pause();
    tokio::time::advance(std::time::Duration::from_secs(14 * 60)).await;
    assert!(agents.get(&chat.session).is_some());
    tokio::time::advance(std::time::Duration::from_secs(16 * 60)).await;
    assert!(patiently(async || agents.get(&chat.session).is_none().then_some(())).await.is_some());
}

#[tokio::test]
async fn a_command_refuses_what_is_too_large_or_is_no_text() {
    let (scratch, provider) = (Scratch::new(), Provider::serving(|_| Reply::wire(vec![vec![b' '; 1 << 20]; 17])).await);
    scratch.point_at(&provider);
    assert_says(&scratch.weft(&["providers", "models", "test"]).await.failed(), "16 MiB");
    let add = ["providers", "add", &"p".repeat(65), "--base-url", &provider.url, "--model", "m"];
    assert_says(&scratch.weft(&add).await.failed(), "up to 64");
    for (piped, expected) in [(vec![b'x'; (8 << 20) + 1], "8 MiB"), (b"h\0i\0".to_vec(), "not UTF-8 text")] {
        let mut child = scratch.command(&["run"]).stdin(std::process::Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(&piped).await.unwrap();
        assert_says(&Ran::finish(child).await.failed(), expected);
    }
}
