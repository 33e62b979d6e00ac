//! A user's home and a workspace for one test, and the ways to run Weft in them.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};
use tempfile::TempDir;
use weft_host::{Host, Options, Profile};

use crate::{Chat, PATIENCE, Provider, Reply, binary, repository};

/// In the variable `TEST_API_KEY` of every `weft` that a test starts.
pub const API_KEY: &str = "sk-test-0d6c1b7e52a94f38";

pub struct Scratch {
    /// Holds the other folders; the agent may not write in it.
    pub root: PathBuf,
    pub user: PathBuf,
    /// `$WEFT_HOME`.
    pub home: PathBuf,
    pub workspace: PathBuf,
    _folder: TempDir,
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub async fn finish(child: tokio::process::Child) -> Self {
        let output = tokio::time::timeout(PATIENCE, child.wait_with_output()).await.expect("weft did not end").unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// Stdout, of a run that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.stdout
    }

    /// Stderr, of a run that must have failed.
    #[track_caller]
    pub fn failed(self) -> String {
        assert_ne!(self.code, Some(0), "it should have failed, and printed {}", self.stdout);
        self.stderr
    }
}

impl Default for Scratch {
    fn default() -> Self {
        Self::new()
    }
}

impl Scratch {
    pub fn new() -> Self {
        // Not in the system's temp folder, which the sandbox replaces, nor in this checkout, whose repository would be found.
        let parent = std::env::home_dir().unwrap_or_else(|| repository().to_owned()).join(".cache/weft-tests");
        fs::create_dir_all(&parent).unwrap();
        let folder = tempfile::Builder::new().prefix("test-").tempdir_in(parent).unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (user, workspace) = (root.join("user"), root.join("project"));
        let scratch = Self { home: user.join(".weft"), root, user, workspace, _folder: folder };
        fs::create_dir_all(&scratch.home).unwrap();
        fs::create_dir_all(&scratch.workspace).unwrap();
        scratch
    }

    /// Writes a file of the workspace, or the one at an absolute path, making its folders.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.workspace.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn write_home(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        self.write(self.home.join(path), content)
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.workspace.join(&path)).unwrap_or_else(|error| panic!("{}: {error}", path.as_ref().display()))
    }

    /// Makes `test/m` at this provider the default model.
    pub fn point_at(&self, provider: &Provider) {
        self.configure(provider, |_| {});
    }

    /// The same, with a chance to change `settings.yaml` first.
    pub fn configure(&self, provider: &Provider, change: impl FnOnce(&mut Value)) {
        let test =
            json!({ "api": "openai-completions", "baseURL": provider.url, "models": [{ "id": "m", "contextWindow": 200_000 }] });
        let mut settings = json!({ "defaultModel": "test/m", "providers": { "test": test } });
        change(&mut settings);
        self.write_home("settings.yaml", serde_yaml::to_string(&settings).unwrap());
    }

    /// A provider that gives these replies, as the default model.
    pub async fn script(&self, replies: impl IntoIterator<Item = Reply>) -> Provider {
        let provider = Provider::scripted(replies).await;
        self.point_at(&provider);
        provider
    }

    /// The whole environment of a Weft that runs here.
    pub fn variables(&self) -> Vec<(OsString, OsString)> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let own = [("HOME", self.user.as_os_str()), ("WEFT_HOME", self.home.as_os_str()), ("PATH", &path)];
        let fixed =
            [("LANG", "C.UTF-8"), ("SHELL", "/bin/bash"), ("TEST_API_KEY", API_KEY)].map(|(name, value)| (name, value.as_ref()));
        own.into_iter().chain(fixed).map(|(name, value)| (name.into(), value.to_owned())).collect()
    }

    /// What the user does in their own terminal, which must succeed. Gives its output.
    pub fn by_hand(&self, script: &str) -> String {
        let mut command = std::process::Command::new("bash");
        let output =
            command.args(["-ec", script]).current_dir(&self.workspace).env_clear().envs(self.variables()).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// `weft ARGUMENTS` in the workspace, not yet started, with no stdin and its output piped.
    pub fn command(&self, arguments: &[&str]) -> tokio::process::Command {
        let mut command = tokio::process::Command::new(binary("weft"));
        command.args(arguments).current_dir(&self.workspace).env_clear().envs(self.variables()).kill_on_drop(true);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub async fn weft(&self, arguments: &[&str]) -> Ran {
        Ran::finish(self.command(arguments).spawn().unwrap()).await
    }

    /// `weft run FLAGS` against these replies, which must succeed.
    pub async fn run(&self, flags: &[&str], replies: impl IntoIterator<Item = Reply>) -> Provider {
        let provider = self.script(replies).await;
        self.weft(&[&["run", "Do the task."], flags].concat()).await.ok();
        provider
    }

    /// The tool results that the model saw by the end of such a run.
    pub async fn results(&self, flags: &[&str], replies: impl IntoIterator<Item = Reply>) -> Vec<String> {
        self.run(flags, replies).await.last().results()
    }

    /// For a host in this process, where the test answers the asks. It makes no titles and watches no files.
    pub fn options(&self) -> Options {
        let (home, user_home) = (Some(self.home.clone()), Some(self.user.clone()));
        Options { home, user_home, profile: Profile::Headless, attended: true, ..Options::default() }
    }

    /// A new session of this preset, on a host of its own.
    pub async fn chat(&self, preset: &str) -> Chat {
        self.chat_on(Host::boot(self.options()).await.unwrap(), preset).await
    }

    pub async fn chat_on(&self, host: Host, preset: &str) -> Chat {
        let new = json!({ "workspace": self.workspace, "choices": { "preset": preset } });
        let session = host.dispatch("session.create", new).await.unwrap().as_str().unwrap().to_owned();
        Chat { host, session }
    }

    /// The real window, with a new session in the workspace.
    #[cfg(target_os = "linux")]
    pub async fn window(&self) -> crate::window::Window {
        crate::window::Window::launch(self.variables(), Some(&self.workspace), false).await
    }
}
