//! What the tests and benchmarks stand on: a scripted provider, a scratch home, and a driver for the real window.

mod chat;
mod provider;
mod scratch;
#[cfg(target_os = "linux")]
pub mod window;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use chat::Chat;
pub use provider::{Ending, Provider, Reply, Request, bash, call, chunk, event, refuse, say};
pub use scratch::{API_KEY, Ran, Scratch};

/// How long a test waits for anything, on however loaded a machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Tries until there is an answer, or patience runs out.
pub async fn patiently<T>(mut attempt: impl AsyncFnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        if let Some(answer) = attempt().await {
            return Some(answer);
        }
        tokio::time::sleep(Duration::from_millis(30)).await;
    }
    None
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The one that was built beside this test or benchmark.
pub fn binary(name: &str) -> PathBuf {
    let own = std::env::current_exe().unwrap();
    let beside = own.ancestors().skip(1).take(2).map(|folder| folder.join(name)).find(|binary| binary.is_file());
    beside.unwrap_or_else(|| panic!("build it first: `cargo bin {name}`"))
}

#[track_caller]
pub fn assert_says(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected {expected:?} in:\n{text}");
}

/// A program under `tests/fixtures`.
pub fn fixture(name: &str) -> PathBuf {
    repository().join("tests/fixtures").join(name)
}

/// A program from an npm package that the tests depend on.
pub fn npm_program(name: &str) -> PathBuf {
    repository().join("node_modules/.bin").join(name)
}
