use serde_json::json;
use weft_protocol::ask::{Answer, Ask, AskAnswered, AskOpened, GrantSpan};
use weft_protocol::card::Card;
use weft_tests::{Chat, Reply, Scratch, assert_says, call, say};

/// A write beside the workspace, with a reason.
fn write_outside(scratch: &Scratch, name: &str) -> Reply {
    std::fs::create_dir_all(scratch.root.join("outside")).unwrap();
    let path = scratch.root.join("outside").join(name);
    call(
        "write",
        json!({ "file_path": path, "content": "x\n", "sandbox_permissions": "workspace-write", "justification": "it is needed" }),
    )
}

/// Runs a turn, allowing whatever it asks, and tells whether it asked.
async fn asks(chat: &Chat, span: GrantSpan) -> bool {
    chat.send("go").await;
    let asked = tokio::select! {
        _ = chat.ask() => true,
        _ = chat.wait() => false,
    };
    if asked {
        chat.allow(span).await;
        chat.wait().await;
    }
    asked
}

#[tokio::test]
async fn a_grant_lasts_as_long_as_the_user_said() {
    // Whether it asks again: later in the session, after that is reopened, and in a new session.
    for (span, expected) in
        [(GrantSpan::Once, [true; 3]), (GrantSpan::Session, [false, false, true]), (GrantSpan::Workspace, [false; 3])]
    {
        let scratch = Scratch::new();
        let _provider =
            scratch.script(["a", "b", "c", "d"].into_iter().flat_map(|name| [write_outside(&scratch, name), say("done")])).await;
        let chat = scratch.chat("standard").await;
        assert!(asks(&chat, span).await);
        let later = asks(&chat, span).await;
        chat.call("session.close", json!({})).await;
        let reopened = asks(&chat, span).await;
        assert_eq!([later, reopened, asks(&scratch.chat("standard").await, span).await], expected, "{span:?}");
        assert_eq!(std::fs::read_dir(scratch.root.join("outside")).unwrap().count(), 4);
    }
}

#[tokio::test]
async fn revoking_or_going_read_only_ends_a_grant() {
    let scratch = Scratch::new();
    let _provider =
        scratch.script(["a", "b", "c"].into_iter().flat_map(|name| [write_outside(&scratch, name), say("done")])).await;
    let chat = scratch.chat("standard").await;
    assert!(asks(&chat, GrantSpan::Workspace).await);
    let granted = chat.call("grants.list", json!({})).await;
    chat.call("grants.revoke", json!({ "workspace": granted[0]["workspace"], "need": granted[0]["needs"][0] })).await;
    assert!(asks(&chat, GrantSpan::Workspace).await);
    chat.call("session.configure", json!({ "choices": { "permission": "read-only" } })).await;
    assert!(asks(&chat, GrantSpan::Once).await);
}

#[tokio::test]
async fn a_refusal_shows_the_diff_first_and_carries_the_users_words() {
    let scratch = Scratch::new();
    let provider = scratch.script([write_outside(&scratch, "a")]).await;
    let chat = scratch.chat("standard").await;
    chat.send("go").await;
    let Ask::Approval(approval) = chat.answer(Answer::Deny { feedback: "use docs/".to_owned() }).await.opened.ask else {
        panic!()
    };
    assert!(matches!(approval.preview, Some(Card::Diff { files }) if files[0].patch.contains("+x")));
    chat.wait().await;
    assert_says(&provider.last().results()[0], "use docs/");
    assert!(!scratch.root.join("outside/a").exists());
}

#[tokio::test]
async fn with_no_one_to_ask_the_answer_is_no() {
    let scratch = Scratch::new();
    assert_says(&scratch.results(&[], [write_outside(&scratch, "a")]).await[0], "no one is here");
    assert!(!scratch.root.join("outside/a").exists());
}

#[tokio::test]
async fn stopping_withdraws_the_ask() {
    let scratch = Scratch::new();
    let _provider = scratch.script([write_outside(&scratch, "a")]).await;
    let chat = scratch.chat("standard").await;
    chat.send("go").await;
    chat.ask().await;
    chat.call("session.stop", json!({})).await;
    chat.wait().await;
    assert_eq!(chat.call("asks.list", json!({})).await, json!([]));
    assert_eq!(chat.records::<AskAnswered>().await[0].answer, Answer::Unanswered);
}

#[tokio::test]
async fn plan_mode_refuses_writes_even_with_full_access() {
    let scratch = Scratch::new();
    let provider =
        scratch.script([call("write", json!({ "file_path": "a", "content": "" })), write_outside(&scratch, "a")]).await;
    let chat = scratch.chat("standard").await;
    chat.call("session.configure", json!({ "choices": { "permission": "full-access", "plan": true } })).await;
    chat.turn("go").await;
    assert_says(&provider.last().results()[1], "Plan mode");
    assert!(!scratch.workspace.join("a").exists() && chat.records::<AskOpened>().await.is_empty());
}
