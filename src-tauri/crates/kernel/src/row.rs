use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use crate::services::{Overrides, Realm};

/// One line of a composition: a plugin with its config, or a group of rows.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Row {
    /// Unique in the whole composition.
    pub id: String,
    pub name: String,
    pub config: Value,
    /// Covers a group's rows. A disabled row is not resolved.
    pub disabled: bool,
    /// Services to wait for, beyond those that the plugin injects.
    pub inject: Vec<String>,
    pub isolate: BTreeMap<String, Isolate>,
    /// Config by service, for this row's use of it: see [`crate::Ctx::intercept`].
    pub intercept: BTreeMap<String, Value>,
    /// Present on a group, which passes its `inject`, `isolate` and `intercept` on to these rows.
    pub children: Option<Vec<Row>>,
}

impl Row {
    pub fn new(id: impl Into<String>, name: impl Into<String>) -> Self {
        Self { id: id.into(), name: name.into(), ..Self::default() }
    }

    pub fn with_config(self, config: Value) -> Self {
        Self { config, ..self }
    }
}

/// The realm in which a row provides and finds one service, with no fallback to the outer one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Isolate {
    Private,
    /// Shared with every row that gives the same label.
    Label(String),
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("row `{row}`: {problem}")]
pub struct RowError {
    pub row: String,
    pub problem: RowProblem,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum RowProblem {
    #[error("it needs an id")]
    NoId,
    #[error("another row has the same id; give each its own")]
    DuplicateId,
    #[error("{0}")]
    Unresolved(String),
    #[error("{0}")]
    Failed(String),
    #[error("{0}")]
    Cycle(String),
    #[error("it needs `{}`, which no active row provides", .0.join("`, `"))]
    Pending(Vec<String>),
}

/// An enabled plugin row, with all that it inherits from its groups.
#[derive(Clone)]
pub(crate) struct Leaf {
    pub id: String,
    pub name: String,
    pub config: Value,
    pub inject: Vec<String>,
    pub overrides: Arc<Overrides>,
}

impl Leaf {
    /// Whether one fiber can serve both, given a restart if their configs differ.
    pub fn is_same_plugin(&self, other: &Leaf) -> bool {
        self.name == other.name && self.inject == other.inject && self.overrides == other.overrides
    }
}

pub(crate) fn check_ids<'a>(rows: &'a [Row], seen: &mut HashSet<&'a str>) -> Result<(), RowError> {
    for row in rows {
        if row.id.is_empty() {
            return Err(RowError { row: row.name.clone(), problem: RowProblem::NoId });
        }
        if !seen.insert(&row.id) {
            return Err(RowError { row: row.id.clone(), problem: RowProblem::DuplicateId });
        }
        check_ids(row.children.as_deref().unwrap_or_default(), seen)?;
    }
    Ok(())
}

pub(crate) fn flatten(rows: Vec<Row>, loader: u64, outer: &Arc<Overrides>, outer_inject: &[String], leaves: &mut Vec<Leaf>) {
    for row in rows.into_iter().filter(|row| !row.disabled) {
        let mut overrides = outer.clone();
        for (key, isolate) in row.isolate {
            let realm = match isolate {
                Isolate::Private => Realm::Private { loader, row: row.id.clone() },
                Isolate::Label(label) => Realm::Labelled(label),
            };
            Arc::make_mut(&mut overrides).realms.insert(key, realm);
        }
        for (key, layer) in &row.intercept {
            Arc::make_mut(&mut overrides).intercept(key, layer);
        }
        let inject = [outer_inject, &row.inject].concat();
        match row.children {
            Some(children) => flatten(children, loader, &overrides, &inject, leaves),
            None => leaves.push(Leaf { id: row.id, name: row.name, config: row.config, inject, overrides }),
        }
    }
}
