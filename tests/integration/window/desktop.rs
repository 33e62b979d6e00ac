use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use weft_tests::window::{Daemon, desktop_binary};
use weft_tests::{Ending, Scratch, bash, patiently, say};

#[tokio::test]
async fn language_theme_zoom_and_size_are_remembered() {
    let scratch = Scratch::new();
    let _provider = scratch.script([]).await;
    let mut window = scratch.window().await;
    window.press("Control+/").await;
    window.see("Toggle sidebar").await;
    window.review("shortcuts").await;
    window.press("Escape").await;
    window.press("Control+k").await;
    window.find("option", "New session").await;
    window.review("palette").await;
    window.type_keys("general").await;
    window.press("Enter").await;
    window.choose("Default permission", "Read only").await;
    window.choose("Language", "简体中文").await;
    window.click("radio", "深色").await;
    window.resize(1100, 700).await;
    window.press("Control+=").await;
    window.until("innerWidth === 1000").await;

    window.restart().await;
    window.see("今天要做什么？").await;
    window.see("只读").await;
    window.until("innerWidth === 1000 && document.documentElement.dataset.theme === 'dark'").await;
}

#[tokio::test]
async fn a_second_launch_hands_its_folder_to_the_first() {
    let scratch = Scratch::new();
    let _provider = scratch.script([]).await;
    let window = scratch.window().await;
    let other = scratch.write(scratch.root.join("elsewhere/file"), "");
    window.see("project").await;
    let second = tokio::process::Command::from(window.desktop.command(desktop_binary()))
        .arg(other.parent().unwrap())
        .kill_on_drop(true)
        .status();
    assert!(tokio::time::timeout(weft_tests::PATIENCE, second).await.unwrap().unwrap().success());
    window.see("elsewhere").await;
}

#[tokio::test]
async fn quitting_from_the_native_menu_in_mid_turn_asks_first() {
    let scratch = Scratch::new();
    let _provider = scratch.script([say("Working on it ").ending(Ending::Stalled)]).await;
    let mut window = scratch.window().await;
    window.send("Go.").await;
    window.see("Working on it").await;
    window.desktop.output("xdotool", &["key", "ctrl+q"]);
    window.see("Quit while the agent is working?").await;
    window.review("quit").await;
    window.eval("setTimeout(() => find('button', 'Quit').click(), 200)").await;
    window.until_exit().await;
    window.restart().await;
    window.click("button", "Continue").await;
    window.see("finished").await;
}

#[tokio::test]
async fn a_session_that_ends_out_of_sight_is_marked_and_announced() {
    let scratch = Scratch::new();
    let _provider = scratch.script([bash("until [ -e go ]; do sleep 0.05; done")]).await;
    let window = scratch.window().await;
    let heard = scratch.root.join("bus.log");
    let mut monitor = window.desktop.command("dbus-monitor");
    monitor.arg("interface=org.freedesktop.Notifications").stdout(fs::File::create(&heard).unwrap()).stderr(Stdio::null());
    let _monitor = Daemon::start(&mut monitor);
    window.send("Wait.").await;
    window.find("img", "Running").await;
    window.press("Control+n").await;
    window.see("What should we work on?").await;
    scratch.write("go", "");
    patiently(async || scratch.read(&heard).contains("\"Finished\"").then_some(())).await.expect("no notification was sent");
    window.click("img", "Finished").await;
    window.until("shows('finished') && !find('img', 'Finished')").await;
}

#[tokio::test]
async fn a_path_opens_in_the_editor_at_its_line_as_one_argument() {
    let scratch = Scratch::new();
    let file = scratch.write("my $(notes).md", "");
    let cart = scratch.write("src/shop/cart.rs", "");
    let opened = scratch.write(scratch.root.join("opened"), "");
    let editor = scratch.write(scratch.user.join("bin/code"), format!("#!/bin/sh\nprintf '%s\\n' \"$@\" > {}", opened.display()));
    fs::set_permissions(&editor, fs::Permissions::from_mode(0o755)).unwrap();
    let _provider = scratch.script([say("See [the notes](<my $(notes).md:7>) and [the rest](gone.md), or `cart.rs:3`.")]).await;
    let mut variables = scratch.variables();
    variables.push(("PATH".into(), format!("{}/bin:/usr/bin:/bin", scratch.user.display()).into()));
    let window = weft_tests::window::Window::launch(variables, Some(&scratch.workspace), false).await;
    window.send("Where?").await;
    window.find("button", "Copy the reply").await;
    window.click("link", "the notes").await;
    let arguments = patiently(async || Some(scratch.read(&opened)).filter(|text| !text.is_empty())).await;
    assert_eq!(arguments.unwrap(), format!("--goto\n{}:7\n", file.display()));
    window.click("link", "cart.rs:3").await;
    let by_its_name = patiently(async || scratch.read(&opened).contains(&format!("{}:3", cart.display())).then_some(()));
    by_its_name.await.expect("a file that is named without its folder did not open");
    window.click("link", "the rest").await;
    window.see("There is no file at").await;

    window.click("button", "Copy the reply").await;
    window.find("button", "Copied").await;
    assert!(window.desktop.output("xclip", &["-o", "-selection", "clipboard"]).starts_with("See [the notes]"));
}

#[tokio::test]
async fn the_webviews_variables_reach_no_command_editor_or_browser_but_the_users_own_do() {
    let scratch = Scratch::new();
    scratch.write("a.md", "");
    let note = |name: &str| format!("env | grep -E 'JSC_|WEBKIT_DISABLE|WEFT_WEBVIEW' > {}/{name}", scratch.workspace.display());
    for program in ["code", "xdg-open"] {
        let script = scratch.write(scratch.user.join("bin").join(program), format!("#!/bin/sh\n{}\n", note(program)));
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let _provider =
        scratch.script([bash(&note("command")), say("See [the file](a.md) and [the site](http://site.invalid).")]).await;
    let mut variables = scratch.variables();
    variables.push(("PATH".into(), format!("{}/bin:/usr/bin:/bin", scratch.user.display()).into()));
    variables.push(("JSC_largeHeapSize".into(), "9000000".into()));
    let window = weft_tests::window::Window::launch(variables, Some(&scratch.workspace), false).await;
    window.send("Go.").await;
    window.click("link", "the file").await;
    window.click("link", "the site").await;
    for name in ["command", "code", "xdg-open"] {
        let seen =
            patiently(async || fs::read_to_string(scratch.workspace.join(name)).ok().filter(|text| !text.is_empty())).await;
        assert_eq!(seen.as_deref(), Some("JSC_largeHeapSize=9000000\n"), "{name}");
    }
}

#[tokio::test]
async fn a_view_whose_code_fails_leaves_the_others_working() {
    let scratch = Scratch::new();
    let _provider = scratch.script([bash("true")]).await;
    let window = scratch.window().await;
    window.send("Go.").await;
    window.find("button", "Copy the reply").await;
    // Only the session list sorts in this scene, so only it fails.
    window
        .eval(
            "window.sorted = Array.prototype.toSorted; Array.prototype.toSorted = () => { throw new Error('broken on purpose') }",
        )
        .await;
    window.send("Again.").await;
    window.see("This view stopped working").await;
    window.until("document.querySelectorAll('[data-turn-end]').length === 2").await;
    window.eval("Array.prototype.toSorted = window.sorted").await;
    window.click("button", "Try again").await;
    window.see_no("This view stopped working").await;
}
