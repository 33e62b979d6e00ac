//! A session's log, and the state that follows from it.

use std::sync::Arc;

use weft_contracts::secrets::Secrets;
use weft_contracts::store::{LogWriter, StoreError};
use weft_contracts::surface::Surface;
use weft_protocol::event::{Event, Payload};
use weft_protocol::message::{Part, ToolResult};
use weft_protocol::permission::{Need, Permission};
use weft_protocol::session::{Notice, QueueChanged, SessionSettings, TurnEnd};

#[derive(Default)]
pub(super) struct Journal {
    /// Absent for a sketch, and once the session is closed.
    pub writer: Option<Box<dyn LogWriter>>,
    pub surface: Arc<Surface>,
    pub settings: SessionSettings,
    pub grants: Vec<Need>,
    pub turns: u32,
    /// What has streamed of the reply under way, which is kept if the turn is stopped.
    pub draft: String,
    /// The texts of the latest `session/queue`.
    pub waiting: Vec<String>,
    in_turn: bool,
}

impl Journal {
    pub fn append(&mut self, payloads: Vec<Payload>) -> Result<Vec<Event>, StoreError> {
        let closed = || StoreError::Storage("The session is closed. Send a message to open it again.".to_owned());
        let events = self.writer.as_mut().ok_or_else(closed)?.append(payloads)?;
        events.iter().for_each(|event| self.apply(event));
        Ok(events)
    }

    pub fn apply(&mut self, event: &Event) {
        match &event.payload {
            Payload::SessionSettings(settings) => {
                if settings.permission < self.settings.permission {
                    self.grants.clear();
                }
                self.settings = SessionSettings::clone(settings);
            }
            Payload::Granted(granted) => self.grants.extend_from_slice(&granted.needs),
            Payload::QueueChanged(queue) => self.waiting.clone_from(&queue.waiting),
            Payload::TurnStart(start) => (self.turns, self.in_turn) = (start.turn, true),
            Payload::TurnEnd(_) => (self.in_turn, self.draft) = (false, String::new()),
            Payload::AssistantMessage(_) | Payload::RequestRetry(_) | Payload::RequestStart(_) => self.draft = String::new(),
            _ => {}
        }
        Arc::make_mut(&mut self.surface).apply(event);
    }

    pub fn permission(&self) -> Permission {
        if self.settings.plan { Permission::ReadOnly } else { self.settings.permission }
    }

    /// A result for each call that has none, since providers refuse a history that leaves one open.
    pub fn close_calls(&self, why: &str) -> Vec<Payload> {
        let content = vec![Part::Text(why.to_owned())];
        let calls = self.surface.open_calls().into_iter();
        calls
            .map(|call| {
                ToolResult { id: call.id, name: call.name, content: content.clone(), is_error: true, ..ToolResult::default() }
                    .into()
            })
            .collect()
    }

    /// What to log so that a session whose process died, or whose disk was full, is whole again.
    pub fn repairs(&self) -> Vec<Payload> {
        let mut repairs = self.close_calls(
            "Weft stopped before this call's result was saved. It may have run, in whole or in part: check before you repeat it.",
        );
        repairs.extend(self.in_turn.then(|| TurnEnd::Interrupted.into()));
        repairs
    }

    /// Gives the user back what was still queued when the session was last closed.
    pub fn unsent(&self) -> Vec<Payload> {
        let notice = |text| Notice {
            source: "queue".to_owned(),
            text: format!("This queued message was not sent:\n\n{text}"),
            is_error: false,
        };
        let mut notices: Vec<Payload> = self.waiting.iter().map(|text| notice(text).into()).collect();
        notices.extend((!notices.is_empty()).then(|| QueueChanged { waiting: Vec::new() }.into()));
        notices
    }
}

/// Takes known secrets out of an event of any type, which keeps them out of the log, the model's history and the window at once.
pub(super) fn redacted(payload: Payload, secrets: &dyn Secrets) -> Payload {
    let mut json = Vec::with_capacity(1024);
    let Some(json) = payload.encode(&mut json).ok().and_then(|()| String::from_utf8(json).ok()) else { return payload };
    let mut clean = json.clone();
    secrets.redact(&mut clean);
    if clean == json {
        return payload;
    }
    match Payload::decode(payload.name(), clean.as_bytes()) {
        // A stand-in key that is also a word of the event's own structure is no secret.
        Ok(Payload::Unknown { .. }) | Err(_) => payload,
        Ok(clean) => clean,
    }
}
