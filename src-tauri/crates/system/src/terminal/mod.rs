//! Programs on pseudo-terminals: the row `terminals`.

mod interactive;
mod lasting;
mod pty;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use interactive::Terminal;
use nix::sys::signal::Signal;
use parking_lot::Mutex;
use weft_contracts::agent::{AGENTS, AgentRef, Agents, root_of};
use weft_contracts::api::API;
use weft_contracts::bus::{BUS, Bus};
use weft_contracts::secrets::{SECRETS, Secrets};
use weft_contracts::shell::{Finished, ShellError};
use weft_contracts::terminals::{Screen, TERMINALS, TerminalSignal, Terminals, Wait};
use weft_contracts::tool::Call;
use weft_kernel::{NoConfig, Plugin};
use weft_protocol::permission::{Need, Permission};
use weft_protocol::terminal::{CloseTerminal, ListTerminals, ReadTerminal, ResizeTerminal, TerminalSummary, WriteTerminal};

use crate::process::{LAUNCHER, Launcher};
use crate::shell::{left_running, working_folder};

const MOST_OPEN: usize = 8;

pub(crate) fn plugin() -> Plugin {
    Plugin::new("terminals", "Runs interactive programs and lasting shells in the sandbox.", |ctx, _: NoConfig| async move {
        let (launcher, agents, bus, secrets) = (ctx.get(LAUNCHER)?, ctx.get(AGENTS)?, ctx.get(BUS)?, ctx.get(SECRETS)?);
        let (desk, api) = (Arc::new(Desk { launcher, agents, bus, secrets }), ctx.get(API)?);
        api.handle(&ctx, &desk, |desk, ListTerminals { session }| async move {
            Ok(desk.agents.get(&session).map(|agent| desk.list(&agent)).unwrap_or_default())
        })?;
        api.handle(&ctx, &desk, |desk, ReadTerminal { session, id, from }| async move {
            let terminal = find(&desk.agent(&session, &id)?, &id)?;
            let mut output = terminal.read_for_user(from).await;
            desk.secrets.redact(&mut output.text);
            Ok(output)
        })?;
        api.handle(&ctx, &desk, |desk, WriteTerminal { session, id, text }| async move {
            Ok(find(&desk.agent(&session, &id)?, &id)?.type_in(&text).await?)
        })?;
        api.handle(&ctx, &desk, |desk, ResizeTerminal { session, id, rows, columns }| async move {
            Ok(find(&desk.agent(&session, &id)?, &id)?.resize(rows, columns)?)
        })?;
        api.handle(&ctx, &desk, |desk, CloseTerminal { session, id }| async move {
            Ok(desk.close(&desk.agent(&session, &id)?, &id).await?)
        })?;
        ctx.provide(TERMINALS, desk)?;
        Ok(())
    })
    .inject(AGENTS)
    .inject(API)
    .inject(BUS)
    .inject(SECRETS)
    .inject(LAUNCHER)
    .provides(TERMINALS)
}

/// In the top-level session's slots, so its terminals end when it closes.
#[derive(Default)]
struct List {
    terminals: Mutex<Vec<Arc<Terminal>>>,
    count: AtomicUsize,
}

impl Drop for List {
    fn drop(&mut self) {
        self.terminals.lock().iter().for_each(|terminal| terminal.stop.cancel());
    }
}

fn list_of(agent: &AgentRef) -> Arc<List> {
    root_of(agent).slots().get()
}

fn find(agent: &AgentRef, id: &str) -> Result<Arc<Terminal>, ShellError> {
    list_of(agent)
        .terminals
        .lock()
        .iter()
        .find(|terminal| terminal.id == id)
        .cloned()
        .ok_or_else(|| ShellError::NoTerminal(id.to_owned()))
}

struct Desk {
    launcher: Arc<Launcher>,
    agents: Arc<dyn Agents>,
    bus: Arc<Bus>,
    secrets: Arc<dyn Secrets>,
}

impl Desk {
    fn agent(&self, session: &str, terminal: &str) -> Result<AgentRef, ShellError> {
        self.agents.get(session).ok_or_else(|| ShellError::NoTerminal(terminal.to_owned()))
    }
}

#[async_trait]
impl Terminals for Desk {
    async fn run(&self, call: &Call, text: &str, timeout: Duration, output_limit: usize) -> Result<Finished, ShellError> {
        let command = lasting::Command { text, timeout, output_limit };
        call.agent.slots().get::<lasting::Slot>().run(&self.launcher, &*self.secrets, call, command).await
    }

    async fn open(&self, call: &Call, command: Option<&str>, workdir: Option<&str>) -> Result<String, ShellError> {
        let (list, rules) = (list_of(&call.agent), self.launcher.book.rules(&call.policy));
        {
            let mut terminals = list.terminals.lock();
            if terminals.len() >= MOST_OPEN {
                let ended = terminals.iter().position(|terminal| terminal.summary().exit_code.is_some());
                terminals.remove(ended.ok_or(ShellError::TooManyTerminals(MOST_OPEN))?);
            }
        }
        let (id, cwd) = (format!("term-{}", list.count.fetch_add(1, Ordering::Relaxed) + 1), working_folder(&rules, workdir)?);
        let (terminal, running) = Terminal::open(&self.launcher, rules, id.clone(), command, cwd).await?;
        list.terminals.lock().push(terminal);
        let (root, bus) = (root_of(&call.agent), self.bus.clone());
        let (session, open) = (root.id().clone(), left_running(&call.agent));
        bus.stale("terminals", Some(&session));
        tokio::spawn(async move {
            running.await;
            bus.stale("terminals", Some(&session));
            drop(open);
        });
        Ok(id)
    }

    async fn exchange(&self, call: &Call, id: &str, text: Option<&str>, wait: Wait<'_>) -> Result<Screen, ShellError> {
        find(&call.agent, id)?.exchange(text, wait).await
    }

    fn signal(&self, agent: &AgentRef, id: &str, signal: TerminalSignal) -> Result<(), ShellError> {
        let signal = match signal {
            TerminalSignal::Interrupt => Signal::SIGINT,
            TerminalSignal::Terminate => Signal::SIGTERM,
            TerminalSignal::Kill => Signal::SIGKILL,
            TerminalSignal::HangUp => Signal::SIGHUP,
            TerminalSignal::Suspend => Signal::SIGTSTP,
        };
        let sent = find(agent, id)?.pty.signal_foreground(signal);
        sent.map_err(|_| ShellError::Terminal { id: id.to_owned(), cause: "nothing runs in its foreground" })
    }

    fn list(&self, agent: &AgentRef) -> Vec<TerminalSummary> {
        let mut summaries: Vec<_> = list_of(agent).terminals.lock().iter().map(|terminal| terminal.summary()).collect();
        summaries.iter_mut().for_each(|summary| self.secrets.redact(&mut summary.command));
        summaries
    }

    async fn close(&self, agent: &AgentRef, id: &str) -> Result<(), ShellError> {
        find(agent, id)?.close().await;
        list_of(agent).terminals.lock().retain(|terminal| terminal.id != id);
        self.bus.stale("terminals", Some(root_of(agent).id()));
        Ok(())
    }

    fn needs(&self, call: &Call, id: &str) -> Result<Vec<Need>, ShellError> {
        let rules = find(&call.agent, id)?.rules.clone();
        if !rules.is_confined() {
            return Ok(vec![Need::Unconfined]);
        }
        let mut needs: Vec<Need> = rules.policy.grants.iter().filter(|need| need.shapes_sandbox()).cloned().collect();
        if rules.policy.permission > call.policy.permission && call.policy.permission == Permission::ReadOnly {
            needs.push(Need::Folder { path: rules.policy.workspace.clone() });
        }
        Ok(needs)
    }
}
