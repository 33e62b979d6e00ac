use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use weft_tests::{Scratch, assert_says, call};

fn project() -> Scratch {
    let scratch = Scratch::new();
    let files = [
        (".gitignore", "build/\n*.log\n"),
        (".github/ci.yml", "needle\n"),
        ("build/out.rs", "needle\n"),
        ("src/debug.log", "needle\n"),
        ("src/data.bin", "\0needle\n"),
        ("src/a.rs", "one\r\nNeedle\r\nthree\r\nfour\r\nfive\r\nneedle\r\n"),
        ("src/deep/说明.rs", "needle\n"),
    ];
    for (age, (path, text)) in (0..).zip(files) {
        let file = std::fs::File::open(scratch.write(path, text)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(1000 - age)).unwrap();
    }
    scratch
}

async fn check(scratch: &Scratch, tool: &str, cases: &[(Value, &str)]) {
    let results = scratch.results(&[], cases.iter().map(|(arguments, _)| call(tool, arguments.clone()))).await;
    cases.iter().enumerate().for_each(|(at, (arguments, expected))| assert_eq!(results[at], *expected, "{arguments}"));
}

#[tokio::test]
async fn grep_finds_lines_and_respects_ignore_files_with_or_without_git() {
    let scratch = project();
    let cases = [
        (json!({ "pattern": "needle$" }), ".github/ci.yml\n1: needle\n\nsrc/a.rs\n6: needle\n\nsrc/deep/说明.rs\n1: needle"),
        (json!({ "pattern": "needle", "path": "src", "include": "!deep" }), "src/a.rs\n6: needle"),
        (json!({ "pattern": "needle", "path": "src", "include": "src/deep/*.rs" }), "src/deep/说明.rs\n1: needle"),
        (json!({ "pattern": "needle", "include": "*.log" }), "No lines match."),
        (json!({ "pattern": "needle", "include": "*.log", "ignored": true }), "src/debug.log\n1: needle"),
        (json!({ "pattern": "needle", "path": "build" }), "build/out.rs\n1: needle"),
        (
            json!({ "pattern": "needle", "path": "src/a.rs", "context": 1, "ignore_case": true }),
            "src/a.rs\n1- one\n2: Needle\n3- three\n--\n5- five\n6: needle",
        ),
        (json!({ "pattern": "x", "path": "absent" }), "absent does not exist."),
    ];
    check(&scratch, "grep", &cases).await;
    scratch.write(".git/HEAD", "needle\n");
    check(&scratch, "grep", &cases).await;
}

#[tokio::test]
async fn glob_lists_the_newest_first() {
    let scratch = project();
    let cases = [
        (json!({ "pattern": "*.rs" }), "src/deep/说明.rs\nsrc/a.rs"),
        (json!({ "pattern": "**/*.{yml,bin}" }), "src/data.bin\n.github/ci.yml"),
        (json!({ "pattern": "./src/*.rs" }), "src/a.rs"),
        (json!({ "pattern": scratch.workspace.join("src/**/*.rs") }), "src/deep/说明.rs\nsrc/a.rs"),
        (json!({ "pattern": "*/*.rs", "ignored": true }), "src/a.rs\nbuild/out.rs"),
        (json!({ "pattern": "lib/**" }), "No files match."),
    ];
    check(&scratch, "glob", &cases).await;
}

#[tokio::test]
async fn a_search_with_many_hits_gives_the_same_bounded_start_every_time() {
    let scratch = Scratch::new();
    (0..300).for_each(|n| drop(scratch.write(format!("d{}/f{n:03}", n / 30), "hit\nhit\nhit\n")));
    scratch.write("min.js", format!("{0}target{0}", "中".repeat(100_000)));
    let grep = |pattern: &str| call("grep", json!({ "pattern": pattern }));
    let results = scratch
        .results(&[], [grep("hit"), grep("hit"), grep("target"), grep("f("), call("glob", json!({ "pattern": "f*" }))])
        .await;
    assert_eq!(results[0], results[1]);
    assert!(results[0].starts_with("d0/f000\n"));
    assert_says(&results[0], "d2/f083\n1: hit\n[The first 250 of 900 matches.");
    assert_says(&results[2], "中target中");
    assert!(results[2].len() < 600 && !results[2].contains('\u{fffd}'));
    assert_says(&results[3], "not a valid regular expression");
    assert_says(&results[4], "[The newest 200 of 300 files.");
}

#[cfg(unix)]
#[tokio::test]
async fn a_search_skips_what_the_sandbox_hides() {
    let scratch = Scratch::new();
    let key = scratch.write(scratch.user.join(".ssh/id.txt"), "needle private\n");
    scratch.write(scratch.user.join("notes.txt"), "needle public\n");
    std::os::unix::fs::symlink(key.parent().unwrap(), scratch.workspace.join("keys")).unwrap();
    std::os::unix::fs::symlink(&key, scratch.workspace.join("key")).unwrap();
    let grep = |path: &str| call("grep", json!({ "pattern": "needle p", "path": path, "ignored": true }));
    let glob = |pattern: &str| call("glob", json!({ "pattern": pattern, "path": ".." }));
    let results = scratch.results(&[], [grep(".."), glob("*.txt"), grep("keys"), glob("project/keys/*")]).await;
    assert_says(&results[0], "needle public");
    assert_says(&results[1], "notes.txt");
    results[2..].iter().for_each(|result| assert_says(result, "The sandbox hides"));
    assert!(results.iter().all(|result| !result.contains("private") && !result.contains("id.txt")), "{results:?}");
}

#[tokio::test]
async fn a_mention_is_found_by_a_few_letters_of_its_path() {
    let scratch = project();
    let _provider = scratch.script([]).await;
    let chat = scratch.chat("standard").await;
    let find =
        async |query: &str| chat.call("files.find", json!({ "workspace": scratch.workspace, "query": query, "limit": 2 })).await;
    assert_eq!(find("说明").await, json!([{ "path": "src/deep/说明.rs", "matched": [9, 10] }]));
    assert_eq!(find("CIy").await[0]["path"], ".github/ci.yml");
    assert_eq!(find("deep").await[0]["path"], "src/deep/");
    assert_eq!(find("").await[0]["path"], "src/");
    assert_eq!(find("out.rs").await, json!([]));
}

#[tokio::test]
async fn a_line_too_long_to_search_is_owned_up_to() {
    let scratch = Scratch::new();
    scratch.write("long", "x".repeat(65 << 20) + "hit");
    scratch.write("short", "hit");
    let result = scratch.results(&[], [call("grep", json!({ "pattern": "hit" }))]).await.remove(0);
    assert_says(&result, "short\n1: hit");
    assert_says(&result, "could not be");
}
