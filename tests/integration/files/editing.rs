use serde_json::json;
use weft_protocol::card::{Card, FileDiff};
use weft_protocol::message::ToolResult;
use weft_tests::{Reply, Scratch, assert_says, call};

use super::{edit, edit_arguments};

const GBK: &[u8] = b"// \xc5\xe4\xd6\xc3\n";

/// A file, the old and new text, and the file afterwards or words of the refusal.
type Case<'a> = (&'a [u8], &'a str, &'a str, Result<&'a [u8], &'a str>);

async fn check(cases: &[Case<'_>]) {
    let scratch = Scratch::new();
    let mut reply = Reply::default();
    for (at, (before, old, new, _)) in cases.iter().enumerate() {
        scratch.write(at.to_string(), before);
        reply = reply.and_call("edit", edit_arguments(&at.to_string(), old, new));
    }
    let results = scratch.results(&[], [reply]).await;
    for (at, (before, old, new, expected)) in cases.iter().enumerate() {
        let after = std::fs::read(scratch.workspace.join(at.to_string())).unwrap();
        let shown = |bytes: &[u8]| bytes.escape_ascii().to_string();
        assert_eq!(
            shown(&after),
            shown(expected.unwrap_or(before)),
            "{} with {old:?} -> {new:?}: {}",
            shown(before),
            results[at]
        );
        assert_says(&results[at], expected.err().unwrap_or("Changed"));
    }
}

#[tokio::test]
async fn an_edit_matches_either_line_ending_and_writes_the_files_own() {
    check(&[
        (b"a\r\nb\r\n", "a", "x\ny", Ok(b"x\r\ny\r\nb\r\n")),
        (b"one\r\ntwo\r\nthree\r\n", "one\ntwo", "1\n2", Ok(b"1\r\n2\r\nthree\r\n")),
        (b"a\nb\r\nc\n", "a\nb", "x\ny", Ok(b"x\ny\r\nc\n")),
        (b"a\nb\r\nc\n", "a\nb\nc", "x\ny\nz", Ok(b"x\ny\r\nz\n")),
        (b"a\nb\n", "a\r\nb", "x\r\ny", Ok(b"x\ny\n")),
        (b"a\r\nb", "b", "b\nc", Ok(b"a\r\nb\r\nc")),
        (b"a\r\nb\r\n", "a\n", "", Ok(b"b\r\n")),
        (b"\xef\xbb\xbfone\ntwo", "one", "1", Ok(b"\xef\xbb\xbf1\ntwo")),
        (b"\xef\xbb\xbfone", "\u{feff}one", "1", Ok(b"\xef\xbb\xbf1")),
        (b"a\n", "a", "$& \\1", Ok(b"$& \\1\n")),
    ])
    .await;
}

#[tokio::test]
async fn an_edit_never_damages_another_encoding() {
    let (before, after) = ([GBK, b"x = 1\n"].concat(), [GBK, b"x = 2\n"].concat());
    check(&[
        (&before, "x = 1", "x = 2", Ok(&after)),
        (&before, "x = 1", "x = 'é'", Err("only ASCII")),
        (&before, "// \u{fffd}\u{fffd}", "//", Err("not UTF-8")),
        // The second byte of this Shift JIS character is a backslash.
        (b"\x95\x5c\n", "\\", "/", Err("inside a character")),
        (b"\xff\xfea\0", "a", "b", Err("UTF-16")),
        (b"a\0b", "a", "b", Err("binary")),
    ])
    .await;
}

#[tokio::test]
async fn a_failed_edit_changes_nothing_and_says_what_to_do() {
    let go = b"package a\n\nfunc f() {\n\tif ok {\n\t\treturn\n\t}\n}\n";
    check(&[
        (b"x\ny\nx\n", "x", "z", Err("2 times (lines 1, 3)")),
        (b"aaa", "aa", "b", Err("2 times")),
        (b"a", "", "b", Err("is empty")),
        (b"a", "a", "a", Err("the same")),
        (
            go,
            "    if ok {\n        return",
            "x",
            Err("only in whitespace (tabs, spaces); copy them exactly:\n4: \tif ok {\n5: \t\treturn"),
        ),
        (
            b"let a = 1;\nlet total = sum(items);\nlet b = 2;\n",
            "let total = sum(item);",
            "x",
            Err("nearest text is:\n2: let total = sum(items);"),
        ),
        (go, "zebra crossing", "x", Err("Nothing in it is similar")),
        (b"", "a", "b", Err("Nothing in it is similar")),
    ])
    .await;
}

#[tokio::test]
async fn random_edits_leave_every_other_byte_alone() {
    fn text(random: &mut fastrand::Rng, pieces: &[&str]) -> String {
        (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect()
    }
    let mut random = fastrand::Rng::with_seed(7);
    let cases: Vec<_> = (0..200)
        .map(|_| {
            let ending = if random.bool() { "\r\n" } else { "\n" };
            let around = |random: &mut _| text(random, &["a", " ", "\t", "\n", "\r\n", "中", "é"]).into_bytes();
            let start = [&b""[..], b"\xef\xbb\xbf", GBK][random.usize(..3)];
            // The lines that the match touches end alike; the others end as they please.
            let head = [start, &around(&mut random), ending.as_bytes()].concat();
            let tail = [ending.as_bytes(), &around(&mut random)].concat();
            let old = format!("<{}>", text(&mut random, &["a", "b", "\t", "\n"]));
            let new = text(&mut random, &["<", "a", "b", "\n"]);
            let file = |middle: &str| [&head[..], middle.replace('\n', ending).as_bytes(), &tail].concat();
            let as_sent = |text: &str, crlf: bool| if crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
            (file(&old), as_sent(&old, random.bool()), as_sent(&new, random.bool()), file(&new))
        })
        .collect();
    check(&cases.iter().map(|(before, old, new, after)| (&before[..], &**old, &**new, Ok(&after[..]))).collect::<Vec<_>>()).await;
}

#[tokio::test]
async fn replace_all_changes_every_match_and_the_result_carries_a_diff() {
    let scratch = Scratch::new();
    scratch.write("a.txt", "x\r\ny\r\nx\r\n");
    let all = call("edit", json!({ "file_path": "a.txt", "old_string": "x", "new_string": "z", "replace_all": true }));
    let _provider = scratch.script([all, edit("absent.txt", "a", "b")]).await;
    let chat = scratch.chat("standard").await;
    chat.turn("Go.").await;
    assert_eq!(scratch.read("a.txt"), "z\r\ny\r\nz\r\n");
    let results = chat.records::<ToolResult>().await;
    let patch = "@@ -1,3 +1,3 @@\n-x\n+z\n y\n-x\n+z\n".to_owned();
    assert_eq!(results[0].card, Some(Card::Diff { files: vec![FileDiff { path: "a.txt".into(), patch, added: 2, removed: 2 }] }));
    assert!(results[1].is_error);
}

#[tokio::test]
async fn the_minimal_editor_views_creates_replaces_and_inserts() {
    let scratch = Scratch::new();
    scratch.write("src/deep/hidden.txt", "");
    let path = scratch.write("src/a.txt", "one\r\ntwo");
    let steps = [
        (json!({ "command": "view", "path": "." }), "src/\n  a.txt\n  deep/\n"),
        (json!({ "command": "insert", "path": path, "insert_line": 0, "new_str": "zero" }), "Changed"),
        (json!({ "command": "insert", "path": path, "insert_line": 3, "new_str": "three\n" }), "Changed"),
        (json!({ "command": "insert", "path": path, "insert_line": 9, "new_str": "x" }), "from 0 (the top) to 4"),
        (json!({ "command": "str_replace", "path": path, "old_str": "one", "new_str": "1" }), "Changed"),
        (json!({ "command": "view", "path": path, "view_range": [2, 3] }), "2: 1\n3: two\n[Lines 2-3 of 4"),
        (json!({ "command": "view", "path": path, "view_range": [3, 2] }), "[first, last]"),
        (json!({ "command": "create", "path": path, "file_text": "x" }), "exists already"),
        (json!({ "command": "create", "path": "b.txt" }), "needs `file_text`"),
        (json!({ "command": "create", "path": "b.txt", "file_text": "x" }), "Created b.txt"),
    ];
    let results = scratch
        .results(&["--preset", "minimal"], steps.iter().map(|(arguments, _)| call("str_replace_editor", arguments.clone())))
        .await;
    steps.iter().enumerate().for_each(|(at, (_, expected))| assert_says(&results[at], expected));
    assert_eq!(scratch.read(path), "zero\r\n1\r\ntwo\r\nthree");
}
