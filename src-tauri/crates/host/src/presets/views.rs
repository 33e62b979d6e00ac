//! The commands that look at presets.

use std::path::Path;
use std::sync::Arc;

use serde_json::json;
use weft_contracts::surface::text_tokens;
use weft_kernel::{Plugin, Resolver, Row, RowError, RowProblem};
use weft_protocol::CommandError;
use weft_protocol::presets::{
    CheckPreset, ListPresets, ListRowPlugins, PresetDetail, PresetPreview, PresetRow, PresetSummary, PreviewPreset, PricedTool,
    ReadPreset, RowPlugin,
};
use weft_protocol::session::{Choices, CreateSession, PreviewSession, Target};
use weft_protocol::settings::Problem;

use super::folder::Folder;
use super::manager::Manager;
use super::preset::Preset;
use super::{Library, ROWS_FILE, built_in};
use crate::catalog::Entry;
use crate::rows::{self, RowReader};
use crate::text_file;
use crate::yaml::Node;

pub(super) async fn list(manager: Arc<Manager>, _: ListPresets) -> Result<Vec<PresetSummary>, CommandError> {
    let library = &manager.library;
    let mut summaries = Vec::new();
    for id in built_in::IDS {
        summaries.push(summarise(&manager, &library.load(id)?, None));
    }
    let mut users = Vec::new();
    for id in library.user_ids() {
        let path = library.folder().join(&id);
        let (preset, problem) = match library.user_path(&id).and_then(|_| library.load(&id)) {
            Ok(preset) => {
                let mut problems = diagnose(library, &preset).await;
                problems.extend(preset.about().err());
                (preset, problems.into_iter().next())
            }
            Err(error) => {
                (Preset { id, path: Some(path.clone()), files: Folder::default() }, Some(text_file::problem(&path, error)))
            }
        };
        users.push((
            preset.about().ok().and_then(|about| about.order).unwrap_or(f64::INFINITY),
            summarise(&manager, &preset, problem),
        ));
    }
    users.sort_by(|left, right| left.0.total_cmp(&right.0).then_with(|| left.1.id.cmp(&right.1.id)));
    summaries.extend(users.into_iter().map(|(_, summary)| summary));
    Ok(summaries)
}

fn summarise(manager: &Manager, preset: &Preset, problem: Option<Problem>) -> PresetSummary {
    let about = preset.about().unwrap_or_default();
    PresetSummary {
        id: preset.id.clone(),
        name: about.name.filter(|name| !name.trim().is_empty()).unwrap_or_else(|| preset.id.clone()),
        description: about.description.trim().to_owned(),
        built_in: preset.path.is_none(),
        is_default: manager.settings.current().default_preset.as_deref().unwrap_or(built_in::STANDARD) == preset.id,
        path: preset.path.clone(),
        copied_from: about.copied_from,
        problem,
    }
}

pub(super) async fn read(manager: Arc<Manager>, ReadPreset { id }: ReadPreset) -> Result<PresetDetail, CommandError> {
    let library = &manager.library;
    let preset = library.load(&id)?;
    let mut problems = diagnose(library, &preset).await;
    problems.extend(preset.about().err());
    let summary = summarise(&manager, &preset, problems.first().cloned());
    let source = summary.copied_from.as_ref().and_then(|source| library.load(source).ok());
    let describe_all =
        |document: Node| rows::walk(&document).into_iter().map(|(depth, node)| describe(library, depth, node)).collect();
    Ok(PresetDetail {
        text: preset.text(ROWS_FILE)?.unwrap_or_default().to_owned(),
        source_text: source.and_then(|source| Some(source.text(ROWS_FILE).ok()??.to_owned())),
        rows: preset.document().map(describe_all).unwrap_or_default(),
        summary,
        problems,
    })
}

/// Takes what it can from a row that may be wrong, since a form is one way to mend it.
fn describe(library: &Library, depth: usize, node: &Node) -> PresetRow {
    let text = |key| node.get(key).and_then(Node::text).unwrap_or_default().to_owned();
    let (name, is_group) = (text("name"), rows::is_group(node));
    let entry = library.catalog.entry(&name);
    let reader = RowReader { folder: Path::new(""), extra_keys: &[] };
    PresetRow {
        id: text("id"),
        line: node.line,
        depth,
        is_group,
        disabled: node.get("disabled").is_some_and(|flag| reader.flag(flag) == Ok(true)),
        plugin: if let Entry::BuiltIn(plugin) = entry { Some(describe_plugin(plugin)) } else { None },
        covered_by: if let Entry::Covered(other) = entry { Some(other.to_owned()) } else { None },
        config: node.get("config").filter(|_| !is_group).map(Node::to_value).unwrap_or_default(),
        name,
    }
}

fn describe_plugin(plugin: &Plugin) -> RowPlugin {
    RowPlugin { name: plugin.name().to_owned(), summary: plugin.summary().to_owned(), schema: plugin.config_schema() }
}

pub(super) async fn plugins(manager: Arc<Manager>, _: ListRowPlugins) -> Result<Vec<RowPlugin>, CommandError> {
    let root = &manager.library.root;
    let hosted: Vec<_> = root.inspect().into_iter().filter(|fiber| fiber.parent == Some(root.fiber().id())).collect();
    let is_the_hosts = |plugin: &Plugin| {
        let replaces = |key: &String| plugin.provided_keys().iter().any(|own| **own == *key);
        hosted.iter().any(|fiber| fiber.plugin == plugin.name() || (fiber.row.is_some() && fiber.provides.iter().any(replaces)))
    };
    Ok(manager.library.catalog.plugins().filter(|plugin| !is_the_hosts(plugin)).map(describe_plugin).collect())
}

pub(super) async fn check(manager: Arc<Manager>, CheckPreset { id, text }: CheckPreset) -> Result<Vec<Problem>, CommandError> {
    let mut preset = manager.library.load(&id)?;
    let in_about = preset.about().err().filter(|_| text.is_none());
    if let Some(text) = text {
        preset.files.put(ROWS_FILE, text);
    }
    Ok(diagnose(&manager.library, &preset).await.into_iter().chain(in_about).collect())
}

/// Every row that names no plugin or has a bad config or, if there is none, whatever stops a trial mount.
async fn diagnose(library: &Library, preset: &Preset) -> Vec<Problem> {
    let folder = preset.path.clone().unwrap_or_default();
    let parsed = preset.document().and_then(|document| Ok((library.rows(preset, &document, &folder)?, document)));
    let (rows, document) = match parsed {
        Ok(parsed) => parsed,
        Err(problem) => return vec![problem],
    };
    let (lookup, mut problems) = (library.lookup(folder), Vec::new());
    for Row { id, name, config, .. } in rows::enabled(&rows) {
        let problem = match lookup.resolve(name).await {
            Ok(plugin) => plugin.check_config(config).err().map(|error| RowProblem::Failed(error.to_string())),
            Err(error) => Some(RowProblem::Unresolved(error.to_string())),
        };
        problems.extend(problem.map(|problem| preset.locate(&document, &RowError { row: id.clone(), problem })));
    }
    if problems.is_empty() {
        problems.extend(library.open(preset, preset.path.clone()).await.err());
    }
    problems
}

pub(super) async fn preview(manager: Arc<Manager>, command: PreviewPreset) -> Result<PresetPreview, CommandError> {
    let workspace = command.workspace.filter(|folder| folder.is_dir()).unwrap_or_else(|| manager.home.user.clone());
    let choices = Choices { preset: Some(command.id), ..Choices::default() };
    let header = manager.api.call(PreviewSession { target: Target::New(CreateSession { workspace, choices }) }).await?;
    Ok(PresetPreview {
        model: header.route.id(),
        system_tokens: text_tokens(&header.system),
        system: header.system,
        tools: header.tools.into_iter().map(|spec| PricedTool { tokens: text_tokens(&json!(spec).to_string()), spec }).collect(),
    })
}
