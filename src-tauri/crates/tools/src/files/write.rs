use std::path::PathBuf;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::tool::{Call, Manner, ToolError, TypedTool};
use weft_protocol::ask::Approval;

use super::change::{Change, ChangeKind, Changed, Editor};
use crate::escalation::Escalation;

pub struct Write(pub Editor);

#[derive(Clone, Deserialize, JsonSchema)]
pub struct Args {
    file_path: PathBuf,
    content: String,
    #[serde(flatten)]
    escalation: Escalation,
}

impl From<Args> for Change {
    fn from(args: Args) -> Self {
        Self { path: args.file_path, kind: ChangeKind::Write(args.content) }
    }
}

#[async_trait]
impl TypedTool for Write {
    type Args = Args;
    type Output = Changed;
    const MANNER: Manner = Manner::WRITES;

    fn name(&self) -> &str {
        "write"
    }

    fn description(&self) -> &str {
        "Create a file and its folders, or replace the whole of a file that you have read. Prefer edit for part of a file."
    }

    async fn approval(&self, args: &Args, call: &Call) -> Result<Option<Approval>, ToolError> {
        self.0.approval(call, args.clone().into(), &args.escalation).await
    }

    async fn run(&self, args: Args, call: &Call) -> Result<Changed, ToolError> {
        self.0.apply(call, args.into()).await
    }
}
