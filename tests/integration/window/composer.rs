use std::io::Cursor;
use std::process::Stdio;

use serde_json::json;
use weft_tests::window::{Daemon, Window};
use weft_tests::{Provider, Scratch, bash, say};

async fn holds(window: &Window, text: &str) {
    window.until(&format!("find('textbox', 'Message')?.value === {}", json!(text))).await;
}

#[tokio::test]
async fn enter_that_confirms_a_composition_sends_nothing() {
    let scratch = Scratch::new();
    let provider = scratch.script([]).await;
    let window = scratch.window().await;
    window.fill("Message", "nihao").await;
    // Chromium reports the composition itself; WebKit has ended it by then, and leaves only the code.
    for sign in ["isComposing: true", "keyCode: 229"] {
        let key = format!("new KeyboardEvent('keydown', {{ key: 'Enter', bubbles: true, cancelable: true, {sign} }})");
        assert_eq!(
            window.eval(&format!("return find('textbox', 'Message').dispatchEvent({key})")).await,
            true,
            "{sign} was taken"
        );
    }
    window.fill("Message", "你好").await;
    window.press("Shift+Enter").await;
    window.type_keys("ok").await;
    window.press("Enter").await;
    assert_eq!(provider.step(0).await.texts("user").last().unwrap(), "你好\nok");
}

#[tokio::test]
async fn typing_can_be_undone_and_redone() {
    let scratch = Scratch::new();
    let _provider = scratch.script([]).await;
    let window = scratch.window().await;
    window.fill("Message", "").await;
    window.desktop.output("xdotool", &["type", "a"]);
    holds(&window, "a").await;
    for (keys, text) in [("ctrl+z", ""), ("ctrl+shift+z", "a")] {
        window.desktop.output("xdotool", &["key", keys]);
        holds(&window, text).await;
    }
}

#[tokio::test]
async fn mentions_and_commands_complete_and_a_draft_outlasts_a_restart() {
    let scratch = Scratch::new();
    scratch.write("src/checkout/cart.rs", "");
    scratch.write("docs/release notes.md", "");
    scratch.write(".weft/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Ships the site.\n---\nShip it.");
    let _provider = scratch.script([]).await;
    let mut window = scratch.window().await;
    window.fill("Message", "/").await;
    window.find("option", "Ships the site.").await;
    window.review("slash").await;
    window.type_keys("dep").await;
    window.press("Tab").await;
    window.type_keys("@chcart").await;
    window.until("document.querySelector('[role=listbox]')?.textContent === 'cart.rssrc/checkout'").await;
    window.press("Enter").await;
    window.type_keys("@notes").await;
    window.click("option", "release notes").await;
    let draft = "/deploy @src/checkout/cart.rs @\"docs/release notes.md\" ";
    holds(&window, draft).await;
    window.restart().await;
    holds(&window, draft).await;
}

#[tokio::test]
async fn enter_ahead_of_the_list_takes_the_file_that_was_typed_and_sends_only_if_there_is_none() {
    let scratch = Scratch::new();
    scratch.write("a.md", "");
    scratch.write("src/zebra.rs", "");
    let provider = scratch.script([]).await;
    let window = scratch.window().await;
    // Within one task, so that no answer from the host can come between the text and the key.
    let rush = async |text: &str| {
        let enter = "new KeyboardEvent('keydown', { key: 'Enter', bubbles: true, cancelable: true })";
        let typing = format!("document.execCommand('insertText', false, '{text}')");
        window.eval(&format!("{typing}; await null; document.activeElement.dispatchEvent({enter})")).await;
    };
    window.see("project").await;
    window.fill("Message", "@").await;
    window.find("option", "a.md").await;
    rush("zeb").await;
    holds(&window, "@src/zebra.rs ").await;
    rush("for @nobody").await;
    assert!(provider.step(0).await.holds("@src/zebra.rs for @nobody"));
}

#[tokio::test]
async fn messages_typed_during_a_turn_wait_in_a_queue_that_can_be_edited() {
    let scratch = Scratch::new();
    let provider = scratch.script([bash("echo waiting; until [ -e go ]; do sleep 0.05; done")]).await;
    let window = scratch.window().await;
    window.send("Start.").await;
    window.until("document.querySelector('[data-status=running] pre')?.innerText === 'waiting'").await;
    for message in ["Then the docs.", "Never mind this."] {
        window.send(message).await;
        window.see(message).await;
    }
    window.click("button", "Remove").await;
    window.see_no("Never mind this.").await;
    window.click("button", "Edit").await;
    window.fill("Edit the waiting message", "Then the changelog.").await;
    window.click("button", "Save").await;
    window.fill("Message", "Be brief.").await;
    window.press("Control+Enter").await;
    window.see("Next step").await;
    window.review("running").await;
    scratch.write("go", "");
    assert_eq!(provider.step(1).await.texts("user").last().unwrap(), "Be brief.");
    assert_eq!(provider.step(2).await.texts("user").last().unwrap(), "Then the changelog.");
    assert!(!provider.last().holds("Never mind"));
    window.press("ArrowUp").await;
    holds(&window, "Then the changelog.").await;
}

#[tokio::test]
async fn the_pickers_shape_the_request_and_a_pasted_image_outlasts_a_restart_and_reaches_the_model() {
    let scratch = Scratch::new();
    let provider = Provider::scripted([say("A red square.")]).await;
    let seeing = json!({ "id": "seer", "images": true, "reasoningEfforts": { "low": "low", "high": "deep" } });
    scratch.configure(&provider, |settings| settings["providers"]["test"]["models"].as_array_mut().unwrap().push(seeing));
    let mut picture = Cursor::new(Vec::new());
    image::RgbImage::from_pixel(64, 64, image::Rgb([200, 40, 40])).write_to(&mut picture, image::ImageFormat::Png).unwrap();
    let mut window = scratch.window().await;
    let mut copy = window.desktop.command("xclip");
    copy.args(["-quiet", "-selection", "clipboard", "-t", "image/png"]).arg(scratch.write("red.png", picture.into_inner()));
    let _clipboard = Daemon::start(copy.stdout(Stdio::null()).stderr(Stdio::null()));

    window.fill("Message", "What is this?").await;
    window.press("Control+v").await;
    window.see("This model is not set to take images").await;
    window.restart().await;
    window.find("button", "Remove this image").await;
    window.choose("Permission", "Read only").await;
    window.choose("Model", "seer").await;
    window.choose("Reasoning effort", "high").await;
    window.click("button", "Permission").await;
    window.review("pickers").await;
    window.press("Escape").await;
    window.click("button", "Send").await;
    window.see("A red square.").await;
    let request = provider.last();
    assert_eq!((&request.body["model"], &request.body["reasoning_effort"]), (&json!("seer"), &json!("deep")));
    assert!(request.holds("data:image/png;base64,"));
    assert_eq!(window.call("sessions.list", json!({})).await[0]["settings"]["permission"], "read-only");
}

#[tokio::test]
async fn dropped_files_are_attached_or_mentioned_and_a_huge_image_is_refused() {
    let scratch = Scratch::new();
    let _provider = scratch.script([]).await;
    let picture = scratch.workspace.join("red.PNG");
    image::RgbImage::from_pixel(64, 64, image::Rgb([200, 40, 40])).save_with_format(&picture, image::ImageFormat::Png).unwrap();
    let (notes, huge) = (scratch.write("docs/说明.md", ""), scratch.write("huge.png", vec![0; 21_000_000]));
    let window = scratch.window().await;
    window.see("project").await;
    window.drop_files(&[&picture, &notes, &huge], "This model is not set to take images").await;
    window.until("document.querySelector('main img')?.naturalWidth === 64").await;
    window.until("find('textbox', 'Message').value.startsWith('@docs/说明.md ')").await;
    window.see("huge.png is larger than 20 MB").await;
}

#[tokio::test]
async fn a_session_whose_folder_was_renamed_is_given_the_new_one() {
    let scratch = Scratch::new();
    scratch.write("old/a.txt", "");
    let _provider = scratch.script([say("One."), weft_tests::bash("touch here")]).await;
    scratch.weft(&["run", "-C", "old", "Begin here"]).await.ok();
    std::fs::rename(scratch.workspace.join("old"), scratch.workspace.join("new")).unwrap();
    let window = scratch.window().await;
    window.click("text", "Begin here").await;
    window.see("is not there").await;
    window.review("missing-folder").await;
    window.click("button", "Choose its folder").await;
    window.pick_path("Choose its folder", &scratch.workspace.join("new")).await;
    window.see_no("is not there").await;
    window.send("Go on").await;
    window.see("finished").await;
    assert!(scratch.workspace.join("new/here").exists());
}
