use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use weft_protocol::push::{Push, Stream};
use weft_tests::{API_KEY, PATIENCE, Ran, Scratch, assert_says, bash, call};

use super::{BACKENDS, GIT, check, count_running, marked_sleep, scratch_with, until_running};

#[tokio::test]
async fn a_result_has_both_streams_in_order_and_the_exit_code() {
    let results =
        Scratch::new().results(&[], [bash("echo a; echo b >&2; echo c; exit 3"), bash("true"), bash("kill -9 $$")]).await;
    assert_eq!(results, ["a\nb\nc\n[exit code 3]", "(no output)", "[exit code 137]"]);
}

#[tokio::test]
async fn nothing_waits_for_a_person() {
    let scratch = Scratch::new();
    scratch.by_hand(&format!(
            "git init -q; {GIT} commit -q --allow-empty -m first; git config core.editor 'sleep 600'; git config core.pager 'sleep 600'"
        ),
    );
    let commit = format!("{GIT} commit --allow-empty");
    let cases = [
        ("cat; read -p 'Go on? ' x; echo past", "past"),
        ("cat & wait; echo past", "past"),
        ("git -p log", "first"),
        (&commit, "empty commit message"),
        ("read x </dev/tty", "No such device"),
    ];
    check(&scratch, &[], &cases).await;
}

#[tokio::test]
async fn output_is_plain_text() {
    let cases = [
        (r"printf '\033[31mred\033[0m \033]0;title\007text'", "red text"),
        (r"printf '10%%\r50%%\rdone\r\nnext'", "done\nnext"),
        (r"printf '10%%\rdone'", "!10"),
        (r"printf '\xff\x00ok'", "\u{fffd}ok"),
    ];
    check(&Scratch::new(), &[], &cases).await;
}

#[tokio::test]
async fn long_output_keeps_its_ends_and_spills_the_rest_where_commands_can_read_it() {
    let replies = [
        bash("seq 1 2000000"),
        bash("wc -l ~/.weft/spill/*/output-*"),
        bash("head -c 100000000 /dev/zero | tr '\\0' x; echo END"),
    ];
    let scratch = Scratch::new();
    let results = scratch.results(&[], replies).await;
    assert!(results[0].starts_with("1\n2\n") && results[0].ends_with("\n2000000") && results[0].len() < 31_000);
    assert_says(&results[1], "2000000 ");
    assert!(results[2].ends_with("xEND") && results[2].len() < 31_000);
    assert_says(&results[2], "The first 16 MiB are in");
    assert_eq!(scratch.by_hand("find ~/.weft/spill -type f -size +16384k"), "");
}

#[tokio::test]
async fn long_output_is_cut_between_characters() {
    let replies =
        ["", "a", "ab"].map(|pad| bash(&format!("printf '{pad}'; yes 中 | head -n 40000 | tr -d '\\n'; printf '{pad}'")));
    for result in Scratch::new().results(&[], replies).await {
        assert!(result.contains("left out") && !result.contains('\u{fffd}'));
    }
}

#[tokio::test]
async fn a_flood_ends_at_its_time_limit() {
    let results = Scratch::new().results(&[], [call("bash", json!({ "command": "yes", "timeoutMs": 300 }))]).await;
    assert_says(&results[0], "Timed out after 300ms");
    assert!(results[0].len() < 31_000);
}

#[tokio::test]
async fn bad_arguments_say_what_to_do() {
    let replies = [
        call("bash", json!({ "command": "pwd", "workdir": "gone" })),
        bash(&format!("echo {}", "x".repeat(200_000))),
        super::asking("true", "everything"),
        super::asking("true", "folder:~/.ssh"),
        bash("echo a\0b"),
    ];
    let results = Scratch::new().results(&[], replies).await;
    for (result, expected) in
        results.iter().zip(["Leave workdir out", "Write it to a file", "port:N", "whatever folder", "nul byte"])
    {
        assert_says(result, expected);
    }
}

#[tokio::test]
async fn keys_reach_no_command() {
    for flags in [&[][..], &["--permission", "full-access"]] {
        let scratch = Scratch::new();
        let provider = weft_tests::Provider::scripted([bash("env | rev")]).await;
        scratch.configure(&provider, |settings| settings["providers"]["test"]["apiKeyEnv"] = json!("TEST_API_KEY"));
        scratch.weft(&[&["run", "Go."], flags].concat()).await.ok();
        // Reversed, so that redaction cannot be what hides it.
        assert!(!provider.last().holds(&API_KEY.chars().rev().collect::<String>()));
        assert_says(&provider.last().results()[0], "=HTAP");
    }
}

#[tokio::test]
async fn commands_get_the_path_of_the_login_shell() {
    for shell in [Some("/bin/bash"), None] {
        let scratch = Scratch::new();
        let tool = scratch.write(scratch.user.join("tools/greet"), "#!/bin/sh\necho hello\n");
        std::fs::set_permissions(tool, std::fs::Permissions::from_mode(0o755)).unwrap();
        scratch.write(scratch.user.join(".profile"), "printf 'Welcome'\necho read >>~/reads\nPATH=$HOME/tools:$PATH\n");
        let provider = scratch.script([bash("greet"), bash("greet")]).await;
        let mut command = scratch.command(&["run", "Go."]);
        command.env("PATH", "/usr/bin:/bin").env_remove("SHELL").envs(shell.map(|shell| ("SHELL", shell)));
        Ran::finish(command.spawn().unwrap()).await.ok();
        assert_eq!(provider.last().results(), ["hello", "hello"]);
        scratch.run(&[], []).await;
        assert_eq!(scratch.read(scratch.user.join("reads")), "read\n", "once, and only for a run that has commands");
    }
}

#[tokio::test]
async fn a_profile_that_hangs_does_not_stop_commands() {
    let scratch = Scratch::new();
    let sleep = marked_sleep();
    scratch.write(scratch.user.join(".profile"), &sleep);
    check(&scratch, &[], &[("echo ran", "ran")]).await;
    until_running(&sleep, 0).await;
}

#[tokio::test]
async fn output_shows_while_the_command_runs_and_stop_kills_its_whole_tree() {
    for backend in BACKENDS {
        let (scratch, sleep) = (scratch_with(backend), marked_sleep());
        let _provider =
            scratch.script([bash(&format!("trap '' TERM; (setsid {sleep} &); {sleep} & echo started; {sleep}"))]).await;
        let chat = scratch.chat("standard").await;
        let mut pushes = chat.host.subscribe();
        chat.send("Go.").await;
        let is_live = |push| matches!(push, Push::Delta { stream: Stream::Output { .. }, text, .. } if text == "started\n");
        tokio::time::timeout(PATIENCE, async { while !is_live(pushes.recv().await.unwrap()) {} }).await.unwrap();
        until_running(&sleep, 3).await;
        chat.call("session.stop", json!({})).await;
        until_running(&sleep, 0).await;
    }
}

#[tokio::test]
async fn commands_die_with_weft_even_when_it_is_killed() {
    for (backend, permission) in [("bubblewrap", "workspace-write"), ("landlock", "workspace-write"), ("none", "full-access")] {
        let (scratch, sleep) = (scratch_with(backend), marked_sleep());
        let _provider = scratch.script([bash(&format!("(setsid {sleep} &); {sleep}"))]).await;
        let mut weft = scratch.command(&["run", "Go.", "--permission", permission]).spawn().unwrap();
        until_running(&sleep, 2).await;
        weft.kill().await.unwrap();
        until_running(&sleep, 0).await;
    }
}

#[tokio::test]
async fn a_time_limit_kills_the_tree_before_the_next_command() {
    let (scratch, sleep) = (Scratch::new(), marked_sleep());
    let replies =
        [call("bash", json!({ "command": format!("{sleep} & {sleep}"), "timeoutMs": 200 })), bash("cat /proc/[0-9]*/comm")];
    assert!(!scratch.results(&[], replies).await[1].contains("sleep"));
    assert_eq!(count_running(&sleep), 0);
}

#[tokio::test]
async fn the_model_is_told_where_it_is_and_what_it_may_do() {
    let scratch = Scratch::new();
    let told = scratch.run(&["--permission", "read-only"], []).await.last().texts("user").join("\n");
    assert_says(&told, &format!("Workspace: {} (not a git repository)", scratch.workspace.display()));
    assert_says(&told, "Sandbox: read-only");
}
