use serde_json::json;
use weft_host::Host;
use weft_tests::{API_KEY, Provider, Scratch, assert_says, call, fixture, patiently, say};

use super::{mock, run, script, starts, tool};

async fn assert_ends(pid: &str) {
    let is_gone = async || {
        let state = tokio::process::Command::new("ps").args(["-o", "stat=", "-p", pid]).output().await.unwrap().stdout;
        (state.is_empty() || state.starts_with(b"Z")).then_some(())
    };
    assert!(patiently(is_gone).await.is_some(), "process {pid} lives on");
}

#[tokio::test]
async fn a_server_that_misbehaves_costs_one_clear_error() {
    let scratch = Scratch::new();
    let steps = [
        (tool("refuse"), "not today"),
        (call("mcp__s__echo", json!({ "n": "one" })), "do not fit"),
        (tool("crash"), "out of cheese"),
        (tool("flood"), "larger than 16 MiB"),
        (tool("babble"), "still here"),
        (tool("nonsense"), "MCP server s: "),
        (tool("echo"), "echo {}"),
    ];
    let results = run(&scratch, &mock(&scratch), steps.iter().map(|(reply, _)| reply.clone())).await.last().results();
    steps.iter().enumerate().for_each(|(at, (_, expected))| assert_says(&results[at], expected));
    assert_eq!(starts(&scratch).len(), 2);
}

#[tokio::test]
async fn a_silent_call_is_given_up_and_a_frozen_server_is_replaced() {
    let scratch = Scratch::new();
    let mut entry = mock(&scratch);
    entry["timeoutSeconds"] = 6.into();
    let results = run(&scratch, &entry, [tool("freeze"), tool("echo")]).await.last().results();
    assert_says(&results[0], "no answer for 6 s");
    assert_says(&results[1], "echo {}");
    assert_ends(&starts(&scratch)[0]).await;
}

#[tokio::test]
async fn a_server_that_cannot_start_is_reported_and_the_turn_goes_on() {
    let cases = [
        (json!({ "command": "no-such-server" }), "no-such-server"),
        (json!({ "command": "sh", "args": ["-c", "echo missing module >&2"] }), "missing module"),
        (json!({ "command": "node", "env": { "A": "${NOT_SET}" } }), "`${NOT_SET}` is not set"),
        (json!({ "command": "node", "args": "x" }), "args: invalid type"),
    ];
    for (entry, expected) in cases {
        let scratch = Scratch::new();
        let _provider = script(&scratch, &entry, []).await;
        let ran = scratch.weft(&["run", "Do the task."]).await;
        assert_says(&ran.stderr, expected);
        assert_says(&ran.ok(), "finished");
    }
}

#[tokio::test]
async fn sessions_share_a_server_and_its_whole_tree_ends_with_weft() {
    let scratch = Scratch::new();
    let mut entry = mock(&scratch);
    (entry["command"], entry["args"]) = ("sh".into(), json!(["-c", "node \"$0\"; exit", fixture("mcp-server.mjs")]));
    let provider = Provider::answering(|request| if request.results().is_empty() { tool("echo") } else { say("done") }).await;
    scratch.configure(&provider, |settings| settings["mcpServers"] = json!({ "s": entry }));
    let host = Host::boot(scratch.options()).await.unwrap();
    for _ in 0..25 {
        let chat = scratch.chat_on(host.clone(), "standard").await;
        chat.turn("Go.").await;
        assert_says(&provider.last().results()[0], "echo");
        chat.call("session.close", json!({})).await;
    }
    assert_eq!(starts(&scratch).len(), 1);
    host.shutdown().await;
    assert_ends(&starts(&scratch)[0]).await;
}

#[tokio::test]
async fn a_server_dies_when_weft_is_killed() {
    let scratch = Scratch::new();
    let provider = script(&scratch, &mock(&scratch), [tool("hang")]).await;
    let mut weft = scratch.command(&["run", "Do the task."]).spawn().unwrap();
    provider.step(0).await;
    weft.kill().await.unwrap();
    assert_ends(&starts(&scratch)[0]).await;
}

#[tokio::test]
async fn a_known_server_starts_only_for_a_call_and_never_sees_the_providers_key() {
    let scratch = Scratch::new();
    let first = run(&scratch, &mock(&scratch), []).await.last();
    let second = run(&scratch, &mock(&scratch), []).await.last();
    assert_eq!((first.tools(), starts(&scratch).len()), (second.tools(), 1));
    let environment = run(&scratch, &mock(&scratch), [tool("env")]).await.last().results().remove(0);
    assert!(environment.contains("PATH") && !environment.contains("TEST_API_KEY") && !environment.contains(API_KEY));
}

#[tokio::test]
async fn long_names_with_dots_become_legal_and_stay_apart() {
    let scratch = Scratch::new();
    let offered = run(&scratch, &mock(&scratch), []).await.last();
    let long: Vec<&str> = offered.tools().into_iter().filter(|name| name.contains("com_example")).collect();
    assert!(long.iter().all(|name| name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')), "{long:?}");
    let mut results = run(&scratch, &mock(&scratch), long.iter().map(|name| call(name, json!({})))).await.last().results();
    results.sort();
    assert_eq!(results, ["long a", "long b"]);
}

#[tokio::test]
async fn a_changed_list_is_followed_under_both_handshakes() {
    for modern in ["", "yes"] {
        let scratch = Scratch::new();
        let mut entry = mock(&scratch);
        entry["env"]["MODERN"] = modern.into();
        let provider = script(&scratch, &entry, [tool("grow"), say("done"), tool("grown")]).await;
        let chat = scratch.chat("standard").await;
        chat.turn("Go.").await;
        let list = async || chat.call("mcp.list", json!({ "workspace": scratch.workspace })).await.to_string();
        assert!(patiently(async || list().await.contains("grown").then_some(())).await.is_some(), "{}", list().await);
        chat.turn("Again.").await;
        assert_eq!(provider.last().results(), ["grew", "new"]);
    }
}

#[tokio::test]
async fn hundreds_of_tools_load_on_demand_and_stay_loaded_after_a_restart() {
    let scratch = Scratch::new();
    let plain = scratch.run(&[], []).await.last().raw.len();
    let mut entry = mock(&scratch);
    entry["env"]["EXTRA"] = 600.into();
    let steps = run(&scratch, &entry, [call("mcp_search", json!({ "query": "zebra" })), tool("extra_77")]).await.steps();
    let own = |tools: Vec<&str>| tools.into_iter().filter(|name| name.starts_with("mcp")).map(str::to_owned).collect::<Vec<_>>();
    assert_eq!(own(steps[0].tools()), ["mcp_search"]);
    assert!(steps[0].raw.len() < plain + 3000, "{} bytes against {plain}", steps[0].raw.len());
    assert_eq!(own(steps[1].tools()), ["mcp__s__extra_77", "mcp_search"]);
    assert_eq!(steps[2].results()[1], "extra 77");

    let provider = script(&scratch, &entry, []).await;
    scratch.weft(&["run", "--continue", "More."]).await.ok();
    assert_eq!(provider.last().tools(), steps[2].tools());
}
