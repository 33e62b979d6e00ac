mod cli;
mod composition;
mod presets;
mod settings;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;
use weft_host::{Host, Options, Profile};
use weft_protocol::push::Push;
use weft_tests::{PATIENCE, assert_says};

/// A home of its own, and a user's folder around it.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(".weft").join(relative)
    }

    fn save(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        save(&self.path(relative), content);
        self
    }

    fn text(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    fn options(&self, profile: Profile) -> Options {
        Options { home: Some(self.path("")), user_home: Some(self.0.path().to_owned()), profile, ..Options::default() }
    }

    async fn boot(&self, profile: Profile) -> Host {
        Host::boot(self.options(profile)).await.unwrap()
    }
}

fn save(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

async fn ask(host: &Host, name: &str, args: Value) -> Value {
    host.dispatch(name, args).await.unwrap_or_else(|error| panic!("{name}: {error}"))
}

async fn refusal(host: &Host, name: &str, args: Value) -> String {
    host.dispatch(name, args).await.expect_err("it should be refused").message
}

/// Does as a window does: makes `change`, then asks `command` again at each push of `topic`, until the answer fits.
async fn shows(host: &Host, change: impl FnOnce(), topic: &str, command: &str, fits: impl Fn(&Value) -> bool) {
    let mut pushes = host.subscribe();
    change();
    let mut answer = Value::Null;
    let wait = async {
        while let Some(push) = pushes.recv().await {
            if matches!(push, Push::Stale { topic: stale, .. } if stale == topic) {
                answer = ask(host, command, json!({})).await;
                if fits(&answer) {
                    return;
                }
            }
        }
    };
    let outcome = tokio::time::timeout(PATIENCE, wait).await;
    assert!(outcome.is_ok(), "the last answer to {command} was {answer}");
}
