//! The row grammar, shared by presets and the host's composition.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use weft_kernel::{Isolate, Row, RowError, RowProblem};

use crate::spelling;
use crate::yaml::{Kind, Node, YamlError};

const KEYS: [&str; 8] = ["id", "name", "config", "disabled", "group", "inject", "isolate", "intercept"];
const GROUP: &str = "cordis:group";

/// Reads rows whose relative paths start at `folder`.
pub(crate) struct RowReader<'a> {
    pub folder: &'a Path,
    /// Further keys that a top-level row may have, which the caller reads.
    pub extra_keys: &'a [&'a str],
}

impl RowReader<'_> {
    pub fn rows(&self, list: &Node) -> Result<Vec<Row>, YamlError> {
        expect_list(list)?.iter().map(|node| self.row(node)).collect()
    }

    pub fn row(&self, node: &Node) -> Result<Row, YamlError> {
        let mut row = Row::default();
        self.amend(&mut row, node)?;
        if row.name.is_empty() && row.children.is_none() {
            return Err(node.error(format!("row `{}` needs a `name`: the plugin to load.", row.id)));
        }
        Ok(row)
    }

    /// Sets the keys that `node` gives, each as a whole.
    pub fn amend(&self, row: &mut Row, node: &Node) -> Result<(), YamlError> {
        row.id = id_of(node)?;
        let id = row.id.clone();
        self.set_keys(row, node).map_err(|error| match error.message.starts_with("row `") {
            true => error,
            false => YamlError { message: format!("row `{id}`: {error}"), ..error },
        })
    }

    fn set_keys(&self, row: &mut Row, node: &Node) -> Result<(), YamlError> {
        let keys = [&KEYS, self.extra_keys].concat();
        let is_group = row.children.is_some() || is_group(node);
        if is_group {
            row.children.get_or_insert_default();
        }
        // `disabled` comes first: the config of a row that is off is never evaluated.
        let mut fields = node.fields(&keys)?;
        fields.sort_by_key(|(key, _)| *key != "disabled");
        for (key, value) in fields {
            match key {
                "name" => row.name = value.read::<String>()?.trim().to_owned(),
                "disabled" => row.disabled = self.flag(value)?,
                "config" if is_group => row.children = Some(RowReader { extra_keys: &[], ..*self }.rows(value)?),
                "config" if row.disabled => row.config = value.to_value(),
                "config" => row.config = self.evaluate(value)?,
                "inject" if value.text().is_some() && !value.is_null() => row.inject = vec![value.read()?],
                "inject" => row.inject = value.read()?,
                "isolate" => row.isolate = isolates(value)?,
                "intercept" => row.intercept = value.read()?,
                _ if keys.contains(&key) => {}
                _ => {
                    let hint = spelling::suggestion(key, KEYS.into_iter());
                    return Err(
                        value.error(format!("a row has no key `{key}`.{hint} A plugin's own settings go under `config`."))
                    );
                }
            }
        }
        Ok(())
    }

    pub fn flag(&self, node: &Node) -> Result<bool, YamlError> {
        match &node.kind {
            Kind::Js(_) => self.evaluate(node)?.as_bool().ok_or_else(|| node.error("`disabled` must be true or false.")),
            _ => Ok(node.read::<Option<bool>>()?.unwrap_or(false)),
        }
    }

    fn evaluate(&self, node: &Node) -> Result<Value, YamlError> {
        match &node.kind {
            Kind::Js(source) => evaluate_js(source, self.folder).ok_or_else(|| {
                node.error(format!(
                    "`!!js {}` is not one of the expressions that Weft evaluates. Write the plain value.",
                    source.trim()
                ))
            }),
            Kind::List(items) => items.iter().map(|item| self.evaluate(item)).collect(),
            Kind::Map(_) => node.entries().into_iter().map(|(key, value)| Ok((key.key(), self.evaluate(value)?))).collect(),
            _ => Ok(node.to_value()),
        }
    }
}

pub(crate) fn expect_list(list: &Node) -> Result<&[Node], YamlError> {
    match &list.kind {
        Kind::List(items) => Ok(items),
        _ if list.is_null() => Ok(&[]),
        _ => Err(list.error("expected a list of rows, each starting with `- id:`.")),
    }
}

pub(crate) fn id_of(node: &Node) -> Result<String, YamlError> {
    node.get("id").ok_or_else(|| node.error("each row needs an `id`, as in `- id: shell`."))?.read()
}

pub(crate) fn is_group(node: &Node) -> bool {
    node.get("name").and_then(Node::text) == Some(GROUP) || node.get("group").is_some_and(|group| group.read() == Ok(true))
}

/// Every row's node with its depth, groups before their rows.
pub(crate) fn walk(list: &Node) -> Vec<(usize, &Node)> {
    let mut found = Vec::new();
    for node in list.items() {
        found.push((0, node));
        let nested = node.get("config").filter(|_| is_group(node)).or(node.get("insert"));
        found.extend(nested.into_iter().flat_map(walk).map(|(depth, node)| (depth + 1, node)));
    }
    found
}

/// The last row with this id, which for a duplicate is the one at fault.
pub(crate) fn find_node<'a>(list: &'a Node, id: &str) -> Option<&'a Node> {
    walk(list).into_iter().map(|(_, node)| node).rfind(|node| node.get("id").and_then(Node::text) == Some(id))
}

/// Points at the row's name or config key where the fault is there, and otherwise at the row.
pub(crate) fn locate(list: &Node, error: &RowError) -> YamlError {
    let line = find_node(list, &error.row).map(|row| {
        let part = match &error.problem {
            RowProblem::Unresolved(_) => row.get("name"),
            RowProblem::Failed(message) => {
                let key = message.strip_prefix("config.").and_then(|rest| rest.split([':', '.', '[']).next());
                key.and_then(|key| row.get("config")?.get(key))
            }
            _ => None,
        };
        part.unwrap_or(row).line
    });
    YamlError { line, message: error.to_string() }
}

/// The rows that load a plugin.
pub(crate) fn enabled(rows: &[Row]) -> Vec<&Row> {
    rows.iter().filter(|row| !row.disabled).flat_map(|row| row.children.as_deref().map_or_else(|| vec![row], enabled)).collect()
}

fn isolates(node: &Node) -> Result<BTreeMap<String, Isolate>, YamlError> {
    let realm = |(key, realm): (String, Value)| match realm {
        Value::Bool(false) | Value::Null => None,
        Value::Bool(true) => Some(Ok((key, Isolate::Private))),
        Value::String(label) => Some(Ok((key, Isolate::Label(label)))),
        _ => Some(Err(node.error(format!("`isolate.{key}` must be true or a label.")))),
    };
    node.read::<BTreeMap<String, Value>>()?.into_iter().filter_map(realm).collect()
}

/// The expressions that DeepSeek Harness's own presets use. They are recognised, never run.
fn evaluate_js(source: &str, folder: &Path) -> Option<Value> {
    let source: String = source.trim().trim_end_matches(';').replace('"', "'").split_whitespace().collect();
    let quoted =
        |prefix: &str, suffix: &str| source.strip_prefix(prefix)?.strip_suffix(suffix).filter(|text| !text.contains('\''));
    let platform = match std::env::consts::OS {
        "windows" => "win32",
        "macos" => "darwin",
        other => other,
    };
    if let Some(name) = quoted("process.platform==='", "'") {
        Some((name == platform).into())
    } else if let Some(name) = quoted("process.platform!=='", "'") {
        Some((name != platform).into())
    } else if source == "process.env.DSH_CWD??process.cwd()" {
        Some(std::env::var_os("DSH_CWD").or_else(|| Some(std::env::current_dir().ok()?.into()))?.to_string_lossy().into())
    } else {
        let relative = quoted("process.getBuiltinModule('node:url').fileURLToPath(newURL('", "',baseUrl))");
        relative.filter(|relative| *relative == "skills/").map(|relative| folder.join(relative).to_string_lossy().into())
    }
}

/// A row in the grammar that it is read from.
pub(crate) fn to_value(row: &Row) -> Value {
    let realm = |realm: &Isolate| if let Isolate::Label(label) = realm { Value::from(label.as_str()) } else { true.into() };
    let optional: [(&str, Option<Value>); 5] = [
        ("disabled", row.disabled.then_some(true.into())),
        ("inject", (!row.inject.is_empty()).then(|| row.inject.clone().into())),
        ("isolate", (!row.isolate.is_empty()).then(|| row.isolate.iter().map(|(key, value)| (key, realm(value))).collect())),
        ("intercept", (!row.intercept.is_empty()).then(|| row.intercept.clone().into_iter().collect())),
        ("config", row.children.as_ref().map(|rows| rows.iter().map(to_value).collect()).or(Some(row.config.clone()))),
    ];
    let name = if row.children.is_some() { GROUP } else { &row.name };
    let present = optional.into_iter().filter_map(|(key, value)| Some((key, value.filter(|value| !value.is_null())?)));
    [("id", row.id.as_str().into()), ("name", name.into())].into_iter().chain(present).collect()
}
