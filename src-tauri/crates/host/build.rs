//! Embeds `presets/`, and `skills/` as the skills of the `cordis` preset.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let repository = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("../../..");
    let mut table = String::from("&[\n");
    for (folder, prefix) in [("presets", ""), ("skills", "cordis/skills/")] {
        let folder = repository.join(folder);
        if folder.is_dir() {
            println!("cargo::rerun-if-changed={}", folder.display());
            embed(&folder, prefix, &mut table)?;
        }
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("presets.rs"), table + "]")?)
}

fn embed(folder: &Path, prefix: &str, table: &mut String) -> Result<(), Box<dyn std::error::Error>> {
    let mut entries = fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let (name, path) = (format!("{prefix}{}", entry.file_name().display()), entry.path());
        if path.is_dir() {
            embed(&path, &format!("{name}/"), table)?;
        } else {
            writeln!(table, "({name:?}, include_bytes!({path:?})),")?;
        }
    }
    Ok(())
}
