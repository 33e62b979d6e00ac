//! Drives the real `weft-desktop` through WebKitWebDriver, on a display, bus and keyring of its own.
//!
//! Every method waits for what it needs. One that gives up saves `target/screenshots/failed-TEST.png` and prints the page's text.

mod driver;
mod session;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

pub use crate::patiently;
use crate::{binary, repository};
use driver::Driver;
pub use session::{Daemon, DesktopSession};

/// The living processes that a process has started.
pub fn children(parent: u32) -> Vec<u32> {
    let threads = std::fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    let listed: String = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok()).collect();
    let alive = |pid: &u32| std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "));
    listed.split_whitespace().filter_map(|pid| pid.parse().ok()).filter(alive).collect()
}

/// `$WEFT_DESKTOP_BIN`, or the one that was built beside this test.
pub fn desktop_binary() -> PathBuf {
    std::env::var_os("WEFT_DESKTOP_BIN").map_or_else(|| binary("weft-desktop"), PathBuf::from)
}

pub struct Window {
    driver: Driver,
    binary: PathBuf,
    pub desktop: DesktopSession,
}

impl Window {
    /// Opens the app at 1440x900 with only these variables, and with a new session in `folder` if there is one.
    pub async fn launch(variables: Vec<(OsString, OsString)>, folder: Option<&Path>, keyring: bool) -> Self {
        Self::launch_binary(&desktop_binary(), variables, folder, keyring).await
    }

    pub async fn launch_binary(
        binary: &Path,
        variables: Vec<(OsString, OsString)>,
        folder: Option<&Path>,
        keyring: bool,
    ) -> Self {
        let desktop = DesktopSession::start(variables, keyring).await;
        let arguments: Vec<String> = folder.iter().map(|folder| folder.display().to_string()).collect();
        let window = Self { driver: Driver::launch(&desktop, binary, &arguments).await, binary: binary.to_owned(), desktop };
        window.resize(1440, 900).await;
        window
    }

    /// Quits as logging out would, and starts again in the same home and keyring.
    pub async fn restart(&mut self) {
        self.restart_after(Signal::SIGTERM).await;
    }

    pub async fn restart_after(&mut self, signal: Signal) {
        if let Some(app) = self.pid() {
            kill(Pid::from_raw(app as i32), signal).unwrap();
        }
        self.until_exit().await;
        self.driver = Driver::launch(&self.desktop, &self.binary, &[]).await;
        self.native_window("^Weft$").await;
    }

    pub fn pid(&self) -> Option<u32> {
        self.driver.app()
    }

    pub async fn until_exit(&self) {
        patiently(async || self.pid().is_none().then_some(())).await.expect("the app did not quit");
    }

    /// Clicks the `button`, `link`, `tab`, `menuitem`, `option`, `switch`, `checkbox`, `radio`… or `text` that has this name.
    pub async fn click(&self, role: &str, name: &str) {
        self.point(role, name, true).await;
    }

    pub async fn hover(&self, role: &str, name: &str) {
        self.point(role, name, false).await;
    }

    async fn point(&self, role: &str, name: &str, click: bool) {
        let landed = patiently(async || {
            let at = self.wait(&format!("a usable {role} named {name:?}"), "return aim(...args)", json!([role, name])).await;
            self.driver.point(at[0].as_i64().unwrap(), at[1].as_i64().unwrap(), click).await.unwrap();
            // There is no page to ask after a click that quits the app.
            let missed = self.driver.eval("window.aiming?.abort(); return window.missed", json!([])).await;
            (missed != Ok(json!(true))).then_some(())
        });
        landed.await.unwrap_or_else(|| panic!("the {role} named {name:?} kept moving"));
    }

    /// Picks an option of the `Select`, or an item of the menu, that has this label.
    pub async fn choose(&self, label: &str, option: &str) {
        self.click("button", label).await;
        self.click("menuitem", option).await;
        self.until("!document.querySelector('[role=menu]')").await;
    }

    /// Replaces the text of the field that has this label, as pasting would.
    pub async fn fill(&self, label: &str, text: &str) {
        let script = "const field = find('textbox', args[0]); if (!field || field.matches(':disabled')) return null
            field.focus(); document.execCommand('selectAll'); document.execCommand(args[1] ? 'insertText' : 'delete', false, args[1])
            await frame(); return true";
        self.wait(&format!("a field labelled {label:?}"), script, json!([label, text])).await;
    }

    /// A key or a chord: `Enter`, `Escape`, `Control+k`.
    pub async fn press(&self, chord: &str) {
        self.driver.press(chord).await.unwrap();
    }

    /// Types key by key, wherever the focus is.
    pub async fn type_keys(&self, text: &str) {
        for letter in text.chars() {
            self.press(&letter.to_string()).await;
        }
    }

    /// Sends a message from the composer.
    pub async fn send(&self, message: &str) {
        self.fill("Message", message).await;
        self.press("Enter").await;
    }

    pub async fn see(&self, text: &str) {
        self.wait(&format!("the text {text:?}"), "return shows(args[0])", json!([text])).await;
    }

    pub async fn see_no(&self, text: &str) {
        self.wait(&format!("the text {text:?} to go"), "return !shows(args[0])", json!([text])).await;
    }

    pub async fn find(&self, role: &str, name: &str) {
        self.wait(&format!("a {role} named {name:?}"), "return find(...args) !== null", json!([role, name])).await;
    }

    /// Waits for a JavaScript expression to be neither null nor false, and returns it.
    pub async fn until(&self, expression: &str) -> Value {
        self.wait(expression, &format!("return {expression}"), json!([])).await
    }

    /// Runs the body of an async function in the page, with the helpers of `page.js`.
    pub async fn eval(&self, body: &str) -> Value {
        self.driver.eval(body, json!([])).await.unwrap_or_else(|error| panic!("{error} in: {body}"))
    }

    /// Runs one of the host's commands, to set a scene or to check one.
    pub async fn call(&self, name: &str, arguments: Value) -> Value {
        let reply = self.driver.eval("return call(args[0], JSON.parse(args[1]))", json!([name, arguments.to_string()])).await;
        reply.unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub async fn text(&self) -> String {
        self.eval("return document.body.innerText").await.as_str().unwrap().to_owned()
    }

    /// Answers the system's open or save dialog that has this title.
    pub async fn pick_path(&self, title: &str, path: &Path) {
        self.native_window(title).await;
        self.desktop.output("xdotool", &["key", "ctrl+l", "ctrl+a", "type", path.to_str().unwrap()]);
        // The dialog ignores Enter until it has looked the path up.
        let closed = patiently(async || {
            tokio::time::sleep(Duration::from_millis(400)).await;
            let id = self.desktop.output("xdotool", &["search", "--onlyvisible", "--name", title]);
            id.is_empty().then_some(()).or_else(|| {
                self.desktop.output("xdotool", &["key", "Return"]);
                None
            })
        });
        closed.await.expect("the dialog did not take the path");
        self.native_window("^Weft$").await;
    }

    /// Drags files from another program onto the window, again and again until the page shows `outcome`.
    pub async fn drop_files(&self, files: &[&Path], outcome: &str) {
        let _source = Daemon::start(self.desktop.command("python3").arg("-c").arg(include_str!("drag_source.py")).args(files));
        self.native_window("^Drag source$").await;
        let drag = "mousemove 1500 850 mousedown 1 sleep 0.3 mousemove 1480 830 sleep 0.3 mousemove 900 500 sleep 0.5 \
                    mousemove 880 480 sleep 1 mouseup 1 sleep 2";
        let dropped = patiently(async || {
            self.desktop.output("xdotool", &drag.split_whitespace().collect::<Vec<_>>());
            self.text().await.contains(outcome).then_some(())
        });
        dropped.await.expect("the drop had no effect");
    }

    /// Finds a window by its title and, as there is no window manager to do so, focuses it.
    async fn native_window(&self, title: &str) -> String {
        let search = async || {
            self.desktop.output("xdotool", &["search", "--onlyvisible", "--name", title]).lines().last().map(String::from)
        };
        let id = patiently(search).await.unwrap_or_else(|| panic!("no window is titled {title}"));
        self.desktop.output("xdotool", &["windowfocus", "--sync", &id]);
        id
    }

    /// The size includes the menu bar.
    pub async fn resize(&self, width: u32, height: u32) {
        let id = self.native_window("^Weft$").await;
        self.desktop
            .output("xdotool", &["windowmove", &id, "0", "0", "windowsize", &id, &width.to_string(), &height.to_string()]);
        self.until(&format!("Math.abs(innerWidth * devicePixelRatio - {width}) < 2")).await;
    }

    /// `light` or `dark`.
    pub async fn set_theme(&self, theme: &str) {
        self.eval(&format!("document.documentElement.dataset.theme = '{theme}'; await frame()")).await;
    }

    /// Saves `target/screenshots/NAME.png`.
    pub async fn screenshot(&self, name: &str) {
        // Nothing says when a frame has reached the display.
        let size = self
            .eval("await frame(); await new Promise(shown => setTimeout(shown, 600)); return [outerWidth, outerHeight]")
            .await;
        let picture = self.desktop.picture(size[0].as_u64().unwrap() as u32, size[1].as_u64().unwrap() as u32);
        let folder = repository().join("target/screenshots");
        std::fs::create_dir_all(&folder).unwrap();
        picture.save(folder.join(format!("{name}.png"))).unwrap();
    }

    /// Fails if axe has a serious finding in either theme. With `WEFT_SCREENSHOTS` set, it first saves `NAME.png` (light,
    /// 1440x900) and `NAME-small.png` (dark, 900x600).
    pub async fn review(&self, name: &str) {
        if std::env::var_os("WEFT_SCREENSHOTS").is_some() {
            self.screenshot(name).await;
            self.set_theme("dark").await;
            self.resize(900, 600).await;
            self.screenshot(&format!("{name}-small")).await;
            self.resize(1440, 900).await;
        }
        if self.eval("return !window.axe").await == true {
            let axe = std::fs::read_to_string(repository().join("node_modules/axe-core/axe.min.js")).unwrap();
            self.driver.post("execute/sync", json!({ "script": axe, "args": [] })).await.unwrap();
        }
        let mut findings = Vec::new();
        for theme in ["dark", "light"] {
            self.set_theme(theme).await;
            findings
                .extend(self.eval("return audit()").await.as_array().unwrap().iter().map(|found| format!("{theme}: {found}")));
        }
        assert!(findings.is_empty(), "axe's findings on {name}:\n{}", findings.join("\n"));
    }

    async fn wait(&self, what: &str, script: &str, arguments: Value) -> Value {
        let mut last_error = String::new();
        let answer = patiently(async || {
            let answer = self.driver.eval(script, arguments.clone()).await.map_err(|error| last_error = error).ok()?;
            (!answer.is_null() && answer != false).then_some(answer)
        });
        if let Some(answer) = answer.await {
            return answer;
        }
        let test = std::thread::current().name().unwrap_or_default().replace("::", "-");
        self.screenshot(&format!("failed-{test}")).await;
        panic!("waited in vain for {what}. {last_error}\nThe page reads:\n{}", self.text().await);
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // The commands that it started die with it, so that the scratch folders can be removed.
        if let Some(app) = self.pid() {
            kill(Pid::from_raw(app as i32), Signal::SIGKILL).ok();
        }
    }
}
