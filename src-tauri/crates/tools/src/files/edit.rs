use std::path::PathBuf;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::tool::{Call, Manner, ToolError, TypedTool};
use weft_protocol::ask::Approval;

use super::change::{Change, ChangeKind, Changed, Editor};
use crate::escalation::Escalation;

pub struct Edit(pub Editor);

#[derive(Clone, Deserialize, JsonSchema)]
pub struct Args {
    file_path: PathBuf,
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
    #[serde(flatten)]
    escalation: Escalation,
}

impl From<Args> for Change {
    fn from(args: Args) -> Self {
        let kind = ChangeKind::Replace { old: args.old_string, new: args.new_string, all: args.replace_all == Some(true) };
        Self { path: args.file_path, kind }
    }
}

#[async_trait]
impl TypedTool for Edit {
    type Args = Args;
    type Output = Changed;
    const MANNER: Manner = Manner::WRITES;

    fn name(&self) -> &str {
        "edit"
    }

    fn description(&self) -> &str {
        "Replace exact text in a file. old_string must occur once, unless replace_all. Keep its indentation; leave out line numbers."
    }

    async fn approval(&self, args: &Args, call: &Call) -> Result<Option<Approval>, ToolError> {
        self.0.approval(call, args.clone().into(), &args.escalation).await
    }

    async fn run(&self, args: Args, call: &Call) -> Result<Changed, ToolError> {
        self.0.apply(call, args.into()).await
    }
}
