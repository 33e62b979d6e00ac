use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::files::Files;
use weft_contracts::tool::{Call, Manner, ToolError, TypedTool};

use super::excerpt::{Bounds, Excerpt, excerpt};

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
        let lines = args.limit.filter(|&limit| limit > 0).unwrap_or(self.bounds.lines).max(1);
        let bounds = Bounds { first: args.offset.unwrap_or(1).max(1), lines, ..self.bounds };
        excerpt(&*self.files, call, &args.file_path, bounds).await
    }
}
