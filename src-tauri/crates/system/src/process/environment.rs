//! The variables that a child gets: the user's own, less keys, with the PATH that their terminal would have.

use std::sync::Arc;

use tokio::sync::OnceCell;
use weft_contracts::home::Home;
use weft_contracts::secrets::Secrets;

use crate::rules::{Access, Rules};

/// They name sockets that the sandbox hides, and programs cope better with none than with one that does not answer.
const SOCKETS: [&str; 6] = ["DBUS_SESSION_BUS_ADDRESS", "SSH_AUTH_SOCK", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "TMUX"];

pub(super) struct Environment {
    home: Arc<Home>,
    secrets: Arc<dyn Secrets>,
    path: OnceCell<String>,
}

impl Environment {
    pub(super) fn new(home: Arc<Home>, secrets: Arc<dyn Secrets>) -> Self {
        Self { home, secrets, path: OnceCell::new() }
    }

    /// Where a name comes twice, the later value holds.
    pub(super) async fn for_child(&self, rules: Option<&Rules>) -> Vec<(String, String)> {
        let mut variables = self.inherited();
        variables.push(("PATH".to_owned(), self.path.get_or_init(|| self.read_path()).await.clone()));
        if let Some(rules) = rules.filter(|rules| rules.is_confined()) {
            variables.retain(|(name, _)| !SOCKETS.contains(&name.as_str()));
            let is_writable = rules.access(&rules.temp) == Access::Write;
            // A read-only session still needs room for here-documents and `sort`; this is memory.
            let temp = if is_writable || !cfg!(target_os = "linux") { rules.shown(&rules.temp) } else { "/dev/shm".into() };
            variables.push(("TMPDIR".to_owned(), temp.display().to_string()));
        }
        variables
    }

    fn inherited(&self) -> Vec<(String, String)> {
        let texts = std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        let mut variables: Vec<_> = texts.filter(|(name, value)| !self.secrets.hides_variable(name, value)).collect();
        let for_webview = std::env::var("WEFT_WEBVIEW_VARIABLES").unwrap_or_default();
        variables.retain(|(name, _)| for_webview.split(' ').all(|listed| listed != name));
        variables.push(("HOME".to_owned(), self.home.user.display().to_string()));
        variables
    }

    #[cfg(not(unix))]
    async fn read_path(&self) -> String {
        std::env::var("PATH").unwrap_or_default()
    }

    /// What only Weft's own PATH has comes first, as someone put it there on purpose: an active virtualenv, say.
    #[cfg(unix)]
    async fn read_path(&self) -> String {
        const LIMIT: std::time::Duration = std::time::Duration::from_secs(5);
        let own = std::env::var("PATH").unwrap_or_else(|_| "/usr/local/bin:/usr/bin:/bin".to_owned());
        let login = match tokio::time::timeout(LIMIT, self.ask_login_shell()).await.unwrap_or_else(|late| Err(late.into())) {
            Ok(login) => login,
            Err(error) => {
                log::warn!("the login shell did not give its PATH, so commands get Weft's own: {error}");
                return own;
            }
        };
        let login: Vec<&str> = login.split(':').collect();
        let folders = own.split(':').filter(|folder| !login.contains(folder)).chain(login.iter().copied());
        folders.filter(|folder| !folder.is_empty()).collect::<Vec<_>>().join(":")
    }

    #[cfg(unix)]
    async fn ask_login_shell(&self) -> std::io::Result<String> {
        use std::process::Stdio;

        use bstr::ByteSlice;
        use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

        let account = || nix::unistd::User::from_uid(nix::unistd::getuid()).ok().flatten().map(|user| user.shell);
        let shell = std::env::var_os("SHELL").filter(|shell| !shell.is_empty()).map(Into::into).or_else(account);
        let mut command = tokio::process::Command::new(shell.unwrap_or_else(|| "/bin/sh".into()));
        // `sh` prints it, because fish and nushell keep PATH as a list. Single quotes mean the same in all of them.
        command.args(["-l", "-i", "-c", r#"/bin/sh -c 'echo; echo "weft-path=$PATH"'"#]).env_clear().envs(self.inherited());
        command.current_dir("/").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
        super::detach_from_terminal(&mut command);
        let mut child = command.spawn()?;
        let mut stragglers = Group(child.id());
        // Not to the end: a profile may start a daemon that keeps the pipe open.
        let mut lines = BufReader::new(child.stdout.take().ok_or(std::io::ErrorKind::BrokenPipe)?.take(1 << 20)).split(b'\n');
        while let Some(line) = lines.next_segment().await? {
            if let Some(path) = line.strip_prefix(b"weft-path=") {
                stragglers.0 = None;
                return Ok(path.to_str_lossy().into_owned());
            }
        }
        Err(std::io::ErrorKind::UnexpectedEof.into())
    }
}

/// Kills a process group when dropped: whatever a profile is stuck in.
#[cfg(unix)]
struct Group(Option<u32>);

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        use nix::sys::signal::{Signal, killpg};
        if let Some(Err(error)) = self.0.map(|leader| killpg(nix::unistd::Pid::from_raw(leader.cast_signed()), Signal::SIGKILL)) {
            log::debug!("the login shell had already ended: {error}");
        }
    }
}
