use serde_json::json;
use weft_tests::{Scratch, assert_says, call};

use super::read;

#[tokio::test]
async fn a_read_gives_numbered_lines_however_the_file_was_saved() {
    let scratch = Scratch::new();
    let saved: [&[u8]; 3] = [b"a\n\nb\n", b"\xef\xbb\xbfa\r\n\r\nb\r\n", b"a\n\nb"];
    saved.iter().enumerate().for_each(|(at, bytes)| drop(scratch.write(at.to_string(), bytes)));
    assert_eq!(scratch.results(&[], [read("0"), read("1"), read("2")]).await, ["1: a\n2: \n3: b\n"; 3]);
}

#[tokio::test]
async fn a_read_of_any_size_is_bounded_and_says_where_the_rest_is() {
    let scratch = Scratch::new();
    scratch.write("long", (1..=400_000).map(|n| format!("line {n}\n")).collect::<String>());
    scratch.write("wide", format!("{}\n", "x".repeat(1000)).repeat(1000));
    (0..3).for_each(|offset| drop(scratch.write(format!("cjk{offset}"), "a".repeat(offset) + &"中".repeat(1_000_000))));
    let from = |offset: usize| call("read", json!({ "file_path": "long", "offset": offset, "limit": 1 }));
    let results = scratch
        .results(&[], [read("long"), from(399_999), from(400_001), read("wide"), read("cjk0"), read("cjk1"), read("cjk2")])
        .await;
    assert_says(&results[0], "2000: line 2000\n[Lines 1-2000 of 400000. The rest starts at line 2001.]");
    assert_says(&results[1], "399999: line 399999\n[");
    assert_says(&results[2], "the file has 400000");
    assert_says(&results[3], "[Lines 1-47 of 1000.");
    for cut in &results[4..] {
        assert_says(cut, "中… [cut: the line has 300000");
        assert!(cut.len() < 2100 && !cut.contains('\u{fffd}'), "{cut}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn what_is_no_text_file_gets_a_clear_answer() {
    let scratch = Scratch::new();
    nix::unistd::mkfifo(&scratch.workspace.join("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    scratch.write("src/config.rs", "");
    scratch.write("a.png", b"\x89PNG\0\0");
    std::os::unix::fs::symlink(scratch.write(scratch.user.join(".ssh/id"), "private"), scratch.workspace.join("link")).unwrap();
    let cases = [
        (read("pipe"), "is a FIFO"),
        (super::write("pipe", "x"), "is a FIFO"),
        (call("grep", json!({ "pattern": "x", "path": "pipe" })), "is a FIFO"),
        (read("/dev/zero"), "is a device"),
        (read("src"), "is a folder"),
        (read("a.png"), "is binary"),
        (read("src/config.rs"), "is empty"),
        (read("src/Confg.rs"), "does not exist. Did you mean src/config.rs?"),
        (read("link"), "The sandbox hides"),
    ];
    let results = scratch.results(&[], cases.iter().map(|(reply, _)| reply.clone())).await;
    cases.iter().enumerate().for_each(|(at, (_, expected))| assert_says(&results[at], expected));
}
