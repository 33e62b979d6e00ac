//! Hands links, folders and files to the user's other programs.
//!
//! A file goes only to a text editor, never to its default program: the model names these paths, and that could run one.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use tauri::Url;
use weft_protocol::CommandError;

#[derive(Clone, Copy)]
enum LineSyntax {
    /// `--goto file:12`
    Goto,
    /// `file:12`
    Suffix,
    /// `--line 12 file`
    Flag,
    /// `+12 file`
    Plus,
    /// `-t file`, which is how macOS opens its default text editor.
    AsText,
    Unsupported,
}

/// Name, program and how it takes a line; without a choice, the first that is installed is used.
const EDITORS: &[(&str, &str, LineSyntax)] = &[
    ("Visual Studio Code", "code", LineSyntax::Goto),
    ("Cursor", "cursor", LineSyntax::Goto),
    ("VSCodium", "codium", LineSyntax::Goto),
    ("Zed", "zed", LineSyntax::Suffix),
    ("Zed", "zeditor", LineSyntax::Suffix),
    ("Sublime Text", "subl", LineSyntax::Suffix),
    ("IntelliJ IDEA", "idea", LineSyntax::Flag),
    ("RustRover", "rustrover", LineSyntax::Flag),
    ("PyCharm", "pycharm", LineSyntax::Flag),
    ("WebStorm", "webstorm", LineSyntax::Flag),
    ("GoLand", "goland", LineSyntax::Flag),
    ("Kate", "kate", LineSyntax::Flag),
    ("Neovide", "neovide", LineSyntax::Plus),
    ("gVim", "gvim", LineSyntax::Plus),
    ("Emacs", "emacs", LineSyntax::Plus),
    ("Text Editor", "gnome-text-editor", LineSyntax::Plus),
    ("gedit", "gedit", LineSyntax::Plus),
    ("Xed", "xed", LineSyntax::Plus),
    ("Mousepad", "mousepad", LineSyntax::Flag),
    ("Notepad", "notepad", LineSyntax::Unsupported),
];

fn installed() -> impl Iterator<Item = (&'static str, PathBuf, LineSyntax)> {
    let mut folders: Vec<PathBuf> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    // A launcher's PATH often lacks the folders that editors install their commands in.
    let own = [".local/bin", ".local/share/JetBrains/Toolbox/scripts"];
    folders.extend(std::env::home_dir().iter().flat_map(|home| own.map(|folder| home.join(folder))));
    folders.extend(["/usr/local/bin", "/opt/homebrew/bin", "/snap/bin"].map(PathBuf::from));
    folders.retain(|folder| folder.is_absolute());
    let endings: &[&str] = if cfg!(windows) { &[".exe", ".cmd"] } else { &[""] };
    let known = EDITORS.iter().filter_map(move |&(name, program, syntax)| {
        let mut places = folders.iter().flat_map(|folder| endings.iter().map(move |end| folder.join(format!("{program}{end}"))));
        Some((name, places.find(|path| path.is_file())?, syntax))
    });
    known.chain(cfg!(target_os = "macos").then(|| ("TextEdit", PathBuf::from("/usr/bin/open"), LineSyntax::AsText)))
}

fn arguments(syntax: LineSyntax, file: &Path, line: u32) -> Vec<OsString> {
    let mut with_line = file.as_os_str().to_owned();
    with_line.push(format!(":{line}"));
    match syntax {
        LineSyntax::Goto => vec!["--goto".into(), with_line],
        LineSyntax::Suffix => vec![with_line],
        LineSyntax::Flag => vec!["--line".into(), line.to_string().into(), file.into()],
        LineSyntax::Plus => vec![format!("+{line}").into(), file.into()],
        LineSyntax::AsText => vec!["-t".into(), file.into()],
        LineSyntax::Unsupported => vec![file.into()],
    }
}

#[tauri::command]
pub async fn list_editors() -> Vec<&'static str> {
    let mut names: Vec<_> = installed().map(|(name, ..)| name).collect();
    names.dedup();
    names
}

#[tauri::command]
pub async fn open_in_editor(
    workspace: Option<PathBuf>,
    path: PathBuf,
    line: Option<u32>,
    editor: Option<String>,
) -> Result<(), CommandError> {
    let file = std::path::absolute(workspace.unwrap_or_default().join(path))?;
    if !file.is_file() {
        return Err(CommandError::new(format!("There is no file at {}.", file.display())));
    }
    let chosen = installed().find(|(name, ..)| Some(*name) == editor.as_deref()).or_else(|| installed().next());
    let (name, program, syntax) = chosen.ok_or_else(|| {
        CommandError::new(format!(
            "No editor was found. Put your editor's command on the PATH, or open {} yourself.",
            file.display()
        ))
    })?;
    let mut command = Command::new(program);
    command.args(arguments(syntax, &file, line.unwrap_or(1)));
    start(command).map(drop).map_err(|error| CommandError::new(format!("{name} did not start: {error}")))
}

#[tauri::command]
pub async fn open_url(url: Url) -> Result<(), CommandError> {
    if !matches!(url.scheme(), "http" | "https" | "mailto") {
        return Err(CommandError::new(format!("Weft opens only web and mail links, not {url}")));
    }
    let opened = open_by_default(url.as_str().as_ref()).await;
    opened
        .then_some(())
        .ok_or_else(|| CommandError::new(format!("No browser could be started. Open this address yourself: {url}")))
}

#[tauri::command]
pub async fn open_folder(path: PathBuf) -> Result<(), CommandError> {
    let opened = path.is_absolute() && path.is_dir() && open_by_default(path.as_os_str()).await;
    opened.then_some(()).ok_or_else(|| CommandError::new(format!("This folder could not be opened: {}", path.display())))
}

/// A launcher with no program for the target fails at once; one that has found one may run for as long as that does.
async fn open_by_default(target: &OsStr) -> bool {
    let Some(mut launcher) = open::commands(target).into_iter().find_map(|command| start(command).ok()) else { return false };
    let ended = tokio::time::timeout(Duration::from_secs(5), launcher.wait()).await;
    ended.map_or(true, |status| status.is_ok_and(|status| status.success()))
}

/// The program outlives Weft, and a Ctrl+C in the terminal that started Weft.
fn start(mut command: Command) -> std::io::Result<tokio::process::Child> {
    crate::webview_variables::withhold_from(&mut command);
    let mut command = tokio::process::Command::from(command);
    #[cfg(unix)]
    command.process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}
