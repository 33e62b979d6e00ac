//! The built-in plugins by name, and the only place that names their crates.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use weft_contracts::scripts::SCRIPTS;
use weft_kernel::{Ctx, Plugin, Resolver, Row, SetupError};

use crate::spelling;
use crate::yaml::{Node, YamlError};

const DSH_PREFIX: &str = "@deepseek-ai/dsh-";

enum Alias {
    SameAs(&'static str),
    /// Its work is always done, by the host or by another row, so the row loads nothing.
    PartOf(&'static str),
    /// Like `PartOf`, for a row that would provide this service. A group that isolates it keeps the host's instead.
    Provides(&'static str),
}

/// Rows of DeepSeek Harness that are no separate plugin here.
const ALIASES: &[(&str, Alias)] = &[
    ("fs-local", Alias::Provides("fs")),
    ("terminal", Alias::Provides("terminals")),
    ("terminal-bash", Alias::Provides("terminals")),
    ("terminal-pwsh", Alias::Provides("terminals")),
    ("tool-pwsh-persistent", Alias::SameAs("tool-bash-persistent")),
    ("tool-subagent-control/list-agents", Alias::PartOf("tool-subagent-control")),
    ("workflow-worker-thread", Alias::PartOf("tool-workflow")),
];

pub(crate) enum Entry<'a> {
    BuiltIn(&'a Plugin),
    /// Loads nothing, because this does its work.
    Covered(&'static str),
    /// A file, an installed plugin, or a mistake.
    Other,
}

pub(crate) struct Catalog(BTreeMap<String, Plugin>);

impl Catalog {
    /// Of two plugins with one name, the one in `added` wins.
    pub fn new(added: impl IntoIterator<Item = Plugin>) -> Self {
        let crates = [
            weft_acp::plugins(),
            weft_agent::plugins(),
            weft_import::plugins(),
            weft_llm::plugins(),
            weft_lsp::plugins(),
            weft_mcp::plugins(),
            weft_script::plugins(),
            weft_store::plugins(),
            weft_system::plugins(),
            weft_tools::plugins(),
        ];
        Self(crates.into_iter().flatten().chain(added).map(|plugin| (plugin.name().to_owned(), plugin)).collect())
    }

    pub fn plugins(&self) -> impl Iterator<Item = &Plugin> {
        self.0.values()
    }

    fn alias(&self, name: &str) -> Option<&'static Alias> {
        let name = short_name(name);
        ALIASES.iter().find(|(alias, _)| *alias == name && !self.0.contains_key(name)).map(|(_, alias)| alias)
    }

    pub fn entry(&self, name: &str) -> Entry<'_> {
        let built_in = |name: &str| self.0.get(name).map_or(Entry::Other, Entry::BuiltIn);
        match self.alias(name) {
            Some(Alias::SameAs(name)) => built_in(name),
            Some(Alias::PartOf(name)) => Entry::Covered(name),
            Some(Alias::Provides(_)) => Entry::Covered("host"),
            None => built_in(short_name(name)),
        }
    }

    /// Switches off the rows that load nothing, and gives the services that they would have provided.
    pub fn apply_aliases(&self, rows: &mut [Row]) -> Vec<&'static str> {
        let mut services = Vec::new();
        for row in rows {
            let own = match (&mut row.children, self.alias(&row.name)) {
                (Some(children), _) => self.apply_aliases(children),
                (None, Some(Alias::Provides(service))) => vec![*service],
                _ => Vec::new(),
            };
            row.isolate.retain(|service, _| !own.contains(&service.as_str()));
            row.disabled |= matches!(self.entry(&row.name), Entry::Covered(_));
            services.extend(own);
        }
        services
    }

    /// Reads a built-in's config as leniently as settings are read, and refuses a misspelt key, which would be ignored.
    pub fn normalise_config(&self, rows: &mut [Row], list: &Node) -> Result<(), YamlError> {
        for row in rows.iter_mut().filter(|row| !row.disabled) {
            self.normalise_config(row.children.as_deref_mut().unwrap_or_default(), list)?;
            let node = crate::rows::find_node(list, &row.id).and_then(|node| node.get("config"));
            let (Entry::BuiltIn(plugin), Value::Object(config), Some(node)) = (self.entry(&row.name), &mut row.config, node)
            else {
                continue;
            };
            let schema = plugin.config_schema();
            let known: Vec<&str> = schema["properties"].as_object().into_iter().flatten().map(|(key, _)| key.as_str()).collect();
            let fields =
                node.fields(&known).map_err(|error| YamlError { message: format!("row `{}`: {error}", row.id), ..error })?;
            let given = fields.into_iter().zip(config.values()).filter(|((_, node), _)| !node.is_null());
            let typed = |key: &str, node| as_declared(node, &schema["properties"][key]["type"]);
            *config =
                given.map(|((key, node), value)| (key.to_owned(), typed(key, node).unwrap_or_else(|| value.clone()))).collect();
        }
        Ok(())
    }
}

/// Reads a value as the one type that its schema allows besides null.
fn as_declared(node: &Node, types: &Value) -> Option<Value> {
    let mut types = types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice).iter().filter(|name| *name != "null");
    match (types.next()?.as_str()?, types.next()) {
        ("boolean", None) => node.read::<bool>().ok().map(Value::from),
        ("integer", None) => node.read::<i64>().ok().map(Value::from),
        ("number", None) => node.read::<f64>().ok().map(Value::from),
        ("string", None) => node.text().map(Value::from),
        _ => None,
    }
}

fn short_name(name: &str) -> &str {
    name.strip_prefix(DSH_PREFIX).unwrap_or(name)
}

/// Resolves the rows of a file in `folder`.
pub(crate) struct Lookup {
    pub catalog: Arc<Catalog>,
    pub root: Ctx,
    pub folder: PathBuf,
}

#[async_trait]
impl Resolver for Lookup {
    async fn resolve(&self, name: &str) -> Result<Plugin, SetupError> {
        if let Entry::BuiltIn(plugin) = self.catalog.entry(name) {
            return Ok(plugin.clone());
        }
        if let Ok(scripts) = self.root.get(SCRIPTS)
            && let Some(plugin) = scripts.resolve(name, &self.folder).await?
        {
            return Ok(plugin);
        }
        let known = self.catalog.0.keys().map(String::as_str).chain(ALIASES.iter().map(|(alias, _)| *alias));
        let mut cure = spelling::suggestion(short_name(name), known);
        if cure.is_empty() {
            cure.push_str(" Name a built-in, an installed plugin, or a file such as `./plugin.ts`.");
        }
        Err(format!("there is no plugin `{name}`.{cure}").into())
    }
}
