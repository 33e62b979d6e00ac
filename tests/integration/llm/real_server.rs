//! Opt-in: `LLAMA_SERVER=… LLAMA_MODEL=….gguf cargo it -- --ignored llm::real_server`. Any model will do.

use std::process::Stdio;

use serde_json::{Value, json};
use weft_host::Host;
use weft_protocol::message::AssistantMessage;
use weft_tests::{API_KEY, Ran, Scratch, assert_says, patiently};

#[tokio::test]
#[ignore = "needs llama-server and a model"]
async fn one_session_moves_through_every_protocol_of_llama_server() {
    let [program, model] = ["LLAMA_SERVER", "LLAMA_MODEL"].map(|name| std::env::var(name).expect(name));
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut server = tokio::process::Command::new(program);
    server.args(["-m", &model, "-a", "m", "-c", "8192", "-t", "1", "--host", "127.0.0.1", "--api-key", API_KEY]);
    let _server = server.args(["--port", &address.port().to_string()]).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();

    let scratch = Scratch::new();
    let apis = ["openai-completions", "openai-responses", "anthropic-messages", "deepseek"];
    let provider = |api| json!({ "api": api, "baseURL": format!("http://{address}/v1"), "apiKeyEnv": "TEST_API_KEY", "models": [{ "id": "m", "maxTokens": 24 }] });
    let providers: Value = apis.into_iter().map(|api| (api, provider(api))).collect();
    scratch.write_home("settings.yaml", json!({ "providers": providers }).to_string());
    let host = Host::boot(scratch.options()).await.unwrap();
    let draft = |api| json!({ "id": api, "provider": provider(api), "key": { "kind": "new", "key": API_KEY } });
    let fetched = patiently(async || host.dispatch("providers.fetchModels", json!({ "draft": draft(apis[0]) })).await.ok()).await;
    assert_eq!(fetched.expect("the server did not start")["models"][0]["contextWindow"], 8192);

    for (turn, api) in apis.into_iter().enumerate() {
        let (model, start) = (format!("{api}/m"), if turn == 0 { "--preset=minimal" } else { "--continue" });
        let events = scratch.weft(&["run", "Say hello.", "--json", "--model", &model, start]).await.ok();
        let mut events = events.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let reply = events.rfind(|event| event["type"] == "assistant/message").unwrap();
        let reply: AssistantMessage = serde_json::from_value(reply["data"].clone()).unwrap();
        assert!(reply.model == model && !reply.text.is_empty() && reply.usage.is_some_and(|usage| usage.input > 0), "{reply:?}");

        let report = host.dispatch("providers.probe", json!({ "draft": draft(api), "model": { "id": "m" } })).await.unwrap();
        println!("{api}: {reply:?}\n{}", report["findings"]);
        let streaming = report["findings"].as_array().unwrap().iter().find(|finding| finding["check"] == "streaming");
        assert_eq!(streaming.unwrap()["verdict"], "effect", "{api}");

        let mut wrong = scratch.command(&["run", "Hello.", "--model", &model]);
        assert_says(&Ran::finish(wrong.env("TEST_API_KEY", "sk-wrong").spawn().unwrap()).await.failed(), "TEST_API_KEY");
    }
    scratch.weft(&["run", &"1 2 3 ".repeat(3000), "--preset=minimal", "--model", "openai-completions/m"]).await.failed();
    assert_says(&scratch.read(scratch.home.join("settings.yaml")), "8192");
}
