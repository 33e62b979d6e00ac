//! The tools that run commands.

mod bash;
mod environment;
mod jobs;
mod lasting;
mod terminals;

use schemars::JsonSchema;
use serde::Serialize;
use weft_contracts::shell::{Dialect, Finished, Shell};
use weft_contracts::tool::{Call, Output, ToolError};
use weft_kernel::Plugin;
use weft_protocol::ask::Approval;
use weft_protocol::card::Card;
use weft_protocol::permission::Need;

use crate::escalation::Escalation;

pub(crate) fn plugins() -> Vec<Plugin> {
    vec![bash::plugin(Dialect::Bash), bash::plugin(Dialect::PowerShell), jobs::plugin(), lasting::plugin(), terminals::plugin()]
}

/// One card for what the model asked for or, where no sandbox could hold the command, for running without one.
fn approval(shell: &dyn Shell, call: &Call, escalation: &Escalation, preview: Card) -> Result<Option<Approval>, ToolError> {
    let needs = escalation.needs(&call.policy, |folder| shell.folder(&call.policy, folder))?;
    let mut granted = call.policy.clone();
    granted.grants.extend(needs.iter().cloned());
    if shell.lacks(&granted).is_none() {
        return Ok(escalation.approval(needs, Some(preview)));
    }
    let reason = "No sandbox can confine this command on this machine. `weft doctor` says why.".to_owned();
    Ok(Some(Approval { needs: vec![Need::Unconfined], reason, preview: Some(preview) }))
}

/// All that decides what runs.
fn preview(language: &str, command: &str, workdir: Option<&str>) -> Card {
    let text = workdir.map_or_else(|| command.to_owned(), |folder| format!("# in {folder:?}\n{command}"));
    Card::Code { language: language.to_owned(), text }
}

/// Output, and then each remark in brackets on a line of its own.
fn with_remarks<'a>(output: &str, remarks: impl IntoIterator<Item = &'a String>) -> String {
    let output = Some(output.trim_end().to_owned()).filter(|output| !output.is_empty());
    let lines: Vec<String> = output.into_iter().chain(remarks.into_iter().map(|remark| format!("[{remark}]"))).collect();
    if lines.is_empty() { "(no output)".to_owned() } else { lines.join("\n") }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Ran {
    /// stdout and stderr together.
    output: String,
    exit_code: Option<i32>,
    timed_out: bool,
    job_id: Option<String>,
    notes: Vec<String>,
}

impl From<Finished> for Ran {
    fn from(Finished { output, code, timed_out, notes, job }: Finished) -> Self {
        Self { output, exit_code: code, timed_out, job_id: job, notes }
    }
}

impl Output for Ran {
    fn text(&self) -> String {
        let exit = self.exit_code.filter(|code| *code != 0).map(|code| format!("exit code {code}"));
        with_remarks(&self.output, exit.iter().chain(&self.notes))
    }

    fn card(&self) -> Option<Card> {
        let is_job = self.exit_code.is_none() && self.job_id.is_some();
        (!is_job).then_some(Card::Exit { code: self.exit_code, timed_out: self.timed_out })
    }
}
