use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use weft_contracts::search::{GrepQuery, Search};
use weft_contracts::tool::{Call, Manner, Output, ToolError, TypedTool};

use super::searching::{scope, unreadable_note};

const MAX_CONTEXT: usize = 50;
const LINE_BYTES: usize = 500;

pub struct Grep {
    pub search: Arc<dyn Search>,
    pub limit: usize,
}

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    pattern: String,
    path: Option<PathBuf>,
    /// A file glob, such as `*.{c,h}`.
    include: Option<String>,
    /// Lines around each match.
    context: Option<usize>,
    ignore_case: Option<bool>,
    /// Include git-ignored files.
    ignored: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct Matches {
    matches: Vec<Line>,
    /// Matching lines: more than `matches` holds, if the list was cut.
    total: usize,
    #[serde(skip)]
    unreadable: usize,
    #[serde(skip)]
    has_context: bool,
}

#[derive(Serialize, JsonSchema)]
struct Line {
    path: Arc<str>,
    line: u64,
    text: String,
    /// True for a line that only stands near a match.
    context: bool,
}

impl Output for Matches {
    fn text(&self) -> String {
        let mut text = String::new();
        let mut previous: Option<&Line> = None;
        for line in &self.matches {
            match previous {
                Some(previous) if previous.path != line.path => text += &format!("\n\n{}", line.path),
                Some(previous) if self.has_context && previous.line + 1 < line.line => text += "\n--",
                Some(_) => {}
                None => text += &line.path,
            }
            text += &format!("\n{}{} {}", line.line, if line.context { '-' } else { ':' }, line.text);
            previous = Some(line);
        }
        let shown = self.matches.iter().filter(|line| !line.context).count();
        if self.total == 0 {
            text += "No lines match.";
        } else if self.total > shown {
            text += &format!("\n[The first {shown} of {} matches. Narrow the pattern, the path or `include`.]", self.total);
        }
        text + &unreadable_note(self.unreadable)
    }
}

#[async_trait]
impl TypedTool for Grep {
    type Args = Args;
    type Output = Matches;
    const MANNER: Manner = Manner::READS;

    fn name(&self) -> &str {
        "grep"
    }

    fn description(&self) -> &str {
        "Search the lines of a file or folder (default: the workspace) with a ripgrep regex."
    }

    async fn run(&self, args: Args, call: &Call) -> Result<Matches, ToolError> {
        let scope = scope(call, args.path, args.include, args.ignored, self.limit);
        let context = args.context.unwrap_or(0).min(MAX_CONTEXT);
        let query =
            GrepQuery { regex: args.pattern, ignore_case: args.ignore_case == Some(true), context, line_bytes: LINE_BYTES };
        let search = self.search.clone();
        let found = tokio::task::spawn_blocking(move || search.grep(&scope, &query)).await??;
        let matches = found.items.into_iter().flat_map(|file| {
            let path: Arc<str> = file.path.into();
            file.lines.into_iter().map(move |hit| Line {
                path: path.clone(),
                line: hit.number,
                text: hit.text,
                context: !hit.is_match,
            })
        });
        Ok(Matches { matches: matches.collect(), total: found.total, unreadable: found.unreadable, has_context: context > 0 })
    }
}
