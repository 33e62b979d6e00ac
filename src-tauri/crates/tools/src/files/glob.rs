use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use weft_contracts::search::Search;
use weft_contracts::tool::{Call, Manner, Output, ToolError, TypedTool};

use super::searching::{scope, unreadable_note};

pub struct Glob {
    pub search: Arc<dyn Search>,
    pub limit: usize,
}

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// Such as `*.rs` (any depth) or `src/**/*.{ts,tsx}`.
    pattern: String,
    path: Option<PathBuf>,
    /// Include git-ignored files.
    ignored: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct Paths {
    paths: Vec<String>,
    /// More than `paths` holds, if the list was cut.
    total: usize,
    #[serde(skip)]
    unreadable: usize,
}

impl Output for Paths {
    fn text(&self) -> String {
        let mut text = if self.total == 0 { "No files match.".to_owned() } else { self.paths.join("\n") };
        if self.total > self.paths.len() {
            text += &format!("\n[The newest {} of {} files. Narrow the pattern or the path.]", self.paths.len(), self.total);
        }
        text + &unreadable_note(self.unreadable)
    }
}

#[async_trait]
impl TypedTool for Glob {
    type Args = Args;
    type Output = Paths;
    const MANNER: Manner = Manner::READS;

    fn name(&self) -> &str {
        "glob"
    }

    fn description(&self) -> &str {
        "Find files by name under a folder (default: the workspace), newest first."
    }

    async fn run(&self, args: Args, call: &Call) -> Result<Paths, ToolError> {
        let scope = scope(call, args.path, Some(args.pattern), args.ignored, self.limit);
        let search = self.search.clone();
        let found = tokio::task::spawn_blocking(move || search.glob(&scope)).await??;
        Ok(Paths { paths: found.items, total: found.total, unreadable: found.unreadable })
    }
}
