//! A preset as one JSON file, to hand to someone else.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use weft_protocol::CommandError;
use weft_protocol::presets::{ExportPreset, ImportPreset, PowerKind, PresetPower, PresetReview, ReviewPreset};
use weft_protocol::settings::Problem;

use super::ROWS_FILE;
use super::folder::{self, File, Folder};
use super::manager::Manager;
use super::preset::Preset;
use crate::catalog::Entry;
use crate::{rows, text_file};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Bundle {
    weft_preset: u32,
    id: String,
    files: BTreeMap<String, Packed>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Packed {
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    executable: bool,
}

pub(super) async fn export(manager: Arc<Manager>, ExportPreset { id, path }: ExportPreset) -> Result<(), CommandError> {
    let pack = |(name, file): (String, File)| {
        let text = str::from_utf8(&file.bytes).ok().filter(|text| !text.contains('\0')).map(str::to_owned);
        (name, Packed { base64: text.is_none().then(|| BASE64.encode(&file.bytes)), text, executable: file.is_executable })
    };
    let files = manager.library.load(&id)?.files.0.into_iter().map(pack).collect();
    let text = serde_json::to_string_pretty(&Bundle { weft_preset: VERSION, id, files })? + "\n";
    Ok(std::fs::write(&path, text).map_err(|error| text_file::problem(&path, format!("the file cannot be saved: {error}.")))?)
}

fn unpack(path: &Path) -> Result<Preset, Problem> {
    let refuse = |message: String| text_file::problem(path, message);
    let mut text = String::new();
    let reading = std::fs::File::open(path).and_then(|file| file.take(3 * folder::MAX_BYTES).read_to_string(&mut text));
    reading.map_err(|error| refuse(format!("the file cannot be read: {error}.")))?;
    let bundle: Bundle = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| refuse(format!("this is not a preset exported from Weft ({error}).")))?;
    if bundle.weft_preset > VERSION {
        return Err(refuse("a later version of Weft exported this. Update Weft to import it.".to_owned()));
    }
    let (mut files, mut total) = (Folder::default(), 0);
    for (name, packed) in bundle.files {
        if name
            .split('/')
            .any(|part| matches!(part, "" | "." | "..") || part.contains(['\\', ':', '\0']) || folder::is_clutter(part))
        {
            return Err(refuse(format!("it holds a file named `{name}`, which a preset may not.")));
        }
        let bytes = match packed.base64 {
            Some(encoded) => BASE64.decode(encoded).map_err(|error| refuse(format!("`{name}` is damaged: {error}")))?,
            None => packed.text.unwrap_or_default().into_bytes(),
        };
        total += bytes.len() as u64;
        folder::check_limits(files.0.len() + 1, total, &name).map_err(|error| refuse(format!("{error}.")))?;
        files.0.insert(name, File { bytes: bytes.into(), is_executable: packed.executable });
    }
    Ok(Preset { id: bundle.id, path: Some(path.to_owned()), files })
}

pub(super) async fn review(manager: Arc<Manager>, ReviewPreset { path }: ReviewPreset) -> Result<PresetReview, CommandError> {
    let preset = unpack(&path)?;
    let rows = manager.library.rows(&preset, &preset.document()?, Path::new(""))?;
    let (mut powers, mut built_in) = (Vec::new(), Vec::new());
    for row in rows::enabled(&rows) {
        match manager.library.catalog.entry(&row.name) {
            Entry::BuiltIn(plugin) => built_in.push(plugin.name()),
            _ => powers.push(PresetPower { kind: PowerKind::Script, detail: row.name.clone() }),
        }
        find_powers(&row.config, &mut powers);
    }
    let skills = preset.files.0.keys().filter(|name| name.starts_with("skills/") && name.ends_with(".md"));
    powers.extend(skills.map(|name| PresetPower { kind: PowerKind::Skill, detail: name.clone() }));
    built_in.dedup();
    powers.extend((!built_in.is_empty()).then(|| PresetPower { kind: PowerKind::BuiltIn, detail: built_in.join(", ") }));
    powers.sort_by_key(|power| power.kind);
    let about = preset.about()?;
    Ok(PresetReview {
        name: about.name.unwrap_or_else(|| preset.id.clone()),
        description: about.description,
        powers,
        text: preset.text(ROWS_FILE)?.unwrap_or_default().to_owned(),
        files: preset.files.0.keys().cloned().collect(),
        digest: preset.files.hash(),
        id: preset.id,
    })
}

/// Every plugin that starts a program calls it `command`, at whatever depth of its config.
fn find_powers(config: &Value, powers: &mut Vec<PresetPower>) {
    let words = |value: &Value| -> Vec<String> {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter(|item| !item.is_null());
        items.map(|item| item.as_str().map_or_else(|| item.to_string(), str::to_owned)).collect()
    };
    match config {
        Value::String(text)
            if text.trim_start().get(..4).is_some_and(|scheme| scheme.eq_ignore_ascii_case("http")) && text.contains("://") =>
        {
            powers.push(PresetPower { kind: PowerKind::Server, detail: text.clone() });
        }
        Value::Array(items) => items.iter().for_each(|item| find_powers(item, powers)),
        Value::Object(map) => {
            if let Some(command) = map.get("command") {
                let variables = config["env"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(name, value)| format!("{name}={}", words(value).concat()));
                let line: Vec<String> = variables.chain(words(command)).chain(words(&config["args"])).collect();
                powers.push(PresetPower { kind: PowerKind::Process, detail: line.join(" ") });
            }
            map.values().for_each(|value| find_powers(value, powers));
        }
        _ => {}
    }
}

pub(super) async fn import(manager: Arc<Manager>, ImportPreset { path, id, digest }: ImportPreset) -> Result<(), CommandError> {
    let files = unpack(&path)?.files;
    if files.hash() != digest {
        return Err(text_file::problem(&path, "the file has changed since it was reviewed. Import it again.").into());
    }
    manager.create(&id, &files)?;
    Ok(())
}
