//! Writes the linker script that lays side by side the functions which a `weft run` executes. See `make hot-code`.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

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
        names.extend(
            scratch.read("profile").lines().filter_map(|line| line.strip_prefix("fn=")?.split('\'').next()).map(String::from),
        );
    }
    names
}

/// Those of `wanted` that the file defines.
async fn defined_in(file: &Path, wanted: &HashSet<String>) -> Vec<String> {
    let listed = Command::new("nm").args(["--defined-only", "--just-symbols"]).arg(file).output().await.unwrap();
    str::from_utf8(&listed.stdout).unwrap().lines().filter(|symbol| wanted.contains(*symbol)).map(String::from).collect()
}

/// Without Rust's hash, which changes with the compiler and with any dependency.
fn pattern(symbol: &str) -> String {
    let lasting = symbol.rsplit_once("17h").filter(|_| symbol.starts_with("_ZN"));
    lasting.map_or_else(|| format!(".text.*{symbol}\n"), |(name, _)| format!(".text.*{name}17h*\n"))
}

#[tokio::main]
async fn main() {
    let executed = executed().await;
    let mut unplaced: HashSet<String> = defined_in(&binary("weft"), &executed).await.into_iter().collect();
    assert!(!unplaced.is_empty(), "no function was recognised: weft must be built with its symbols");
    // A generic function has one name in every crate that uses it, so each pattern is held to its file.
    let mut by_file: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for entry in binary("weft").with_file_name("deps").read_dir().unwrap() {
        let library = entry.unwrap().path();
        if library.extension().is_some_and(|extension| extension == "rlib") {
            let name = library.file_stem().unwrap().to_str().unwrap().split('-').next().unwrap();
            for symbol in defined_in(&library, &executed).await {
                by_file.entry(format!("*/{name}-*.rlib:*")).or_default().insert(pattern(&symbol));
                unplaced.remove(&symbol);
            }
        }
    }
    for symbol in unplaced {
        let file = if symbol.starts_with("_ZN") { "*/weft-*.o" } else { "*/rustlib/*.rlib:*" };
        by_file.entry(file.to_owned()).or_default().insert(pattern(&symbol));
    }

    let blocks: String =
        by_file.into_iter().map(|(file, patterns)| format!("{file}(\n{})\n", String::from_iter(patterns))).collect();
    let script = format!("/* Written by `make hot-code`. */\nSECTIONS {{ .text.hot : {{\n{blocks}}} }} INSERT BEFORE .text;\n");
    std::fs::write(repository().join("src-tauri/crates/cli/hot-code.ld"), script).unwrap();
}
