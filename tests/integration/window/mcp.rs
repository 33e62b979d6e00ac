use serde_json::json;
use weft_tests::window::Window;
use weft_tests::{Scratch, assert_says, call, fixture, npm_program, say};

#[tokio::test]
async fn servers_are_pasted_in_trusted_and_used_in_the_window() {
    let scratch = Scratch::new();
    let provider = scratch.script([call("mcp__everything__get-env", json!({})), say("All done.")]).await;
    scratch.write(
        ".mcp.json",
        json!({ "mcpServers": { "team": { "command": "node", "args": [fixture("mcp-server.mjs")] } } }).to_string(),
    );
    let window = Window::launch(scratch.variables(), Some(&scratch.workspace), true).await;
    window.click("button", "Review").await;
    window.see("mcp-server.mjs").await;
    window.review("mcp-trust").await;
    window.click("button", "Trust").await;
    window.see_no("asks to start MCP servers").await;

    window.click("button", "Settings").await;
    window.click("button", "MCP servers").await;
    window.see("No servers yet").await;
    window.click("button", "Add servers").await;
    window.fill("Server JSON", r#"{"command": "npx"}"#).await;
    window.click("button", "Add servers").await;
    window.see("Each server needs a name").await;
    window.review("mcp-add").await;
    let everything = json!({ "command": npm_program("mcp-server-everything"), "env": { "SERVICE_TOKEN": "token-7d1f0c55aa39" } });
    let broken = json!({ "command": "sh", "args": ["-c", "echo Cannot find module >&2"] });
    window.fill("Server JSON", &json!({ "mcpServers": { "everything": everything, "broken": broken } }).to_string()).await;
    window.click("button", "Add servers").await;
    window.see("Running").await;
    window.see("Cannot find module").await;
    window.review("mcp-servers").await;
    assert_says(&scratch.read(scratch.home.join("settings.yaml")), "${keyring:env.SERVICE_TOKEN}");

    window
        .eval("[...document.querySelectorAll('button.list-row')].find(row => row.innerText.startsWith('everything')).click()")
        .await;
    window.see("get-sum").await;
    window.review("mcp-server").await;
    window.click("tab", "Error output").await;
    window.see("Starting default (STDIO) server").await;

    window.click("button", "Back").await;
    window.see("Stop trusting").await;
    window.click("button", "Back").await;
    window.send("Use the server.").await;
    window.find("button", "Allow once").await;
    window.review("mcp-approval").await;
    window.click("button", "Allow once").await;
    window.see("All done.").await;
    window.see("everything · get-env").await;
    assert_says(&provider.last().results()[0], "SERVICE_TOKEN");
    assert!(!provider.last().holds("token-7d1f0c55aa39"));
}
