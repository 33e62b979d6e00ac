//! The only files that a script can import, and the way back from a stack trace to what their author wrote.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use swc_sourcemap::SourceMap;

use super::last_expression::{self, RECEIVER};
use super::typescript;

/// By path, with `/` between folders.
pub type Files = BTreeMap<String, String>;

/// What QuickJS calls code that `eval` was given.
const PROGRAM: &str = "<input>";
const MOST_FRAMES: usize = 4;
const LONGEST_QUOTE: usize = 160;

#[derive(Default)]
pub struct Sources {
    files: Arc<Files>,
    maps: HashMap<String, SourceMap>,
}

impl Sources {
    pub fn shared(files: Arc<Files>) -> Self {
        Self { files, maps: HashMap::new() }
    }

    pub fn modules(files: impl IntoIterator<Item = (String, String)>) -> Self {
        Self::shared(Arc::new(files.into_iter().collect()))
    }

    /// The body of an async function. A Markdown fence around it is blanked, so that its lines keep their numbers.
    pub fn program(body: String) -> Self {
        let fenced = body.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```")?.split_once('\n'));
        let body = fenced.map(|(_, code)| format!("\n{code}")).unwrap_or(body);
        Self::modules([(PROGRAM.to_owned(), body)])
    }

    pub(super) fn resolve(&self, importer: &str, specifier: &str) -> Result<String, String> {
        let is_relative = specifier.starts_with("./") || specifier.starts_with("../");
        let from_prelude = importer.starts_with("weft:");
        if !is_relative && !from_prelude {
            return Err(format!("Cannot import '{specifier}': there are no packages or Node modules here, only relative files."));
        }
        let mut parts: Vec<&str> = if is_relative { importer.split('/').collect() } else { Vec::new() };
        parts.pop();
        for part in specifier.split('/').filter(|part| *part != ".") {
            if part == ".." && parts.last().is_some_and(|last| *last != "..") {
                parts.pop();
            } else {
                parts.push(part);
            }
        }
        let path = parts.join("/");
        // TypeScript has its users write `./name.js` for `./name.ts`.
        let stem = path.strip_suffix(".js").unwrap_or(&path);
        let guesses = [".ts", ".js", "/index.ts", "/index.js"].map(|ending| format!("{stem}{ending}"));
        let found = std::iter::once(path.clone()).chain(guesses).find(|guess| self.files.contains_key(guess));
        found.ok_or_else(|| format!("Cannot import '{specifier}': the plugin has no file {path}."))
    }

    pub(super) fn javascript(&mut self, path: &str) -> Result<String, String> {
        let source = self.files.get(path).ok_or_else(|| format!("There is no file {path}."))?;
        let source = source.strip_prefix('\u{feff}').unwrap_or(source);
        let converted = match path.rsplit('.').next() {
            Some(PROGRAM) => typescript::to_javascript(&format!("(async function({RECEIVER}){{{source}\n}})"), false),
            Some("ts" | "mts") => typescript::to_javascript(source, true),
            Some("js" | "mjs") => return Ok(source.to_owned()),
            Some("json") => return Ok(format!("export default {source}")),
            _ => return Ok(format!("export default {}", serde_json::Value::from(source))),
        };
        let javascript = converted.map_err(|error| {
            let place = error
                .line
                .map_or_else(|| format!("\n  in {}", path.replace(PROGRAM, "the program")), |line| self.quote(path, line));
            format!("SyntaxError: {}{place}", error.message)
        })?;
        self.maps.extend(javascript.map.map(|map| (path.to_owned(), map)));
        // Most programs end in a return, and need no second reading.
        let may_end_in_value =
            path == PROGRAM && !source.trim_end().lines().last().is_some_and(|line| line.starts_with("return "));
        Ok(if may_end_in_value { last_expression::hand_over(javascript.code) } else { javascript.code })
    }

    /// The frames of a stack trace that lie in these files, each with its line of source.
    pub(super) fn locate(&self, stack: &str) -> String {
        let mut places: Vec<(&str, usize)> = stack.lines().filter_map(|frame| self.place_of(frame)).collect();
        places.dedup();
        places.into_iter().take(MOST_FRAMES).map(|(path, line)| self.quote(path, line)).collect()
    }

    /// A frame is `at name (path:line:column)` or `at path:line:column`.
    fn place_of<'a>(&self, frame: &'a str) -> Option<(&'a str, usize)> {
        let frame = frame.trim().strip_prefix("at ")?;
        let place = frame.strip_suffix(')').and_then(|frame| frame.split_once(" (")).map_or(frame, |(_, place)| place);
        let mut parts = place.rsplitn(3, ':');
        let (column, line, path) = (parts.next()?.parse::<u32>().ok()?, parts.next()?.parse::<u32>().ok()?, parts.next()?);
        let line = match self.maps.get(path) {
            Some(map) => map.lookup_token(line.checked_sub(1)?, column)?.get_src_line() + 1,
            None => line,
        };
        self.files.contains_key(path).then_some((path, line as usize))
    }

    fn quote(&self, path: &str, line: usize) -> String {
        let source = self.files.get(path).map_or("", String::as_str);
        // An unclosed bracket is found only on the line that closes a program's wrapper.
        let line = line.clamp(1, source.lines().count().max(1));
        let text = source.lines().nth(line - 1).unwrap_or_default().trim();
        let place = if path == PROGRAM { format!("line {line}") } else { format!("{path}:{line}") };
        let shown = &text[..text.floor_char_boundary(LONGEST_QUOTE)];
        format!("\n  at {place}: {shown}{}", if shown.len() < text.len() { "…" } else { "" })
    }
}
