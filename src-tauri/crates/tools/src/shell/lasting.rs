//! The `bash` of the minimal preset: one shell that lasts.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::shell::{SHELL, Shell};
use weft_contracts::terminals::{TERMINALS, Terminals};
use weft_contracts::tool::{self, Call, Manner, TOOLS, ToolError, TypedTool};
use weft_kernel::Plugin;
use weft_protocol::ask::Approval;

use super::Ran;
use crate::escalation::Escalation;

const DESCRIPTION: &str = "Run a command in a bash shell that keeps its folder and variables between calls. It starts in the \
    workspace and has no stdin; put servers in the background with &. It is sandboxed: no network, and writes only in the \
    workspace and $TMPDIR. To go past that, the user is asked: give a justification and sandbox_permissions, a comma list of \
    network, port:N, folder:PATH, or unconfined.";

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    /// How long a command may run before it is interrupted.
    timeout_ms: u64,
    /// The start and the end of longer output are kept.
    max_output_chars: usize,
    /// What the model is told about the tool, in place of the usual text.
    description: Option<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self { timeout_ms: 300_000, max_output_chars: 16_000, description: None }
    }
}

pub(super) fn plugin() -> Plugin {
    let summary = "Gives the agent one bash shell that keeps its state between commands.";
    Plugin::new("tool-bash-persistent", summary, |ctx, config: Config| async move {
        tool::register(&ctx, Bash { config, shell: ctx.get(SHELL)?, terminals: ctx.get(TERMINALS)? })?;
        Ok(())
    })
    .inject(TOOLS)
    .inject(SHELL)
    .inject(TERMINALS)
}

#[derive(Deserialize, JsonSchema)]
struct Args {
    command: String,
    #[serde(flatten)]
    escalation: Escalation,
}

struct Bash {
    config: Config,
    shell: Arc<dyn Shell>,
    terminals: Arc<dyn Terminals>,
}

#[async_trait]
impl TypedTool for Bash {
    type Args = Args;
    type Output = Ran;
    const MANNER: Manner = Manner::WRITES.deadline(None);

    fn name(&self) -> &str {
        "bash"
    }

    fn description(&self) -> &str {
        self.config.description.as_deref().unwrap_or(DESCRIPTION)
    }

    async fn approval(&self, args: &Args, call: &Call) -> Result<Option<Approval>, ToolError> {
        super::approval(&*self.shell, call, &args.escalation, super::preview("bash", &args.command, None))
    }

    async fn run(&self, args: Args, call: &Call) -> Result<Ran, ToolError> {
        let timeout = Duration::from_millis(self.config.timeout_ms);
        let mut finished = self.terminals.run(call, &args.command, timeout, self.config.max_output_chars).await?;
        if finished.timed_out {
            finished
                .notes
                .insert(0, format!("Timed out after {timeout:?} and was interrupted. Put long work in the background with &."));
        }
        Ok(finished.into())
    }
}
