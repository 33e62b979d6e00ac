//! The few WebDriver calls that the tests need, against WebKitWebDriver.

use std::net::TcpListener;
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use super::session::{Daemon, DesktopSession};
use crate::{PATIENCE, patiently};

pub struct Driver {
    client: reqwest::Client,
    url: String,
    process: Daemon,
}

impl Driver {
    /// Starts the app, and returns once its page can be driven.
    pub async fn launch(session: &DesktopSession, binary: &Path, arguments: &[String]) -> Self {
        // An error means that another test has installed it.
        #[expect(deprecated, reason = "the client needs some provider, though it never speaks TLS")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let client = reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0).timeout(PATIENCE * 2).build().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr()).unwrap().port();
        let mut command = session.command("WebKitWebDriver");
        command.arg(format!("--port={port}")).env("TAURI_WEBVIEW_AUTOMATION", "true").stdout(Stdio::null());
        if std::env::var_os("WEFT_WINDOW_LOG").is_none() {
            command.stderr(Stdio::null());
        }
        let mut driver = Self { client, url: format!("http://127.0.0.1:{port}"), process: Daemon::start(&mut command) };
        patiently(async || driver.get("status").await.ok()).await.expect("WebKitWebDriver never listened");
        let wanted = json!({ "webkitgtk:browserOptions": { "binary": binary, "args": arguments }, "timeouts": { "script": PATIENCE.as_millis() } });
        let created = driver.post("session", json!({ "capabilities": { "alwaysMatch": wanted } })).await;
        let created = created.unwrap_or_else(|error| panic!("the app did not start (WEFT_WINDOW_LOG=1 shows why): {error}"));
        driver.url = format!("{}/session/{}", driver.url, created["sessionId"].as_str().unwrap());
        driver
    }

    /// The app's process, or none once it has ended.
    pub fn app(&self) -> Option<u32> {
        super::children(self.process.0.id()).into_iter().next()
    }

    pub async fn get(&self, path: &str) -> Result<Value, String> {
        answer(self.client.get(format!("{}/{path}", self.url))).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Result<Value, String> {
        answer(self.client.post(format!("{}/{path}", self.url)).json(&body)).await
    }

    /// Runs the body of an async function, in which the helpers of `page.js` are in scope.
    pub async fn eval(&self, body: &str, arguments: Value) -> Result<Value, String> {
        let script = format!(
            "const args = arguments; {}\nreturn (async () => {{ {body} }})()",
            include_str!("page.js").replace("export ", "")
        );
        self.post("execute/sync", json!({ "script": script, "args": arguments })).await
    }

    /// Presses and lets go of a chord such as `Control+k`.
    pub async fn press(&self, chord: &str) -> Result<Value, String> {
        let keys: Vec<&str> = chord.split('+').map(key_code).collect();
        let down = keys.iter().map(|key| json!({ "type": "keyDown", "value": key }));
        let up = keys.iter().rev().map(|key| json!({ "type": "keyUp", "value": key }));
        let actions: Vec<Value> = down.chain(up).collect();
        self.post("actions", json!({ "actions": [{ "type": "key", "id": "keyboard", "actions": actions }] })).await
    }

    pub async fn point(&self, x: i64, y: i64, click: bool) -> Result<Value, String> {
        let mut actions = vec![json!({ "type": "pointerMove", "x": x, "y": y, "duration": 0 })];
        if click {
            actions.extend([json!({ "type": "pointerDown", "button": 0 }), json!({ "type": "pointerUp", "button": 0 })]);
        }
        self.post("actions", json!({ "actions": [{ "type": "pointer", "id": "mouse", "actions": actions }] })).await
    }
}

async fn answer(request: reqwest::RequestBuilder) -> Result<Value, String> {
    let response = request.send().await.map_err(|error| error.to_string())?;
    let succeeded = response.status().is_success();
    let mut body: Value = response.json().await.map_err(|error| error.to_string())?;
    if succeeded { Ok(body["value"].take()) } else { Err(format!("{} {}", body["value"]["error"], body["value"]["message"])) }
}

fn key_code(key: &str) -> &str {
    match key {
        "Backspace" => "\u{E003}",
        "Tab" => "\u{E004}",
        "Enter" => "\u{E006}",
        "Shift" => "\u{E008}",
        "Control" => "\u{E009}",
        "Alt" => "\u{E00A}",
        "Escape" => "\u{E00C}",
        "PageUp" => "\u{E00E}",
        "PageDown" => "\u{E00F}",
        "End" => "\u{E010}",
        "Home" => "\u{E011}",
        "ArrowLeft" => "\u{E012}",
        "ArrowUp" => "\u{E013}",
        "ArrowRight" => "\u{E014}",
        "ArrowDown" => "\u{E015}",
        other => other,
    }
}
