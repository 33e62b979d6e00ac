//! The `terminal_*` tools, for programs that need a conversation: REPLs and debuggers.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use weft_contracts::shell::{SHELL, Shell};
use weft_contracts::terminals::{TERMINALS, TerminalSignal, Terminals, Wait};
use weft_contracts::tool::{self, Call, Manner, NoArgs, Output, TOOLS, ToolError, TypedTool};
use weft_kernel::{NoConfig, Plugin};
use weft_protocol::ask::Approval;

use super::{preview, with_remarks};
use crate::escalation::Escalation;

const USUAL_WAIT: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// For a program that may well print nothing.
const GLANCE: Wait = Wait { text: None, limit: Duration::from_secs(2) };

pub(super) fn plugin() -> Plugin {
    let summary = "Lets the agent drive REPLs and debuggers in terminals that you can watch and type into.";
    Plugin::new("tool-terminal", summary, |ctx, _: NoConfig| async move {
        let terminals = ctx.get(TERMINALS)?;
        tool::register(&ctx, Open(terminals.clone(), ctx.get(SHELL)?))?;
        tool::register(&ctx, Send(terminals.clone()))?;
        tool::register(&ctx, Read(terminals.clone()))?;
        tool::register(&ctx, Signal(terminals.clone()))?;
        tool::register(&ctx, List(terminals.clone()))?;
        tool::register(&ctx, Close(terminals))?;
        Ok(())
    })
    .inject(TOOLS)
    .inject(SHELL)
    .inject(TERMINALS)
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Shown {
    id: String,
    output: String,
    exit_code: Option<i32>,
    notes: Vec<String>,
}

impl Output for Shown {
    fn text(&self) -> String {
        with_remarks(&self.output, [&state(&self.id, self.exit_code)].into_iter().chain(&self.notes))
    }
}

fn state(id: &str, exit_code: Option<i32>) -> String {
    exit_code.map_or_else(|| format!("{id} is running"), |code| format!("{id} ended with exit code {code}"))
}

async fn exchange(
    terminals: &dyn Terminals,
    call: &Call,
    id: String,
    text: Option<&str>,
    wait: Wait<'_>,
) -> Result<Shown, ToolError> {
    let screen = terminals.exchange(call, &id, text, wait).await?;
    Ok(Shown { id, output: screen.text, exit_code: screen.exit_code, notes: screen.notes })
}

#[derive(Deserialize, JsonSchema)]
struct Waiting {
    /// Return when this text appears, not when output pauses
    wait_for: Option<String>,
    timeout_ms: Option<f64>,
}

impl Waiting {
    fn wait(&self, usual: Duration) -> Wait<'_> {
        let usual = if self.wait_for.is_some() { USUAL_WAIT } else { usual };
        let limit = self.timeout_ms.map_or(usual, |asked| Duration::from_millis(asked as u64)).min(LONGEST_WAIT);
        Wait { text: self.wait_for.as_deref().filter(|text| !text.is_empty()), limit }
    }
}

#[derive(Deserialize, JsonSchema)]
struct OpenArgs {
    /// A bash prompt if absent
    command: Option<String>,
    workdir: Option<String>,
    #[serde(flatten)]
    waiting: Waiting,
    #[serde(flatten)]
    escalation: Escalation,
}

struct Open(Arc<dyn Terminals>, Arc<dyn Shell>);

#[async_trait]
impl TypedTool for Open {
    type Args = OpenArgs;
    type Output = Shown;
    const MANNER: Manner = Manner::WRITES.deadline(None);

    fn name(&self) -> &str {
        "terminal_open"
    }

    fn description(&self) -> &str {
        "Start an interactive program, such as a REPL or a debugger, in a sandboxed terminal that the user can also type into. \
         For anything that needs no input, use bash."
    }

    async fn approval(&self, args: &OpenArgs, call: &Call) -> Result<Option<Approval>, ToolError> {
        let preview = preview("bash", args.command.as_deref().unwrap_or("bash"), args.workdir.as_deref());
        super::approval(&*self.1, call, &args.escalation, preview)
    }

    async fn run(&self, args: OpenArgs, call: &Call) -> Result<Shown, ToolError> {
        let command = args.command.as_deref().filter(|command| !command.trim().is_empty());
        let id = self.0.open(call, command, args.workdir.as_deref()).await?;
        exchange(&*self.0, call, id, None, args.waiting.wait(GLANCE.limit)).await
    }
}

#[derive(Deserialize, JsonSchema)]
struct SendArgs {
    id: String,
    text: String,
    /// Press Enter after it (default true)
    submit: Option<bool>,
    #[serde(flatten)]
    waiting: Waiting,
}

struct Send(Arc<dyn Terminals>);

#[async_trait]
impl TypedTool for Send {
    type Args = SendArgs;
    type Output = Shown;
    const MANNER: Manner = Manner::WRITES.deadline(None);

    fn name(&self) -> &str {
        "terminal_send"
    }

    fn description(&self) -> &str {
        "Type into a terminal, and get what it prints in answer."
    }

    /// Input can run anything, so what was allowed once for opening the terminal does not cover it.
    async fn approval(&self, args: &SendArgs, call: &Call) -> Result<Option<Approval>, ToolError> {
        let needs = self.0.needs(call, &args.id)?;
        let reason = format!("Typing into {}, which was opened with this access.", args.id);
        Ok((!needs.is_empty()).then(|| Approval { needs, reason, preview: Some(preview("text", &args.text, None)) }))
    }

    async fn run(&self, args: SendArgs, call: &Call) -> Result<Shown, ToolError> {
        let presses_enter = args.submit != Some(false) && !args.text.ends_with(['\n', '\r']);
        let text = format!("{}{}", args.text, if presses_enter { "\r" } else { "" });
        exchange(&*self.0, call, args.id, Some(&text), args.waiting.wait(USUAL_WAIT)).await
    }
}

#[derive(Deserialize, JsonSchema)]
struct ReadArgs {
    id: String,
    #[serde(flatten)]
    waiting: Waiting,
}

struct Read(Arc<dyn Terminals>);

#[async_trait]
impl TypedTool for Read {
    type Args = ReadArgs;
    type Output = Shown;
    const MANNER: Manner = Manner::UPDATES.deadline(None);

    fn name(&self) -> &str {
        "terminal_read"
    }

    fn description(&self) -> &str {
        "Get what a terminal printed since you last looked, including what the user typed."
    }

    async fn run(&self, args: ReadArgs, call: &Call) -> Result<Shown, ToolError> {
        exchange(&*self.0, call, args.id, None, args.waiting.wait(Duration::ZERO)).await
    }
}

#[derive(Deserialize, JsonSchema)]
struct SignalArgs {
    id: String,
    signal: TerminalSignal,
}

struct Signal(Arc<dyn Terminals>);

#[async_trait]
impl TypedTool for Signal {
    type Args = SignalArgs;
    type Output = Shown;
    const MANNER: Manner = Manner::UPDATES;

    fn name(&self) -> &str {
        "terminal_signal"
    }

    fn description(&self) -> &str {
        "Signal what runs in a terminal's foreground. SIGINT is Ctrl-C."
    }

    async fn run(&self, args: SignalArgs, call: &Call) -> Result<Shown, ToolError> {
        self.0.signal(&call.agent, &args.id, args.signal)?;
        exchange(&*self.0, call, args.id, None, GLANCE).await
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Terminal {
    id: String,
    command: String,
    exit_code: Option<i32>,
}

#[derive(Serialize, JsonSchema)]
struct Listed {
    terminals: Vec<Terminal>,
}

impl Output for Listed {
    fn text(&self) -> String {
        let line = |terminal: &Terminal| format!("{}: {}", state(&terminal.id, terminal.exit_code), terminal.command);
        let lines: Vec<String> = self.terminals.iter().map(line).collect();
        if lines.is_empty() { "There are no terminals.".to_owned() } else { lines.join("\n") }
    }
}

struct List(Arc<dyn Terminals>);

#[async_trait]
impl TypedTool for List {
    type Args = NoArgs;
    type Output = Listed;
    const MANNER: Manner = Manner::READS;

    fn name(&self) -> &str {
        "terminal_list"
    }

    fn description(&self) -> &str {
        "List the open terminals."
    }

    async fn run(&self, _: NoArgs, call: &Call) -> Result<Listed, ToolError> {
        let terminals = self.0.list(&call.agent).into_iter();
        Ok(Listed {
            terminals: terminals.map(|open| Terminal { id: open.id, command: open.command, exit_code: open.exit_code }).collect(),
        })
    }
}

#[derive(Deserialize, JsonSchema)]
struct CloseArgs {
    id: String,
}

struct Close(Arc<dyn Terminals>);

#[async_trait]
impl TypedTool for Close {
    type Args = CloseArgs;
    type Output = String;
    const MANNER: Manner = Manner::UPDATES;

    fn name(&self) -> &str {
        "terminal_close"
    }

    fn description(&self) -> &str {
        "Close a terminal, ending all that runs in it."
    }

    async fn run(&self, args: CloseArgs, call: &Call) -> Result<String, ToolError> {
        self.0.close(&call.agent, &args.id).await?;
        Ok(format!("Closed {}.", args.id))
    }
}
