//! What a session has yet to do, and in which order.

use std::collections::VecDeque;

use weft_contracts::agent::Chore;
use weft_protocol::message::{Part, UserMessage, text_of};
use weft_protocol::session::{Delivery, Queued};

#[derive(Default)]
pub(super) struct Inbox {
    waiting: Vec<Queued>,
    chores: VecDeque<Chore>,
    last_id: u64,
    /// After a stop or a failure, what waits does not run until it is asked for anew.
    paused: bool,
    retry: bool,
}

pub(super) enum Work {
    Chore(Chore),
    Turn { by_human: bool },
}

impl Inbox {
    pub fn push(&mut self, message: UserMessage, delivery: Delivery) {
        let is_request = delivery == Delivery::Queue || (delivery == Delivery::Steer && message.source.is_none());
        self.paused &= !is_request;
        self.last_id += 1;
        self.waiting.push(Queued { id: self.last_id, message, delivery });
    }

    pub fn push_chore(&mut self, chore: Chore) {
        self.chores.push_back(chore);
    }

    pub fn retry(&mut self) {
        (self.retry, self.paused) = (true, false);
    }

    pub fn pause(&mut self) {
        (self.retry, self.paused) = (false, true);
    }

    /// Whether the message was still waiting.
    pub fn edit(&mut self, id: u64, content: Option<Vec<Part>>, delivery: Delivery) -> bool {
        let Some(at) = self.waiting.iter().position(|queued| queued.id == id) else { return false };
        match content {
            Some(content) => {
                self.waiting[at].message.content = content;
                self.waiting[at].delivery = delivery;
                self.paused &= delivery != Delivery::Steer;
            }
            None => drop(self.waiting.remove(at)),
        }
        true
    }

    pub fn has_work(&self) -> bool {
        let wants_turn = self.retry || self.waiting.iter().any(|queued| queued.delivery != Delivery::Quiet);
        !self.chores.is_empty() || (wants_turn && !self.paused)
    }

    pub fn next_work(&mut self) -> Option<Work> {
        if !self.has_work() {
            return None;
        }
        if let Some(chore) = self.chores.pop_front() {
            return Some(Work::Chore(chore));
        }
        let retry = std::mem::take(&mut self.retry);
        if !retry && !self.is_steered() {
            // A person's message goes before one that a plugin queued, such as a goal's next round.
            let queued = self.waiting.iter_mut().filter(|queued| queued.delivery == Delivery::Queue);
            queued.min_by_key(|queued| queued.message.source.is_some())?.delivery = Delivery::Steer;
        }
        Some(Work::Turn { by_human: retry || self.due().any(|message| message.source.is_none()) })
    }

    pub fn is_steered(&self) -> bool {
        self.waiting.iter().any(|queued| queued.delivery == Delivery::Steer)
    }

    /// The messages for the next request.
    pub fn due(&self) -> impl Iterator<Item = &UserMessage> {
        self.waiting.iter().filter(|queued| queued.delivery != Delivery::Queue).map(|queued| &queued.message)
    }

    pub fn remove_due(&mut self) {
        self.waiting.retain(|queued| queued.delivery == Delivery::Queue);
    }

    /// What the user wrote and can still edit.
    pub fn by_human(&self) -> impl Iterator<Item = &Queued> {
        self.waiting.iter().filter(|queued| queued.message.source.is_none())
    }

    pub fn texts(&self, keep: impl Fn(Delivery) -> bool) -> Vec<String> {
        self.by_human().filter(|queued| keep(queued.delivery)).map(|queued| text_of(&queued.message.content)).collect()
    }
}
