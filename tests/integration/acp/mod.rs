//! The Agent Client Protocol, and the examples of embedding Weft.

mod agent;
mod others;

use weft_tests::{Ran, Scratch, binary, call, repository, say};

/// `node SCRIPT` in the workspace, with `weft` on its PATH.
fn node(scratch: &Scratch, script: impl AsRef<std::ffi::OsStr>) -> tokio::process::Command {
    let path = format!("{}:{}", binary("weft").parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut command = tokio::process::Command::new("node");
    command
        .arg(script)
        .current_dir(&scratch.workspace)
        .env_clear()
        .envs(scratch.variables())
        .env("PATH", path)
        .kill_on_drop(true);
    command.stdin(std::process::Stdio::piped()).stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped());
    command
}

#[tokio::test]
async fn the_examples_in_the_docs_run() {
    let page = std::fs::read_to_string(repository().join("docs/embedding.md")).unwrap();
    for (name, expected) in [("acp.mjs", "Two files."), ("run-json.mjs", "[glob]\nTwo files.\n")] {
        let (scratch, example) = (Scratch::new(), repository().join("docs/examples").join(name));
        assert!(page.contains(&std::fs::read_to_string(&example).unwrap()), "the page's copy of {name} is out of date");
        let provider = scratch.script([call("glob", serde_json::json!({ "pattern": "*" })), say("Two files.")]).await;
        assert_eq!(Ran::finish(node(&scratch, example).arg("Count the files.").spawn().unwrap()).await.ok(), expected);
        assert!(provider.last().holds("Count the files."));
    }
}
