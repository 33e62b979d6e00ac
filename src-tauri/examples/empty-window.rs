//! A Tauri window with one word in it: what the window's benchmark measures Weft against.

#[expect(dead_code, reason = "this window starts no other program")]
#[path = "../src/webview_variables.rs"]
mod webview_variables;

use std::borrow::Cow;

use tauri::utils::assets::{AssetKey, AssetsIter, CspHash};
use tauri::{WebviewUrl, WebviewWindowBuilder};

struct OneWord;

impl tauri::Assets<tauri::Wry> for OneWord {
    fn get(&self, _key: &AssetKey) -> Option<Cow<'_, [u8]>> {
        Some(Cow::Borrowed(b"<!doctype html><p>Empty"))
    }

    fn iter(&self) -> Box<AssetsIter<'_>> {
        Box::new(std::iter::empty())
    }

    fn csp_hashes(&self, _page: &AssetKey) -> Box<dyn Iterator<Item = CspHash<'_>> + '_> {
        Box::new(std::iter::empty())
    }
}

fn main() -> tauri::Result<()> {
    // SAFETY: no thread has been started yet.
    unsafe { webview_variables::set() };
    tauri::Builder::default()
        .setup(|app| {
            WebviewWindowBuilder::new(app, "main", WebviewUrl::default()).title("Weft").inner_size(1440.0, 900.0).build()?;
            Ok(())
        })
        .run(tauri::generate_context!(assets = OneWord))
}
