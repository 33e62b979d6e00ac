use std::path::PathBuf;

use serde::Deserialize;
use tauri::WebviewWindow;
use tauri_plugin_dialog::{DialogExt, FilePath};
use weft_protocol::CommandError;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Pick {
    Folder,
    File,
    Save { name: String },
}

#[tauri::command]
pub async fn pick_path(window: WebviewWindow, title: String, pick: Pick) -> Result<Option<PathBuf>, CommandError> {
    let mut dialog = window.dialog().file().set_title(title).set_parent(&window);
    // GTK would start in "Recent", where a typed path cannot be chosen.
    if let Some(home) = std::env::home_dir().filter(|_| cfg!(target_os = "linux")) {
        dialog = dialog.set_directory(home);
    }
    let picked = tauri::async_runtime::spawn_blocking(move || match pick {
        Pick::Folder => dialog.blocking_pick_folder(),
        Pick::File => dialog.blocking_pick_file(),
        Pick::Save { name } => dialog.set_file_name(name).blocking_save_file(),
    });
    let path = picked.await?.map(FilePath::into_path).transpose()?;
    // Sessions are grouped by their folder's real path.
    Ok(path.map(|path| if cfg!(unix) && path.is_dir() { path.canonicalize().unwrap_or(path) } else { path }))
}
