//! Times the agent's jobs through the CLI and ACP, at their usual size and at ten times it, and prints Markdown tables.

use std::process::Stdio;
use std::time::Instant;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use weft_tests::{Provider, Reply, Scratch, bash, call, say};

const RUNS: usize = 5;

/// In milliseconds.
async fn time<T>(work: impl Future<Output = T>) -> f64 {
    let start = Instant::now();
    work.await;
    start.elapsed().as_secs_f64() * 1000.0
}

async fn median(mut measure: impl AsyncFnMut() -> f64) -> f64 {
    let mut times = Vec::new();
    for _ in 0..RUNS {
        times.push(measure().await);
    }
    times.sort_by(f64::total_cmp);
    times[RUNS / 2]
}

/// A whole `weft run`, whose last tool result must hold `expected`.
async fn run(scratch: &Scratch, flags: &[&str], replies: &[Reply], expected: &str) -> f64 {
    let provider = scratch.script(replies.to_vec()).await;
    let took = time(async { scratch.weft(&[&["run", "Go."], flags].concat()).await.ok() }).await;
    weft_tests::assert_says(provider.last().results().last().unwrap(), expected);
    took
}

async fn program(scratch: &Scratch, name: &str, arguments: &[&str]) -> f64 {
    let mut command = tokio::process::Command::new(name);
    command.args(arguments).current_dir(&scratch.workspace).stdout(Stdio::null());
    time(async { assert!(command.status().await.unwrap().success()) }).await
}

fn source(number: usize) -> String {
    (0..60).map(|line| format!("    let value_{line} = compute(&input, {number}, {line});\n")).collect()
}

async fn repository(files: usize) -> Scratch {
    let scratch = Scratch::new();
    for number in 0..files {
        scratch.write(format!("src/{}/{}/file_{number}.rs", number / 1000, number / 25), source(number));
    }
    program(
        &scratch,
        "sh",
        &["-c", "git init -q && git add . && git -c user.name=a -c user.email=a@b -c gc.auto=0 commit -qm all"],
    )
    .await;
    scratch
}

async fn in_a_repository(files: usize) {
    let scratch = repository(files).await;
    let row = |job: &str, ours: f64, theirs: f64, name: &str| {
        println!("| {job}, {files} files | {ours:.0} ms | `{name}` {theirs:.0} ms | {:.2}x |", ours / theirs);
    };
    let bare =
        median(async || run(&scratch, &[], &[call("read", json!({ "file_path": "src/0/0/file_0.rs" }))], "value_1").await).await;
    let grep = [call("grep", json!({ "pattern": r"input, 777, 5\d" }))];
    let ours = median(async || run(&scratch, &[], &grep, "file_777").await).await - bare;
    row("`grep`", ours, median(async || program(&scratch, "rg", &[r"input, 777, 5\d", "."]).await).await, "rg");
    let glob = [call("glob", json!({ "pattern": "**/file_777.rs" }))];
    let ours = median(async || run(&scratch, &[], &glob, "file_777").await).await - bare;
    row("`glob`", ours, median(async || program(&scratch, "rg", &["--files", "-g", "file_777.rs"]).await).await, "rg --files");

    let status = median(async || program(&scratch, "git", &["status", "-s"]).await).await;
    let commands = |count| vec![bash("echo $RANDOM >changed; echo done"); count];
    row("First command ever, with its snapshot", run(&scratch, &[], &commands(1), "done").await - bare, status, "git status");
    let one = median(async || run(&scratch, &[], &commands(1), "done").await).await;
    row("First command of a run", one - bare, status, "git status");
    row("Each later command", (run(&scratch, &[], &commands(11), "done").await - one) / 10.0, status, "git status");
}

/// A session of this many reads, in a window that makes it compact. Gives the time that it took, and its id.
async fn long_session(scratch: &Scratch, steps: usize) -> (f64, String) {
    scratch.write("a.rs", source(0));
    let read = |step| call("read", json!({ "file_path": "a.rs", "limit": 100 + step }));
    let provider =
        Provider::answering(move |request| if request.step < steps { read(request.step) } else { say("finished") }).await;
    scratch.configure(&provider, |settings| settings["providers"]["test"]["models"][0]["contextWindow"] = json!(32_000));
    let took = time(async { scratch.weft(&["run", "Go."]).await.ok() }).await;
    let listed: Value = serde_json::from_str(&scratch.weft(&["sessions", "list", "--json"]).await.ok()).unwrap();
    (took, listed[0]["id"].as_str().unwrap().to_owned())
}

/// The time that `weft acp` takes over the last of these requests. `$SESSION` stands for the session that an earlier one made.
async fn over_acp(scratch: &Scratch, requests: &[(&str, Value)]) -> f64 {
    let mut agent = scratch.command(&["acp"]).stdin(Stdio::piped()).spawn().unwrap();
    let (mut input, mut lines) = (agent.stdin.take().unwrap(), BufReader::new(agent.stdout.take().unwrap()).lines());
    let (mut session, mut took) = (String::new(), 0.0);
    for (method, params) in [("initialize", json!({ "protocolVersion": 1 }))].iter().chain(requests) {
        let request =
            json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string().replace("$SESSION", &session);
        took = time(async {
            input.write_all(format!("{request}\n").as_bytes()).await.unwrap();
            while let Some(line) = lines.next_line().await.unwrap() {
                if !line.contains("session/update") {
                    let reply: Value = serde_json::from_str(&line).unwrap();
                    assert!(reply["error"].is_null(), "{line}");
                    session.push_str(reply["result"]["sessionId"].as_str().unwrap_or_default());
                    return;
                }
            }
            panic!("weft acp ended");
        })
        .await;
    }
    took
}

/// Each job's name and time, at `scale` times its usual size.
async fn jobs(scale: usize) -> Vec<(&'static str, f64)> {
    let mut rows = Vec::new();
    let scratch = Scratch::new();
    let (took, id) = long_session(&scratch, 300 * scale).await;
    rows.push(("Session of 300 steps that compacts", took));
    for (job, arguments) in [("Export it", &["sessions", "export", &id][..]), ("Search it", &["sessions", "search", "value_7"])] {
        rows.push((job, median(async || time(async { scratch.weft(arguments).await.ok() }).await).await));
    }
    let _provider = scratch.script([]).await;
    rows.push((
        "Continue it",
        median(async || time(async { scratch.weft(&["run", "--continue", "Go."]).await.ok() }).await).await,
    ));
    let place = json!({ "sessionId": id, "cwd": scratch.workspace, "mcpServers": [] });
    rows.push(("Load it over ACP", median(async || over_acp(&scratch, &[("session/load", place.clone())]).await).await));
    let _provider = scratch.script(vec![say("word ".repeat(3000 * scale)); RUNS]).await;
    let prompt = json!({ "sessionId": "$SESSION", "prompt": [{ "type": "text", "text": "Go." }] });
    let requests = [("session/new", json!({ "cwd": scratch.workspace, "mcpServers": [] })), ("session/prompt", prompt)];
    rows.push(("Stream 3,000 tokens over ACP", median(async || over_acp(&scratch, &requests).await).await));

    let scratch = Scratch::new();
    let timed = async |flags: &[&str], replies: &[Reply], expected: &str| {
        median(async || run(&scratch, flags, replies, expected).await).await
    };
    rows.push((
        "Command that prints 20 MB",
        timed(&[], &[bash(&format!("yes | head -c {}M; echo end", 20 * scale))], "end").await,
    ));
    scratch.write("big.rs", (0..300 * scale).map(source).collect::<String>() + "one");
    let edit = |old, new| call("edit", json!({ "file_path": "big.rs", "old_string": old, "new_string": new }));
    let edits = [call("read", json!({ "file_path": "big.rs", "limit": 1 })), edit("\none", "\ntwo"), edit("\ntwo", "\none")];
    rows.push(("Two edits of a 0.8 MB file", timed(&[], &edits, "+1").await));
    scratch.write("a.rs", source(0));
    let each = |count: usize| format!("Array.from({{ length: {} }}, (_, n) => n)", count * scale);
    let code = format!("await Promise.all({}.map(() => tools.read({{ file_path: 'a.rs' }}))); return 'read all'", each(200));
    rows.push((
        "Program of 200 reads",
        timed(&["--preset", "code"], &[call("run_code", json!({ "code": code }))], "read all").await,
    ));
    let script = format!("await parallel({}.map(n => () => agent('Item ' + n))); return 'asked all'", each(20));
    let workflow = call("workflow", json!({ "script": script, "meta": { "name": "fan", "description": "Fans out." } }));
    rows.push(("Workflow of 20 subagents", timed(&[], &[workflow], "asked all").await));

    run(&scratch, &[], &[bash(&format!("for n in $(seq {}); do echo $n >made_$n; done; echo made", 100 * scale))], "made").await;
    let listed: Value = serde_json::from_str(&scratch.weft(&["sessions", "list", "--json"]).await.ok()).unwrap();
    let rewind = ["sessions", "rewind", listed[0]["id"].as_str().unwrap(), "--turn", "1", "--yes"];
    rows.push(("Rewind 100 files", time(async { scratch.weft(&rewind).await.ok() }).await));
    assert!(!scratch.workspace.join("made_1").exists());
    rows
}

#[tokio::main]
async fn main() {
    println!("| Job | Usual size | Ten times it | Growth |\n|---|---|---|---|");
    for ((job, usual), (_, tenfold)) in jobs(1).await.into_iter().zip(jobs(10).await) {
        println!("| {job} | {usual:.0} ms | {tenfold:.0} ms | {:.1}x |", tenfold / usual);
    }
    println!("\n| Job | Weft | Beside | Ratio |\n|---|---|---|---|");
    for files in [5_000, 50_000] {
        in_a_repository(files).await;
    }
}
