//! Lines for the user that the model does not see.

use weft_contracts::agent::AgentRef;
use weft_protocol::event::Payload;
use weft_protocol::session::Notice;

pub(crate) fn inform(agent: &AgentRef, source: &str, text: impl Into<String>) {
    record(agent, Notice { source: source.to_owned(), text: text.into(), is_error: false });
}

pub(crate) fn warn(agent: &AgentRef, source: &str, text: impl Into<String>) {
    record(agent, Notice { source: source.to_owned(), text: text.into(), is_error: true });
}

/// For an event that the work can go on without. A log that cannot be written fails the turn at its next step.
pub(crate) fn record(agent: &AgentRef, event: impl Into<Payload>) {
    if let Err(error) = agent.append(vec![event.into()]) {
        log::warn!("an event of session {} was not logged: {error}", agent.id());
    }
}
