use serde_json::{Value, json};
use weft_protocol::ask::{Answer, Ask, Chosen, GrantSpan};
use weft_protocol::permission::Need;
use weft_tests::{Scratch, assert_says, call, npm_program};

use super::{run, script, tool};

fn everything(allow: &[&str]) -> Value {
    json!({ "command": npm_program("mcp-server-everything"), "allow": allow })
}

#[tokio::test]
async fn the_reference_servers_tools_and_resources_work() {
    let steps = [
        (call("mcp__s__get-sum", json!({ "a": 40, "b": 2 })), "42"),
        (call("mcp__s__get-structured-content", json!({ "location": "Chicago" })), "temperature"),
        (tool("get-tiny-image"), "An image was left out"),
        (call("mcp__s__get-resource-links", json!({ "count": 1 })), "demo://resource"),
        (call("mcp_resources", json!({ "server": "s" })), "demo://resource/dynamic/text/{resourceId}"),
        (call("mcp_resources", json!({ "server": "s", "uri": "demo://resource/dynamic/text/7" })), "Resource 7"),
        (call("mcp_resources", json!({ "server": "other" })), "These do: s."),
    ];
    let results = run(&Scratch::new(), &everything(&["*"]), steps.iter().map(|(reply, _)| reply.clone())).await.last().results();
    steps.iter().enumerate().for_each(|(at, (_, expected))| assert_says(&results[at], expected));
}

#[tokio::test]
async fn a_call_asks_until_its_tool_or_its_server_is_allowed() {
    let scratch = Scratch::new();
    let (echo, sum) = (call("mcp__s__echo", json!({ "message": "hi" })), call("mcp__s__get-sum", json!({ "a": 1, "b": 1 })));
    assert_says(&run(&scratch, &everything(&["get-sum"]), [echo.clone()]).await.last().results()[0], "needs approval");

    let provider = script(&scratch, &everything(&[]), [echo.clone(), echo, sum, tool("get-tiny-image")]).await;
    let chat = scratch.chat("standard").await;
    chat.send("Go.").await;
    let Ask::Approval(approval) = chat.allow(GrantSpan::Session).await.opened.ask else { panic!("not an approval") };
    assert_eq!(approval.needs, [Need::Server { server: "s".into(), tool: Some("echo".into()) }]);
    let whole_server = Some(vec![Need::Server { server: "s".into(), tool: None }]);
    assert_eq!(
        chat.answer(Answer::Allow { span: GrantSpan::Session, instead: whole_server }).await.opened.tool,
        "mcp__s__get-sum"
    );
    chat.wait().await;
    assert_says(&provider.last().results()[3], "MCP logo");
}

#[tokio::test]
async fn a_prompt_is_a_slash_command() {
    let scratch = Scratch::new();
    let provider = script(&scratch, &everything(&[]), []).await;
    let chat = scratch.chat("standard").await;
    let commands = chat.call("session.slashCommands", json!({ "target": { "session": chat.session } })).await;
    let listed = commands.as_array().unwrap().iter().find(|command| command["name"] == "s:args-prompt").unwrap();
    assert_eq!(listed["hint"], "<city> [state]");
    let bare = json!({ "content": [{ "text": "/s:args-prompt" }], "delivery": "queue" });
    assert_says(&chat.try_call("session.send", bare).await.unwrap_err(), "/s:args-prompt <city> [state]");
    chat.turn("/s:args-prompt \"Santa Fe\" New Mexico").await;
    assert!(provider.last().holds("Santa Fe, New Mexico"));
}

#[tokio::test]
async fn a_servers_form_is_put_to_the_user() {
    let scratch = Scratch::new();
    let provider = script(&scratch, &everything(&["*"]), [tool("trigger-elicitation-request")]).await;
    let chat = scratch.chat("standard").await;
    chat.send("Go.").await;
    let chosen = |id: &str, text: &str| Chosen { id: id.into(), selected: vec![text.into()] };
    chat.answer(Answer::Chosen { answers: vec![chosen("name", "Ada"), chosen("check", "Yes"), chosen("integer", "7")] }).await;
    chat.wait().await;
    for expected in ["\"name\": \"Ada\"", "\"check\": true", "\"integer\": 7"] {
        assert_says(&provider.last().results()[0], expected);
    }
}

#[tokio::test]
async fn a_program_calls_tools_and_gets_structured_values() {
    let scratch = Scratch::new();
    let code = "const weather = await tools['mcp__s__get-structured-content']({ location: 'Chicago' })
        const page = await tools.mcp_resources({ server: 's', uri: 'demo://resource/dynamic/text/7' })
        return [typeof weather.temperature, await tools.mcp__s__echo({ message: 'hi' }), page.text].join()";
    let provider = script(&scratch, &everything(&["*"]), [call("run_code", json!({ "code": code }))]).await;
    scratch.weft(&["run", "Go.", "--preset", "code"]).await.ok();
    assert_eq!(provider.last().tools(), ["run_code"]);
    assert!(provider.steps()[0].holds("mcp__s__get-sum"));
    assert_says(&provider.last().results()[0], "number,Echo: hi,Resource 7");
}

#[tokio::test]
async fn a_model_that_sees_images_gets_a_tools_image() {
    let (scratch, provider) = (Scratch::new(), weft_tests::Provider::scripted([tool("get-tiny-image")]).await);
    scratch.configure(&provider, |settings| {
        settings["mcpServers"] = json!({ "s": everything(&["*"]) });
        settings["providers"]["test"]["models"][0]["images"] = true.into();
    });
    scratch.weft(&["run", "Go."]).await.ok();
    assert!(provider.last().holds("data:image/png;base64,"));
}
