//! Runs a session's turns and chores, one at a time, on a task that lives only while there is work.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use tokio_util::sync::CancellationToken;
use weft_contracts::agent::Agent;
use weft_contracts::store::StoreError;
use weft_contracts::turn::{self, TURN_ENDED, Turn};
use weft_protocol::event::Payload;
use weft_protocol::message::{AssistantMessage, Finish, UserMessage};
use weft_protocol::request::{Failure, FailureKind};
use weft_protocol::session::{Delivery, QueueChanged, TurnEnd, TurnStart};

use super::inbox::{Inbox, Work};
use super::session::Session;

#[derive(Default)]
pub(super) struct Driver {
    pub inbox: Inbox,
    pub phase: Phase,
    /// Of the turn or chore under way.
    pub cancel: CancellationToken,
    pub last_end: Option<TurnEnd>,
}

#[derive(Default, Clone, Copy, PartialEq)]
pub(super) enum Phase {
    /// Plugins are still restoring their state.
    #[default]
    Opening,
    Open,
    Closing,
}

impl Session {
    /// Changes what waits, and starts on it if nothing runs.
    pub(super) fn with_driver<R>(&self, change: impl FnOnce(&mut Driver) -> R) -> R {
        let mut driver = self.driver.lock();
        let result = change(&mut driver);
        let starts = driver.phase == Phase::Open && !self.is_running() && driver.inbox.has_work();
        if starts {
            self.running.send_replace(true);
            driver.cancel = self.services.unloading.child_token();
            self.services.tasks.spawn(self.shared().drive());
        }
        // A message that starts a turn is about to be logged as itself.
        let waiting = driver.inbox.texts(|_| true);
        if !(starts && waiting.len() == 1)
            && waiting != self.journal.lock().waiting
            && let Err(error) = self.append(vec![QueueChanged { waiting }.into()])
        {
            log::error!("a queued message was not saved: {error}");
        }
        drop(driver);
        self.services.bus.stale("active", None);
        result
    }

    async fn drive(self: Arc<Self>) {
        while let Some((work, cancel)) = self.next_work() {
            match work {
                Work::Turn { by_human } => self.run_turn(by_human, cancel).await,
                Work::Chore(chore) => {
                    if AssertUnwindSafe(chore(cancel)).catch_unwind().await.is_err() {
                        log::error!("work between turns panicked");
                    }
                }
            }
        }
        self.services.bus.stale("active", None);
    }

    fn next_work(&self) -> Option<(Work, CancellationToken)> {
        let mut driver = self.driver.lock();
        let may_run = driver.phase == Phase::Open && !self.services.unloading.is_cancelled();
        let Some(work) = may_run.then(|| driver.inbox.next_work()).flatten() else {
            self.running.send_replace(false);
            return None;
        };
        driver.cancel = self.services.unloading.child_token();
        Some((work, driver.cancel.clone()))
    }

    async fn run_turn(self: &Arc<Self>, by_human: bool, cancel: CancellationToken) {
        let turn = Turn { agent: self.clone(), number: self.journal.lock().turns + 1, by_human, cancel };
        let running = AssertUnwindSafe(self.start_turn(turn.clone())).catch_unwind();
        let end = match turn.cancel.run_until_cancelled(running).await {
            _ if turn.cancel.is_cancelled() => TurnEnd::Stopped,
            Some(Ok(Ok(()))) => TurnEnd::Completed,
            Some(Ok(Err(failure))) => TurnEnd::Failed { failure },
            _ => TurnEnd::Failed { failure: Failure::new(FailureKind::Other, "A plugin crashed during this turn. Try again.") },
        };
        let end = self.end_turn(&end).map_or_else(|error| TurnEnd::Failed { failure: error.into() }, |()| end);
        {
            let mut driver = self.driver.lock();
            if matches!(end, TurnEnd::Failed { .. }) {
                driver.inbox.pause();
            }
            driver.last_end = Some(end.clone());
        }
        for error in TURN_ENDED.run(self.ctx(), (turn, end)).await.err().unwrap_or_default() {
            log::error!("a listener failed at the end of a turn: {error}");
        }
    }

    async fn start_turn(&self, turn: Turn) -> Result<(), Failure> {
        let mut opening = self.journal.lock().repairs();
        opening.push(TurnStart { turn: turn.number }.into());
        self.append(opening)?;
        self.composer.forget();
        self.services.agent_loop.run(turn, self).await
    }

    fn end_turn(&self, end: &TurnEnd) -> Result<(), StoreError> {
        let mut closing = {
            let mut journal = self.journal.lock();
            let mut closing = journal.close_calls("The turn was stopped before this call began.");
            if *end == TurnEnd::Stopped && !journal.draft.trim().is_empty() {
                let (text, model) = (std::mem::take(&mut journal.draft), journal.settings.model.clone().unwrap_or_default());
                closing.push(AssistantMessage { text, model, finish: Finish::Stopped, ..AssistantMessage::default() }.into());
            }
            closing
        };
        closing.push(end.clone().into());
        self.append(closing)?;
        self.journal.lock().writer.as_mut().map_or(Ok(()), |writer| writer.sync())
    }
}

impl turn::Inbox for Session {
    fn deliver(&self, context: Vec<UserMessage>) -> Result<(), StoreError> {
        let mut driver = self.driver.lock();
        let mut payloads: Vec<Payload> = context.into_iter().chain(driver.inbox.due().cloned()).map(Payload::from).collect();
        if payloads.is_empty() {
            return Ok(());
        }
        let waiting = driver.inbox.texts(|delivery| delivery == Delivery::Queue);
        if waiting != self.journal.lock().waiting {
            payloads.push(QueueChanged { waiting }.into());
        }
        self.append(payloads)?;
        driver.inbox.remove_due();
        self.services.bus.stale("active", None);
        Ok(())
    }

    fn is_steered(&self) -> bool {
        self.driver.lock().inbox.is_steered()
    }
}
