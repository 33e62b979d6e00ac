use std::process::Stdio;
use std::time::Duration;

use futures::future::join_all;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use weft_protocol::event::Event;
use weft_protocol::history::CheckStore;
use weft_protocol::session::EventQuery;
use weft_tests::{Provider, Ran, assert_says, bash, binary, call, say};

use super::*;

/// Calls tools until the last prompt is "Stop.". Like every scripted provider, it refuses a history with an open call.
async fn endless(scratch: &Scratch) -> Provider {
    let provider = Provider::answering(|request| match request.step % 3 {
        _ if request.texts("user").iter().any(|text| text == "Stop.") => say("stopped"),
        0 => bash("date +%N >>log"),
        _ => call("read", json!({ "file_path": "text" })),
    })
    .await;
    scratch.write("text", prose(&mut fastrand::Rng::with_seed(7), 80));
    scratch.configure(&provider, |settings| settings["providers"]["test"]["models"][0]["contextWindow"] = json!(10_000_000));
    provider
}

async fn assert_sound(scratch: &Scratch) {
    assert_eq!(boot(scratch).await.0.call(CheckStore {}).await.unwrap().problems, [""; 0]);
}

/// `weft ARGUMENTS`, started by another program.
async fn under(scratch: &Scratch, wrapper: &[&str], arguments: &[&str]) -> Ran {
    let mut command = tokio::process::Command::new(wrapper[0]);
    command
        .args(&wrapper[1..])
        .arg(binary("weft"))
        .args(arguments)
        .current_dir(&scratch.workspace)
        .env_clear()
        .envs(scratch.variables());
    Ran::finish(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap())
        .await
}

/// A script that runs its arguments with this limit on each file.
fn with_room(kilobytes: u32) -> String {
    format!("trap '' XFSZ; ulimit -f {kilobytes}; exec \"$0\" \"$@\"")
}

async fn survives_kills(kills: u64) {
    let scratch = Scratch::new();
    let _provider = endless(&scratch).await;
    for seed in 0..kills {
        let mut random = fastrand::Rng::with_seed(seed);
        // Every other run is killed while it takes up a session that was killed.
        let flags = if seed % 2 == 1 && !listed(&scratch, &["list"]).await.is_empty() { &["--continue"][..] } else { &[] };
        let mut weft = scratch.command(&[&["run", "Work.", "--json"], flags].concat()).spawn().unwrap();
        let (mut lines, mut shown) = (BufReader::new(weft.stdout.take().unwrap()).lines(), Vec::new());
        for _ in 0..random.usize(..40) {
            shown.push(lines.next_line().await.unwrap().unwrap());
        }
        // Not a wait for anything: it moves the kill to a random point within a step.
        tokio::time::sleep(Duration::from_micros(random.u64(..8000))).await;
        weft.kill().await.unwrap();
        while let Ok(Some(line)) = lines.next_line().await {
            shown.push(line);
        }
        let (_host, store) = boot(&scratch).await;
        let shown: Vec<Event> = shown.iter().filter_map(|line| serde_json::from_str(line).ok()).collect();
        if !shown.is_empty() {
            let kept = store.read(&store.list(&Default::default()).unwrap()[0].id, &EventQuery::default()).unwrap();
            assert!(shown.iter().all(|event| kept.get(event.seq as usize - 1) == Some(event)), "seed {seed} lost an event");
        }
    }
    for session in listed(&scratch, &["list"]).await {
        assert_says(&scratch.weft(&["run", "Stop.", "--resume", &session]).await.ok(), "stopped");
        scratch.weft(&["sessions", "rewind", &session, "--turn", "1", "--files-only", "--overwrite", "--yes"]).await.ok();
    }
    assert_sound(&scratch).await;
}

#[tokio::test]
async fn a_kill_at_any_moment_loses_nothing_that_was_shown() {
    survives_kills(12).await;
}

#[tokio::test]
#[ignore = "long; `make bench` runs it"]
async fn two_hundred_kills_lose_nothing_that_was_shown() {
    survives_kills(200).await;
}

#[tokio::test]
async fn a_kill_while_a_database_is_being_made_leaves_a_home_that_works() {
    let mut random = fastrand::Rng::with_seed(3);
    for database in ["weft.db", "snapshots.db"].repeat(4) {
        let scratch = Scratch::new();
        let _provider = endless(&scratch).await;
        let mut weft = scratch.command(&["run", "Work."]).spawn().unwrap();
        while !scratch.home.join(database).exists() {
            assert_eq!(weft.try_wait().unwrap(), None);
            tokio::time::sleep(Duration::from_micros(random.u64(..3000))).await;
        }
        weft.kill().await.unwrap();
        scratch.run(&[], [bash("touch made")]).await;
        let session = listed(&scratch, &["list"]).await.remove(0);
        assert_says(&scratch.weft(&["sessions", "rewind", &session, "--turn", "1", "--yes"]).await.ok(), "made");
        assert_sound(&scratch).await;
    }
}

#[tokio::test]
async fn sixteen_runs_and_a_host_share_a_new_home() {
    let scratch = Scratch::new();
    let provider =
        Provider::answering(|request| if request.results().len() < 3 { bash("echo x >>shared") } else { say("done") }).await;
    scratch.point_at(&provider);
    let prompts: Vec<_> = (10..26).map(|n| format!("task-{n}")).collect();
    let runs = join_all(prompts.iter().map(async |prompt| scratch.weft(&["run", prompt]).await));
    let (runs, ()) = tokio::join!(runs, async { scratch.chat("standard").await.turn("task-of-the-host").await });
    for run in runs {
        assert!(!run.stderr.contains("rewind"), "{}", run.stderr);
        run.ok();
    }
    assert_eq!(scratch.read("shared").lines().count(), 17 * 3);
    assert_eq!(listed(&scratch, &["search", "task-"]).await.len(), 17);
    assert_sound(&scratch).await;
}

#[tokio::test]
async fn a_full_disk_gives_a_clear_error_and_work_resumes() {
    for kilobytes in [1, 40, 300, 700] {
        let scratch = Scratch::new();
        let _provider = endless(&scratch).await;
        assert_says(&under(&scratch, &["bash", "-c", &with_room(kilobytes)], &["run", "Work."]).await.failed(), "free space");
        assert_sound(&scratch).await;
        let resume = if listed(&scratch, &["list"]).await.is_empty() { "--json" } else { "--continue" };
        assert_says(&scratch.weft(&["run", "Stop.", resume]).await.ok(), "stopped");
    }
}

/// A scratch whose home is a small disk, for a user whom modes bind. The test is run again in a process that has one, and this
/// one gets `None`.
#[cfg(target_os = "linux")]
async fn on_a_small_disk(test: &str) -> Option<Scratch> {
    let mut scratch = Scratch::new();
    if let Some(disk) = std::env::var_os("WEFT_TEST_DISK") {
        scratch.home = disk.into();
        return Some(scratch);
    }
    let mut alone = tokio::process::Command::new("bwrap");
    alone.args(["--unshare-user", "--uid", "1000", "--cap-drop", "ALL", "--dev-bind", "/", "/", "--size", "8000000", "--tmpfs"]);
    alone.arg(&scratch.home).arg(std::env::current_exe().unwrap()).args(["--exact", &format!("store::stress::{test}")]);
    let ran = alone.env("WEFT_TEST_DISK", &scratch.home).output().await.unwrap();
    assert_says(&String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()), "1 passed");
    None
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_same_process_goes_on_once_the_disk_has_room() {
    let Some(scratch) = on_a_small_disk("the_same_process_goes_on_once_the_disk_has_room").await else { return };
    let ballast = scratch.home.join("ballast");
    let watched = ballast.clone();
    let provider = Provider::answering(move |request| match watched.metadata().map_or(0, |file| file.len()) {
        0 => say("stopped"),
        _ => call("write", json!({ "file_path": request.step.to_string(), "content": request.step.to_string().repeat(300) })),
    })
    .await;
    scratch.point_at(&provider);
    let chat = scratch.chat("standard").await;
    for room in (0..16).map(|step| step * 12_288) {
        chat.turn("Stop.").await;
        std::fs::write(&ballast, vec![1; 8_000_001]).unwrap_err();
        let file = std::fs::File::options().write(true).open(&ballast).unwrap();
        file.set_len(file.metadata().unwrap().len() - room).unwrap();
        let sent = chat.try_call("session.send", json!({ "content": [{ "text": "Work." }], "delivery": "queue" })).await;
        assert_says(&format!("{sent:?} {:?}", chat.wait().await), "free space");
        file.set_len(0).unwrap();
    }
    chat.turn("Stop.").await;
    assert_eq!(chat.records::<TurnStart>().await.len(), chat.records::<TurnEnd>().await.len());
    chat.host.shutdown().await;
    assert_sound(&scratch).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_same_process_goes_on_once_the_home_can_be_written() {
    let Some(scratch) = on_a_small_disk("the_same_process_goes_on_once_the_home_can_be_written").await else { return };
    let chmod =
        |mode| assert!(std::process::Command::new("chmod").args(["-R", mode]).arg(&scratch.home).status().unwrap().success());
    let _provider = scratch.run(&[], []).await;
    chmod("a-w");
    let session = listed(&scratch, &["list"]).await.remove(0);
    let chat = weft_tests::Chat { host: boot(&scratch).await.0, session };
    assert!(!chat.events().await.is_empty());
    let sent = chat.try_call("session.send", json!({ "content": [{ "text": "More." }], "delivery": "queue" })).await;
    assert_says(&sent.unwrap_err(), "may write in its folder");
    chmod("u+w");
    chat.turn("More.").await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_read_only_home_can_be_read_and_says_why_it_cannot_run() {
    let scratch = Scratch::new();
    let _provider = scratch.run(&[], []).await;
    let home = scratch.home.to_str().unwrap();
    let read_only = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", home, home];
    assert_says(&under(&scratch, &read_only, &["run", "More.", "--continue"]).await.failed(), "may write in its folder");
    assert_says(&under(&scratch, &read_only, &["sessions", "search", "finished"]).await.ok(), "Do the task.");
    scratch.weft(&["run", "More.", "--continue"]).await.ok();
}

#[tokio::test]
async fn a_damaged_database_is_never_overwritten_and_is_rescued_as_far_as_it_can_be_read() {
    type Damage = fn(&mut Vec<u8>);
    let damages: [(Damage, usize); 4] = [
        (|file| file[..4096].fill(0xAB), 8),
        (|file| file.truncate(file.len() * 3 / 4 + 100), 4),
        (|file| file.chunks_mut(4096).skip(30).step_by(9).for_each(|page| fastrand::Rng::with_seed(8).fill(page)), 0),
        (|file| file[4096..15 * 4096].fill(0), 6),
    ];
    for (damage, whole_at_least) in damages {
        let scratch = Scratch::new();
        let (host, store) = boot(&scratch).await;
        let mut random = fastrand::Rng::with_seed(9);
        let mut step = || {
            let call = weft_protocol::message::ToolCall {
                id: format!("c{}", random.u32(..)),
                name: "read".into(),
                arguments: "{}".into(),
            };
            let output =
                ToolResult { id: call.id.clone(), content: vec![Part::Text(prose(&mut random, 400))], ..Default::default() };
            [AssistantMessage { calls: vec![call], ..Default::default() }.into(), output.into()]
        };
        let mut logs = Vec::new();
        for _ in 0..8 {
            let payloads = turn(1, "hello", "x").into_iter().chain((0..10).flat_map(|_| step())).collect();
            logs.push(store.read(&stored(&*store, &scratch.workspace, payloads), &EventQuery::default()).unwrap());
        }
        host.shutdown().await;
        let path = scratch.home.join("weft.db");
        let mut damaged = std::fs::read(&path).unwrap();
        damage(&mut damaged);
        std::fs::write(&path, &damaged).unwrap();

        let _provider = scratch.script([]).await;
        assert_says(&boot(&scratch).await.0.call(CheckStore {}).await.unwrap().problems[0], "weft sessions rescue");
        scratch.weft(&["run", "Hello."]).await;
        under(&scratch, &["bash", "-c", &with_room(100)], &["sessions", "rescue"]).await.failed();
        let report = scratch.weft(&["sessions", "rescue"]).await.ok();
        let aside = report.split_once("kept as ").unwrap().1.split_once(".\n").unwrap().0;
        assert!(std::fs::read(aside).unwrap() == damaged, "the damaged file was written");
        assert_sound(&scratch).await;
        let (_host, store) = boot(&scratch).await;
        let sessions = store.list(&Default::default()).unwrap();
        let whole =
            sessions.iter().filter(|session| logs.contains(&store.read(&session.id, &EventQuery::default()).unwrap())).count();
        assert!(whole >= whole_at_least && sessions.len() >= 6, "{whole} whole of {}", sessions.len());
        for session in sessions.iter().filter(|session| session.workspace == scratch.workspace) {
            scratch.weft(&["run", "Go on.", "--resume", &session.id]).await.ok();
        }
    }
}

#[tokio::test]
async fn a_torn_last_record_costs_only_itself() {
    let scratch = Scratch::new();
    scratch.run(&[], [say("the answer")]).await;
    let wal = std::fs::File::options().write(true).open(scratch.home.join("weft.db-wal")).unwrap();
    wal.set_len(wal.metadata().unwrap().len() - 100).unwrap();
    assert_eq!(listed(&scratch, &["search", "answer"]).await.len(), 1);
    assert!(scratch.run(&["--continue"], []).await.last().holds("the answer"));
}
