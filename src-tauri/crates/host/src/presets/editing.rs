//! The commands that make, change and delete the user's presets.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use weft_contracts::presets::PresetError;
use weft_protocol::CommandError;
use weft_protocol::presets::{
    AddPresetRow, AdoptPreset, CopyPreset, DeletePreset, EditPresetRow, MakeDefaultPreset, RenamePreset, RowChange, WritePreset,
};

use super::folder::Folder;
use super::manager::Manager;
use super::{ABOUT_FILE, ROWS_FILE};
use crate::catalog::Entry;
use crate::yaml::{self, YamlError};
use crate::{rows, spelling, text_file};

impl Manager {
    pub fn create(&self, id: &str, files: &Folder) -> Result<PathBuf, PresetError> {
        let path = self.library.user_path(id)?;
        if path.symlink_metadata().is_ok() {
            return Err(PresetError(format!("There is already a preset `{id}`. Pick another id.")));
        }
        files.write_new(&path).map_err(|error| text_file::problem(&path, format!("the folder cannot be made: {error}.")))?;
        self.announce_change();
        Ok(path)
    }

    fn existing_path(&self, id: &str) -> Result<PathBuf, PresetError> {
        let path = self.library.user_path(id)?;
        if path.is_dir() { Ok(path) } else { Err(self.library.not_found(id)) }
    }

    fn update(
        &self,
        id: &str,
        file: &str,
        mut change: impl FnMut(&str) -> Result<String, YamlError>,
    ) -> Result<(), CommandError> {
        let path = self.existing_path(id)?.join(file);
        text_file::update(&path, |text| change(text).map_err(|error| error.in_file(path.display())))?;
        self.announce_change();
        Ok(())
    }
}

/// Sets keys of a map, under whatever spelling they have there; null removes one.
fn set_keys<'a>(map: &mut Value, values: impl IntoIterator<Item = (&'a str, Value)>) {
    let mut entries = if let Value::Object(entries) = map.take() { entries } else { Map::new() };
    for (name, value) in values {
        let key = spelling::find_word(name, entries.keys().map(String::as_str).collect::<Vec<_>>().into_iter())
            .unwrap_or(name)
            .to_owned();
        if value.is_null() {
            entries.shift_remove(&key)
        } else {
            entries.insert(key, value)
        };
    }
    *map = entries.into();
}

fn with_keys<'a>(text: &str, values: impl IntoIterator<Item = (&'a str, Value)>) -> Result<String, YamlError> {
    let mut about = yaml::parse(text)?.to_value();
    set_keys(&mut about, values);
    yaml::rewrite(text, &about)
}

fn display_name(name: Option<&str>) -> Value {
    name.map(str::trim).filter(|name| !name.is_empty()).into()
}

pub(super) async fn copy(manager: Arc<Manager>, CopyPreset { from, id, name }: CopyPreset) -> Result<PathBuf, CommandError> {
    let mut preset = manager.library.load(&from)?;
    let values = [("name", display_name(name.as_deref())), ("order", Value::Null), ("copiedFrom", from.into())];
    let about = with_keys(preset.text(ABOUT_FILE)?.unwrap_or_default(), values);
    preset.files.put(ABOUT_FILE, about.map_err(|error| error.in_file(preset.file(ABOUT_FILE).display()))?);
    Ok(manager.create(&id, &preset.files)?)
}

pub(super) async fn adopt(manager: Arc<Manager>, AdoptPreset { id, folder }: AdoptPreset) -> Result<(), CommandError> {
    manager.create(&id, &Folder::read(&folder)?)?;
    Ok(())
}

pub(super) async fn rename(manager: Arc<Manager>, RenamePreset { id, name }: RenamePreset) -> Result<(), CommandError> {
    manager.update(&id, ABOUT_FILE, |text| with_keys(text, [("name", display_name(Some(&name)))]))
}

pub(super) async fn delete(manager: Arc<Manager>, DeletePreset { id }: DeletePreset) -> Result<(), CommandError> {
    let path = manager.existing_path(&id)?;
    let refused =
        |error| CommandError::new(format!("{} cannot be moved to the trash ({error}). Delete it yourself.", path.display()));
    let doomed = path.clone();
    tokio::task::spawn_blocking(move || trash::delete(doomed)).await?.map_err(refused)?;
    manager.library.collect_generations();
    manager.announce_change();
    if manager.settings.current().default_preset.as_ref() == Some(&id) {
        manager.settings.set(&["defaultPreset"], None)?;
    }
    Ok(())
}

pub(super) async fn make_default(manager: Arc<Manager>, MakeDefaultPreset { id }: MakeDefaultPreset) -> Result<(), CommandError> {
    manager.library.load(&id)?;
    Ok(manager.settings.set(&["defaultPreset"], Some(id.into()))?)
}

pub(super) async fn write(manager: Arc<Manager>, WritePreset { id, text, base }: WritePreset) -> Result<(), CommandError> {
    let message = "the file has changed since it was opened here, so it was not overwritten.";
    manager.update(&id, ROWS_FILE, |now| {
        (now == base || now == text).then(|| text.clone()).ok_or_else(|| YamlError { line: None, message: message.to_owned() })
    })
}

pub(super) async fn add_row(manager: Arc<Manager>, AddPresetRow { id, name, row }: AddPresetRow) -> Result<String, CommandError> {
    let stem = row.clone().unwrap_or_else(|| name.trim_start_matches("./").replace(['/', '.'], "-"));
    let mut chosen = stem.clone();
    manager.update(&id, ROWS_FILE, |text| {
        let document = yaml::parse(text)?;
        let mut list: Vec<Value> = rows::expect_list(&document)?.iter().map(yaml::Node::to_value).collect();
        for number in 2.. {
            match find_row(&mut list, &chosen) {
                Some((rows, index)) if row.is_some() && rows[index]["name"] == name => {
                    set_keys(&mut rows[index], [("disabled", Value::Null)])
                }
                Some(_) => {
                    chosen = format!("{stem}-{number}");
                    continue;
                }
                None => list.push(json!({"id": chosen, "name": name})),
            }
            break;
        }
        yaml::rewrite(text, &list.into())
    })?;
    Ok(chosen)
}

pub(super) async fn edit_row(
    manager: Arc<Manager>,
    EditPresetRow { id, row, change }: EditPresetRow,
) -> Result<(), CommandError> {
    let refuse = |message: String| YamlError { line: None, message };
    manager.update(&id, ROWS_FILE, |text| {
        let mut list: Vec<Value> = rows::expect_list(&yaml::parse(text)?)?.iter().map(yaml::Node::to_value).collect();
        let (rows, index) = find_row(&mut list, &row).ok_or_else(|| refuse(format!("there is no row `{row}` any more.")))?;
        match &change {
            RowChange::Switch { on } => set_keys(&mut rows[index], [("disabled", (!on).then_some(true).into())]),
            RowChange::Remove => drop(rows.remove(index)),
            RowChange::Configure { values } => {
                let mut config = field(&mut rows[index], "config").map(Value::take).unwrap_or_default();
                set_keys(&mut config, values.iter().map(|(key, value)| (key.as_str(), value.clone())));
                if let Entry::BuiltIn(plugin) = manager.library.catalog.entry(rows[index]["name"].as_str().unwrap_or_default())
                    && let Err(error) = plugin.check_config(&config)
                    && !config.to_string().contains(yaml::JS)
                {
                    return Err(refuse(format!("row `{row}` was not changed: {error}")));
                }
                set_keys(&mut rows[index], [("config", Some(config).filter(|config| *config != json!({})).into())]);
            }
        }
        yaml::rewrite(text, &list.into())
    })
}

fn field<'a>(row: &'a mut Value, name: &str) -> Option<&'a mut Value> {
    row.as_object_mut()?.iter_mut().find(|(key, _)| spelling::is_same_word(key, name)).map(|(_, value)| value)
}

/// The list that holds a row, and its place there.
fn find_row<'a>(list: &'a mut Vec<Value>, id: &str) -> Option<(&'a mut Vec<Value>, usize)> {
    match list.iter_mut().position(|row| field(row, "id").is_some_and(|own| yaml::is_scalar(own, id))) {
        Some(index) => Some((list, index)),
        None => list.iter_mut().find_map(|row| find_row(field(row, "config")?.as_array_mut()?, id)),
    }
}
