//! `bash`, and `pwsh` in its place on Windows.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::prompt::CONTEXT;
use weft_contracts::shell::{Dialect, Finished, SHELL, Script, Shell};
use weft_contracts::tool::{self, Call, Manner, TOOLS, ToolError, TypedTool};
use weft_kernel::Plugin;
use weft_protocol::ask::Approval;

use super::Ran;
use super::environment::Environment;
use crate::escalation::Escalation;

const DESCRIPTION: &str = "Run a command in a new sandboxed shell, with no stdin. To go past the sandbox, the user is asked: give \
    a justification and sandbox_permissions, a comma list of network, port:N, folder:PATH, or unconfined.";

/// A program filters output itself, and none of it reaches the model.
const PROGRAM_OUTPUT_BYTES: usize = 2 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    /// Whether a command may run on as a background job.
    enable_run_in_background: bool,
    /// How long a command may run, unless the agent asks for another limit.
    timeout_ms: u64,
    /// The longest limit that the agent may ask for.
    max_timeout_ms: u64,
    /// The start and the end of longer output are kept.
    max_output_bytes: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self { enable_run_in_background: true, timeout_ms: 120_000, max_timeout_ms: 600_000, max_output_bytes: 30_000 }
    }
}

pub(super) fn plugin(dialect: Dialect) -> Plugin {
    let (name, summary) = match dialect {
        Dialect::Bash => ("bash", "Lets the agent run bash commands in the sandbox."),
        Dialect::PowerShell => ("pwsh", "Lets the agent run PowerShell commands."),
    };
    Plugin::new(format!("tool-{name}"), summary, move |ctx, config: Config| async move {
        ctx.get(CONTEXT)?.register(&ctx, "environment", Arc::new(Environment))?;
        tool::register(&ctx, Bash { name, dialect, config, shell: ctx.get(SHELL)? })?;
        Ok(())
    })
    .inject(TOOLS)
    .inject(CONTEXT)
    .inject(SHELL)
}

#[derive(Deserialize, JsonSchema)]
struct Args {
    command: String,
    /// A few words for the user
    #[expect(dead_code, reason = "the window reads it from the call")]
    description: Option<String>,
    #[serde(rename = "timeoutMs")]
    timeout_ms: Option<f64>,
    workdir: Option<String>,
    /// For servers and long work: returns a job id
    run_in_background: Option<bool>,
    #[serde(flatten)]
    escalation: Escalation,
}

struct Bash {
    name: &'static str,
    dialect: Dialect,
    config: Config,
    shell: Arc<dyn Shell>,
}

#[async_trait]
impl TypedTool for Bash {
    type Args = Args;
    type Output = Ran;
    const MANNER: Manner = Manner::WRITES.deadline(None);

    fn name(&self) -> &str {
        self.name
    }

    fn description(&self) -> &str {
        DESCRIPTION
    }

    async fn approval(&self, args: &Args, call: &Call) -> Result<Option<Approval>, ToolError> {
        let language = if self.dialect == Dialect::Bash { "bash" } else { "powershell" };
        super::approval(&*self.shell, call, &args.escalation, super::preview(language, &args.command, args.workdir.as_deref()))
    }

    async fn run(&self, args: Args, call: &Call) -> Result<Ran, ToolError> {
        let in_background = args.run_in_background == Some(true);
        let output_limit =
            if call.parent.is_some() && !in_background { PROGRAM_OUTPUT_BYTES } else { self.config.max_output_bytes };
        let script = Script { dialect: self.dialect, text: &args.command, workdir: args.workdir.as_deref(), output_limit };
        if in_background {
            if !self.config.enable_run_in_background {
                return Err(ToolError::new("This preset has no background jobs. Call it again without run_in_background."));
            }
            let job = self.shell.start(call, script).await?;
            let notes = vec![format!("Started job {job}. You are told when it ends; job_output reads it.")];
            return Ok(Finished { job: Some(job), notes, ..Finished::default() }.into());
        }
        let asked = args.timeout_ms.filter(|asked| *asked >= 1.0).map_or(self.config.timeout_ms, |asked| asked as u64);
        let timeout = Duration::from_millis(asked.min(self.config.max_timeout_ms));
        let mut finished = self.shell.run(call, script, timeout).await?;
        if finished.timed_out {
            let most = self.config.max_timeout_ms;
            finished.notes.push(format!(
                "Timed out after {timeout:?} and was stopped. Raise timeoutMs (to {most} at most), or use run_in_background."
            ));
        }
        finished.notes.extend(finished.job.as_ref().map(|job| format!("What it left running is job {job}.")));
        Ok(finished.into())
    }
}
