use serde_json::json;
use weft_tests::window::Window;
use weft_tests::{API_KEY, Provider, Reply, Scratch, assert_says, refuse, say};

/// From the first screen to a saved provider named Gateway, whose model is `m`.
pub async fn fill_in_first_provider(window: &Window, server: &Provider) {
    window.click("button", "Other server").await;
    window.fill("Name", "Gateway").await;
    window.fill("Base URL", &format!("{}/chat/completions", server.url)).await;
    window.fill("API key", API_KEY).await;
    window.click("button", "Fetch models").await;
    window.click("button", "Use 1 model").await;
    window.click("button", "Save and start").await;
}

#[tokio::test]
async fn without_a_keyring_the_key_can_be_kept_for_this_run() {
    let (scratch, server) = (Scratch::new(), Provider::scripted([]).await);
    let window = scratch.window().await;
    window.see("Connect a model").await;
    window.review("first-run").await;
    fill_in_first_provider(&window, &server).await;
    window.see("There is no keyring").await;
    window.review("provider-form").await;
    window.click("button", "Keep for this run").await;
    window.send("Hello").await;
    window.see("finished").await;
    assert_eq!(server.last().headers["authorization"], format!("Bearer {API_KEY}"));
    let found = std::process::Command::new("grep").args(["-r", API_KEY]).arg(&scratch.user).status().unwrap();
    assert_eq!(found.code(), Some(1), "the key is in a file");
}

#[tokio::test]
async fn models_are_fetched_tested_and_given_levels_that_the_composer_offers() {
    let scratch = Scratch::new();
    let server = Provider::serving(|request| match request.body["reasoning_effort"].as_str() {
        _ if request.path == "/v1/models" => {
            let model = |n| json!({ "id": format!("lab/model-{n}"), "context_length": 1000 * n, "pricing": { "prompt": "0.000001", "completion": "0.000004" } });
            Reply::json(&json!({ "data": (100..400).map(model).collect::<Vec<_>>() }))
        }
        Some("low" | "high" | "deep") => Reply { reasoning: "Let me see.".to_owned(), ..say("finished") },
        Some("none") | None => say("finished"),
        Some(_) => refuse(400, "reasoning_effort must be none, low or high."),
    })
    .await;
    scratch.point_at(&server);
    let settings = scratch.write_home("settings.yaml", format!("# mine\n{}", scratch.read(scratch.home.join("settings.yaml"))));
    let window = scratch.window().await;
    window.click("button", "Settings").await;
    window.click("text", "Providers").await;
    window.see("1 model").await;
    window.review("providers").await;
    window.click("button", "Edit test").await;
    window.click("button", "Fetch models").await;
    window.fill("Search models", "LAB 25").await;
    window.click("checkbox", "lab/model-256").await;
    window.review("provider-fetch").await;
    window.click("button", "Use 2 models").await;
    window.see("256K tokens · $1 in, $4 out").await;

    window.click("button", "Edit m").await;
    window.fill("Context window", "12,8").await;
    window.see("such as 128000 or 128k").await;
    window.fill("Context window", "128k").await;
    window.review("model-general").await;
    window.click("tab", "Test and detect").await;
    window.click("button", "Run the tests").await;
    window.see("What was found has been filled in.").await;
    window.review("model-probe").await;
    window.click("tab", "Reasoning levels").await;
    window.click("checkbox", "low").await;
    window.fill("Value sent for high", "deep").await;
    window.review("model-levels").await;
    window.click("button", "Done").await;
    window.click("button", "Advanced").await;
    window.click("button", "Add header").await;
    window.fill("Header", "X-Team").await;
    window.fill("Value", "blue").await;
    window.review("provider-advanced").await;
    window.click("button", "Save").await;
    window.see("2 models").await;
    assert!(scratch.read(&settings).starts_with("# mine\n"));
    assert_says(&scratch.read(&settings), "contextWindow: 128000");

    window.click("button", "Back").await;
    window.click("button", "Reasoning").await;
    let offered = window
        .until("[...document.querySelectorAll('[role=menuitemradio]')].map(item => item.innerText.trim().toLowerCase())")
        .await;
    assert_eq!(offered.as_array().unwrap()[1..], [json!("off"), json!("high")]);
    window.click("menuitem", "high").await;
    window.send("Think").await;
    window.see("finished").await;
    assert_eq!(
        (&server.last().body["reasoning_effort"], server.last().headers["x-team"].as_bytes()),
        (&json!("deep"), &b"blue"[..])
    );
}
