//! `settings.yaml`: read on first use, read again when it changes, and written with its comments kept.

mod merge;
mod parse;

use std::path::PathBuf;
use std::sync::Arc;

use merge::assign;
use parking_lot::Mutex;
use parse::parse;
use serde_json::Value;
use weft_contracts::api::API;
use weft_contracts::bus::{BUS, Bus};
use weft_contracts::home::HOME;
use weft_contracts::settings::{SETTINGS, SETTINGS_CHANGED, SettingsError, SettingsFile};
use weft_contracts::watch::WATCH;
use weft_kernel::{Ctx, NoConfig, Plugin};
use weft_protocol::CommandError;
use weft_protocol::settings::{GetSettings, Problem, SetSetting, Settings, SettingsState};

use crate::text_file;
use crate::yaml::{self, YamlError};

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
