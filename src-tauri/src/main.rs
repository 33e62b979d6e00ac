//! The native shell: one window, one dispatch call and one subscription. It knows no feature of the agent.
#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

mod assets;
mod bridge;
#[cfg(target_os = "linux")]
mod caret;
mod chrome;
mod dialogs;
mod dropped;
mod opener;
mod quitting;
mod signals;
mod webview_variables;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tauri::{AppHandle, DragDropEvent, Manager, RunEvent, WebviewUrl, WebviewWindowBuilder, Window, WindowEvent};
use tauri_plugin_window_state::StateFlags;
use weft_host::{Options, Profile};

use crate::bridge::Bridge;
use crate::signals::{Signal, Signals};

const WINDOW: &str = "main";
const USAGE: &str = "Usage: weft-desktop [FOLDER]\n\nOpens Weft's window, with a new session in FOLDER if one is given.";

fn main() -> ExitCode {
    weft_host::run_helper_if_asked();
    // SAFETY: no thread has been started yet.
    unsafe { webview_variables::set() };
    // With an arena each, every thread that has read a long session would keep that much memory.
    // SAFETY: this only sets a parameter of the allocator.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 2)
    };
    let argument = std::env::args_os().nth(1).map(PathBuf::from);
    match argument.as_deref().and_then(Path::to_str) {
        Some("--version" | "-V") => println!("weft-desktop {}", env!("CARGO_PKG_VERSION")),
        Some("--help" | "-h") => println!("{USAGE}"),
        _ => {
            if let Err(error) = run(argument) {
                eprintln!("weft-desktop: {error}");
                return ExitCode::FAILURE;
            }
        }
    }
    ExitCode::SUCCESS
}

fn run(folder: Option<PathBuf>) -> Result<(), Box<dyn Error>> {
    let options = Options { profile: Profile::Desktop, attended: true, ..Options::default() };
    let home = options.home_folder()?;
    let view_state = home.join("window");
    let signals = Signals::default();
    if let Some(folder) = folder {
        let workspace = folder.canonicalize().map_err(|error| format!("cannot open {}: {error}\n{USAGE}", folder.display()))?;
        signals.send(Signal::Open { workspace });
    }
    // One instance for each home, so that two homes can be open side by side.
    let instance = format!("app.weft.home{}", &blake3::hash(home.as_os_str().as_encoded_bytes()).to_hex()[..16]);
    let geometry = tauri_plugin_window_state::Builder::new()
        .with_state_flags(StateFlags::SIZE | StateFlags::POSITION | StateFlags::MAXIMIZED)
        .with_filename(view_state.join("geometry.json").to_string_lossy());

    let app = tauri::Builder::default()
        .plugin(tauri_plugin_single_instance::Builder::new().dbus_id(instance).callback(launched_again).build())
        .plugin(geometry.build())
        .plugin(tauri_plugin_dialog::init())
        .plugin(tauri_plugin_notification::init())
        .manage(Bridge::new(options))
        .manage(signals)
        .menu(chrome::placeholder_menu)
        .on_menu_event(|app, event| app.state::<Signals>().send(Signal::Menu { id: event.id.0 }))
        .on_window_event(on_window_event)
        .invoke_handler(tauri::generate_handler![
            bridge::dispatch,
            bridge::subscribe,
            chrome::notify,
            chrome::set_appearance,
            chrome::set_menu,
            dialogs::pick_path,
            opener::list_editors,
            opener::open_folder,
            opener::open_in_editor,
            opener::open_url,
            quitting::quit,
            quitting::request_quit,
            signals::listen,
        ])
        .setup(move |app| {
            Bridge::boot_in_background(app.handle().clone());
            #[cfg(unix)]
            tauri::async_runtime::spawn(quitting::quit_on_signal(app.handle().clone()));
            #[cfg(target_os = "linux")]
            caret::hold_steady();
            Ok(open_window(app.handle(), view_state)?)
        })
        .build(assets::context())?;
    app.run(|app, event| {
        if let RunEvent::Exit = event {
            tauri::async_runtime::block_on(app.state::<Bridge>().shutdown());
        }
    });
    Ok(())
}

fn open_window(app: &AppHandle, view_state: PathBuf) -> tauri::Result<()> {
    let mut window = WebviewWindowBuilder::new(app, WINDOW, WebviewUrl::default())
        .title("Weft")
        .inner_size(1280.0, 820.0)
        .min_inner_size(720.0, 480.0)
        .enable_clipboard_access()
        .on_navigation(|url| url.scheme() == "tauri" || url.host_str() == Some("tauri.localhost"));
    // With a home that cannot be written, the window must still open to say so.
    match create_private_folder(&view_state) {
        Ok(()) => window = window.data_directory(view_state),
        Err(error) => eprintln!("weft-desktop: cannot write {}: {error}", view_state.display()),
    }
    window.build().map(drop)
}

fn on_window_event(window: &Window, event: &WindowEvent) {
    let app = window.app_handle().clone();
    match event {
        WindowEvent::CloseRequested { api, .. } => {
            api.prevent_close();
            tauri::async_runtime::spawn(quitting::request_quit(app));
        }
        WindowEvent::DragDrop(DragDropEvent::Drop { paths, .. }) => {
            let paths = paths.clone();
            tauri::async_runtime::spawn_blocking(move || {
                paths.into_iter().for_each(|path| app.state::<Signals>().send(dropped::signal(path)))
            });
        }
        _ => {}
    }
}

fn create_private_folder(path: &Path) -> std::io::Result<()> {
    let mut folder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    folder.recursive(true).create(path)
}

fn launched_again(app: &AppHandle, arguments: Vec<String>, directory: String) {
    if let Some(workspace) = arguments.get(1).and_then(|folder| Path::new(&directory).join(folder).canonicalize().ok()) {
        app.state::<Signals>().send(Signal::Open { workspace });
    }
    if let Some(window) = app.get_webview_window(WINDOW)
        && let Err(error) = window.unminimize().and_then(|()| window.set_focus())
    {
        log::warn!("the window could not be raised: {error}");
    }
}
