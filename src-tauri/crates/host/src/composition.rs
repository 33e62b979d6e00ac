//! The host's own rows: the embedded list, then the user's patch, kept in step with that file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use weft_kernel::{Ctx, Fiber, Loader, Row, RowError};
use weft_protocol::runtime::{HostRow, HostRows, RowMark};
use weft_protocol::settings::Problem;

use crate::catalog::{Catalog, Entry, Lookup};
use crate::rows::{self, RowReader};
use crate::yaml::{self, Node, YamlError};
use crate::{Profile, text_file};

const EMBEDDED: &str = include_str!("../rows.yml");

/// What the embedded list says of a row beyond the row grammar.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Marks {
    profile: Option<Profile>,
    required: Option<String>,
    later: bool,
}

impl Marks {
    fn mark(&self) -> RowMark {
        match (&self.required, self.later) {
            (Some(_), _) => RowMark::Required,
            (None, true) => RowMark::Later,
            (None, false) => RowMark::Live,
        }
    }
}

pub(crate) struct Composition {
    pub patch_path: PathBuf,
    catalog: Arc<Catalog>,
    embedded: Vec<(Row, Marks)>,
    /// Applied after the user's.
    last_patch: Node,
    loader: tokio::sync::Mutex<Loader>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    running: Vec<Row>,
    /// Rows whose change waits for the open sessions to close.
    deferred: Vec<String>,
    problem: Option<Problem>,
}

impl Composition {
    pub fn new(root: &Ctx, home: &Path, catalog: Arc<Catalog>, profile: Profile, last_patch: &str) -> Result<Self, Problem> {
        let reader = RowReader { folder: home, extra_keys: &["profile", "required", "later"] };
        let read = |list: Node| list.items().iter().map(|node| Ok((reader.row(node)?, node.read::<Marks>()?))).collect();
        let mut embedded: Vec<(Row, Marks)> = yaml::parse(EMBEDDED).and_then(read).map_err(|error| error.in_file("rows.yml"))?;
        embedded.retain(|(_, marks)| marks.profile.is_none_or(|only| only == profile));
        let lookup = Lookup { catalog: catalog.clone(), root: root.clone(), folder: home.to_owned() };
        Ok(Self {
            patch_path: home.join("cordis.patch.yml"),
            catalog,
            embedded,
            last_patch: yaml::parse(last_patch).map_err(|error| error.in_file("the patch"))?,
            loader: Loader::new(root.clone(), Arc::new(lookup)).into(),
            state: Mutex::default(),
        })
    }

    /// Brings the rows in line with the patch file. If that is refused, the running rows stay and `describe` gives the reason.
    pub async fn apply(&self, has_open_sessions: impl Fn() -> bool) -> Result<(), Problem> {
        let mut loader = self.loader.lock().await;
        let outcome = match text_file::read(&self.patch_path) {
            Ok(text) => self
                .apply_text(&mut loader, &text, has_open_sessions())
                .await
                .map_err(|error| error.in_file(self.patch_path.display())),
            Err(problem) => Err(problem),
        };
        self.state.lock().problem = outcome.clone().err();
        outcome
    }

    pub async fn apply_without_patch(&self) -> Result<(), Problem> {
        self.apply_text(&mut *self.loader.lock().await, "", false).await.map_err(|error| error.in_file("rows.yml"))
    }

    async fn apply_text(&self, loader: &mut Loader, text: &str, has_open_sessions: bool) -> Result<(), YamlError> {
        let patch = yaml::parse(text)?;
        let mut wanted: Vec<Row> = self.embedded.iter().map(|(row, _)| row.clone()).collect();
        self.patch(&mut wanted, &patch)?;
        self.patch(&mut wanted, &self.last_patch)?;
        let deferred = if has_open_sessions { self.hold_back(&mut wanted) } else { Vec::new() };
        let locate = |error: RowError| rows::locate(&patch, &error);
        let is_built_in = |row: &Row| row.disabled || matches!(self.catalog.entry(&row.name), Entry::BuiltIn(_));
        if self.state.lock().running.is_empty() && !wanted.iter().all(is_built_in) {
            // It takes a built-in row to resolve a user's plugin.
            loader.reconcile(wanted.iter().filter(|row| is_built_in(row)).cloned().collect()).await.map_err(locate)?;
        }
        let outcome =
            if patch.is_null() { loader.reconcile(wanted.clone()).await } else { loader.reconcile_fully(wanted.clone()).await };
        outcome.map_err(locate)?;
        let mut state = self.state.lock();
        (state.running, state.deferred) = (wanted, deferred);
        Ok(())
    }

    fn patch(&self, rows: &mut Vec<Row>, patch: &Node) -> Result<(), YamlError> {
        let reader = RowReader { folder: self.patch_path.parent().unwrap_or(Path::new("")), extra_keys: &[] };
        for entry in rows::expect_list(patch)? {
            if let Some(inserted) = entry.get("insert") {
                rows.extend(reader.rows(inserted)?);
                continue;
            }
            let id = rows::id_of(entry)?;
            let Some(row) = rows.iter_mut().find(|row| row.id == id) else {
                if entry.get("name").is_none() {
                    let hint = crate::spelling::suggestion(&id, rows.iter().map(|row| row.id.as_str()));
                    return Err(entry.error(format!("the host has no row `{id}`.{hint} A new row needs a `name`.")));
                }
                rows.push(reader.row(entry)?);
                continue;
            };
            reader.amend(row, entry)?;
            if let Some(reason) = self.marks(&id).required.filter(|_| row.disabled) {
                return Err(
                    entry.error(format!("row `{id}` cannot be switched off: {reason}. Give it another `name` to replace it."))
                );
            }
        }
        if !patch.is_null() {
            self.catalog.normalise_config(rows, patch)?;
            self.catalog.apply_aliases(rows);
        }
        Ok(())
    }

    fn marks(&self, id: &str) -> Marks {
        self.embedded.iter().find(|(row, _)| row.id == id).map(|(_, marks)| marks.clone()).unwrap_or_default()
    }

    /// Keeps as they are the rows that cannot change under an open session, and names those that were to.
    fn hold_back(&self, wanted: &mut [Row]) -> Vec<String> {
        let state = self.state.lock();
        let hold = |row: &mut Row| {
            let running = state.running.iter().find(|running| running.id == row.id && *running != row)?;
            (self.marks(&row.id).mark() != RowMark::Live).then(|| std::mem::replace(row, running.clone()).id)
        };
        wanted.iter_mut().filter_map(hold).collect()
    }

    /// Whether `apply` has work left for when the open sessions have closed.
    pub fn has_deferred(&self) -> bool {
        let state = self.state.lock();
        !state.deferred.is_empty() && state.problem.is_none()
    }

    pub fn problem(&self) -> Option<Problem> {
        self.state.lock().problem.clone()
    }

    pub fn describe(&self) -> Result<HostRows, YamlError> {
        let state = self.state.lock();
        let describe = |row: &Row| {
            let marks = self.marks(&row.id);
            let yaml = yaml::emit(&vec![rows::to_value(row)].into())?;
            Ok(HostRow {
                id: row.id.clone(),
                mark: marks.mark(),
                reason: marks.required,
                deferred: state.deferred.contains(&row.id),
                yaml,
            })
        };
        let rows = state.running.iter().map(describe).collect::<Result<_, _>>()?;
        Ok(HostRows { rows, patch: self.patch_path.clone(), problem: state.problem.clone() })
    }

    pub async fn fiber(&self, row: &str) -> Option<Fiber> {
        self.loader.lock().await.fiber(row).cloned()
    }

    /// Last row first, so that each plugin still has the ones above it while it winds down.
    pub async fn unload(&self) {
        if let Err(error) = self.loader.lock().await.reconcile(Vec::new()).await {
            log::error!("unloading the host's rows failed: {error}");
        }
    }
}
