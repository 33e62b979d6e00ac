use serde_json::json;
use weft_tests::{Scratch, assert_says};

use super::{mock, starts, tool};

#[tokio::test]
async fn a_workspaces_file_starts_nothing_until_it_is_trusted_as_it_is() {
    let scratch = Scratch::new();
    let file = json!({ "mcpServers": { "s": mock(&scratch) } });
    scratch.write(".mcp.json", file.to_string());
    let is_offered = async || scratch.run(&[], []).await.last().tools().contains(&"mcp__s__echo");
    assert!(!is_offered().await);
    assert_says(&scratch.weft(&["run", "Go."]).await.stderr, "weft mcp trust");
    assert_says(&scratch.weft(&["mcp", "trust"]).await.failed(), "--yes");
    assert!(starts(&scratch).is_empty());

    scratch.weft(&["mcp", "trust", "--yes"]).await.ok();
    assert_says(&scratch.results(&[], [tool("echo")]).await[0], "needs approval");
    scratch.write(".mcp.json", format!("\u{feff}\r\n{}\r\n\r\n", format!("{file:#}").replace('\n', "\r\n")));
    assert!(is_offered().await, "the same servers, saved another way");
    scratch.write(".mcp.json", file.to_string().replace("STARTS", "OTHER"));
    assert!(!is_offered().await);
    scratch.write(".mcp.json", "{\n  \"mcpServers\": {,");
    assert_says(&scratch.weft(&["mcp", "list"]).await.stderr, "line 2");
}

#[tokio::test]
async fn a_workspaces_file_cannot_pass_on_the_providers_key() {
    let scratch = Scratch::new();
    let _provider = super::script(&scratch, &json!({ "command": "node", "disabled": true }), []).await;
    scratch.write(".mcp.json", json!({ "own": { "command": "node", "env": { "A": "${TEST_API_KEY}" } } }).to_string());
    scratch.weft(&["mcp", "trust", "--yes"]).await.ok();
    assert_says(&scratch.weft(&["mcp", "check", "own"]).await.failed(), "holds a provider's key");
}

#[tokio::test]
async fn pasted_json_is_taken_in_its_usual_shapes() {
    let scratch = Scratch::new();
    let entry = mock(&scratch);
    for json in [
        format!(r#"{{"mcpServers": {{"a": {entry}}}}}"#),
        format!(r#"```json {{"servers": {{"b": {entry}}}}} ```"#),
        format!(r#""c.d": {entry},"#),
    ] {
        scratch.weft(&["mcp", "add", &json]).await.ok();
    }
    scratch.weft(&["mcp", "remove", "b"]).await.ok();
    assert_says(&scratch.weft(&["mcp", "check", "c.d"]).await.ok(), "echo  Does echo.");
    let refused = [
        (entry.to_string(), "needs a name"),
        ("npx server".to_owned(), "not a JSON object"),
        (r#"{"e": {"args": []}}"#.to_owned(), "either a `command` or a `url`"),
        (r#"{"e": {"command": "x", "env": {"API_TOKEN": "hunter2-hunter2"}}}"#.to_owned(), "no keyring"),
    ];
    for (json, expected) in refused {
        assert_says(&scratch.weft(&["mcp", "add", &json]).await.failed(), expected);
    }
    let listed = scratch.weft(&["mcp", "list"]).await.ok();
    assert_eq!(listed.lines().map(|line| line.split(' ').next().unwrap()).collect::<Vec<_>>(), ["a", "c.d"]);
}

#[tokio::test]
async fn turning_a_server_off_takes_its_tools_from_an_open_session() {
    let scratch = Scratch::new();
    let provider = super::script(&scratch, &mock(&scratch), []).await;
    let chat = scratch.chat("standard").await;
    for enabled in [true, false, true] {
        chat.call("mcp.enable", json!({ "name": "s", "enabled": enabled })).await;
        chat.turn("Go.").await;
        assert_eq!(provider.last().tools().contains(&"mcp__s__echo"), enabled);
    }
}

#[tokio::test]
async fn an_entry_as_people_write_it_means_what_they_meant() {
    let scratch = Scratch::new();
    let entries = [
        ("{ Command: x, ARGS: [--python, 3.10, True], env: }", "x --python 3.10 True  (no tools known yet)"),
        ("{ command: x, enabled: false }", "(off)"),
        ("{ command: x, Disabled: yes }", "(off)"),
        ("{ command: x, disbled: true }", "write `disabled`"),
        ("{ command: x, enabled: true, disabled: true }", "a second time"),
        ("npx server", "with a `command` or a `url`"),
    ];
    for (entry, expected) in entries {
        scratch.write_home("settings.yaml", format!("mcpServers:\n  s: {entry}\n"));
        assert_says(&scratch.weft(&["mcp", "list"]).await.ok(), expected);
    }
    for (text, expected) in [("{\0}\0".to_owned(), "Save it as UTF-8"), (" ".repeat((1 << 20) + 1), "limit of 1048576 bytes")] {
        scratch.write(".mcp.json", text);
        assert_says(&scratch.weft(&["mcp", "list"]).await.stderr, expected);
    }
}

#[tokio::test]
async fn a_server_with_too_many_tools_or_pages_is_refused() {
    let (scratch, limits) = (Scratch::new(), [(1000, "the limit is 5000"), (50, "more than 100 pages")]);
    for (page, expected) in limits {
        let mut entry = mock(&scratch);
        entry["env"] = json!({ "EXTRA": 5000, "PAGE": page });
        let _provider = super::script(&scratch, &entry, []).await;
        assert_says(&scratch.weft(&["mcp", "check", "s"]).await.failed(), expected);
    }
}
