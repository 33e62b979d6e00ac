//! Changing a document's value while keeping the text of all that stays the same.

use serde::de::Error;
use serde_json::Value;

use super::{Kind, Node, YamlError, parse};

/// A value as a document of its own.
pub(crate) fn emit(value: &Value) -> Result<String, YamlError> {
    serde_yaml::to_string(value).map_err(YamlError::custom)
}

/// The text of a document whose value is `wanted`, as close to `text` as can be. The result is read back before it is given.
pub(crate) fn rewrite(text: &str, wanted: &Value) -> Result<String, YamlError> {
    let root = parse(text)?;
    if root.to_value() == *wanted {
        return Ok(text.to_owned());
    }
    let body = text.trim_start_matches('\u{feff}');
    let editor = Editor { lines: body.lines().collect() };
    let (first, last) =
        if root.is_null() { (editor.lines.len() + 1, editor.lines.len()) } else { (editor.start(&root).0, root.last_line) };
    let middle = if editor.is_editable(&root, wanted) { editor.block(&root, wanted)? } else { indented(wanted, 0)? };
    let lines = [editor.copy(1, first - 1), middle, editor.copy(last + 1, editor.lines.len())].concat();
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let result = format!("{}{}{newline}", &text[..text.len() - body.len()], lines.join(newline));
    if parse(&result).is_ok_and(|root| root.to_value() == *wanted) {
        return Ok(result);
    }
    Err(YamlError::custom(
        "this change cannot be made without disturbing other values, as with anchors. Make it in the file itself.",
    ))
}

struct Editor<'a> {
    lines: Vec<&'a str>,
}

/// An entry of a map or an item of a list.
struct Member<'a> {
    key: Option<&'a Node>,
    value: &'a Node,
    /// Where the comments above it begin.
    lead: usize,
    /// The line of its key or dash.
    head: usize,
}

impl Editor<'_> {
    fn copy(&self, first: usize, last: usize) -> Vec<String> {
        self.lines.iter().take(last).skip(first - 1).map(ToString::to_string).collect()
    }

    fn dash_line(&self, item: &Node) -> usize {
        let is_dash = |line: &usize| self.lines.get(line - 1).is_some_and(|text| text.trim_start().starts_with('-'));
        (1..=item.line).rev().find(is_dash).unwrap_or(item.line)
    }

    /// The line and column of a block's first key or dash.
    fn start(&self, node: &Node) -> (usize, usize) {
        match &node.kind {
            Kind::Map(entries) if node.is_block => (entries[0].0.line, entries[0].0.column),
            Kind::List(items) if node.is_block => {
                let line = self.dash_line(&items[0]);
                (line, self.lines[line - 1].bytes().take_while(|byte| *byte == b' ').count())
            }
            _ => (node.line, node.column),
        }
    }

    fn is_editable(&self, node: &Node, wanted: &Value) -> bool {
        let is_nested_list = |item: &Node| item.is_block && matches!(item.kind, Kind::List(_));
        node.is_block
            && match (&node.kind, wanted) {
                (Kind::Map(_), Value::Object(map)) => !map.is_empty(),
                (Kind::List(items), Value::Array(list)) => !list.is_empty() && !items.iter().any(is_nested_list),
                _ => false,
            }
    }

    fn members<'n>(&self, node: &'n Node) -> Vec<Member<'n>> {
        let mut lead = self.start(node).0;
        let mut member = |key: Option<&'n Node>, value: &'n Node| {
            let head = key.map_or_else(|| self.dash_line(value), |key| key.line);
            Member { key, value, head, lead: std::mem::replace(&mut lead, value.last_line + 1) }
        };
        match &node.kind {
            Kind::Map(entries) => entries.iter().map(|(key, value)| member(Some(key), value)).collect(),
            _ => node.items().iter().map(|item| member(None, item)).collect(),
        }
    }

    /// The lines that take the place of a block's. A dash before its first key becomes a space: the caller puts it back.
    fn block(&self, node: &Node, wanted: &Value) -> Result<Vec<String>, YamlError> {
        let (first_line, indent) = self.start(node);
        let mut members = self.members(node);
        let mut lines = Vec::new();
        let keep = |member: &Member, value: &Value, lines: &mut Vec<String>| -> Result<(), YamlError> {
            let mut kept = self.member(member, value, indent)?;
            if let Some(line) = kept.first_mut().filter(|_| member.head == first_line) {
                *line = format!("{:indent$}{}", "", line.chars().skip(indent).collect::<String>());
            }
            lines.extend(self.copy(member.lead, member.head - 1).into_iter().chain(kept));
            Ok(())
        };
        if let Value::Object(map) = wanted {
            for member in &members {
                match member.key.and_then(|key| map.get(key.key())) {
                    Some(value) => keep(member, value, &mut lines)?,
                    None if member.key.is_some_and(Node::is_merge) => keep(member, &member.value.to_value(), &mut lines)?,
                    None => lines.extend(self.copy(member.lead, member.head - 1)),
                }
            }
            let current = node.to_value();
            for (key, value) in map {
                let is_own = members.iter().any(|member| member.key.is_some_and(|own| own.key() == key));
                if !is_own && current.get(key) != Some(value) {
                    lines.extend(indented(&serde_json::json!({ key: value }), indent)?);
                }
            }
            return Ok(lines);
        }
        let is_spaced = members.iter().skip(1).any(|member| self.lines[member.lead - 1].trim().is_empty());
        let mut current: Vec<Value> = node.items().iter().map(Node::to_value).collect();
        for value in wanted.as_array().into_iter().flatten() {
            let is_same = |old: &Value| old == value || old.get("id").is_some_and(|id| value.get("id") == Some(id));
            if let Some(index) = current.iter().position(is_same) {
                current.remove(index);
                keep(&members.remove(index), value, &mut lines)?;
            } else {
                lines.extend((is_spaced && !lines.is_empty()).then(String::new));
                lines.extend(indented(&serde_json::json!([value]), indent)?);
            }
        }
        Ok(lines)
    }

    /// A member's lines from its key or dash on.
    fn member(&self, member: &Member, wanted: &Value, indent: usize) -> Result<Vec<String>, YamlError> {
        let Member { key, value, head, .. } = *member;
        if value.to_value() == *wanted {
            return Ok(self.copy(head, value.last_line));
        }
        if self.is_editable(value, wanted) {
            let (start, column) = self.start(value);
            let mut lines = [self.copy(head, start - 1), self.block(value, wanted)?].concat();
            if start == head
                && let Some(first) = lines.first_mut()
            {
                let rest = if first.len() - first.trim_start().len() >= column { &first[column..] } else { first.trim_start() };
                *first = self.lines[head - 1].chars().take(column).chain(rest.chars()).collect();
            }
            return Ok(lines);
        }
        let whole = key.map_or_else(|| serde_json::json!([wanted]), |key| serde_json::json!({ key.key(): wanted }));
        let mut lines = indented(&whole, indent)?;
        if let Some(first) = lines.first_mut() {
            first.push_str(self.comment_of(member, indent));
        }
        Ok(lines)
    }

    /// The comment that ends a member's first line: the first `#` that can be cut off without changing the value.
    fn comment_of(&self, member: &Member, indent: usize) -> &str {
        let line = self.lines[member.head - 1];
        let rest = self.copy(member.head + 1, member.value.last_line).join("\n");
        let value_of = |line: &str| {
            let line: String = line.chars().skip(indent).collect();
            parse(&format!("{:indent$}{line}\n{rest}", "")).ok().map(|node| node.to_value())
        };
        let mut cuts = line.match_indices(" #").map(|(at, _)| line[..at].trim_end().len());
        cuts.find(|at| value_of(&line[..*at]) == value_of(line)).map_or("", |at| &line[at..])
    }
}

fn indented(value: &Value, indent: usize) -> Result<Vec<String>, YamlError> {
    // As a block, text that ends in a blank line would take in the blank lines that follow it in the file.
    let text = match value {
        Value::Object(map) if ends_blank(value) => {
            map.iter().map(|(key, value)| format!("{}: {value}\n", Value::from(&**key))).collect()
        }
        Value::Array(items) if ends_blank(value) => items.iter().map(|item| format!("- {item}\n")).collect(),
        _ => emit(value)?,
    };
    Ok(text.lines().map(|line| if line.is_empty() { String::new() } else { format!("{:indent$}{line}", "") }).collect())
}

fn ends_blank(value: &Value) -> bool {
    match value {
        Value::String(text) => text == "\n" || text.ends_with("\n\n"),
        Value::Array(items) => items.iter().any(ends_blank),
        Value::Object(map) => map.values().any(ends_blank),
        _ => false,
    }
}
