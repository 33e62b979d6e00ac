//! A release build embeds `ui/dist`. A debug build reads it from the checkout, so a change to the UI needs no Rust build.

#[cfg(not(debug_assertions))]
pub fn context() -> tauri::Context {
    tauri::generate_context!()
}

#[cfg(debug_assertions)]
pub fn context() -> tauri::Context {
    tauri::generate_context!(assets = checkout::Dist)
}

#[cfg(debug_assertions)]
mod checkout {
    use std::borrow::Cow;
    use std::path::Path;

    use tauri::utils::assets::{AssetKey, AssetsIter, CspHash};

    pub struct Dist;

    impl tauri::Assets<tauri::Wry> for Dist {
        fn get(&self, key: &AssetKey) -> Option<Cow<'_, [u8]>> {
            let name = Some(key.as_ref().trim_start_matches('/')).filter(|name| !name.contains(".."))?;
            std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../ui/dist").join(name)).ok().map(Cow::Owned)
        }

        fn iter(&self) -> Box<AssetsIter<'_>> {
            Box::new(std::iter::empty())
        }

        fn csp_hashes(&self, _page: &AssetKey) -> Box<dyn Iterator<Item = CspHash<'_>> + '_> {
            Box::new(std::iter::empty())
        }
    }
}
