//! A desktop session of a test's own: a display, a message bus and a keyring.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use image::{Rgb, RgbImage};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tempfile::TempDir;

use super::patiently;

/// No service folders, so that nothing of the developer's desktop is started on this bus.
const BUS_CONFIG: &str = r#"<busconfig><type>session</type><listen>unix:path=SOCKET</listen>
<policy context="default"><allow send_destination="*" eavesdrop="true"/><allow eavesdrop="true"/><allow own="*"/></policy></busconfig>"#;

/// A process that ends, with all that it started, when this is dropped.
pub struct Daemon(pub Child);

impl Daemon {
    pub fn start(command: &mut Command) -> Self {
        let started = command.process_group(0).spawn();
        Self(
            started
                .unwrap_or_else(|error| panic!("{:?} did not start (`make test` installs it): {error}", command.get_program())),
        )
    }

    fn first_line(&mut self) -> String {
        let mut line = String::new();
        BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert!(!line.trim().is_empty(), "a part of the desktop session ended at once");
        line.trim().to_owned()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // Asked first, so that the display removes its socket. An error means that the group has already ended.
        let group = Pid::from_raw(self.0.id() as i32);
        killpg(group, Signal::SIGTERM).ok();
        self.0.wait().ok();
        killpg(group, Signal::SIGKILL).ok();
    }
}

pub struct DesktopSession {
    variables: Vec<(OsString, OsString)>,
    daemons: Vec<Daemon>,
    folder: TempDir,
}

impl DesktopSession {
    /// `variables` are given to every program, and should include `HOME` and `PATH`.
    pub async fn start(variables: Vec<(OsString, OsString)>, keyring: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().to_owned();
        std::fs::DirBuilder::new().mode(0o700).create(root.join("run")).unwrap();
        let mut session = Self { variables, daemons: Vec::new(), folder };
        session.set("XDG_RUNTIME_DIR", root.join("run"));
        session.set("NO_AT_BRIDGE", "1");
        session.set("LANG", "C.UTF-8");

        let display = session.announce(
            "Xvfb",
            &[
                "-displayfd",
                "1",
                "-screen",
                "0",
                "1600x1000x24",
                "-nolisten",
                "tcp",
                "-noreset",
                "-nocursor",
                "-fbdir",
                root.to_str().unwrap(),
            ],
        );
        session.set("DISPLAY", format!(":{display}"));
        let config = root.join("bus.conf");
        std::fs::write(&config, BUS_CONFIG.replace("SOCKET", root.join("run/bus").to_str().unwrap())).unwrap();
        let bus = session.announce("dbus-daemon", &["--nofork", "--print-address", "--config-file", config.to_str().unwrap()]);
        session.set("DBUS_SESSION_BUS_ADDRESS", bus);
        if keyring {
            session.start_keyring().await;
        }
        session
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.variables.iter().cloned()).stdin(Stdio::null());
        command
    }

    /// Runs a program to its end, and returns what it printed.
    pub fn output(&self, program: &str, arguments: &[&str]) -> String {
        let output = self.command(program).args(arguments).output().unwrap_or_else(|error| panic!("{program}: {error}"));
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    /// The display's top left corner. WebDriver's own screenshots hang when there is no GPU, and leave out what is native.
    pub fn picture(&self, width: u32, height: u32) -> RgbImage {
        // An XWD file: a header, a table of colours, then rows of blue, green, red and a spare byte.
        let dump = std::fs::read(self.folder.path().join("Xvfb_screen0")).unwrap();
        let field = |index: usize| u32::from_be_bytes(dump[index * 4..][..4].try_into().unwrap());
        let (start, row_bytes) = (field(0) + field(19) * 12, field(12));
        RgbImage::from_fn(width, height, |x, y| {
            let at = (start + y * row_bytes + x * 4) as usize;
            Rgb([dump[at + 2], dump[at + 1], dump[at]])
        })
    }

    fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.push((name.into(), value.into()));
    }

    /// Starts a server that prints its address once it is ready.
    fn announce(&mut self, program: &str, arguments: &[&str]) -> String {
        let mut daemon = Daemon::start(self.command(program).args(arguments).stdout(Stdio::piped()).stderr(Stdio::null()));
        let address = daemon.first_line();
        self.daemons.push(daemon);
        address
    }

    async fn start_keyring(&mut self) {
        let mut command = self.command("gnome-keyring-daemon");
        command.args(["--foreground", "--unlock", "--components=secrets"]);
        let mut keyring = Daemon::start(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()));
        keyring.0.stdin.take().unwrap().write_all(b"test").unwrap();
        self.daemons.push(keyring);
        let question = [
            "--print-reply",
            "--dest=org.freedesktop.DBus",
            "/",
            "org.freedesktop.DBus.NameHasOwner",
            "string:org.freedesktop.secrets",
        ];
        let ready = patiently(async || self.output("dbus-send", &question).contains("true").then_some(())).await;
        ready.expect("the keyring never joined the bus");
    }
}
