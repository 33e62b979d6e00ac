use std::fs::File;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use weft_tests::{Ending, Ran, Reply, Scratch, assert_says, bash, call, patiently, refuse, say};

#[tokio::test]
async fn stdout_has_the_answer_and_nothing_else() {
    let scratch = Scratch::new();
    let aside = Reply { text: "Let me \x1b[2Jlook.".to_owned(), ..bash("echo hi") };
    let _provider = scratch.script([say("half an ans").ending(Ending::Cut), aside, say("The answer.")]).await;
    let ran = scratch.weft(&["run", "go"]).await;
    assert_says(&ran.stderr, "bash echo hi");
    assert!(!ran.stderr.contains('\x1b'));
    assert_eq!(ran.ok(), "The answer.\n");
}

#[tokio::test]
async fn json_is_the_whole_log_a_line_an_event() {
    let scratch = Scratch::new();
    let _provider = scratch.script([bash("echo hi")]).await;
    let lines: Vec<Value> =
        scratch.weft(&["run", "--json", "go"]).await.ok().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().zip(1..).all(|(line, seq)| line["seq"] == seq && line["session"] == lines[0]["session"]));
    assert_eq!(lines.last().unwrap()["data"], json!({ "reason": "completed" }));
    scratch.weft(&["run", "--resume", lines[0]["session"].as_str().unwrap(), "more"]).await.ok();
}

#[tokio::test]
async fn piped_text_is_the_prompt_or_joins_it() {
    let scratch = Scratch::new();
    let provider = scratch.script([]).await;
    for (arguments, expected) in
        [(&["run"][..], "piped"), (&["run", "-"], "piped"), (&["run", "Review", "it"], "Review it\n\npiped")]
    {
        let mut child = scratch.command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all("\u{feff}piped\r\n".as_bytes()).await.unwrap();
        Ran::finish(child).await.ok();
        assert_eq!(provider.last().texts("user").last().unwrap(), expected);
    }
}

#[tokio::test]
async fn mistakes_have_their_exit_codes_and_name_the_cure() {
    let scratch = Scratch::new();
    let _provider = scratch.script([refuse(401, "wrong key")]).await;
    let cases: [(&[&str], i32, &str); 8] = [
        (&["run", "go"], 1, "wrong key"),
        (&["run"], 1, "There is no task"),
        (&["run", "go", "--permission", "all"], 2, "full-access"),
        (&["run", "go", "--model", "test/x"], 1, "test/m"),
        (&["run", "go", "--preset", "standart"], 1, "standard"),
        (&["run", "go", "--resume", "nothing"], 1, "weft sessions list"),
        (&["run", "go", "-C", "absent"], 1, "absent"),
        (&["run", "go", "--continue", "-C", ".."], 1, "Leave out --continue"),
    ];
    for (arguments, code, cure) in cases {
        let ran = scratch.weft(arguments).await;
        assert_eq!((ran.code, &*ran.stdout), (Some(code), ""), "{arguments:?}");
        assert_says(&ran.stderr, cure);
    }
}

#[tokio::test]
async fn a_run_that_is_interrupted_or_killed_in_a_command_continues() {
    for (signal, code) in [(Signal::SIGINT, Some(130)), (Signal::SIGTERM, Some(130)), (Signal::SIGKILL, None)] {
        let scratch = Scratch::new();
        let provider = scratch.script([bash("echo once >>started; sleep 600")]).await;
        let child = scratch.command(&["run", "go"]).spawn().unwrap();
        patiently(async || std::fs::read(scratch.workspace.join("started")).ok().filter(|text| !text.is_empty())).await.unwrap();
        kill(Pid::from_raw(child.id().unwrap() as i32), signal).unwrap();
        assert_eq!(Ran::finish(child).await.code, code);
        scratch.weft(&["run", "--continue", "go on"]).await.ok();
        assert_says(&provider.last().results()[0], "may have run");
        assert_eq!(scratch.read("started"), "once\n");
    }
}

#[tokio::test]
async fn a_closed_pipe_ends_a_command_quietly() {
    let scratch = Scratch::new();
    let _provider = scratch.script([]).await;
    for arguments in [&["run", "--json", "go"][..], &["completions", "bash"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::finish(scratch.command(arguments).stdout(writer).spawn().unwrap()).await;
        assert!(matches!(ran.code, None | Some(141)) && ran.stderr.is_empty(), "{ran:?}");
    }
}

#[tokio::test]
async fn an_approval_is_asked_at_a_terminal() {
    let scratch = Scratch::new();
    let arguments =
        json!({ "command": "touch ../outside", "sandbox_permissions": "danger-full-access", "justification": "for the test" });
    let _provider = scratch.script([call("bash", arguments)]).await;
    let terminal = nix::pty::openpty(None, None).unwrap();
    let side = File::from(terminal.slave);
    let child =
        scratch.command(&["run", "go"]).env("NO_COLOR", "1").stdin(side.try_clone().unwrap()).stderr(side).spawn().unwrap();
    let mut screen = tokio::fs::File::from_std(terminal.master.into());
    let mut shown = Vec::new();
    while !shown.ends_with(b"instead: ") {
        shown.push(screen.read_u8().await.unwrap());
    }
    let shown = String::from_utf8(shown).unwrap();
    assert!(shown.contains("  touch ../outside") && shown.contains("for the test") && !shown.contains('\x1b'), "{shown}");
    screen.write_all(b"y\n").await.unwrap();
    Ran::finish(child).await.ok();
    assert!(scratch.root.join("outside").exists());
}

#[tokio::test]
async fn a_session_whose_folder_is_gone_goes_on_in_the_current_one() {
    let scratch = Scratch::new();
    let old = scratch.write("old/a.txt", "").parent().unwrap().to_owned();
    let _provider = scratch.script([say("one"), bash("touch here")]).await;
    let first: Value =
        serde_json::from_str(scratch.weft(&["run", "--json", "-C", "old", "go"]).await.ok().lines().next().unwrap()).unwrap();
    std::fs::remove_dir_all(old).unwrap();
    assert_says(&scratch.weft(&["run", "--resume", first["session"].as_str().unwrap(), "more"]).await.stderr, "folder is gone");
    assert!(scratch.workspace.join("here").exists());
    scratch.weft(&["run", "--continue", "again"]).await.ok();
}

#[tokio::test]
async fn a_refused_message_leaves_no_session_for_continue_to_take() {
    let scratch = Scratch::new();
    let provider = scratch.run(&[], []).await;
    scratch.weft(&["run", "/goal pause"]).await.failed();
    scratch.weft(&["run", "-c", "--permission", "Read-Only", "More."]).await.ok();
    assert!(provider.last().holds("Do the task.") && provider.last().holds("Sandbox: read-only"));
}
