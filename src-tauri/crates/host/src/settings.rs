//! `settings.yaml`: read on first use, read again when it changes, and written with its comments kept.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Map, Value};
use weft_contracts::api::API;
use weft_contracts::bus::{BUS, Bus};
use weft_contracts::home::HOME;
use weft_contracts::settings::{SETTINGS, SETTINGS_CHANGED, SettingsError, SettingsFile};
use weft_contracts::watch::WATCH;
use weft_kernel::{Ctx, NoConfig, Plugin};
use weft_protocol::CommandError;
use weft_protocol::settings::{GetSettings, Problem, SetSetting, Settings, SettingsState};

use crate::yaml::{self, Node, YamlError};
use crate::{spelling, text_file};

/// DeepSeek Harness lists what a model takes, as `input: [text, image]`, where Weft says `images: true`.
const INPUT: &str = "input";

pub(crate) fn plugin() -> Plugin {
    let apply = |ctx: Ctx, _: NoConfig| async move {
        let path = ctx.get(HOME)?.root.join("settings.yaml");
        let file = Arc::new(File { path, bus: ctx.get(BUS)?, ctx: ctx.clone(), state: Mutex::default() });
        let watched = file.clone();
        ctx.get(WATCH)?.watch(&ctx, &file.path, Box::new(move || watched.reload()))?;
        let api = ctx.get(API)?;
        api.handle(&ctx, &file, get)?;
        api.handle(&ctx, &file, set)?;
        Ok(ctx.provide(SETTINGS, file)?)
    };
    Plugin::new("settings", "Reads and writes settings.yaml", apply)
        .inject(HOME)
        .inject(BUS)
        .inject(API)
        .inject(WATCH)
        .provides(SETTINGS)
}

async fn get(file: Arc<File>, _: GetSettings) -> Result<SettingsState, CommandError> {
    let State { settings, problem } = file.state();
    Ok(SettingsState {
        settings: Arc::unwrap_or_clone(settings),
        path: file.path.clone(),
        error: problem.map(|problem| problem.to_string()),
    })
}

async fn set(file: Arc<File>, SetSetting { path, value }: SetSetting) -> Result<(), CommandError> {
    Ok(tokio::task::spawn_blocking(move || file.set(&path.iter().map(String::as_str).collect::<Vec<_>>(), value)).await??)
}

struct File {
    path: PathBuf,
    ctx: Ctx,
    bus: Arc<Bus>,
    state: Mutex<Option<State>>,
}

#[derive(Clone, PartialEq)]
struct State {
    settings: Arc<Settings>,
    problem: Option<Problem>,
}

impl File {
    fn state(&self) -> State {
        self.state.lock().get_or_insert_with(|| self.read(Arc::default())).clone()
    }

    fn read(&self, last_good: Arc<Settings>) -> State {
        match text_file::read(&self.path).and_then(|text| parse(&text).map_err(|error| error.in_file(self.path.display()))) {
            Ok(settings) => State { settings: Arc::new(settings), problem: None },
            Err(problem) => State { settings: last_good, problem: Some(problem) },
        }
    }

    fn reload(&self) {
        let mut slot = self.state.lock();
        let state = self.read(slot.as_ref().map(|state| state.settings.clone()).unwrap_or_default());
        let before = slot.replace(state.clone());
        drop(slot);
        if before.as_ref() != Some(&state) {
            SETTINGS_CHANGED.emit(&self.ctx, &state.settings);
            self.bus.stale("settings", None);
        }
    }
}

impl SettingsFile for File {
    fn current(&self) -> Arc<Settings> {
        self.state().settings
    }

    fn error(&self) -> Option<SettingsError> {
        self.state().problem.map(|problem| SettingsError(problem.to_string()))
    }

    fn set(&self, path: &[&str], value: Option<Value>) -> Result<(), SettingsError> {
        let known = serde_json::to_value(&*self.current()).map_err(|error| SettingsError(error.to_string()))?;
        let change = |text: &str| {
            let document = yaml::parse(text)?;
            document.read::<Settings>()?;
            let mut wanted = document.to_value();
            assign(&mut wanted, &known, path, value.as_ref());
            let text = yaml::rewrite(text, &wanted)?;
            let refuse = |error| YamlError { line: None, message: format!("`{}` was not saved: {error}", path.join(".")) };
            parse(&text).map_err(refuse).map(|_| text)
        };
        let saved = text_file::update(&self.path, |text| change(text).map_err(|error| error.in_file(self.path.display())));
        self.reload();
        saved.map_err(|problem| SettingsError(problem.to_string()))
    }
}

fn parse(text: &str) -> Result<Settings, YamlError> {
    let document = yaml::parse(text)?;
    let mut settings: Settings = document.read()?;
    refuse_keys(&document, &[("model", "defaultModel"), ("permission", "defaultPermission"), ("preset", "defaultPreset")])?;
    for (id, written) in document.get("providers").map(Node::entries).unwrap_or_default() {
        let id = id.key();
        if let Some(key) = written.get("apiKey").filter(|key| !key.is_null()) {
            return Err(key.error(format!(
                "`apiKey` is not read, because keys are not kept in a plain file. Remove it, then run `weft providers set-key {id}` \
                 or name the variable that holds the key with `apiKeyEnv`."
            )));
        }
        let Some(provider) = settings.providers.get_mut(id) else { continue };
        if provider.base_url.is_empty() {
            refuse_keys(written, &[("url", "baseURL"), ("apiBase", "baseURL"), ("endpoint", "baseURL")])?;
        }
        for (model, written) in provider.models.iter_mut().zip(written.get("models").map_or(&[][..], Node::items)) {
            refuse_keys(written, &[("contextLength", "contextWindow"), ("maxOutputTokens", "maxTokens")])?;
            if let (None, Some(input)) = (written.get("images"), written.get(INPUT)) {
                model.images = input.items().iter().any(|kind| spelling::is_same_word(kind.key(), "image"));
            }
        }
    }
    Ok(settings)
}

/// Other agents' names for a setting that is absent: too far from ours to pass for a typo, and plainly meant to have an effect.
fn refuse_keys(map: &Node, names: &[(&str, &str)]) -> Result<(), YamlError> {
    for (theirs, ours) in names {
        if let (Some(value), None) = (map.get(theirs).filter(|value| value.text().is_some()), map.get(ours)) {
            return Err(value.error(format!("there is no key `{theirs}`. Did you mean `{ours}`?")));
        }
    }
    Ok(())
}

/// The key under which the file holds `name`, which may be spelt `base_url` where Weft says `baseURL`.
fn key_on_disk(disk: &Map<String, Value>, known: &Value, name: &str) -> String {
    let is_other_spelling =
        |key: &&String| known.get(name).is_some() && known.get(key).is_none() && spelling::is_same_word(key, name);
    disk.keys().filter(|_| !disk.contains_key(name)).find(is_other_spelling).map_or(name, String::as_str).to_owned()
}

fn assign(disk: &mut Value, known: &Value, path: &[&str], value: Option<&Value>) {
    let Some((name, rest)) = path.split_first() else {
        return value.into_iter().for_each(|value| merge(disk, known, value));
    };
    if !disk.is_object() && value.is_some() {
        *disk = Map::new().into();
    }
    let Value::Object(map) = disk else { return };
    let key = key_on_disk(map, known, name);
    if value.is_none() && rest.is_empty() {
        map.shift_remove(&key);
    } else if value.is_some() || map.contains_key(&key) {
        assign(map.entry(key).or_insert(Value::Null), &known[name], rest, value);
    }
}

/// Applies to `disk` only what differs between `known` (the settings as Weft last read them) and `wanted`. What Weft does
/// not know of, be it an unknown key or an edit made a moment ago, stays.
fn merge(disk: &mut Value, known: &Value, wanted: &Value) {
    match (disk, wanted) {
        (Value::Object(disk), Value::Object(wanted)) => {
            for name in known.as_object().into_iter().flat_map(Map::keys).filter(|name| !wanted.contains_key(*name)) {
                disk.shift_remove(&key_on_disk(disk, known, name));
                if name == "images" && disk.contains_key(INPUT) {
                    disk.insert(name.clone(), false.into());
                }
            }
            for (name, value) in wanted.iter().filter(|(name, value)| known.get(name) != Some(value)) {
                merge(disk.entry(key_on_disk(disk, known, name)).or_insert(Value::Null), &known[name], value);
            }
        }
        (Value::Array(disk), Value::Array(wanted)) if wanted.iter().all(|item| item.get("id").is_some()) => {
            let known = known.as_array().map_or(&[][..], Vec::as_slice);
            let mut rest = std::mem::take(disk);
            for item in wanted {
                let mut merged = position_by_id(&rest, item).map_or(Value::Null, |index| rest.remove(index));
                merge(&mut merged, position_by_id(known, item).map_or(&Value::Null, |index| &known[index]), item);
                disk.push(merged);
            }
            disk.extend(
                rest.into_iter().filter(|item| item.get("id").is_some() && !known.iter().any(|other| has_id_of(item, other))),
            );
        }
        (disk, _) => *disk = wanted.clone(),
    }
}

fn position_by_id(items: &[Value], item: &Value) -> Option<usize> {
    items.iter().position(|other| has_id_of(other, item))
}

fn has_id_of(on_disk: &Value, item: &Value) -> bool {
    item["id"].as_str().map_or(on_disk["id"] == item["id"], |id| yaml::is_scalar(&on_disk["id"], id))
}
