//! The protocol's own client scenarios. The suite starts a relay in place of a client, and Weft runs each scenario here.

use axum::{Json, Router, routing::post};
use serde_json::{Value, json};
use weft_protocol::ask::Answer;
use weft_tests::{Chat, Provider, Scratch, call, fixture, npm_program, say};

const NOT_SUPPORTED: [&str; 4] = [
    // Extensions for clients that have no user to sign in.
    "auth/client-credentials-jwt",
    "auth/client-credentials-basic",
    "auth/cross-app-access-complete-flow",
    // Its metadata names another issuer than the one that it is fetched for, which RFC 8414 has a client refuse.
    "auth/2025-03-26-oauth-metadata-backcompat",
];

fn suite(arguments: &[&str]) -> tokio::process::Command {
    let mut command = tokio::process::Command::new("node");
    command
        .arg("--import")
        .arg(fixture("conformance-on-node-20.mjs"))
        .arg(npm_program("conformance"))
        .args(arguments)
        .kill_on_drop(true);
    command
}

/// What a user does: add the server, sign in whenever it asks (twice at most), and have the agent call its tools.
async fn use_server(scenario: Value) -> String {
    let scratch = Scratch::new();
    let provider = Provider::answering(|request| {
        let wanted = request.tools().into_iter().find(|name| name.starts_with("mcp__"));
        match wanted.filter(|_| request.messages().last().unwrap()["role"] == "user") {
            Some(name) => call(name, if name.contains("add") { json!({ "a": 2, "b": 3 }) } else { json!({}) }),
            None => say("done"),
        }
    })
    .await;
    let context = &scenario["context"];
    let oauth = json!({
        "clientId": context["client_id"],
        "clientSecret": context["client_secret"],
        "clientMetadataUrl": "https://conformance-test.local/client-metadata.json",
    });
    scratch.configure(&provider, |settings| {
        settings["mcpServers"] = json!({ "s": { "url": scenario["url"], "allow": ["*"], "oauth": oauth } })
    });
    let chat = scratch.chat("standard").await;
    let server = json!({ "name": "s", "workspace": scratch.workspace });
    for sign_ins in 0.. {
        chat.send("Go.").await;
        if scenario["scenario"].as_str().unwrap().starts_with("elicitation") {
            chat.answer(Answer::Chosen { answers: Vec::new() }).await;
        }
        chat.wait().await;
        if sign_ins == 2 || settled_status(&chat, &server).await["state"] != "needsSignIn" {
            break;
        }
        match chat.try_call("mcp.signIn", server.clone()).await {
            Ok(page) => {
                drop(reqwest::Client::builder().no_proxy().build().unwrap().get(page.as_str().unwrap()).send().await.unwrap())
            }
            Err(refusal) => return refusal,
        }
        settled_status(&chat, &server).await;
    }
    let report = format!("{} {:?}", settled_status(&chat, &server).await, provider.last().results());
    chat.host.shutdown().await;
    report
}

async fn settled_status(chat: &Chat, server: &Value) -> Value {
    let mut pushes = chat.host.subscribe();
    loop {
        let status = chat.call("mcp.list", server.clone()).await["servers"][0]["status"].take();
        if status["state"] != "starting" {
            return status;
        }
        pushes.recv().await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_client_scenarios_of_the_conformance_suite_pass() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = format!("http://{}/", listener.local_addr().unwrap());
    let runtime = tokio::runtime::Handle::current();
    let relayed = move |Json(scenario)| async move {
        tokio::task::spawn_blocking(move || runtime.block_on(use_server(scenario))).await.unwrap()
    };
    tokio::spawn(axum::serve(listener, Router::new().route("/", post(relayed))).into_future());
    let listed = String::from_utf8(suite(&["list", "--client"]).output().await.unwrap().stdout).unwrap();
    let scenarios: Vec<&str> = listed.lines().filter_map(|line| line.strip_prefix("  - ")?.split(' ').next()).collect();
    assert_eq!(scenarios.len(), 26, "the count in docs/mcp.md is out of date");

    let relay = format!("node {}", fixture("conformance-relay.mjs").display());
    let mut failures = String::new();
    for scenario in scenarios.iter().filter(|scenario| !NOT_SUPPORTED.contains(scenario)) {
        let ran = suite(&["client", "--command", &relay, "--scenario", scenario]).env("CLIENT", &client).output().await.unwrap();
        if !ran.status.success() {
            failures +=
                &format!("\n== {scenario}\n{}{}", String::from_utf8_lossy(&ran.stdout), String::from_utf8_lossy(&ran.stderr));
        }
    }
    assert!(failures.is_empty(), "{failures}");
}
