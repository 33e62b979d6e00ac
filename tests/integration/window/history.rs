use serde_json::json;
use weft_tests::{Provider, Scratch, bash, say};

#[tokio::test]
async fn a_search_leads_to_its_hit_and_a_session_is_kept_or_put_away() {
    let scratch = Scratch::new();
    let replies = (0..40).map(|n| weft_tests::Reply { text: format!("Looking at part {n}."), ..bash("true") });
    let hit = weft_tests::Reply { text: "请修复登录页面: the bug is in parse_config().".to_owned(), ..bash("true") };
    let _provider = scratch.script([hit].into_iter().chain(replies)).await;
    scratch.weft(&["run", "Fix the sign-in page"]).await.ok();
    let window = scratch.window().await;
    window.see("Fix the sign-in page").await;
    scratch.weft(&["run", "Document parse_config"]).await.ok();
    window.see("Document parse_config").await;
    window.click("button", "History").await;
    window.see("Any workspace").await;
    window.review("history").await;
    window.fill("Search all sessions", "e_conf").await;
    window.see("2 sessions").await;
    window.review("history-search").await;
    window.fill("Search all sessions", "nothing like it").await;
    window.see("No matches").await;
    window.fill("Search all sessions", "登录").await;
    window.see("1 session").await;
    window.press("Enter").await;
    window.see("Looking at part 0.").await;
    window.see("the bug is in parse_config().").await;
    window.see_no("Looking at part 39.").await;
    window.click("button", "Go to the latest").await;
    window.see("Looking at part 39.").await;

    let menu = async |item: &str| {
        window.eval("document.querySelector('.bar [aria-haspopup=menu]:last-of-type').focus()").await;
        window.press("Enter").await;
        window.click("menuitem", item).await;
    };
    menu("Rename").await;
    window.fill("Title", "Sign-in").await;
    window.press("Enter").await;
    window.see_no("Rename session").await;
    menu("Pin").await;
    window.see("Pinned").await;
    menu("Export as JSON Lines").await;
    window.pick_path("Export as JSON Lines", &scratch.root.join("saved.jsonl")).await;
    window.see("Saved saved.jsonl.").await;
    menu("Archive").await;
    window.see_no("Pinned").await;
    window.click("button", "Undo").await;
    window.click("text", "Sign-in").await;
    menu("Delete").await;
    window.review("history-delete").await;
    window.click("button", "Delete").await;
    window.see_no("Sign-in").await;
    window.click("button", "History").await;
    window.choose("Import", "Import an export").await;
    window.pick_path("Import an export", &scratch.root.join("saved.jsonl")).await;
    window.see("Looking at part 39.").await;
}

#[tokio::test]
async fn changes_are_shown_reverted_rewound_and_brought_back() {
    let scratch = Scratch::new();
    scratch.write("src/add.sh", "# Adds.\necho $((40 - 2))\n");
    scratch.write("说明.md", "旧的\n");
    scratch.write("notes.txt", "hours of work\n");
    std::fs::File::create(scratch.workspace.join("video.mp4")).unwrap().set_len(9 << 20).unwrap();
    let _provider = scratch
        .script([bash("sed -i 's/-/+/' src/add.sh; echo 新的 >说明.md; rm notes.txt; echo x >made.txt"), say("All done.")])
        .await;
    let window = scratch.window().await;
    window.send("Fix the sum").await;
    window.see("All done.").await;
    window.click("button", "4 files").await;
    window.see("旧的").await;
    window.review("changes").await;
    window.click("button", "Revert notes.txt").await;
    window.see("Reverted notes.txt.").await;
    window.see("3 files").await;
    assert_eq!(scratch.read("notes.txt"), "hours of work\n");

    scratch.write("说明.md", "我的\n");
    window.click("button", "Rewind to before this turn").await;
    window.see("Someone has changed it since").await;
    window.see("video.mp4").await;
    window.review("rewind").await;
    window.click("checkbox", "Overwrite 说明.md").await;
    window.click("button", "Rewind").await;
    window.see("Rewound to before turn 1.").await;
    window.see_no("All done.").await;
    window.until("document.querySelector('textarea').value === 'Fix the sum'").await;
    window.review("rewound").await;
    assert!(
        scratch.read("src/add.sh").contains("40 - 2")
            && scratch.read("说明.md") == "旧的\n"
            && !scratch.workspace.join("made.txt").exists()
    );

    window.click("button", "Undo").await;
    window.see("All done.").await;
    assert!(scratch.read("src/add.sh").contains("40 + 2") && scratch.read("说明.md") == "我的\n");
}

#[tokio::test]
async fn a_turn_is_regenerated_edited_and_forked_and_a_dsh_home_is_offered() {
    let scratch = Scratch::new();
    scratch.write(
        scratch.user.join(".dsh/settings.yaml"),
        "llm-pi-ai: { providers: { gate: { baseURL: 'https://gate.example/v1', apiKeyEnv: GATE_KEY } } }",
    );
    let provider = Provider::answering(|request| say(format!("Answer {}.", request.step))).await;
    scratch.point_at(&provider);
    let window = scratch.window().await;
    window.click("button", "Import from DSH").await;
    window.click("button", "Import").await;
    window.see("Keys are not copied").await;
    window.review("import-dsh").await;
    window.click("button", "Done").await;
    window.see_no("is on this computer").await;

    window.send("First wording").await;
    window.see("Answer 0.").await;
    window.click("button", "Regenerate in a fork").await;
    window.see("Answer 1.").await;
    window.see_no("Answer 0.").await;
    window.click("button", "Edit and resend").await;
    window.fill("Edited message", "Second wording").await;
    window.review("edit-and-resend").await;
    window.click("button", "Send in a fork").await;
    window.see("Answer 2.").await;
    assert!(provider.last().holds("Second wording") && !provider.last().holds("First wording"));
    window.click("button", "Fork after this turn").await;
    window.see("First wording (4)").await;
    assert_eq!(window.call("sessions.list", json!({})).await.as_array().unwrap().len(), 4);
}

#[tokio::test]
async fn the_window_works_beside_sixteen_runs_and_lists_them() {
    let scratch = Scratch::new();
    let provider =
        Provider::answering(|request| if request.results().len() < 3 { bash("echo x >>shared") } else { say("All three.") })
            .await;
    scratch.point_at(&provider);
    let window = scratch.window().await;
    let prompts: Vec<_> = (10..26).map(|n| format!("task-{n}")).collect();
    let runs = futures::future::join_all(prompts.iter().map(async |prompt| scratch.weft(&["run", prompt]).await.ok()));
    tokio::join!(runs, window.send("task-of-the-window"));
    window.see("All three.").await;
    window.click("button", "9 more").await;
    for prompt in &prompts {
        window.see(prompt).await;
    }
    assert_eq!(scratch.read("shared").lines().count(), 17 * 3);
}
