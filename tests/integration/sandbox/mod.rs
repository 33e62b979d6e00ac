//! Commands, the boundary around them, jobs and terminals.
#![cfg(target_os = "linux")]

mod boundary;
mod commands;
mod jobs;
mod network;
mod repositories;
mod terminals;

use std::path::Path;

use serde_json::json;
use weft_protocol::message::{ToolResult, text_of};
use weft_tests::{Chat, Reply, Scratch, bash, call, patiently};

const BACKENDS: [&str; 2] = ["bubblewrap", "landlock"];
const GIT: &str = "git -c user.name=a -c user.email=a@example.com";

fn scratch_with(backend: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write_home("cordis.patch.yml", format!("- id: sandbox\n  config: {{ backend: {backend} }}\n"));
    scratch
}

/// Runs each command, and requires its result to hold the text beside it or, after a `!`, not to.
async fn check(scratch: &Scratch, flags: &[&str], cases: &[(&str, &str)]) {
    let results = scratch.results(flags, cases.iter().map(|(command, _)| bash(command))).await;
    assert_eq!(results.len(), cases.len());
    for ((command, expected), result) in cases.iter().zip(results) {
        let is_met = expected.strip_prefix('!').map_or_else(|| result.contains(expected), |absent| !result.contains(absent));
        assert!(is_met, "`{command}` should give {expected:?}, and gave:\n{result}");
    }
}

fn asking(command: &str, permissions: &str) -> Reply {
    call("bash", json!({ "command": command, "sandbox_permissions": permissions, "justification": "The task needs it." }))
}

fn in_background(command: &str) -> Reply {
    call("bash", json!({ "command": command, "run_in_background": true }))
}

async fn results(chat: &Chat) -> Vec<String> {
    chat.records::<ToolResult>().await.iter().map(|result| text_of(&result.content)).collect()
}

/// A `sleep` that no other test runs.
fn marked_sleep() -> String {
    format!("sleep 600.{}", fastrand::u32(100_000_000..))
}

fn count_running(command: &str) -> usize {
    let wanted = format!("{}\0", command.replace(' ', "\0"));
    let lines = std::fs::read_dir("/proc").unwrap().flatten().flat_map(|entry| std::fs::read(entry.path().join("cmdline")));
    lines.filter(|line| line == wanted.as_bytes()).count()
}

async fn until_running(command: &str, count: usize) {
    let met = patiently(async || (count_running(command) == count).then_some(())).await;
    assert!(met.is_some(), "{} of `{command}` run, not {count}", count_running(command));
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}
