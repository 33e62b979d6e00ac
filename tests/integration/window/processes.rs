use serde_json::json;
use weft_tests::{Scratch, assert_says, call, say};

#[tokio::test]
async fn a_job_is_watched_and_stopped_from_its_panel() {
    let scratch = Scratch::new();
    let background = |command: &str| call("bash", json!({ "command": command, "run_in_background": true }));
    let replies = [
        background("sleep 0.3; echo \"$((1+1)) tests failed\"; exit 1"),
        call("job_output", json!({ "job_id": "bash-1", "wait": true })),
        background(
            "for n in $(seq 80); do echo \"GET /page/$n 200\"; done; until [ -e go ]; do sleep 0.05; done; echo reloaded-$((1+1)); sleep 600",
        ),
        say("The server is up."),
    ];
    let _provider = scratch.script(replies).await;
    let window = scratch.window().await;
    window.send("Start the server.").await;
    window.see("The server is up.").await;
    window.click("button", "1 running").await;
    window.see("GET /page/80 200").await;
    scratch.write("go", "");
    window.see("reloaded-2").await;
    window.review("jobs").await;
    window.click("button", "Stop bash-2").await;
    window.see("Stopped").await;
    window.see_no("1 running").await;
    window.press("Control+n").await;
    window.see("What should we work on?").await;
    window.send("Something else.").await;
    window.see("finished").await;
    assert!(!window.text().await.contains("No background jobs"), "the panel came along to a session with no job");
}

#[tokio::test]
async fn the_user_types_into_the_agents_terminal() {
    let scratch = Scratch::new();
    scratch.write_home("presets/mine/agent.cordis.yml", "- { id: terminal, name: tool-terminal }\n");
    let replies = [
        call("terminal_open", json!({ "command": "python3 -q", "wait_for": ">>>" })),
        call("terminal_send", json!({ "id": "term-1", "text": "print('\\033[32manswer', 6 * 7, '\\033[0m')", "wait_for": "42" })),
        say("It is open."),
        call("terminal_read", json!({ "id": "term-1" })),
    ];
    let provider = weft_tests::Provider::scripted(replies).await;
    scratch.configure(&provider, |settings| settings["defaultPreset"] = json!("mine"));
    let window = scratch.window().await;
    window.send("Open Python.").await;
    window.see("It is open.").await;
    window.click("button", "Terminals").await;
    let shows = async |text: &str| {
        window.until(&format!("document.querySelector('.xterm-rows')?.textContent.includes('{text}') ?? false")).await
    };
    shows("42").await;
    window.eval("document.querySelector('.xterm textarea').focus()").await;
    window.type_keys("1000-1").await;
    window.press("Enter").await;
    shows("999").await;
    window.review("terminal").await;
    window.send("What did I type?").await;
    assert_says(&provider.step(4).await.results()[2], "999");
    window.click("button", "Close the terminal").await;
    window.see("No terminals").await;
}

#[tokio::test]
async fn a_machine_with_no_sandbox_says_so() {
    let scratch = Scratch::new();
    scratch.write_home("cordis.patch.yml", "- id: sandbox\n  config: { backend: none }\n");
    let _provider = scratch.script([]).await;
    let window = scratch.window().await;
    window.see("Each command will ask you before it runs.").await;
    window.review("no-sandbox").await;
}
