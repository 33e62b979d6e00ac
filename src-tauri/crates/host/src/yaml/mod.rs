//! YAML as people write it: every value knows its line, `!!js` is never lost, and an edit keeps the comments around it.

mod edit;
mod parse;
mod read;

use std::fmt;

pub(crate) use edit::{emit, rewrite};
pub(crate) use parse::parse;
use serde_json::Value;
use weft_protocol::settings::Problem;

/// The key under which a `!!js` expression appears in [`Node::to_value`].
pub(crate) const JS: &str = "!!js";

#[derive(Debug, Clone)]
pub(crate) struct Node {
    /// Counted from 1.
    pub line: usize,
    pub last_line: usize,
    column: usize,
    /// Laid out by indentation, so that its entries can be edited one by one.
    is_block: bool,
    pub kind: Kind,
}

#[derive(Debug, Clone)]
pub(crate) enum Kind {
    /// Unquoted, so possibly a number, a boolean or null.
    Plain(String),
    Text(String),
    Js(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Plain(text) | Kind::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.kind, Kind::Plain(text) if matches!(text.as_str(), "" | "~" | "null" | "Null" | "NULL"))
    }

    pub fn items(&self) -> &[Node] {
        if let Kind::List(items) = &self.kind { items } else { &[] }
    }

    /// A map's keys and values, with `<<` merges applied.
    pub fn entries(&self) -> Vec<(&Node, &Node)> {
        let Kind::Map(own) = &self.kind else { return Vec::new() };
        let (merges, mut entries): (Vec<_>, Vec<_>) =
            own.iter().map(|(key, value)| (key, value)).partition(|(key, _)| key.is_merge());
        for (_, merged) in merges {
            for entry in std::iter::once(merged).chain(merged.items()).flat_map(Node::entries) {
                if !entries.iter().any(|(key, _)| key.text() == entry.0.text()) {
                    entries.push(entry);
                }
            }
        }
        entries
    }

    /// The value of a key that the program knows, however its letters are cased.
    pub fn get(&self, name: &str) -> Option<&Node> {
        self.entries().into_iter().find(|(key, _)| crate::spelling::is_same_word(key.key(), name)).map(|(_, value)| value)
    }

    /// The parser admits only scalars as keys.
    pub fn key(&self) -> &str {
        self.text().unwrap_or_default()
    }

    fn is_merge(&self) -> bool {
        matches!(&self.kind, Kind::Plain(text) if text == "<<")
    }

    pub fn to_value(&self) -> Value {
        match &self.kind {
            Kind::Plain(_) if self.is_null() => Value::Null,
            Kind::Plain(text) => match text.as_str() {
                "true" | "True" | "TRUE" => Value::Bool(true),
                "false" | "False" | "FALSE" => Value::Bool(false),
                _ => text.parse().map_or_else(|_| text.as_str().into(), Value::Number),
            },
            Kind::Text(text) => text.as_str().into(),
            Kind::Js(source) => serde_json::json!({ JS: source }),
            Kind::List(items) => items.iter().map(Node::to_value).collect(),
            Kind::Map(_) => self.entries().into_iter().map(|(key, value)| (key.key(), value.to_value())).collect(),
        }
    }

    pub fn error(&self, message: impl fmt::Display) -> YamlError {
        YamlError { line: Some(self.line), message: message.to_string() }
    }
}

/// Whether `value` was written as `text`, which an id such as `4` is without being a string.
pub(crate) fn is_scalar(value: &Value, text: &str) -> bool {
    value == text || (!value.is_string() && text.parse::<Value>().is_ok_and(|parsed| parsed == *value))
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub(crate) struct YamlError {
    pub line: Option<usize>,
    pub message: String,
}

impl YamlError {
    pub fn in_file(self, file: impl fmt::Display) -> Problem {
        Problem { file: file.to_string(), line: self.line, message: self.message }
    }
}

impl serde::de::Error for YamlError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self { line: None, message: message.to_string() }
    }
}
