use serde_json::json;
use weft_tests::{Ending, Provider, Reply, Scratch, assert_says, call, refuse, say};

fn stall(text: &str) -> Reply {
    say(text).ending(Ending::Stalled)
}

#[tokio::test]
async fn a_plan_is_questioned_sent_back_approved_and_ticked_off() {
    let scratch = Scratch::new();
    let options = json!([{ "label": "SQLite", "description": "One file, no server" }, { "label": "Postgres" }]);
    let questions = json!([
        { "id": "db", "header": "Storage", "question": "Which database should hold the cache?", "options": options },
        { "id": "os", "question": "Where must it run?", "multi_select": true, "options": [{ "label": "Linux" }, { "label": "macOS" }] },
    ]);
    let plan = |text: &str| call("exit_plan_mode", json!({ "plan": format!("# Add a cache\n\n1. Add `cache.rs`\n2. {text}") }));
    let todos = [("Add the module", "completed"), ("Wire it in", "in_progress"), ("Run the tests", "pending")];
    let todos = todos.map(|(content, status)| json!({ "content": content, "status": status }));
    let write =
        call("write", json!({ "file_path": "cache.rs", "content": "" })).and_call("todo_write", json!({ "todos": todos }));
    let ask = call("ask_user_question", json!({ "questions": questions }));
    let provider = scratch.script([ask, plan("Ship it"), plan("Test it first"), write, stall("Wiring it in. ")]).await;
    let window = scratch.window().await;
    window.click("button", "Plan").await;
    window.send("Add a cache.").await;
    window.see("Postgres").await;
    window.click("text", "One file, no server").await;
    window.click("text", "Linux").await;
    window.click("text", "macOS").await;
    window.review("questions").await;
    window.click("button", "Send answer").await;
    window.fill("What should change?", "Add tests").await;
    window.click("button", "Send back").await;
    window.see("Test it first").await;
    window.review("plan").await;
    window.click("button", "Approve and start").await;
    window.until("document.activeElement === find('textbox', 'Message')").await;
    window.see("Run the tests").await;
    window.see("Wiring it in.").await;
    window.review("checklist").await;
    let results = provider.last().results();
    assert_eq!(results[0], "db: SQLite\nos: Linux; macOS");
    assert_says(&results[1], "Add tests");
    assert!(scratch.workspace.join("cache.rs").exists());
}

#[tokio::test]
async fn a_goal_shows_its_budget_and_goes_on_when_that_is_raised() {
    let scratch = Scratch::new();
    let create = call("create_goal", json!({ "objective": "All tests pass", "max_goal_rounds": 2 }));
    let complete = call("update_goal", json!({ "action": "complete" }));
    let _provider = scratch.script([create, say("Ten fail."), call("get_goal", json!({})), say("Two fail."), complete]).await;
    let window = scratch.window().await;
    window.send("Keep going until the tests pass.").await;
    window.see("Budget used").await;
    window.review("goal").await;
    window.click("button", "Resume the goal").await;
    window.click("button", "Save").await;
    window.find("button", "Round 3 of 4").await;
    window.see("finished").await;
    window.click("button", "Clear the goal").await;
    window.until("!document.querySelector('section[aria-label=Goal]')").await;
}

#[tokio::test]
async fn subagents_are_listed_watched_live_and_stopped() {
    let scratch = Scratch::new();
    let provider = Provider::answering(|request| match request.texts("user").last().map(String::as_str) {
        Some("Survey.") if request.results().is_empty() => {
            call("subagent", json!({ "description": "Read the parser", "prompt": "slow" }))
                .and_call(
                    "subagent_fork",
                    json!({ "description": "Check the docs", "prompt": "bad", "run_in_background": false }),
                )
                .and_call("ralph", json!({ "objective": "Mend the lints" }))
                .and_call("list_agents", json!({}))
        }
        Some("slow") => stall("Reading line one. "),
        Some("bad") => refuse(400, "The model is not available in this region."),
        Some(text) if text.starts_with("Objective") => say(r#"{"status":"complete","handoff":"No lints are left."}"#),
        Some(text) if text.contains("It was stopped") => say("So it was stopped."),
        _ => say("Waiting for the parser."),
    })
    .await;
    scratch.point_at(&provider);
    let window = scratch.window().await;
    window.send("Survey.").await;
    window.see("Waiting for the parser.").await;
    window.click("button", "1 subagent at work").await;
    window.see("not available in this region").await;
    window.review("subagents").await;
    window.click("button", "Read the parser").await;
    window.see("Reading line one.").await;
    window.review("subagent-transcript").await;
    window.click("button", "Stop").await;
    window.click("button", "Go to its parent").await;
    window.see("So it was stopped.").await;
}

#[tokio::test]
async fn the_meter_shows_what_fills_the_window_and_compacts_it() {
    let scratch = Scratch::new();
    scratch.write("AGENTS.md", "Use tabs.");
    scratch.write("src/AGENTS.md", "No macros.");
    scratch.write("src/a.txt", "a line of the file\n".repeat(1000));
    scratch.write(".weft/skills/release/SKILL.md", "---\ndescription: Cut a release\n---\nTag it.");
    let read = |offset: u32| call("read", json!({ "file_path": "src/a.txt", "offset": offset }));
    let _provider = scratch.script([call("skill", json!({ "name": "release" })), read(1), read(2), read(3), read(4)]).await;
    let window = scratch.window().await;
    window.send("Read it.").await;
    window.see("finished").await;
    window.click("button", "% of context").await;
    window.see("of 200K tokens").await;
    window.review("meter").await;
    window.click("button", "Compact now").await;
    window.see("Context compacted from").await;
    window.review("compacted").await;

    scratch.write(".weft/skills/deploy/SKILL.md", "---\ndescription: Push it live\n---\n");
    window.fill("Message", "/dep").await;
    window.see("Push it live").await;
}

#[tokio::test]
async fn a_schedule_fires_and_another_is_cancelled() {
    let scratch = Scratch::new();
    scratch.write_home("presets/mine/agent.cordis.yml", "- { id: schedule, name: schedule }\n");
    let create = call("schedule_create", json!({ "prompt": "Check the deploy", "after_seconds": 1 }))
        .and_call("schedule_create", json!({ "prompt": "Look for new issues", "every_seconds": 3600 }));
    let provider = Provider::scripted([create, say("Set."), say("The deploy is green.")]).await;
    scratch.configure(&provider, |settings| settings["defaultPreset"] = json!("mine"));
    let window = scratch.window().await;
    window.send("Watch things.").await;
    window.see("The deploy is green.").await;
    window.click("button", "1 scheduled").await;
    window.see("then every 1h").await;
    window.review("schedules").await;
    window.click("button", "Cancel this schedule").await;
    window.see_no("1 scheduled").await;
}
