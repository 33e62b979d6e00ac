use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::files::Files;
use weft_contracts::tool::{Call, Manner, ToolError, TypedTool};

use super::excerpt::{Bounds, Excerpt, excerpt};

/// A program computes on what it reads and may write it back, so it gets whole lines and the whole file, or an error.
const FOR_PROGRAMS: Bounds = Bounds { first: 1, lines: usize::MAX, line_bytes: 2 * PROGRAM_BYTES, bytes: 2 * PROGRAM_BYTES };
const PROGRAM_BYTES: usize = 8 << 20;

pub struct Read {
    pub files: Arc<dyn Files>,
    pub bounds: Bounds,
}

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    file_path: PathBuf,
    /// First line, from 1.
    offset: Option<usize>,
    /// How many lines.
    limit: Option<usize>,
}

#[async_trait]
impl TypedTool for Read {
    type Args = Args;
    type Output = Excerpt;
    const MANNER: Manner = Manner::READS;

    fn name(&self) -> &str {
        "read"
    }

    fn description(&self) -> &str {
        "Read a text file as numbered lines. A long file comes in parts. Paths may be relative to the workspace."
    }

    async fn run(&self, args: Args, call: &Call) -> Result<Excerpt, ToolError> {
        let usual = if call.parent.is_some() { FOR_PROGRAMS } else { self.bounds };
        let lines = args.limit.filter(|&limit| limit > 0).unwrap_or(usual.lines).max(1);
        let bounds = Bounds { first: args.offset.unwrap_or(1).max(1), lines, ..usual };
        let excerpt = excerpt(&*self.files, call, &args.file_path, bounds).await?;
        let is_cut = excerpt.total_lines != Some(excerpt.last_line) && excerpt.last_line + 1 - excerpt.first_line < lines;
        if call.parent.is_some() && (is_cut || excerpt.content.len() > PROGRAM_BYTES) {
            return Err(ToolError::new(format!(
                "{} is too long for one read ({} MB at most). Read it in parts with offset and limit, or use a command.",
                args.file_path.display(),
                PROGRAM_BYTES >> 20
            )));
        }
        Ok(excerpt)
    }
}
