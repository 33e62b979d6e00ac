use serde_json::json;
use weft_tests::{Reply, Scratch, bash, call, refuse, say};

#[tokio::test]
async fn the_trajectory_follows_a_turn_and_inspects_its_calls_and_requests() {
    let scratch = Scratch::new();
    scratch.write("src/add.sh", "echo $((40 - 2))\n");
    let read = json!({ "file_path": "src/add.sh" });
    let outside = json!({ "command": "sleep 0.3; git --version", "sandbox_permissions": "danger-full-access", "justification": "To ask git." });
    let provider = scratch
        .script([
            Reply { reasoning: "Find it first.".to_owned(), ..call("grep", json!({ "pattern": "40" })).and_call("read", read) },
            refuse(503, "The model is overloaded.").header("retry-after-ms", "200"),
            bash("sleep 0.4; test $(bash src/add.sh) = 42"),
            call("edit", json!({ "file_path": "src/add.sh", "old_string": "40 - 2", "new_string": "40 + 2" })),
            say("The sum used a minus."),
            call("bash", outside),
        ])
        .await;
    scratch.weft(&["run", "Fix the sum"]).await.ok();
    let window = scratch.window().await;
    window.click("text", "Fix the sum").await;
    window.see("The sum used a minus.").await;
    window.send("Which git is this?").await;
    window.see("To ask git.").await;
    window.click("tab", "Trajectory").await;
    window.see("run outside the sandbox").await;
    let ask = window.call("asks.list", json!({})).await[0]["opened"]["id"].clone();
    window.call("asks.answer", json!({ "id": ask, "answer": { "kind": "allow", "span": "once" } })).await;
    window.see("git version").await;
    window.see("finished").await;
    window.review("trajectory").await;

    window.click("checkbox", "Failures").await;
    window.see_no("git version").await;
    window.click("text", "sleep 0.4").await;
    window.see("[exit code 1]").await;
    window.click("tab", "Schema").await;
    window.see("run_in_background").await;
    window.click("checkbox", "Failures").await;
    window.see("git version").await;

    window.fill("Search this session", "USED A MINUS").await;
    window.see_no("git version").await;
    window.click("text", "The sum used a minus.").await;
    window.click("tab", "Request").await;
    window.click("radio", "Exact").await;
    let shown = window
        .until("[...document.querySelectorAll('aside code')].find(code => code.textContent[1] === '\"')?.textContent")
        .await;
    assert_eq!(shown.as_str().unwrap().as_bytes(), provider.steps()[4].raw);
    window.fill("Search this session", "").await;
    window.click("radio", "Formatted").await;
    window.review("trajectory-request").await;
    window.click("tab", "Changes").await;
    window.see("the prompt cache can hold").await;
    window.click("radio", "Context").await;
    window.review("trajectory-context").await;

    window.click("button", "Show in the chat").await;
    window.find("textbox", "Message").await;
    window.click("button", "Inspect in the trajectory").await;
    window.until("document.querySelector('[role=option][aria-selected=true]') !== null").await;
}
