use std::collections::{HashMap, HashSet};

use saphyr_parser::{Event, Parser, ScalarStyle, Span, StrInput};

use super::{Kind, Node, YamlError};

const MAX_DEPTH: usize = 64;

/// Counts each use of an anchor in full, so that a small file cannot expand without bound.
const MAX_VALUES: usize = 200_000;

/// Reads one document. An empty file is null.
pub(crate) fn parse(text: &str) -> Result<Node, YamlError> {
    let text = text.trim_start_matches('\u{feff}');
    let mut builder =
        Builder { parser: Parser::new_from_str(text), lines: text.lines().collect(), anchors: HashMap::new(), values: 0 };
    let mut root = Node { line: 1, last_line: 0, column: 0, is_block: false, kind: Kind::Plain(String::new()) };
    loop {
        match builder.next()? {
            (Event::StreamEnd, _) => return Ok(root),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, span) => match builder.node(event, span, 0)? {
                node if node.is_null() => {}
                node if root.is_null() => root = node,
                node => return Err(node.error("a second document starts here. Remove the `---` above it.")),
            },
        }
    }
}

struct Builder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    lines: Vec<&'a str>,
    anchors: HashMap<usize, (Node, usize)>,
    values: usize,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), YamlError> {
        self.parser.next().unwrap_or(Ok((Event::StreamEnd, Span::default()))).map_err(|error| {
            let line = error.marker().line().clamp(1, self.lines.len().max(1));
            let mut nearby = [line, line + 1, line - 1].into_iter();
            let culprit = nearby.find_map(|line| Some((line, cure_for(self.lines.get(line.checked_sub(1)?)?)?)));
            let (line, cure) = culprit.unwrap_or((line, "Check the indentation, brackets and quotes here and just above."));
            YamlError { line: Some(line), message: format!("this is not valid YAML ({}). {cure}", error.info()) }
        })
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Node, YamlError> {
        let (line, column) = (span.start.line(), span.start.col());
        let mut node = Node { line, last_line: line, column, is_block: false, kind: Kind::Plain(String::new()) };
        let values_before = self.values;
        self.values += 1;
        if depth > MAX_DEPTH || self.values > MAX_VALUES {
            return Err(node.error(format!("the file nests more than {MAX_DEPTH} deep or holds more than {MAX_VALUES} values.")));
        }
        let (anchor, tag) = match event {
            Event::Alias(anchor) => {
                let (target, values) = self.anchors.get(&anchor).ok_or_else(|| node.error("this alias refers to itself."))?;
                self.values += values;
                return Ok(Node { kind: target.kind.clone(), ..node });
            }
            Event::Scalar(text, style, anchor, tag) => {
                node.last_line = self.last_line_of(span, style);
                let text = text.into_owned();
                let suffix = tag.as_ref().map(|tag| tag.suffix.as_str());
                let is_known = matches!(suffix, Some("js" | "str" | "int" | "float" | "bool" | "null"));
                node.kind = match (suffix, style) {
                    (Some("js"), _) => Kind::Js(text),
                    (Some("int" | "float" | "bool" | "null"), _) | (None, ScalarStyle::Plain) => Kind::Plain(text),
                    _ => Kind::Text(text),
                };
                (anchor, tag.filter(|_| !is_known))
            }
            Event::SequenceStart(anchor, tag) => {
                node.kind = Kind::List(self.children(&mut node, depth)?);
                (anchor, tag)
            }
            Event::MappingStart(anchor, tag) => {
                node.kind = Kind::Map(pair_up(self.children(&mut node, depth)?)?);
                (anchor, tag)
            }
            _ => return Err(node.error("the file ends too early.")),
        };
        if let Some(tag) = tag {
            return Err(node.error(format!("the tag `!!{}` is not supported here. Write the plain value.", tag.suffix)));
        }
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), self.values - values_before));
        }
        Ok(node)
    }

    fn children(&mut self, parent: &mut Node, depth: usize) -> Result<Vec<Node>, YamlError> {
        let mut children: Vec<Node> = Vec::new();
        loop {
            let (event, span) = self.next()?;
            if matches!(event, Event::SequenceEnd | Event::MappingEnd) {
                // Only a closing bracket takes up room.
                parent.is_block = span.is_empty() && !children.is_empty();
                parent.last_line = children.last().filter(|_| parent.is_block).map_or(span.start.line(), |last| last.last_line);
                return Ok(children);
            }
            children.push(self.node(event, span, depth + 1)?);
        }
    }

    /// A block scalar's span runs on through the blank lines after it, up to the next token.
    fn last_line_of(&self, span: Span, style: ScalarStyle) -> usize {
        if !matches!(style, ScalarStyle::Literal | ScalarStyle::Folded) {
            return span.end.line();
        }
        let has_text = |line: &usize| {
            let width = if *line == span.end.line() { span.end.col() } else { usize::MAX };
            self.lines.get(line - 1).is_some_and(|text| text.chars().take(width).any(|letter| !letter.is_whitespace()))
        };
        (span.start.line()..=span.end.line()).rev().find(has_text).unwrap_or(span.start.line())
    }
}

/// For the mistakes that cannot be seen by looking at the line.
fn cure_for(line: &str) -> Option<&'static str> {
    if line.trim_start_matches(' ').starts_with('\t') {
        Some("Indent with spaces, not tabs.")
    } else if line.starts_with("```") {
        Some("Remove the lines of backticks, which came along from a Markdown page.")
    } else if line.contains(['\u{a0}', '\u{3000}']) {
        Some("Retype the spaces on this line: it has a no-break or full-width one.")
    } else {
        (line.contains('：') && !line.contains(':')).then_some("Use `:` in place of the full-width `：`.")
    }
}

fn pair_up(nodes: Vec<Node>) -> Result<Vec<(Node, Node)>, YamlError> {
    let (mut nodes, mut entries, mut seen) = (nodes.into_iter(), Vec::new(), HashSet::new());
    while let (Some(key), Some(value)) = (nodes.next(), nodes.next()) {
        let name =
            key.text().ok_or_else(|| key.error("a key must be plain text. Put quotes around a value that starts with `{{`."))?;
        if let Some(cure) = cure_for(name) {
            return Err(key.error(format!("`{}` cannot be a key. {cure}", name.trim())));
        }
        if !seen.insert(name.to_owned()) {
            return Err(key.error(format!("`{name}` appears twice. Keep one of the two.")));
        }
        entries.push((key, value));
    }
    Ok(entries)
}
