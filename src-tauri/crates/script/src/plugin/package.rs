//! A plugin's files, held in memory so that what was reviewed is what runs.

use std::fs;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::engine::Files;

const MANIFEST: &str = "package.json";
pub const ENTRY: &str = "index.ts";
const MOST_FILES: usize = 1000;
const MOST_BYTES: usize = 16 << 20;
const KEPT_ENDINGS: [&str; 7] = ["ts", "mts", "js", "mjs", "json", "md", "txt"];

#[derive(Debug, Clone, PartialEq)]
pub struct Package {
    pub id: String,
    pub purpose: String,
    pub files: Arc<Files>,
    /// One for a plain plugin, and several for a bundle.
    pub rows: Vec<Member>,
    /// Besides those that its modules export.
    pub capabilities: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Member {
    pub id: String,
    /// The module's path.
    pub name: String,
    #[serde(default)]
    pub config: Value,
    #[serde(default)]
    pub disabled: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    name: Option<String>,
    description: String,
    main: Option<String>,
    weft: Section,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Section {
    capabilities: Vec<String>,
    rows: Vec<Member>,
}

impl Package {
    /// As a folder would hold it, so that saving it changes nothing.
    pub fn of_source(id: &str, purpose: &str, code: &str, capabilities: &[String]) -> Self {
        let manifest = json!({ "name": id, "description": purpose, "weft": { "capabilities": capabilities } });
        let files = Files::from([(MANIFEST.to_owned(), format!("{manifest:#}\n")), (ENTRY.to_owned(), code.to_owned())]);
        Self { purpose: purpose.to_owned(), capabilities: capabilities.to_vec(), ..Self::of_module(id, files, ENTRY) }
    }

    pub fn of_module(id: &str, files: Files, path: &str) -> Self {
        let rows = vec![Member { id: id.to_owned(), name: path.to_owned(), config: Value::Null, disabled: false }];
        Self { id: id.to_owned(), purpose: String::new(), files: Arc::new(files), rows, capabilities: Vec::new() }
    }

    /// A folder's files. The id is the manifest's name without its scope or, failing that, `fallback`.
    pub fn of_files(files: Files, fallback: &str) -> Result<Self, String> {
        let manifest = files.get(MANIFEST).map(|text| {
            let mut reader = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
            serde_path_to_error::deserialize::<_, Manifest>(&mut reader).map_err(|error| format!("{MANIFEST}: {error}"))
        });
        let Manifest { name, description, main, weft } = manifest.transpose()?.unwrap_or_default();
        let id = name.as_deref().and_then(|name| name.rsplit('/').next()).unwrap_or(fallback).to_lowercase().replace(' ', "-");
        let usual = || [ENTRY, "index.js", "index.mjs"].into_iter().find(|path| files.contains_key(*path)).unwrap_or(ENTRY);
        let main = main.unwrap_or_else(|| usual().to_owned());
        let mut package = Self { purpose: description, capabilities: weft.capabilities, ..Self::of_module(&id, files, &main) };
        if !weft.rows.is_empty() {
            package.rows = weft.rows.into_iter().filter(|row| !row.disabled).collect();
        }
        for row in &mut package.rows {
            row.name = row.name.trim_start_matches("./").to_owned();
            if !package.files.contains_key(&row.name) {
                return Err(format!("It has no file {}. Name the plugin's module as `main` in {MANIFEST}.", row.name));
            }
        }
        Ok(package)
    }
}

/// Ids name folders, on every platform.
pub fn check_id(id: &str) -> Result<(), String> {
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || matches!(byte, b'-' | b'_' | b'.');
    if id.len() <= 64 && id.starts_with(|first: char| first.is_ascii_alphanumeric()) && id.bytes().all(is_allowed) {
        return Ok(());
    }
    Err(format!("`{id}` cannot be a plugin's id. Use up to 64 lowercase letters, digits and dashes, such as `my-plugin`."))
}

/// Gathers the text files that a plugin could import, within the limits.
#[derive(Default)]
pub struct Gatherer {
    pub files: Files,
    bytes: usize,
}

impl Gatherer {
    pub fn add(&mut self, path: String, content: impl Read) -> io::Result<()> {
        if !is_kept(&path) {
            return Ok(());
        }
        let mut bytes = Vec::new();
        self.bytes += content.take((MOST_BYTES - self.bytes + 1) as u64).read_to_end(&mut bytes)?;
        if self.bytes > MOST_BYTES || self.files.len() >= MOST_FILES {
            return Err(io::Error::other(format!("a plugin may hold {MOST_FILES} files and {} MB", MOST_BYTES >> 20)));
        }
        let text = String::from_utf8(bytes).map_err(|_| io::Error::other(format!("{path} is not UTF-8; save it as UTF-8")))?;
        self.files.insert(path, text);
        Ok(())
    }

    /// Links inside the folder are left out: one could lead a stranger's plugin to the user's own files.
    fn add_folder(&mut self, folder: &Path, prefix: &str) -> io::Result<()> {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let (name, kind) = (entry.file_name().to_string_lossy().into_owned(), entry.file_type()?);
            if kind.is_dir() && !is_clutter(&name) {
                self.add_folder(&entry.path(), &format!("{prefix}{name}/"))?;
            } else if kind.is_file() && !is_clutter(&name) {
                self.add(format!("{prefix}{name}"), fs::File::open(entry.path())?)?;
            }
        }
        Ok(())
    }
}

fn is_kept(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, ending)| KEPT_ENDINGS.contains(&ending)) && !path.split('/').any(is_clutter)
}

fn is_clutter(name: &str) -> bool {
    name.is_empty() || name.starts_with('.') || name.contains(['\\', ':']) || name == "node_modules"
}

pub fn read_folder(folder: &Path) -> Result<Files, String> {
    let mut gatherer = Gatherer::default();
    gatherer.add_folder(folder, "").map_err(|error| format!("Cannot read {}: {error}.", folder.display()))?;
    Ok(gatherer.files)
}

/// Puts the files in place of the plugin in `folder`. If that fails, the plugin is as it was.
pub fn write_folder(folder: &Path, files: &Files) -> Result<(), String> {
    let write = || {
        let parent = folder.parent().unwrap_or(folder);
        fs::create_dir_all(parent)?;
        let bench = tempfile::Builder::new().prefix(".weft-").tempdir_in(parent)?;
        let (new, old) = (bench.path().join("new"), bench.path().join("old"));
        for (name, text) in files {
            let path = new.join(name);
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(path, text)?;
        }
        let had_one = fs::rename(folder, &old).is_ok();
        fs::rename(&new, folder).or_else(|error| if had_one { fs::rename(&old, folder).and(Err(error)) } else { Err(error) })?;
        if had_one
            && !old.is_symlink()
            && let Err(error) = hand_down(&old, folder)
        {
            return Err(io::Error::other(format!("{error}; its other files are in {}", bench.keep().display())));
        }
        Ok(())
    };
    write().map_err(|error: io::Error| format!("Cannot write {}: {error}.", folder.display()))
}

/// Moves what is no part of a plugin, such as its author's `.git`, to the folder that has taken this one's place.
fn hand_down(old: &Path, new: &Path) -> io::Result<()> {
    for entry in fs::read_dir(old)? {
        let entry = entry?;
        let (name, kind, heir) =
            (entry.file_name().to_string_lossy().into_owned(), entry.file_type()?, new.join(entry.file_name()));
        if kind.is_dir() && !is_clutter(&name) {
            hand_down(&entry.path(), &heir)?;
        } else if !(kind.is_file() && is_kept(&name) || heir.exists()) {
            fs::create_dir_all(new)?;
            fs::rename(entry.path(), heir)?;
        }
    }
    Ok(())
}
