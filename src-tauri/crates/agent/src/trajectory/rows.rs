//! Folds events into rows, pairing each start with its end.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use weft_contracts::surface::Surface;
use weft_protocol::ask::{Answer, Ask, AskOpened};
use weft_protocol::card::Card;
use weft_protocol::event::{Event, Payload, Seq};
use weft_protocol::message::{AssistantMessage, CallStart, Message, text_of};
use weft_protocol::permission::Need;
use weft_protocol::session::TurnEnd;
use weft_protocol::trajectory::{TraceKind, TraceRow, TracedCall};

use super::excerpt;

#[derive(PartialEq, Eq, Hash)]
enum Open {
    Turn,
    Request,
    Summary,
    Call(String),
    Ask(String),
}

#[derive(Default)]
pub(super) struct Rows {
    rows: Vec<TraceRow>,
    /// Indexes into `rows`.
    open: HashMap<Open, usize>,
    /// The call that each open ask holds up.
    asking: HashMap<String, String>,
    turn: u32,
    step: u32,
    through: Seq,
    header: Seq,
    reply: Option<(Seq, Arc<AssistantMessage>)>,
    surface: Surface,
}

impl Rows {
    pub fn through(&self) -> Seq {
        self.through
    }

    pub fn all(&self) -> &[TraceRow] {
        &self.rows
    }

    pub fn changed_after(&self, after: Seq) -> Vec<TraceRow> {
        self.rows.iter().filter(|row| row.end_seq.unwrap_or(row.seq) > after).cloned().collect()
    }

    pub fn apply(&mut self, event: &Event) {
        self.through = event.seq;
        self.surface.apply(event);
        // A summary's reply is not an event of its own: the compaction's next event ends the request.
        if matches!(event.payload, Payload::SummaryRequest(_) | Payload::SurfaceReplace(_) | Payload::CompactionEnd(_)) {
            self.end(event, &Open::Summary);
        }
        match &event.payload {
            Payload::TurnStart(start) => {
                (self.turn, self.step) = (start.turn, 0);
                self.begin(event, Open::Turn, TraceKind::Turn, "");
            }
            Payload::TurnEnd(end) => self.end_turn(event, end),
            Payload::UserMessage(message) => {
                let kind = if message.source.is_some() { TraceKind::Context } else { TraceKind::User };
                self.instant(event, kind, message.source.as_deref().unwrap_or_default(), &text_of(&message.content));
            }
            Payload::RequestHeader(header) => {
                self.header = event.seq;
                self.instant(event, TraceKind::Header, &header.route.id(), &header.system);
            }
            Payload::RequestStart(_) => {
                // A request that is followed by another, with no reply between, failed.
                self.end(event, &Open::Request).into_iter().for_each(|row| row.failed = true);
                self.step += 1;
                let (model, size) =
                    (self.surface.header().map(|header| header.route.id()).unwrap_or_default(), self.surface.size());
                self.begin(event, Open::Request, TraceKind::Request, &model).context = Some(size);
            }
            Payload::AssistantMessage(reply) => self.end_request(event, reply),
            Payload::RequestRetry(retry) => {
                self.instant(event, TraceKind::Retry, &format!("{}/{}", retry.attempt, retry.of), &retry.failure.message)
                    .failed = true;
            }
            Payload::CallStart(call) => self.begin_call(event, call),
            Payload::ToolResult(result) => {
                let open = Open::Call(result.id.clone());
                if !self.open.contains_key(&open) {
                    let (id, name, parent) = (result.id.clone(), result.name.clone(), result.parent.clone());
                    self.begin_call(event, &CallStart { id, name, parent, arguments: None });
                }
                if let Some(row) = self.end(event, &open) {
                    row.result = excerpt(&text_of(&result.content));
                    row.failed = result.is_error || matches!(result.card, Some(Card::Exit { code, .. }) if code != Some(0));
                }
            }
            Payload::AskOpened(opened) => self.begin_ask(event, opened),
            Payload::AskAnswered(answered) => self.end_ask(event, &answered.id, &answered.answer),
            Payload::SurfaceReplace(replace) => {
                let text = replace.spans.first().map(|span| gist(&span.with)).unwrap_or_default();
                self.instant(event, TraceKind::Compaction, &replace.reason, &text).usage = replace.usage;
            }
            Payload::SummaryRequest(request) => {
                self.begin(event, Open::Summary, TraceKind::Summary, "").text = excerpt(&request.prompt);
            }
            Payload::TitleRequest(request) => {
                self.instant(event, TraceKind::Summary, "title", &request.prompt);
            }
            Payload::CompactionEnd(end) => {
                let row = self.instant(event, TraceKind::Compaction, "", &format!("{} → {}", end.before, end.after));
                (row.failed, row.result) = (end.problem.is_some(), excerpt(end.problem.as_deref().unwrap_or_default()));
            }
            Payload::Notice(notice) => {
                self.instant(event, TraceKind::Other, &notice.source, &notice.text).failed = notice.is_error
            }
            Payload::SessionStart(_) | Payload::CompactionStart(_) | Payload::QueueChanged(_) => {}
            other => {
                let kind = if other.name().starts_with("plugin/") { TraceKind::Plugin } else { TraceKind::Other };
                let data = serde_json::to_value(other).unwrap_or_default();
                self.instant(event, kind, other.name(), &in_short(&data["data"]));
            }
        }
    }

    fn instant(&mut self, event: &Event, kind: TraceKind, label: &str, text: &str) -> &mut TraceRow {
        let Self { turn, step, .. } = *self;
        let (label, text) = (label.to_owned(), excerpt(text));
        self.rows.push_mut(TraceRow {
            seq: event.seq,
            kind,
            turn,
            step,
            start: event.time,
            end: Some(event.time),
            label,
            text,
            ..TraceRow::default()
        })
    }

    fn begin(&mut self, event: &Event, open: Open, kind: TraceKind, label: &str) -> &mut TraceRow {
        self.open.insert(open, self.rows.len());
        let row = self.instant(event, kind, label, "");
        row.end = None;
        row
    }

    fn end(&mut self, event: &Event, open: &Open) -> Option<&mut TraceRow> {
        let row = &mut self.rows[self.open.remove(open)?];
        (row.end, row.end_seq) = (Some(event.time), Some(event.seq));
        Some(row)
    }

    fn depth_under(&self, call: &str) -> u32 {
        self.open.get(&Open::Call(call.to_owned())).map_or(0, |&at| self.rows[at].depth + 1)
    }

    fn end_turn(&mut self, event: &Event, end: &TurnEnd) {
        let failure = if let TurnEnd::Failed { failure } = end { Some(excerpt(&failure.message)) } else { None };
        for (_, at) in self.open.drain() {
            let row = &mut self.rows[at];
            (row.end, row.end_seq, row.failed) = (Some(event.time), Some(event.seq), failure.is_some());
            row.result = failure.clone().unwrap_or_default();
        }
    }

    fn end_request(&mut self, event: &Event, reply: &Arc<AssistantMessage>) {
        self.reply = Some((event.seq, reply.clone()));
        // An imported or forked history has replies whose requests were made elsewhere.
        if !self.open.contains_key(&Open::Request) {
            self.step += 1;
            self.begin(event, Open::Request, TraceKind::Request, &reply.model);
        }
        if let Some(row) = self.end(event, &Open::Request) {
            (row.result, row.first_token, row.usage) = (gist(&Message::Assistant(reply.clone())), reply.first_token, reply.usage);
        }
    }

    fn begin_call(&mut self, event: &Event, call: &CallStart) {
        let written =
            self.reply.as_ref().and_then(|(seq, reply)| Some((*seq, reply.calls.iter().find(|made| made.id == call.id)?)));
        let (arguments, text) = match (&call.arguments, written) {
            (Some(arguments), _) => (event.seq, in_short(arguments)),
            (None, Some((seq, made))) => {
                (seq, serde_json::from_str(&made.arguments).map_or_else(|_| made.arguments.clone(), |v| in_short(&v)))
            }
            (None, None) => (event.seq, String::new()),
        };
        let depth = call.parent.as_deref().map_or(0, |parent| self.depth_under(parent));
        let traced = TracedCall { id: call.id.clone(), arguments, header: self.header, waited: 0 };
        let row = self.begin(event, Open::Call(call.id.clone()), TraceKind::Tool, &call.name);
        (row.text, row.depth, row.call) = (excerpt(&text), depth, Some(traced));
    }

    fn begin_ask(&mut self, event: &Event, opened: &AskOpened) {
        let text = match &opened.ask {
            Ask::Approval(approval) => approval.needs.iter().map(Need::to_string).collect::<Vec<_>>().join(", "),
            Ask::Questions { questions } => questions.iter().map(|question| &*question.question).collect::<Vec<_>>().join(" "),
            Ask::Plan { plan } => plan.clone(),
        };
        self.asking.insert(opened.id.clone(), opened.call.clone());
        let depth = self.depth_under(&opened.call);
        let row = self.begin(event, Open::Ask(opened.id.clone()), TraceKind::Ask, &opened.tool);
        (row.text, row.depth) = (excerpt(&text), depth);
    }

    fn end_ask(&mut self, event: &Event, id: &str, answer: &Answer) {
        let Some(row) = self.end(event, &Open::Ask(id.to_owned())) else { return };
        row.result = excerpt(&in_short(&serde_json::to_value(answer).unwrap_or_default()));
        row.failed = matches!(answer, Answer::Deny { .. } | Answer::Unanswered);
        let waited = event.time.saturating_sub(row.start);
        let held_up = self.asking.remove(id).and_then(|call| self.open.get(&Open::Call(call)));
        if let Some(call) = held_up.and_then(|&at| self.rows[at].call.as_mut()) {
            call.waited += waited;
        }
    }
}

/// What a message says, or else which tools it calls.
pub(super) fn gist(message: &Message) -> String {
    excerpt(&match message {
        Message::User(message) => text_of(&message.content),
        Message::Tool(result) => text_of(&result.content),
        Message::Assistant(reply) if reply.text.trim().is_empty() => {
            reply.calls.iter().map(|call| &*call.name).collect::<Vec<_>>().join(", ")
        }
        Message::Assistant(reply) => reply.text.clone(),
    })
}

/// The values alone, which is what the eye looks for in a line of arguments.
fn in_short(value: &Value) -> String {
    let join = |values: &mut dyn Iterator<Item = &Value>| {
        values.take(12).map(in_short).filter(|text| !text.is_empty()).collect::<Vec<_>>().join(" · ")
    };
    match value {
        Value::Null | Value::Bool(_) => String::new(),
        Value::String(text) => excerpt(text),
        Value::Array(items) => join(&mut items.iter()),
        Value::Object(fields) => join(&mut fields.values()),
        Value::Number(number) => number.to_string(),
    }
}
