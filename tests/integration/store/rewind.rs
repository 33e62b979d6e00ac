use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use weft_protocol::ask::GrantSpan;
use weft_tests::{Chat, Reply, assert_says, bash, call, patiently, say};

use super::*;

/// Each path's mode and content, `.git` included.
pub(super) fn picture(folder: &Path) -> BTreeMap<std::path::PathBuf, (u32, Vec<u8>)> {
    let mut all = BTreeMap::new();
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let metadata = path.symlink_metadata().unwrap();
        let content = match path.read_link() {
            Ok(target) => target.into_os_string().into_encoded_bytes(),
            Err(_) if metadata.is_dir() => {
                all.extend(picture(&path));
                Vec::new()
            }
            Err(_) => std::fs::read(&path).unwrap(),
        };
        all.insert(path, (metadata.permissions().mode(), content));
    }
    all
}

/// With a git that can commit.
pub(super) fn sh(scratch: &Scratch, script: &str) {
    let git = "git() { command git -c user.name=a -c user.email=a@example.com -c protocol.file.allow=always \"$@\"; }";
    scratch.by_hand(&format!("{git}; {script}"));
}

fn rows(files: &Value, field: &str) -> Vec<String> {
    files
        .as_array()
        .unwrap()
        .iter()
        .map(|file| format!("{} {}", file[field].as_str().unwrap(), file["path"].as_str().unwrap()))
        .collect()
}

pub(super) async fn rewind(chat: &Chat, turn: u32, overwrite: &[&str]) -> Vec<String> {
    let plan =
        chat.call("rewind.apply", json!({ "turn": turn, "files": true, "conversation": true, "overwrite": overwrite })).await;
    rows(&plan["files"], "action")
}

/// A session with one turn for each of these replies.
pub(super) async fn after_turns(scratch: &Scratch, turns: impl IntoIterator<Item = Reply>) -> (Chat, weft_tests::Provider) {
    let replies: Vec<_> = turns.into_iter().flat_map(|reply| [reply, say("done")]).collect();
    let provider = scratch.script(replies.clone()).await;
    let chat = scratch.chat("standard").await;
    for turn in 1..=replies.len() / 2 {
        chat.turn(&format!("prompt-{turn}")).await;
    }
    (chat, provider)
}

async fn until_exists(scratch: &Scratch, path: &str) {
    patiently(async || scratch.workspace.join(path).exists().then_some(())).await.expect("the command did not get that far");
}

#[tokio::test]
async fn whatever_a_command_did_is_taken_back_and_can_be_brought_back() {
    let cases = [
        (
            "printf 'a\\r\\n\\xff\\0' >bin; echo s >run.sh; chmod 755 run.sh; mkdir -m 700 -p d/e empty; echo x >d/e/f",
            "rm -r bin d empty; chmod 600 run.sh",
        ),
        ("echo same >a", "echo diff >a; mkdir -p new/deep; echo x >new/deep/说明.md; echo y >$'bad\\xff'"),
        ("mkdir d; echo x >d/f; echo y >g; ln -s g link", "rm -r d g link; echo file >d; mkdir g; echo z >g/h; ln -s d link"),
        ("mkdir ../outside d; echo theirs >../outside/f; echo ours >d/f", "rm -r d; ln -s ../outside d"),
        (
            "git init -q; printf '.env\\ndata/\\n' >.gitignore; echo KEY=1 >.env; mkdir data; echo rows >data/db",
            "rm -r .env data",
        ),
        ("mkdir data; echo rows >data/db", "echo data/ >.gitignore; echo more >data/new"),
    ];
    for (set_up, command) in cases {
        let scratch = Scratch::new();
        sh(&scratch, set_up);
        let before = picture(&scratch.workspace);
        let (chat, _provider) = after_turns(&scratch, [bash(command)]).await;
        let after = picture(&scratch.workspace);
        assert_ne!(before, after, "{command}");
        rewind(&chat, 1, &[]).await;
        assert_eq!(picture(&scratch.workspace), before, "{command}");
        assert!(!command.contains("outside") || scratch.read("../outside/f") == "theirs\n");
        chat.call("rewind.undo", json!({})).await;
        assert_eq!(picture(&scratch.workspace), after, "{command}");
    }
}

#[tokio::test]
async fn uncommitted_work_comes_back_and_git_is_never_touched() {
    let scratch = Scratch::new();
    sh(&scratch, "git init -q ../lib; git -C ../lib commit -q --allow-empty -m x; git init -q; git submodule add -q ../lib lib");
    sh(&scratch, "echo old >a; git add .; git commit -qm x; echo hours of work >a");
    scratch.run(&[], [bash("git checkout -- .")]).await;
    assert_eq!(scratch.read("a"), "old\n");
    let (git, session) = (picture(&scratch.workspace.join(".git")), listed(&scratch, &["list"]).await.remove(0));
    let asked = scratch.weft(&["sessions", "rewind", &session, "--turn", "1"]).await;
    assert_says(&asked.stdout, "restore      a");
    assert_says(&asked.failed(), "--yes");
    assert_says(&scratch.weft(&["sessions", "rewind", &session, "--turn", "0", "--yes"]).await.failed(), "1 to 1");
    assert_eq!(scratch.read("a"), "old\n");
    scratch.weft(&["sessions", "rewind", &session, "--turn", "1", "--yes"]).await.ok();
    assert_eq!(scratch.read("a"), "hours of work\n");
    assert_eq!(picture(&scratch.workspace.join(".git")), git);
}

#[tokio::test]
async fn the_users_changes_stay_and_real_conflicts_are_flagged() {
    let scratch = Scratch::new();
    sh(&scratch, "seq 9 >far; seq 9 >same");
    let (chat, _provider) =
        after_turns(&scratch, [bash("sed -i s/1/agent/ far same; mkdir d; echo x >d/made; echo x >adopted")]).await;
    sh(&scratch, "sed -i s/9/user/ far; sed -i s/agent/user/ same; echo mine >d/mine; echo mine >>adopted");
    let expected = ["conflict adopted", "remove d/made", "merge far", "conflict same"];
    assert_eq!(rows(&chat.call("rewind.preview", json!({ "turn": 1 })).await["files"], "action"), expected);
    assert_eq!(rewind(&chat, 1, &[]).await, expected);
    assert_eq!(scratch.read("far"), "1\n2\n3\n4\n5\n6\n7\n8\nuser\n");
    assert!(
        scratch.read("same").starts_with("user") && scratch.read("d/mine") == "mine\n" && scratch.read("adopted") == "x\nmine\n"
    );

    chat.call("rewind.undo", json!({})).await;
    rewind(&chat, 1, &["same"]).await;
    assert!(scratch.read("same").starts_with("1\n"));
    sh(&scratch, "sed -i s/1/again/ same");
    chat.call("rewind.undo", json!({})).await;
    assert!(scratch.read("same").starts_with("again") && scratch.read("same.before-rewind-2").starts_with("user"));
}

#[tokio::test]
async fn another_sessions_changes_stay_even_when_made_during_a_command() {
    let scratch = Scratch::new();
    let waits = bash("touch first; until [ -e go ]; do sleep 0.02; done");
    let write = call("write", json!({ "file_path": "sub/second", "content": "x" }));
    let _provider = scratch.script([waits, write, bash("touch both"), say("done")]).await;
    let first = scratch.chat("standard").await;
    first.send("wait").await;
    until_exists(&scratch, "first").await;
    scratch.weft(&["run", "Write."]).await.ok();
    scratch.write("go", "");
    first.wait().await;
    assert_eq!(rewind(&first, 1, &[]).await, ["uncertain both", "remove first", "remove go"]);
    assert_eq!(scratch.read("sub/second"), "x");
}

#[tokio::test]
async fn an_edit_made_while_an_approval_waits_is_the_users() {
    let scratch = Scratch::new();
    let escalated = json!({ "command": "touch made", "sandbox_permissions": "danger-full-access", "justification": "x" });
    let _provider = scratch.script([call("bash", escalated)]).await;
    let chat = scratch.chat("standard").await;
    chat.send("go").await;
    chat.ask().await;
    scratch.write("mine", "x");
    chat.allow(GrantSpan::Once).await;
    chat.wait().await;
    assert_eq!(rewind(&chat, 1, &[]).await, ["remove made"]);
}

#[tokio::test]
async fn what_a_job_does_between_calls_is_offered_as_uncertain() {
    let scratch = Scratch::new();
    sh(&scratch, "echo hours >work; seq 9 >shared");
    let job = "sed -i s/1/agent/ shared; { until [ -e go ]; do sleep 0.02; done; rm work; mv go done; sleep 600; } &";
    let (chat, _provider) = after_turns(&scratch, [bash(job)]).await;
    sh(&scratch, "sed -i s/9/user/ shared; touch go");
    until_exists(&scratch, "done").await;
    let files_only = async |overwrite: &[&str]| {
        let request = json!({ "turn": 1, "files": true, "conversation": false, "overwrite": overwrite });
        rows(&chat.call("rewind.apply", request).await["files"], "action")
    };
    assert_eq!(rows(&chat.call("changes.list", json!({})).await, "kind"), ["modified shared"]);
    assert_eq!(files_only(&["work"]).await, ["uncertain done", "merge shared", "restore work"]);
    assert_eq!(scratch.read("work"), "hours\n");
    assert!(scratch.read("shared").starts_with("1\n") && scratch.read("shared").ends_with("user\n"));
    assert!(!files_only(&[]).await.concat().contains("work"));
}

#[tokio::test]
async fn a_job_that_ends_with_its_run_is_not_blamed_for_later_changes() {
    let scratch = Scratch::new();
    scratch.run(&[], [bash("touch made; sleep 600 &")]).await;
    scratch.write("mine", "x");
    let session = listed(&scratch, &["list"]).await.remove(0);
    scratch.weft(&["sessions", "rewind", &session, "--turn", "1", "--overwrite", "--yes"]).await.ok();
    assert!(scratch.workspace.join("mine").exists() && !scratch.workspace.join("made").exists());
}

#[tokio::test]
async fn a_file_too_large_to_bring_back_is_set_aside_when_it_is_overwritten() {
    let scratch = Scratch::new();
    scratch.write("data", "old");
    let (chat, _provider) = after_turns(&scratch, [bash("echo agent >data")]).await;
    sh(&scratch, "truncate -s 9M data");
    assert_eq!(rewind(&chat, 1, &["data"]).await, ["restore data"]);
    assert_eq!((scratch.read("data").len(), scratch.read("data.before-rewind-1").len()), (3, 9 << 20));
}

#[tokio::test]
async fn a_stopped_command_is_covered() {
    let scratch = Scratch::new();
    scratch.write("work", "x");
    let _provider = scratch.script([bash("rm work; touch ready; sleep 600")]).await;
    let chat = scratch.chat("standard").await;
    chat.send("go").await;
    until_exists(&scratch, "ready").await;
    assert_says(&chat.try_call("changes.revert", json!({ "path": "work", "overwrite": false })).await.unwrap_err(), "Stop it");
    assert_eq!(rewind(&chat, 1, &[]).await, ["remove ready", "restore work"]);
}

#[tokio::test]
async fn what_a_killed_turn_may_have_done_is_offered_as_uncertain() {
    let scratch = Scratch::new();
    scratch.write("work", "hours");
    let _provider = scratch.script([bash("rm work; touch ready; sleep 600")]).await;
    let mut weft = scratch.command(&["run", "Go."]).spawn().unwrap();
    until_exists(&scratch, "ready").await;
    weft.kill().await.unwrap();
    let session = listed(&scratch, &["list"]).await.remove(0);
    let rewind = ["sessions", "rewind", &session, "--turn", "1", "--files-only", "--yes"];
    assert_says(&scratch.weft(&rewind).await.ok(), "uncertain    work");
    assert!(!scratch.workspace.join("work").exists());
    scratch.weft(&[&rewind[..], &["--overwrite"]].concat()).await.ok();
    assert_eq!(scratch.read("work"), "hours");
}

#[tokio::test]
async fn what_is_too_large_is_named_and_left_alone() {
    let scratch = Scratch::new();
    sh(
        &scratch,
        "printf 'build/\\nheavy/' >.gitignore; mkdir build heavy; touch build/{1..501}; truncate -s 5M heavy/{a,b}
         truncate -s 9M big still-big; mkdir src; touch src/{1..501}",
    );
    let (chat, _provider) = after_turns(&scratch, [bash("echo x >>big; rm build/1 src/1; truncate -s 9M made")]).await;
    let preview = chat.call("rewind.preview", json!({ "turn": 1 })).await;
    assert_eq!(preview["notCovered"], json!(["build/", "heavy/", "still-big"]));
    assert_eq!(rewind(&chat, 1, &[]).await, ["notCovered big", "notCovered made", "restore src/1"]);
    assert!(scratch.workspace.join("made").exists() && scratch.workspace.join("build/2").exists());
}

#[tokio::test]
async fn changes_are_the_net_diff_of_a_turn_or_a_session_and_one_file_can_be_reverted() {
    let scratch = Scratch::new();
    sh(&scratch, "seq 3 >说明.md; echo x >gone");
    let write = call("write", json!({ "file_path": "new/a.txt", "content": "a\n" }));
    let (chat, provider) =
        after_turns(&scratch, [bash("echo 4 >>说明.md; touch brief"), bash("echo 5 >>说明.md; rm brief gone"), write]).await;
    assert_eq!(
        rows(&chat.call("changes.list", json!({})).await, "kind"),
        ["deleted gone", "added new/a.txt", "modified 说明.md"]
    );
    assert_eq!(rows(&chat.call("changes.list", json!({ "turn": 1 })).await, "kind"), ["added brief", "modified 说明.md"]);
    assert_eq!(chat.call("changes.diff", json!({ "path": "说明.md" })).await["patch"], "@@ -1,3 +1,5 @@\n 1\n 2\n 3\n+4\n+5\n");

    chat.call("changes.revert", json!({ "path": "说明.md", "overwrite": false })).await;
    assert_eq!(scratch.read("说明.md"), "1\n2\n3\n");
    assert_eq!(rows(&chat.call("changes.list", json!({})).await, "kind"), ["deleted gone", "added new/a.txt"]);
    chat.turn("and now?").await;
    assert!(provider.last().holds("took back your changes to this file: 说明.md"));
    assert_eq!(rewind(&chat, 3, &[]).await, ["remove new/a.txt"]);
    assert!(!scratch.workspace.join("new").exists());
}

#[tokio::test]
async fn a_conversation_goes_back_and_forward_and_loses_nothing() {
    let scratch = Scratch::new();
    let provider = scratch.script([]).await;
    let chat = scratch.chat("minimal").await;
    for prompt in ["one", "two", "three"] {
        chat.turn(prompt).await;
    }
    chat.call("session.rename", json!({ "title": "Kept" })).await;
    rewind(&chat, 3, &[]).await;
    rewind(&chat, 2, &[]).await;
    chat.turn("instead").await;
    assert_eq!(provider.last().texts("user"), ["one", "instead"]);
    assert_eq!(chat.records::<TurnStart>().await.last().unwrap().turn, 2);
    assert!(listed(&scratch, &["search", "three"]).await.is_empty());
    assert_eq!(listed(&scratch, &["search", "Kept"]).await.len(), 1);

    let fork = chat.call("rewind.undo", json!({})).await["keptAs"].as_str().unwrap().to_owned();
    assert_eq!(listed(&scratch, &["search", "instead"]).await, [fork]);
    assert_eq!(chat.call("rewind.undo", json!({})).await["keptAs"], Value::Null);
    chat.turn("four").await;
    assert_eq!(provider.last().texts("user"), ["one", "two", "three", "four"]);
    assert_says(&chat.try_call("rewind.undo", json!({})).await.unwrap_err(), "no rewind");
}

#[tokio::test]
async fn snapshots_of_a_month_ago_are_collected() {
    let scratch = Scratch::new();
    scratch.write("old", prose(&mut fastrand::Rng::with_seed(6), 40_000));
    scratch.run(&[], [bash("rm old")]).await;
    let path = scratch.home.join("snapshots.db");
    rusqlite::Connection::open(&path)
        .unwrap()
        .execute_batch("UPDATE changes SET ended = 1; UPDATE workspaces SET collected = 1")
        .unwrap();
    assert!(path.metadata().unwrap().len() > 400_000);
    scratch.run(&[], [bash("touch new")]).await;
    assert!(path.metadata().unwrap().len() < 100_000);
    assert_says(
        &scratch.weft(&["sessions", "rewind", &listed(&scratch, &["list"]).await[0], "--turn", "1", "--yes"]).await.ok(),
        "remove       new",
    );
}

#[tokio::test]
async fn a_subagents_changes_belong_to_its_parents_turn() {
    let scratch = Scratch::new();
    let spawn = call("subagent", json!({ "description": "child", "prompt": "Make it.", "run_in_background": false }));
    let _provider = scratch.script([say("nothing yet"), spawn, bash("touch by-child")]).await;
    let chat = scratch.chat("standard").await;
    chat.turn("one").await;
    chat.turn("two").await;
    assert_eq!(chat.call("changes.list", json!({ "turn": 1 })).await, json!([]));
    assert_eq!(rewind(&chat, 2, &[]).await, ["remove by-child"]);
}

#[tokio::test]
async fn with_damaged_snapshots_calls_still_run_and_the_user_is_told() {
    let scratch = Scratch::new();
    scratch.write_home("snapshots.db", "not a database");
    let _provider = scratch.script([bash("touch made")]).await;
    assert_says(&scratch.weft(&["run", "Go."]).await.stderr, "A rewind will not cover");
    assert!(scratch.workspace.join("made").exists());
    assert_says(&scratch.weft(&["sessions", "rescue"]).await.ok(), "snapshots.db.damaged-");
    assert_eq!(listed(&scratch, &["list"]).await.len(), 1);
}
