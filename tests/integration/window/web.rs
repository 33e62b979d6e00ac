use image::ImageFormat;
use serde_json::json;
use weft_tests::{Provider, Reply, Scratch, assert_says, call, patiently, say};

use crate::images::picture;
use crate::web::{host, page};

#[tokio::test(flavor = "multi_thread")]
async fn search_is_set_up_in_the_window_and_the_agent_searches_fetches_and_looks() {
    let site = Provider::serving(|request| match &*request.path {
        "/search" => Reply::json(&json!({ "results": [
            { "title": "Weaving basics", "url": "https://loom.example/basics", "content": "The weft runs across the warp." },
            { "title": "Plain weave", "url": "https://loom.example/plain", "content": "Over one thread, under the next." },
        ] })),
        _ => page("text/html", "<title>Weaving basics</title><p>Pass the <b>shuttle</b> through the shed."),
    })
    .await;
    let scratch = Scratch::new();
    scratch.write("cloth.png", picture(600, 300, ImageFormat::Png));
    let provider = Provider::scripted([
        call("web_search", json!({ "queries": ["weft", "plain weave"] })),
        call("web_fetch", json!({ "url": format!("{}/basics", site.url) })),
        call("read_image", json!({ "file_path": "cloth.png" })),
        say("That is how it is woven."),
    ])
    .await;
    scratch.configure(&provider, |settings| {
        settings["providers"]["test"]["models"][0]["images"] = json!(true);
        settings["web"] = json!({ "search": { "service": "tavily", "baseURL": format!("http://{}", host(&site)) } });
    });
    let window = scratch.window().await;
    let saved = async |text: &str| {
        patiently(async || scratch.read(scratch.home.join("settings.yaml")).contains(text).then_some(())).await.unwrap()
    };

    window.click("button", "Settings").await;
    window.click("text", "Web and proxy").await;
    window.click("button", "Try a search").await;
    window.see("Tavily needs a key").await;
    window.fill("API key", "tvly-0123456789abcdef").await;
    window.click("button", "Save").await;
    window.click("button", "Keep it for this run").await;
    window.see("Kept until Weft quits").await;
    window.click("button", "Try a search").await;
    window.see("2 results came back").await;
    window.fill("Private hosts", host(&site)).await;
    window.press("Enter").await;
    saved("privateHosts").await;
    window.choose("Proxy mode", "None").await;
    saved("mode: none").await;
    window.review("web-settings").await;
    window.click("button", "Back").await;

    window.send("How is cloth woven?").await;
    window.see(&format!("{}/basics", site.url)).await;
    window.click("button", "Allow once").await;
    window.see("That is how it is woven.").await;
    window.click("button", "Search the web").await;
    window.see("Over one thread").await;
    window.click("button", "Fetch").await;
    window.see("Pass the shuttle").await;
    window.review("web-tools").await;
    assert_says(site.requests()[0].headers["authorization"].to_str().unwrap(), "tvly-0123456789abcdef");
}
