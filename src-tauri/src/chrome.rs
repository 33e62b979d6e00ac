//! The native parts around the page. Their words come from the page, which holds the message catalogs.

use serde::Deserialize;
use tauri::menu::{Menu, MenuItemBuilder, Submenu, SubmenuBuilder};
use tauri::{AppHandle, Manager, Theme, WebviewWindow, Wry};
use tauri_plugin_notification::NotificationExt;
use weft_protocol::CommandError;

#[derive(Deserialize)]
pub struct MenuSpec {
    title: String,
    items: Vec<ItemSpec>,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
enum ItemSpec {
    Command { id: String, title: String, shortcut: Option<String> },
    Separator,
    Cut { title: String },
    Copy { title: String },
    Paste { title: String },
    SelectAll { title: String },
    Undo { title: String },
    Redo { title: String },
}

/// Keeps the menu bar's height until the page sends the real one, so that nothing jumps at launch.
pub fn placeholder_menu(app: &AppHandle) -> tauri::Result<Menu<Wry>> {
    Menu::with_items(app, &[&Submenu::new(app, " ", false)?])
}

#[tauri::command]
pub fn set_menu(app: AppHandle, menus: Vec<MenuSpec>) -> Result<(), CommandError> {
    let bar = Menu::new(&app)?;
    for spec in menus {
        let mut menu = SubmenuBuilder::new(&app, spec.title);
        for item in spec.items {
            menu = match item {
                ItemSpec::Command { id, title, shortcut } => {
                    let mut item = MenuItemBuilder::with_id(id, title);
                    if let Some(shortcut) = shortcut {
                        item = item.accelerator(shortcut.replace("Mod", "CmdOrCtrl"));
                    }
                    menu.item(&item.build(&app)?)
                }
                ItemSpec::Separator => menu.separator(),
                ItemSpec::Cut { title } => menu.cut_with_text(title),
                ItemSpec::Copy { title } => menu.copy_with_text(title),
                ItemSpec::Paste { title } => menu.paste_with_text(title),
                ItemSpec::SelectAll { title } => menu.select_all_with_text(title),
                ItemSpec::Undo { title } => menu.undo_with_text(title),
                ItemSpec::Redo { title } => menu.redo_with_text(title),
            };
        }
        bar.append(&menu.build()?)?;
    }
    app.set_menu(bar)?;
    Ok(())
}

#[tauri::command]
pub fn set_appearance(window: WebviewWindow, theme: Option<Theme>, zoom: f64) -> Result<(), CommandError> {
    static CHOSEN: parking_lot::Mutex<Option<Theme>> = parking_lot::Mutex::new(None);
    // Left alone until the user chooses, since setting it replaces what the desktop had set.
    if std::mem::replace(&mut *CHOSEN.lock(), theme) != theme {
        window.set_theme(theme)?;
    }
    Ok(window.set_zoom(zoom)?)
}

#[tauri::command]
pub async fn notify(window: WebviewWindow, title: String, body: String) -> Result<(), CommandError> {
    // Linux's notification servers read a body as markup.
    let body = if cfg!(target_os = "linux") { body.replace('&', "&amp;").replace('<', "&lt;") } else { body };
    Ok(window.app_handle().notification().builder().title(title).body(body).show()?)
}
