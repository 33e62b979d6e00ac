//! The background children that an agent waits to hear from.

use std::collections::BTreeMap;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use weft_contracts::agent::AgentRef;
use weft_contracts::spill::head_and_tail;
use weft_protocol::message::{Finish, Message, UserMessage};
use weft_protocol::session::{Delivery, TurnEnd};

const SOURCE: &str = "subagent";
const MAX_ANSWER_BYTES: usize = 50_000;

/// By the id that the model knows each by.
#[derive(Default)]
pub(super) struct Awaited(pub watch::Sender<BTreeMap<String, Child>>);

pub(super) struct Child {
    pub label: String,
    /// Stops an outside agent, which has no session here.
    pub outside: Option<CancellationToken>,
}

pub(crate) fn awaits_children(agent: &AgentRef) -> bool {
    !agent.slots().get::<Awaited>().0.borrow().is_empty()
}

pub(super) fn expect(parent: &AgentRef, id: &str, child: Child) {
    parent.slots().get::<Awaited>().0.send_modify(|awaited| drop(awaited.insert(id.to_owned(), child)));
}

pub(super) fn forget(parent: &AgentRef, id: &str) -> Option<Child> {
    let mut forgotten = None;
    parent.slots().get::<Awaited>().0.send_modify(|awaited| forgotten = awaited.remove(id));
    forgotten
}

/// The child's label, while its parent waits for it.
pub(super) fn label(parent: &AgentRef, id: &str) -> Option<String> {
    parent.slots().get::<Awaited>().0.borrow().get(id).map(|child| child.label.clone())
}

/// Wakes the parent with news of a child that it waits for.
pub(super) fn tell(parent: &AgentRef, id: &str, verb: &str, text: &str) {
    let Some(label) = label(parent, id) else { return };
    let text = match head_and_tail(text, MAX_ANSWER_BYTES / 2, MAX_ANSWER_BYTES / 2) {
        Some((head, tail)) => format!("{head}\n[The middle was left out.]\n{tail}"),
        None => text.to_owned(),
    };
    parent.send(UserMessage::injected(SOURCE, format!("Subagent \"{label}\" ({id}) {verb}:\n\n{text}")), Delivery::Steer);
}

/// The parent is woken first, so that it never looks both idle and free of children with an answer on its way.
pub(super) fn settle(parent: &AgentRef, id: &str, answer: Result<String, String>) {
    match answer {
        Ok(text) => tell(parent, id, "finished", &text),
        Err(cause) => tell(parent, id, "did not finish", &cause),
    }
    forget(parent, id);
}

pub(super) fn turn_ended(child: &AgentRef, end: &TurnEnd) {
    // Its own children will wake it, and it answers after that.
    let is_waiting = *end == TurnEnd::Completed && awaits_children(child);
    if let Some(parent) = child.parent().filter(|parent| !is_waiting && label(parent, child.id()).is_some()) {
        settle(parent, child.id(), answer(child, Some(end)));
    }
}

pub(super) fn stopped(agent: &AgentRef) {
    let awaited = agent.slots().get::<Awaited>();
    let outside: Vec<_> = awaited.0.borrow().values().filter_map(|child| child.outside.clone()).collect();
    outside.iter().for_each(CancellationToken::cancel);
    if !agent.is_running() {
        turn_ended(agent, &TurnEnd::Stopped);
    }
}

/// Waits for the child, and for the children that it left in the background.
pub(super) async fn finished(child: &AgentRef) -> Result<String, String> {
    let mut awaited = child.slots().get::<Awaited>().0.subscribe();
    loop {
        let end = child.idle().await;
        let has_children = !awaited.borrow_and_update().is_empty();
        if end != Some(TurnEnd::Completed) || !(has_children || child.is_running()) {
            return answer(child, end.as_ref());
        }
        if !child.is_running() && awaited.changed().await.is_err() {
            return answer(child, None);
        }
    }
}

fn answer(child: &AgentRef, end: Option<&TurnEnd>) -> Result<String, String> {
    match end {
        Some(TurnEnd::Completed) => Ok(match child.surface().messages().last() {
            Some(Message::Assistant(reply)) if reply.finish == Finish::Length => {
                format!("{}\n[The model's output limit cut this answer off.]", reply.text)
            }
            Some(Message::Assistant(reply)) if !reply.text.trim().is_empty() => reply.text.clone(),
            _ => "It ended without a word.".to_owned(),
        }),
        Some(TurnEnd::Failed { failure }) => Err(format!("It failed. {failure}")),
        _ => Err("It was stopped. Do not start it again unless the user asks.".to_owned()),
    }
}
