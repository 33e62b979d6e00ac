use serde_json::json;
use weft_tests::{Reply, Scratch, assert_says, call, say};

fn online(command: &str) -> Reply {
    call("bash", json!({ "command": command, "sandbox_permissions": "network", "justification": "It fetches the dependencies." }))
}

#[tokio::test]
async fn a_card_shows_the_exact_command_and_always_lasts_until_it_is_removed() {
    let scratch = Scratch::new();
    let provider = scratch
        .script([online("echo first > one"), online("echo second > two"), say("Installed."), online("echo third > three")])
        .await;
    let window = scratch.window().await;
    window.send("Install.").await;
    window.until("document.querySelector('section.card pre')?.innerText === 'echo first > one'").await;
    window.see("It fetches the dependencies.").await;
    window.find("img", "Needs your answer").await;
    window.review("approval").await;
    assert!(!scratch.workspace.join("one").exists());
    window.click("button", "Always in this workspace").await;
    window.see("Installed.").await;
    assert_eq!(scratch.read("two"), "second\n");

    window.press("Control+,").await;
    window.click("button", "Approvals").await;
    window.see("Use the network").await;
    window.review("approvals").await;
    window.click("button", "Remove").await;
    window.see("Nothing is allowed in advance").await;
    window.click("button", "Back").await;
    window.send("Again.").await;
    window.fill("Deny, and say what to do instead", "Use the vendored copy.").await;
    window.press("Enter").await;
    window.see("Denied").await;
    assert_says(provider.step(4).await.results().last().unwrap(), "Use the vendored copy.");
    assert!(!scratch.workspace.join("three").exists());
}

#[tokio::test]
async fn a_subagents_write_outside_is_asked_in_its_root_with_path_and_diff() {
    let scratch = Scratch::new();
    let outside = scratch.root.join("notes/说明.md");
    let write = json!({ "file_path": outside, "content": "written outside\n", "sandbox_permissions": format!("folder:{}/notes", scratch.root.display()), "justification": "Notes go there." });
    let task = json!({ "description": "Take notes", "prompt": "Take notes.", "run_in_background": false });
    let _provider = scratch.script([call("subagent", task), call("write", write), say("Noted."), say("All done.")]).await;
    let window = scratch.window().await;
    window.send("Delegate.").await;
    window.see("written outside").await;
    window.see(outside.to_str().unwrap()).await;
    window.review("approval-diff").await;
    window.click("button", "From a subagent").await;
    window.see("This is a subagent’s transcript.").await;
    window.click("button", "Allow once").await;
    window.see("Noted.").await;
    window.click("button", "Go to its parent").await;
    window.see("All done.").await;
    assert_eq!(scratch.read(&outside), "written outside\n");
}
