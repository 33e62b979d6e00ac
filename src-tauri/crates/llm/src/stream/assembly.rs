//! A reply as it arrives, whatever the protocol.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::Value;
use weft_contracts::llm::{OnProgress, Progress};
use weft_protocol::event::Millis;
use weft_protocol::message::{AssistantMessage, Finish, ToolCall, Usage};

use super::calls::{self, CallFragment, PartialCall};
use super::surrogates;

/// What each call counts towards the bound on a reply's size, so that it also bounds their number.
const CALL_WEIGHT: usize = 4096;

#[derive(Default)]
pub struct Assembly {
    pub text: String,
    pub reasoning: String,
    pub calls: Vec<PartialCall>,
    pub usage: Option<Usage>,
    pub replay: Option<Value>,
    /// The server has said why the reply ended. Usage may still follow.
    pub finish: Option<Finish>,
    /// The protocol's closing marker has come.
    pub is_closed: bool,
    /// It came as events, not as one body.
    pub streamed: bool,
    /// The bytes of content so far, hidden ones included.
    pub size: usize,
    /// Its strings hold stand-ins for halves of characters.
    pub(super) has_halves: bool,
    /// `size` when the server first said that the reply had ended.
    size_at_end: Option<usize>,
    first_token: Option<Millis>,
    shown: Shown,
}

#[derive(Default)]
struct Shown {
    text: usize,
    reasoning: usize,
    calls: usize,
}

impl Assembly {
    pub fn push_text(&mut self, text: &str) {
        self.size += text.len();
        self.text.push_str(text);
    }

    pub fn push_reasoning(&mut self, text: &str) {
        self.size += text.len();
        self.reasoning.push_str(text);
    }

    pub fn end(&mut self, finish: Finish) {
        // A repeated ending must not hide that the limit was hit.
        self.finish = self.finish.filter(|earlier| *earlier == Finish::Length).or(Some(finish));
        self.size_at_end.get_or_insert(self.size);
    }

    /// Whether nothing has been added since the server first said that the reply had ended.
    pub fn has_surely_ended(&self) -> bool {
        self.is_closed || self.size_at_end == Some(self.size)
    }

    /// Whether it has surely ended, and with more than thoughts.
    pub fn has_answered(&self) -> bool {
        self.has_surely_ended() && !(self.text.is_empty() && self.calls.is_empty())
    }

    /// Adds the fragment to its call, or starts one, and gives that call's place.
    pub fn push_call(&mut self, fragment: CallFragment<'_>) -> usize {
        if let Some(at) = self.calls.iter().position(|call| call.is_repeated_by(&fragment)) {
            return at;
        }
        let at = calls::continued_by(&self.calls, &fragment).unwrap_or_else(|| {
            self.size += CALL_WEIGHT;
            self.calls.push(PartialCall::new(fragment.index));
            self.calls.len() - 1
        });
        self.size += self.calls[at].add(&fragment);
        at
    }

    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.reasoning.trim().is_empty() && self.calls.iter().all(PartialCall::is_blank)
    }

    /// Reports what has come since the last time.
    pub fn show(&mut self, progress: &mut OnProgress<'_>) {
        if self.size > 0 && self.first_token.is_none() {
            self.first_token = Some(weft_contracts::store::now());
        }
        if let Some(new) = unshown(&self.reasoning, &mut self.shown.reasoning, self.has_halves) {
            progress(Progress::Reasoning(&new));
        }
        if let Some(new) = unshown(&self.text, &mut self.shown.text, self.has_halves) {
            progress(Progress::Text(&new));
        }
        while let Some(call) = self.calls.get(self.shown.calls).filter(|call| !call.name.is_empty()) {
            progress(Progress::Call(&call.name));
            self.shown.calls += 1;
        }
    }

    /// Turns the first `end` bytes of the text into reasoning, and drops the `gap` after them. Both were shown already.
    pub fn reread_as_reasoning(&mut self, end: usize, gap: usize) {
        self.reasoning = self.text[..end].trim().to_owned();
        self.text = self.text[end + gap..].trim_start().to_owned();
        (self.shown.reasoning, self.shown.text) = (self.reasoning.len(), self.text.len());
    }

    /// A call whose id is missing, or is among `used_ids`, gets a new one.
    pub fn into_message(mut self, model: String, used_ids: &mut HashSet<String>) -> AssistantMessage {
        if self.has_halves {
            let texts = self.calls.iter_mut().map(|call| &mut call.arguments).chain([&mut self.text, &mut self.reasoning]);
            texts.for_each(|text| *text = surrogates::join(text));
            self.replay = self.replay.and_then(|replay| surrogates::join(&replay.to_string()).parse().ok());
        }
        let finish = self.finish.unwrap_or_default();
        // No arguments mean `{}`, but not when the limit fell before they began.
        if let Some(last) = self.calls.last_mut().filter(|last| finish == Finish::Length && last.arguments.trim().is_empty()) {
            last.arguments = "{".to_owned();
        }
        let calls = self.calls.into_iter().filter(|call| !call.is_blank()).map(|call| {
            let mut id = call.id;
            while id.trim().is_empty() || !used_ids.insert(id.clone()) {
                id = "call_".chars().chain(std::iter::repeat_with(fastrand::alphanumeric).take(16)).collect();
            }
            ToolCall { id, name: call.name, arguments: calls::plain_arguments(call.arguments) }
        });
        AssistantMessage {
            calls: calls.collect(),
            text: self.text,
            reasoning: self.reasoning,
            model,
            replay: self.replay,
            usage: self.usage,
            finish,
            first_token: self.first_token,
        }
    }
}

/// The text after `shown`, which it moves on.
fn unshown<'a>(text: &'a str, shown: &mut usize, has_halves: bool) -> Option<Cow<'a, str>> {
    let new = text.get(*shown..)?;
    let new = if has_halves { surrogates::settled(new) } else { new };
    *shown += new.len();
    (!new.is_empty()).then(|| if has_halves { surrogates::join(new).into() } else { new.into() })
}
