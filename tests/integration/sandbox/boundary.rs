use std::os::unix::fs::MetadataExt;

use serde_json::json;
use weft_protocol::ask::{Ask, GrantSpan};
use weft_protocol::permission::Need;
use weft_tests::{Ran, Scratch, assert_says, bash, binary, call};

use super::{BACKENDS, asking, check, results, scratch_with, text};

#[tokio::test]
async fn commands_write_only_in_the_workspace_the_temp_folder_and_download_caches() {
    for backend in BACKENDS {
        let scratch = scratch_with(backend);
        scratch.by_hand("mkdir -p ~/.cargo/{registry,bin} ../elsewhere; ln -s ../elsewhere link");
        let cases = [
            ("mkdir a && touch a/b $TMPDIR/c ~/.cargo/registry/d && mv a/b . && echo wrote", "wrote"),
            ("touch ../outside", "folder:PATH"),
            ("touch link/through", "exit code 1"),
            ("touch ~/.cargo/bin/cargo", "exit code 1"),
            ("touch ~/.cargo/config.toml", "exit code 1"),
        ];
        check(&scratch, &[], &cases).await;
        assert_eq!(scratch.by_hand("ls -A .. ../elsewhere"), "..:\nelsewhere\nproject\nuser\n\n../elsewhere:\n");
    }
}

#[tokio::test]
async fn npx_has_a_folder_to_install_in_that_is_not_the_users() {
    let scratch = Scratch::new();
    scratch.by_hand("mkdir ~/.npm");
    check(&scratch, &[], &[("mkdir ~/.npm/_npx/tool && echo made", "made")]).await;
    assert_eq!(scratch.by_hand("ls ~/.npm/_npx"), "");
}

#[tokio::test]
async fn a_read_only_session_writes_nothing() {
    for backend in BACKENDS {
        let scratch = scratch_with(backend);
        let cases = [("touch a", "read-only in this session"), ("cat <<<\"$(seq 50000)\" | tail -1", "50000")];
        check(&scratch, &["--permission", "read-only"], &cases).await;
        assert_eq!(scratch.by_hand("ls -A"), "");
    }
}

#[tokio::test]
async fn credentials_and_wefts_home_are_hidden_but_skills_are_not() {
    for backend in BACKENDS {
        let scratch = scratch_with(backend);
        scratch.by_hand("mkdir -p ~/.ssh ~/.aws ~/.weft/skills/a; echo dummy | tee ~/.ssh/id ~/.aws/credentials ~/.netrc; echo steps >~/.weft/skills/a/SKILL.md",
        );
        let cases = [
            ("cat ~/.ssh/id ~/.aws/credentials ~/.netrc", "!dummy"),
            ("cat ~/.weft/settings.yaml", "!defaultModel"),
            ("cat ~/.weft/skills/a/SKILL.md", "steps"),
            ("touch ~/.weft/skills/a/more", "exit code 1"),
            ("mkdir ~/.weft/plugins", "exit code 1"),
        ];
        check(&scratch, &[], &cases).await;
    }
}

#[tokio::test]
async fn credentials_that_the_user_saves_in_mid_session_are_hidden_too() {
    for backend in BACKENDS {
        let scratch = scratch_with(backend);
        let _provider = scratch.script([bash("true"), weft_tests::say("Done."), bash("cat ~/.aws/credentials")]).await;
        let chat = scratch.chat("standard").await;
        chat.turn("One.").await;
        scratch.write(scratch.user.join(".aws/credentials"), "dummy");
        chat.turn("Two.").await;
        assert_says(&results(&chat).await[1], "exit code 1");
    }
}

#[tokio::test]
async fn file_tools_and_commands_see_one_temp_folder() {
    let (scratch, name) = (Scratch::new(), format!("/tmp/note-{}", fastrand::u64(..)));
    let replies = [
        call("write", json!({ "file_path": name, "content": "one\n" })),
        bash(&format!("echo two >>{name}")),
        call("read", json!({ "file_path": name })),
    ];
    let results = scratch.results(&[], replies).await;
    assert!(results[2].contains("one") && results[2].contains("two"), "{results:?}");
    assert!(!std::path::Path::new(&name).exists());
}

#[tokio::test]
async fn a_workspace_may_be_in_the_machines_temp_folder() {
    let (mut scratch, outer) = (Scratch::new(), tempfile::tempdir_in("/tmp").unwrap());
    scratch.workspace = outer.path().join("project");
    scratch.write("../beside.txt", "neighbour");
    std::fs::create_dir_all(&scratch.workspace).unwrap();
    check(&scratch, &[], &[("touch made /tmp/own && cat ../beside.txt", "neighbour"), ("touch ../outside", "exit code 1")]).await;
    let results = scratch.results(&[], [call("write", json!({ "file_path": "../outside", "content": "x" }))]).await;
    assert_says(&results[0], "outside the workspace");
    assert!(scratch.workspace.join("made").exists());
}

#[tokio::test]
async fn a_workspace_that_is_the_users_home_still_guards_what_is_in_it() {
    let mut scratch = Scratch::new();
    scratch.workspace = scratch.user.clone();
    scratch.by_hand("mkdir -p .ssh .config/autostart; echo dummy >.ssh/id; echo : >.bashrc");
    let cases = [
        ("touch notes && echo wrote", "wrote"),
        ("cat .ssh/id .weft/settings.yaml", "!dummy"),
        ("echo x >>.bashrc", "exit code 1"),
        ("mv .weft moved", "exit code 1"),
        ("mv .config moved", "exit code 1"),
        ("echo x >.zshrc", "undone"),
    ];
    check(&scratch, &[], &cases).await;
    assert!(!scratch.user.join(".zshrc").exists());
}

#[tokio::test]
async fn a_folder_granted_once_is_closed_again_for_the_next_command() {
    for backend in BACKENDS {
        let scratch = scratch_with(backend);
        let _provider = scratch.script([asking("touch ../out/a", "folder:../out"), bash("touch ../out/b")]).await;
        let chat = scratch.chat("standard").await;
        chat.send("Go.").await;
        let Ask::Approval(approval) = chat.allow(GrantSpan::Once).await.opened.ask else { panic!("not an approval") };
        chat.wait().await;
        assert_eq!(approval.needs, [Need::Folder { path: scratch.root.join("out") }]);
        assert_eq!(scratch.by_hand("ls ../out"), "a\n");
    }
}

#[tokio::test]
async fn one_command_may_run_unconfined_and_with_no_one_to_ask_it_does_not() {
    let scratch = Scratch::new();
    let replies = || [asking("touch ../a", "danger-full-access"), bash("touch ../b")];
    scratch.run(&[], replies()).await;
    assert!(!scratch.root.join("a").exists());
    let _provider = scratch.script(replies()).await;
    let chat = scratch.chat("standard").await;
    chat.send("Go.").await;
    chat.allow(GrantSpan::Once).await;
    chat.wait().await;
    assert!(scratch.root.join("a").exists() && !scratch.root.join("b").exists());
}

#[tokio::test]
async fn with_no_sandbox_each_command_asks_first() {
    let scratch = scratch_with("none");
    let _provider = scratch.script([bash("echo one"), bash("echo two")]).await;
    let chat = scratch.chat("standard").await;
    assert_eq!(chat.call("sandbox.status", json!({})).await["kind"], "none");
    chat.send("Go.").await;
    for _ in 0..2 {
        let Ask::Approval(approval) = chat.allow(GrantSpan::Session).await.opened.ask else { panic!("not an approval") };
        assert_eq!(approval.needs, [Need::Unconfined]);
    }
    chat.wait().await;
    assert_eq!(results(&chat).await, ["one", "two"]);
}

/// Root's sandbox is built differently, so a suite that runs as root also tries it as someone else.
#[tokio::test]
async fn it_works_for_an_ordinary_user() {
    for backend in BACKENDS {
        let (mut scratch, outer) = (Scratch::new(), tempfile::tempdir_in("/var/tmp").unwrap());
        (scratch.user, scratch.workspace) = (outer.path().join("user"), outer.path().join("project"));
        scratch.home = scratch.user.join(".weft");
        scratch.write_home("cordis.patch.yml", format!("- id: sandbox\n  config: {{ backend: {backend} }}\n"));
        scratch.write("kept", "");
        let commands = ["id -u; git init -q", "touch ../outside", "echo x >.git/hooks/pre-push", super::network::SERVE_AND_FETCH];
        let provider = scratch.script(commands.map(bash)).await;
        let weft = outer.path().join("weft");
        std::fs::copy(binary("weft"), &weft).unwrap();
        let user = Some(outer.path().metadata().unwrap().uid()).filter(|own| *own != 0).unwrap_or(65534);
        scratch.by_hand(&format!("chown -R {user} {}", text(outer.path())));
        // Through a shell, which waits out the moment in which another test's child still holds the copy open.
        let mut command = tokio::process::Command::new("/bin/sh");
        command.args(["-c", "until \"$0\" --version; do :; done; \"$0\" run Go.", text(&weft)]);
        command.env_clear().envs(scratch.variables()).env("PATH", "/usr/bin:/bin").current_dir(&scratch.workspace).uid(user);
        command.stdin(std::process::Stdio::null()).stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped());
        Ran::finish(command.kill_on_drop(true).spawn().unwrap()).await.ok();
        let results = provider.last().results();
        let hook = if backend == "bubblewrap" { "Read-only file system" } else { "undone" };
        for (result, expected) in results.iter().zip([&user.to_string(), "exit code 1", hook, "kept"]) {
            assert_says(result, expected);
        }
    }
}
