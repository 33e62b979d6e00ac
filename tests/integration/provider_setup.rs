//! Adding, fetching, testing and removing providers.

use serde_json::{Value, json};
use weft_host::Host;
use weft_tests::{API_KEY, Provider, Reply, Request, Scratch, assert_says, call, chunk, refuse, say};

fn draft(server: &Provider, key: Value) -> Value {
    json!({ "id": "p", "provider": { "api": "", "baseURL": server.url, "models": [{ "id": "m" }] }, "key": key })
}

async fn boot() -> (Scratch, Host) {
    let scratch = Scratch::new();
    let host = Host::boot(scratch.options()).await.unwrap();
    (scratch, host)
}

async fn save(host: &Host, draft: &Value, base: &Value) -> Result<Value, String> {
    host.dispatch("providers.save", json!({ "draft": draft, "base": base, "keyForThisRun": true }))
        .await
        .map_err(|error| error.message)
}

async fn saved(host: &Host) -> Value {
    host.dispatch("providers.list", json!({})).await.unwrap()[0].take()
}

#[tokio::test]
async fn each_servers_own_words_for_a_model_are_understood() {
    let listed = |entry: Value| ("/v1/models", json!({ "data": [entry] }));
    let bare = || listed(json!({ "id": "m" }));
    let levels = json!({ "high": "high", "low": "low", "medium": "medium" });
    let cases = [
        (vec![bare()], json!({})),
        (vec![listed(json!({ "id": "m", "max_model_len": 32768 }))], json!({ "contextWindow": 32768 })),
        (vec![listed(json!({ "id": "m", "meta": { "n_ctx": 8192, "n_ctx_train": 131072 } }))], json!({ "contextWindow": 8192 })),
        (
            vec![listed(json!({
                "id": "m", "name": "M", "context_length": 200000, "top_provider": { "max_completion_tokens": 64000 },
                "architecture": { "input_modalities": ["text", "image"] }, "supported_parameters": ["reasoning"],
                "pricing": { "prompt": "0.000003", "completion": "0.000015" },
            }))],
            json!({ "name": "M", "contextWindow": 200000, "maxTokens": 64000, "images": true, "reasoningEfforts": levels, "prices": { "input": 3.0, "output": 15.0 } }),
        ),
        (
            vec![
                bare(),
                (
                    "/api/v1/models",
                    json!({ "models": [{ "key": "m", "max_context_length": 131072, "loaded_instances": [{ "config": { "context_length": 16384 } }] }] }),
                ),
            ],
            json!({ "contextWindow": 16384 }),
        ),
        (
            vec![
                bare(),
                ("/api/ps", json!({ "models": [] })),
                ("/api/show", json!({ "capabilities": ["vision"], "parameters": "num_ctx   24576" })),
            ],
            json!({ "contextWindow": 24576, "images": true }),
        ),
        (vec![bare(), ("/api/ps", json!({ "models": [] }))], json!({ "contextWindow": 4096 })),
    ];
    let (_scratch, host) = boot().await;
    for (pages, mut expected) in cases {
        let page =
            move |request: &Request| pages.iter().find(|(path, _)| *path == request.path).map(|(_, body)| Reply::json(body));
        let server = Provider::serving(move |request| page(request).unwrap_or_else(|| refuse(404, "no"))).await;
        let mut draft = draft(&server, json!({ "kind": "forget" }));
        draft["provider"]["baseURL"] = json!(format!(" \"{}/\" ", server.url.trim_end_matches("/v1")));
        expected["id"] = json!("m");
        let fetched = host.dispatch("providers.fetchModels", json!({ "draft": draft })).await.unwrap();
        assert_eq!(fetched, json!({ "baseUrl": server.url, "models": [expected] }));
    }
}

#[tokio::test]
async fn a_stored_key_goes_to_a_new_host_only_when_the_user_says_so() {
    let (scratch, host) = boot().await;
    let (old, new) = (Provider::scripted([]).await, Provider::scripted([]).await);
    save(&host, &draft(&old, json!({ "kind": "new", "key": format!(" Bearer {API_KEY}\n") })), &Value::Null).await.unwrap();
    let entry = saved(&host).await;
    assert_eq!(entry["key"]["kind"], "thisRun");
    assert!(!entry.to_string().contains(API_KEY) && !scratch.read(scratch.home.join("settings.yaml")).contains(API_KEY));

    let fetch =
        async |kind| host.dispatch("providers.fetchModels", json!({ "draft": draft(&new, json!({ "kind": kind })) })).await;
    assert_says(&fetch("keep").await.unwrap_err().message, "Say whether to send it");
    assert_says(&save(&host, &draft(&new, json!({ "kind": "keep" })), &entry["provider"]).await.unwrap_err(), "Say whether");
    fetch("forget").await.unwrap();
    assert!(new.requests().iter().all(|request| !request.headers.contains_key("authorization")));

    save(&host, &draft(&new, json!({ "kind": "move" })), &entry["provider"]).await.unwrap();
    scratch.chat_on(host.clone(), "standard").await.turn("go").await;
    assert_eq!(new.last().headers["authorization"], format!("Bearer {API_KEY}"));
    host.dispatch("providers.remove", json!({ "id": "p" })).await.unwrap();
    save(&host, &draft(&new, json!({ "kind": "keep" })), &Value::Null).await.unwrap();
    assert_eq!(saved(&host).await["key"]["kind"], "none");
}

#[tokio::test]
async fn saving_keeps_what_changed_elsewhere_or_says_that_it_clashes() {
    let (_scratch, host) = boot().await;
    let server = Provider::scripted([]).await;
    let mut ours = draft(&server, json!({ "kind": "keep" }));
    save(&host, &ours, &Value::Null).await.unwrap();
    let base = saved(&host).await["provider"].take();
    host.dispatch("settings.set", json!({ "path": ["providers", "p", "maxRetries"], "value": 1 })).await.unwrap();
    ours["provider"]["displayName"] = json!("Mine");
    save(&host, &ours, &base).await.unwrap();
    let provider = saved(&host).await["provider"].take();
    assert_eq!((&provider["maxRetries"], &provider["displayName"]), (&json!(1), &json!("Mine")));
    ours["provider"]["maxRetries"] = json!(9);
    assert_says(&save(&host, &ours, &base).await.unwrap_err(), "maxRetries of p changed");
}

#[tokio::test]
async fn a_mistaken_provider_is_refused_with_the_cure() {
    let (scratch, host) = boot().await;
    let server = Provider::scripted([]).await;
    let cases = [
        ("/id", json!("a/b"), "such as my-gateway"),
        ("/provider/baseURL", json!("ftp://x"), "not a web address"),
        ("/provider/api", json!("soap"), "anthropic-messages"),
        ("/provider/models", json!([{ "id": "m" }, { "id": "m" }]), "listed twice"),
        ("/provider/models", json!([{ "id": "m", "defaultEffort": "high" }]), "no effort `high`"),
        ("/key", json!({ "kind": "new", "key": "sk-a b" }), "Copy it again"),
    ];
    for (place, value, cure) in cases {
        let mut draft = draft(&server, json!({ "kind": "keep" }));
        *draft.pointer_mut(place).unwrap() = value;
        assert_says(&save(&host, &draft, &Value::Null).await.unwrap_err(), cure);
    }
    assert!(!scratch.home.join("settings.yaml").exists());
}

async fn probe(serve: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> (Value, String) {
    let ((_scratch, host), server) = (boot().await, Provider::serving(serve).await);
    let arguments = json!({ "draft": draft(&server, json!({ "kind": "forget" })), "model": { "id": "m" } });
    let mut report = host.dispatch("providers.probe", arguments).await.unwrap();
    let line = |finding: &Value| ["check", "tried", "verdict"].map(|field| finding[field].as_str().unwrap()).join(" ") + "\n";
    (report["model"].take(), report["findings"].as_array().unwrap().iter().map(line).collect())
}

#[tokio::test]
async fn detection_fills_in_what_a_strict_server_takes() {
    let (model, findings) = probe(|request| match (&request.body, request.body["reasoning_effort"].as_str()) {
        (body, _) if !body["max_tokens"].is_null() => refuse(400, "Use max_completion_tokens."),
        (body, _) if !body["stream_options"].is_null() => refuse(400, "Unknown field."),
        _ if !request.texts("system").is_empty() => refuse(400, "No system role."),
        _ if request.is_step() => call("get_time", json!({ "city": "Oslo" })),
        (_, Some("none")) => say("no"),
        (_, Some("low" | "high")) => Reply { reasoning: "17 times 23".to_owned(), ..say("no") },
        (_, Some(_)) => refuse(400, "No such level."),
        _ => Reply::wire([chunk(json!({ "content": "1 2 3" }), Some("length"))]),
    })
    .await;
    let compat =
        json!({ "maxTokensField": "max_completion_tokens", "supportsUsageInStreaming": false, "supportsSystemRole": false });
    assert_eq!(
        model,
        json!({ "id": "m", "reasoningEfforts": { "off": "none", "low": "low", "high": "high" }, "compat": compat })
    );
    for line in [
        "tokenLimit max_completion_tokens: 16 effect",
        "tools get_time effect",
        "reasoning low effect",
        "reasoning medium rejected",
    ] {
        assert_says(&findings, line);
    }
}

#[tokio::test]
async fn a_server_that_ignores_everything_is_only_said_to_accept_it() {
    let (model, findings) = probe(|_| say("Hello")).await;
    assert_eq!(model, json!({ "id": "m" }));
    assert!(findings.lines().skip(1).all(|line| line.ends_with("accepted")), "{findings}");
}

#[tokio::test]
async fn the_terminal_adds_uses_and_removes_a_provider() {
    let (scratch, server) = (Scratch::new(), Provider::scripted([]).await);
    let url = format!("{}/chat/completions", server.url);
    scratch.weft(&["providers", "add", "mine", "--base-url", &url, "--api-key-env", "TEST_API_KEY"]).await.ok();
    assert_says(&scratch.weft(&["providers", "list"]).await.ok(), "* mine/m");
    assert_eq!(scratch.weft(&["run", "go"]).await.ok(), "finished\n");
    assert_says(&scratch.weft(&["providers", "test", "mine/m"]).await.ok(), "Streaming");
    scratch.weft(&["providers", "models", "mine", "--add", "other"]).await.ok();
    scratch.weft(&["providers", "default", "mine/other"]).await.ok();
    assert_says(&scratch.weft(&["providers", "list"]).await.ok(), "* mine/other");
    assert_says(&scratch.weft(&["providers", "add", "unknown"]).await.failed(), "--base-url");
    scratch.weft(&["providers", "remove", "mine"]).await.ok();
    assert_eq!(scratch.weft(&["providers", "list", "--json"]).await.ok(), "[]\n");
}
