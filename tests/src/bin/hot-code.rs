//! Writes the linker script that lays side by side the functions which a `weft run` executes. See `make hot-code`.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt::Write;

use tokio::process::Command;
use weft_tests::{Scratch, binary, repository};

/// The mangled names of the functions that a new session and a continued one execute.
async fn executed() -> HashSet<String> {
    let scratch = Scratch::new();
    let _provider = scratch.script([]).await;
    scratch.weft(&["run", "Make the database."]).await.ok();
    let mut names = HashSet::new();
    for flags in [&[][..], &["--continue"]] {
        let mut run = Command::new("valgrind");
        run.args(["-q", "--tool=callgrind", "--demangle=no", "--compress-strings=no", "--callgrind-out-file=profile"]);
        run.arg(binary("weft")).args(["run", "Go."]).args(flags);
        run.current_dir(&scratch.workspace).env_clear().envs(scratch.variables());
        assert!(run.output().await.expect("this needs valgrind").status.success());
        names.extend(scratch.read("profile").lines().filter_map(|line| line.strip_prefix("fn=")).map(String::from));
    }
    names
}

/// Without its hash, which changes with the compiler and with any dependency.
fn lasting_part(symbol: &str) -> Option<&str> {
    symbol.strip_prefix("_ZN")?.rsplit_once("17h").map(|(name, _)| name)
}

#[tokio::main]
async fn main() {
    let executed = executed().await;
    let mut by_crate: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for entry in binary("weft").with_file_name("deps").read_dir().unwrap() {
        let library = entry.unwrap().path();
        if library.extension().is_none_or(|extension| extension != "rlib") {
            continue;
        }
        let listed = Command::new("nm").args(["--defined-only", "--just-symbols"]).arg(&library).output().await.unwrap();
        let name = library.file_stem().unwrap().to_str().unwrap().split('-').next().unwrap();
        for symbol in str::from_utf8(&listed.stdout).unwrap().lines().filter(|symbol| executed.contains(*symbol)) {
            if let Some(function) = lasting_part(symbol) {
                by_crate.entry(name.to_owned()).or_default().insert(function.to_owned());
            }
        }
    }
    assert!(!by_crate.is_empty(), "no function was recognised: weft must be built with its symbols");

    let mut script = String::from("/* Written by `make hot-code`. */\nSECTIONS { .text.hot : {\n");
    for (name, functions) in by_crate {
        let patterns: String = functions.iter().map(|function| format!(".text._ZN{function}17h*\n")).collect();
        writeln!(script, "*/{name}-*.rlib:*(\n{patterns})").unwrap();
    }
    script.push_str("} } INSERT BEFORE .text;\n");
    std::fs::write(repository().join("src-tauri/crates/cli/hot-code.ld"), script).unwrap();
}
