use serde_json::{Value, json};
use weft_protocol::ask::{Answer, GrantSpan};
use weft_tests::{Reply, Scratch, assert_says, bash, call, say};

use super::{BACKENDS, asking, check, marked_sleep, results, scratch_with, until_running};

const MINIMAL: &[&str] = &["--preset", "minimal"];

fn with_preset(scratch: Scratch, rows: &str) -> Scratch {
    scratch.write_home("presets/mine/agent.cordis.yml", rows);
    scratch
}

fn with_terminals() -> Scratch {
    with_preset(Scratch::new(), "- { id: terminal, name: tool-terminal }\n")
}

fn terminal(action: &str, mut arguments: Value) -> Reply {
    arguments["id"] = json!("term-1");
    call(&format!("terminal_{action}"), arguments)
}

#[tokio::test]
async fn the_lasting_shell_keeps_its_state_and_recovers_from_anything() {
    for backend in BACKENDS {
        let long = format!("echo {} | wc -c", "x".repeat(200_000));
        let cases = [
            ("mkdir sub; cd sub; N=41; greet() { echo \"hello $1\"; }", "(no output)"),
            ("greet $((N + 1))! >/dev/stderr; basename $PWD", "hello 42!\nsub"),
            ("export PS1='(venv) '", "(no output)"),
            ("cat; false", "exit code 1"),
            ("cat <<END\na\tb 中\nEND", "a\tb 中"),
            (&long, "200001"),
            ("echo \"unclosed", "exit code 2"),
            ("echo ${MISSING?}; echo after", "MISSING"),
            ("touch ../../outside", "folder:PATH"),
            ("rmdir $PWD", "folder was deleted"),
            ("basename $PWD; echo $N", "project\n41"),
            ("exit 3", "exit code 3"),
            ("echo new$N.", "new."),
            ("seq 100000", "left out"),
            ("git init -q", "(no output)"),
            ("echo x >.git/hooks/pre-push", "protects"),
        ];
        check(&scratch_with(backend), MINIMAL, &cases).await;
    }
}

#[tokio::test]
async fn a_reopened_session_is_told_that_its_shell_is_new() {
    let scratch = Scratch::new();
    check(&scratch, MINIMAL, &[("N=1", "!new shell")]).await;
    assert_says(&scratch.results(&["--continue"], [bash("echo $N")]).await[1], "reopened, so this ran in a new shell");
}

#[tokio::test]
async fn a_timeout_interrupts_the_command_and_spares_the_shell_if_it_can() {
    let scratch = with_preset(Scratch::new(), "- { id: bash, name: tool-bash-persistent, config: { timeoutMs: 1500 } }\n");
    let cases = [
        ("N=1; echo begun; sleep 600", "begun"),
        ("echo kept$N", "kept1"),
        ("trap '' INT; sleep 600", "shell was ended"),
        ("echo new$N.", "new."),
    ];
    check(&scratch, &["--preset", "mine"], &cases).await;
}

#[tokio::test]
async fn the_lasting_shell_never_keeps_more_access_than_the_session_has() {
    let scratch = Scratch::new();
    let replies =
        [bash("N=1"), asking("touch ../a", "unconfined"), bash("touch ../b; echo kept$N"), say("Done."), bash("touch c")];
    let _provider = scratch.script(replies).await;
    let chat = scratch.chat("minimal").await;
    chat.send("Go.").await;
    chat.allow(GrantSpan::Once).await;
    chat.wait().await;
    chat.call("session.configure", json!({ "choices": { "permission": "read-only" } })).await;
    chat.turn("Again.").await;
    let results = results(&chat).await;
    assert_says(&results[2], "kept1");
    assert_says(&results[3], "The sandbox changed");
    assert_eq!(["a", "b", "project/c"].map(|path| scratch.root.join(path).exists()), [true, false, false]);
}

#[tokio::test]
async fn the_agent_talks_to_a_repl() {
    let replies = [
        call("terminal_open", json!({ "command": "python3 -q", "wait_for": ">>>" })),
        terminal("send", json!({ "text": "6 * 7", "wait_for": "42" })),
        terminal("send", json!({ "text": "import time; print('asleep'); time.sleep(600)", "wait_for": "asleep" })),
        terminal("signal", json!({ "signal": "SIGINT" })),
        terminal("send", json!({ "text": "exit(4)", "wait_for": "never" })),
        terminal("send", json!({ "text": "1" })),
        call("terminal_list", json!({})),
        terminal("close", json!({})),
        terminal("read", json!({})),
    ];
    let results = with_terminals().results(&["--preset", "mine"], replies).await;
    assert_says(&results[1], ">>> 6 * 7\n42");
    assert_says(&results[3..5].concat(), "KeyboardInterrupt");
    for (result, expected) in
        results[4..].iter().zip(["exit code 4", "has ended", "python3 -q", "Closed", "There is no terminal"])
    {
        assert_says(result, expected);
    }
}

#[tokio::test]
async fn the_agent_reads_what_the_user_typed_and_the_terminal_ends_with_its_session() {
    let (scratch, sleep) = (with_terminals(), marked_sleep());
    let _provider =
        scratch.script([call("terminal_open", json!({})), say("Open."), terminal("read", json!({ "wait_for": "sum-2" }))]).await;
    let chat = scratch.chat("mine").await;
    chat.turn("Open one.").await;
    chat.call("terminals.write", json!({ "id": "term-1", "text": format!("echo sum-$((1+1)); {sleep}\r") })).await;
    chat.turn("Look.").await;
    assert_says(&results(&chat).await[1], "\nsum-2");
    until_running(&sleep, 1).await;
    chat.call("session.close", json!({})).await;
    until_running(&sleep, 0).await;
}

#[tokio::test]
async fn typing_into_a_terminal_with_more_access_asks_again() {
    let scratch = with_terminals();
    let open = call("terminal_open", json!({ "sandbox_permissions": "unconfined", "justification": "To try." }));
    let _provider = scratch.script([open, terminal("send", json!({ "text": "touch ../outside" }))]).await;
    let chat = scratch.chat("mine").await;
    chat.send("Go.").await;
    chat.allow(GrantSpan::Once).await;
    assert_eq!(chat.answer(Answer::Deny { feedback: String::new() }).await.opened.tool, "terminal_send");
    chat.wait().await;
    assert!(!scratch.root.join("outside").exists());
}

#[tokio::test]
async fn terminals_and_the_lines_of_a_result_are_limited() {
    let open =
        |command: &str| call("terminal_open", json!({ "command": format!("{command}; echo ready; cat"), "wait_for": "ready" }));
    let replies = (0..9).map(|index| open(if index == 0 { "seq 100000" } else { "true" }));
    let results = with_terminals().results(&["--preset", "mine"], replies).await;
    assert_says(&results[0], "100000\nready");
    assert!((400..440).contains(&results[0].lines().count()), "{}", results[0]);
    assert_says(&results[7], "ready");
    assert_says(&results[8], "8 terminals");
}
