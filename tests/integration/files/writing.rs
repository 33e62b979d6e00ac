#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use serde_json::json;
use weft_protocol::ask::{Answer, Ask, GrantSpan};
use weft_protocol::card::Card;
use weft_tests::{Scratch, assert_says, bash, call};

use super::{edit, read, write};

#[tokio::test]
async fn a_change_keeps_mode_and_links_and_a_new_file_gets_the_usual_mode() {
    let scratch = Scratch::new();
    let at = |name: &str| scratch.workspace.join(name);
    fs::set_permissions(scratch.write("real.sh", "a\n"), fs::Permissions::from_mode(0o750)).unwrap();
    symlink("real.sh", at("link.sh")).unwrap();
    symlink("later.txt", at("dangling")).unwrap();
    fs::hard_link(scratch.write("first", "a long line\n"), at("second")).unwrap();
    let reader = fs::File::open(at("real.sh")).unwrap();
    scratch
        .run(
            &[],
            [edit("link.sh", "a", "b"), edit("first", "a long line", "b"), write("new/deep/c", "c"), write("dangling", "d")],
        )
        .await;

    assert!(at("link.sh").is_symlink() && at("dangling").is_symlink());
    assert_eq!(["real.sh", "second", "new/deep/c", "later.txt"].map(|name| scratch.read(name)), ["b\n", "b\n", "c", "d"]);
    let mode = |name| fs::metadata(at(name)).unwrap().mode() & 0o7777;
    assert_eq!((mode("real.sh"), mode("new/deep/c")), (0o750, mode("first")));
    assert_eq!(std::io::read_to_string(reader).unwrap(), "a\n", "a reader saw the file change under it");
    assert_eq!(fs::read_dir(&scratch.workspace).unwrap().count(), 7, "a temporary file was left behind");
}

#[tokio::test]
async fn a_file_that_changed_since_the_model_saw_it_is_not_overwritten() {
    for padding in [0, 2 << 20] {
        let scratch = Scratch::new();
        scratch.write("a", "old\n".to_owned() + &"\n".repeat(padding));
        let steps = [
            (write("a", "blind"), "you have not read it"),
            (read("a"), "old"),
            (bash("sed -i s/old/new/ a"), ""),
            (write("a", "stale"), "has changed since you last saw it"),
            (edit("a", "new", "stale"), "has changed since you last saw it"),
            (read("a"), "1: new"),
            (edit("a", "new", "newer"), "Changed"),
            (write("a", "newest"), "Changed"),
            (bash("touch a"), ""),
            (write("a", "last"), "Changed"),
        ];
        let results = scratch.results(&[], steps.iter().map(|(reply, _)| reply.clone())).await;
        steps.iter().enumerate().for_each(|(at, (_, expected))| assert_says(&results[at], expected));
        assert_eq!(scratch.read("a"), "last");
    }
}

#[tokio::test]
async fn a_write_keeps_what_the_model_was_not_shown() {
    let scratch = Scratch::new();
    scratch.write("dos", "\u{feff}a\r\nb\r\n");
    let latin = scratch.write("latin", b"caf\xe9\n");
    fs::File::create(scratch.workspace.join("huge")).unwrap().set_len(65 << 20).unwrap();
    let results = scratch
        .results(
            &[],
            [read("dos"), write("dos", "x\ny\n"), read("latin"), write("latin", "caf\u{fffd}!\n"), edit("huge", "a", "b")],
        )
        .await;
    assert_eq!(scratch.read("dos"), "\u{feff}x\r\ny\r\n");
    assert_eq!(fs::read(latin).unwrap(), b"caf\xe9\n");
    assert_says(&results[3], "not UTF-8");
    assert_says(&results[4], "larger than the limit");
}

#[tokio::test]
async fn a_change_outside_the_workspace_shows_its_real_path_and_diff_before_it_is_made() {
    let scratch = Scratch::new();
    let outside = scratch.write(scratch.root.join("elsewhere/a"), "old\n");
    let hidden = scratch.write(scratch.user.join(".ssh/config"), "Host private-name\n");
    symlink(&outside, scratch.workspace.join("link")).unwrap();
    let asking = |path: &str, old: &str| {
        call("edit", json!({ "file_path": path, "old_string": old, "new_string": "new", "sandbox_permissions": "unconfined" }))
    };
    let provider = scratch
        .script([edit("link", "old", "new"), asking("link", "old"), asking(hidden.to_str().unwrap(), "Host private")])
        .await;
    let chat = scratch.chat("standard").await;
    chat.send("Go.").await;

    let Ask::Approval(approval) = chat.ask().await.opened.ask else { panic!("not an approval") };
    let Some(Card::Diff { files }) = approval.preview else { panic!("no diff") };
    assert_eq!((&*files[0].path, &*files[0].patch), (outside.to_str().unwrap(), "@@ -1 +1 @@\n-old\n+new\n"));
    assert_eq!(scratch.read(&outside), "old\n");
    chat.allow(GrantSpan::Once).await;
    chat.answer(Answer::Deny { feedback: String::new() }).await;
    chat.wait().await;
    assert_eq!(scratch.read(&outside), "new\n");
    assert_says(&provider.last().results()[0], "outside the workspace");
    assert!(
        !serde_json::to_string(&chat.events().await).unwrap().contains("private-name"),
        "a hidden file was read without leave"
    );
}

#[tokio::test]
async fn a_key_is_not_overwritten_with_its_placeholder() {
    let scratch = Scratch::new();
    let key = weft_tests::API_KEY;
    scratch.write(".env", format!("KEY={key}\nPORT=1\n"));
    let calls = [read(".env"), write(".env", "KEY=[redacted]\nPORT=3\n"), edit(".env", "PORT=1", "PORT=2")];
    let provider = weft_tests::Provider::scripted(calls).await;
    scratch.configure(&provider, |settings| settings["providers"]["test"]["apiKeyEnv"] = json!("TEST_API_KEY"));
    scratch.weft(&["run", "Go."]).await.ok();
    assert_says(&provider.last().results()[1], "Edit only the text around the key");
    assert_eq!(scratch.read(".env"), format!("KEY={key}\nPORT=2\n"));
}

#[tokio::test]
async fn other_agents_names_for_an_argument_are_not_ignored() {
    let scratch = Scratch::new();
    let path = scratch.write("sub/a.txt", "Old\n");
    scratch.write("b.md", "old\n");
    let grep = call("grep", json!({ "pattern": "old", "-i": true, "glob": "*.txt" }));
    let results = scratch.results(&[], [grep, call("bash", json!({ "command": "ls", "cwd": "sub" }))]).await;
    assert_eq!(results, ["sub/a.txt\n1: Old", "a.txt"]);
    let replace = json!({ "command": "str_replace", "path": path, "old_str": "Old", "new_string": "new" });
    scratch.run(&["--preset", "minimal"], [call("str_replace_editor", replace)]).await;
    assert_eq!(scratch.read("sub/a.txt"), "new\n");
}

#[tokio::test]
async fn an_argument_that_a_tool_lacks_is_renamed_refused_or_remarked_on() {
    let scratch = Scratch::new();
    scratch.write("a", "x\nx\n");
    let cases = [
        ("edit", json!({ "path": "a", "oldText": "x", "new_str": "y", "replaceAll": true }), "Changed a (+2 -2)."),
        (
            "edit",
            json!({ "file_path": "a", "old_string": "y", "new_string": "z", "replace_al": true }),
            "Did you mean `replace_all`?",
        ),
        ("read", json!({ "file_path": "a", "ofset": 2 }), "Did you mean `offset`?"),
        ("read", json!({ "file_path": "a", "line_offset": 2 }), "Did you mean `offset`?"),
        ("read", json!({ "file_path": "a", "tail": 1 }), "read has no argument `tail`. It takes: file_path, offset, limit.]"),
        ("read", json!({ "file_path": "a", "offset": 2, "description": "Look", "pages": null }), "2: y\n"),
        ("read", json!({ "file_path": "a", "offset": "2", "limit": 1.0 }), "2: y\n"),
        ("todo_write", json!({ "todos": "[]" }), "0 of 0 done."),
        ("todo_write", json!({ "todos": [{ "Content": "a", "status": "completed" }] }), "1 of 1 done."),
    ];
    let results = scratch.results(&[], cases.iter().map(|(tool, arguments, _)| call(tool, arguments.clone()))).await;
    cases.iter().enumerate().for_each(|(at, (.., end))| assert!(results[at].ends_with(end), "{}", results[at]));
    let program = call("run_code", json!({ "code": "return await tools.read({ file_path: 'a', tail: 1 })" }));
    assert_says(&scratch.results(&["--preset", "code"], [program]).await[0], "Nothing was run: read has no argument `tail`");
}

#[tokio::test]
async fn a_line_that_was_shown_in_part_is_not_written_back() {
    let (scratch, long) = (Scratch::new(), "x".repeat(3000));
    scratch.write("a", &long);
    let results =
        scratch.results(&[], [read("a"), write("a", &format!("{}… [cut: the line has 3000 bytes]", &long[..2000]))]).await;
    assert_says(&results[0], "x… [cut: the line has 3000 bytes]");
    assert_says(&results[1], "would lose the rest");
    assert_eq!(scratch.read("a"), long);
}
