//! A reply as it arrives, whatever the protocol.

use std::borrow::Cow;
use std::collections::HashSet;

use serde::de::IgnoredAny;
use serde_json::Value;
use weft_contracts::llm::{OnProgress, Progress};
use weft_protocol::event::Millis;
use weft_protocol::message::{AssistantMessage, Finish, ToolCall, Usage};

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

#[derive(Default)]
pub struct PartialCall {
    index: Option<u64>,
    pub id: String,
    pub name: String,
    pub arguments: String,
}

/// Part of a call. Any field may be blank.
#[derive(Default)]
pub struct CallFragment<'a> {
    pub index: Option<u64>,
    pub id: &'a str,
    pub name: &'a str,
    pub arguments: &'a str,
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
        let at = self.call_continued_by(&fragment).unwrap_or_else(|| {
            self.size += CALL_WEIGHT;
            self.calls.push(PartialCall { index: fragment.index, ..PartialCall::default() });
            self.calls.len() - 1
        });
        let call = &mut self.calls[at];
        if call.id.is_empty() {
            call.id.push_str(fragment.id);
        }
        // A name comes once, or again with every fragment, or in pieces ahead of the arguments.
        if call.name.is_empty() || (call.name != fragment.name && call.arguments.is_empty()) {
            self.size += fragment.name.len();
            call.name.push_str(fragment.name);
        }
        if call.arguments == "{}" && fragment.arguments.starts_with('{') {
            call.arguments.clear();
        }
        self.size += fragment.arguments.len();
        call.arguments.push_str(fragment.arguments);
        at
    }

    fn call_continued_by(&self, fragment: &CallFragment<'_>) -> Option<usize> {
        let same_index = |call: &PartialCall| fragment.index.is_none() || call.index == fragment.index;
        let by_id = self.calls.iter().rposition(|call| same_index(call) && !fragment.id.is_empty() && call.id == fragment.id);
        let Some(at) = by_id.or_else(|| self.calls.iter().rposition(same_index)) else {
            // Some servers number only a call's first fragment, or only its later ones.
            let is_anonymous = fragment.name.is_empty() && fragment.id.is_empty();
            return self.calls.len().checked_sub(1).filter(|last| is_anonymous && self.calls[*last].index.is_none());
        };
        let call = &self.calls[at];
        if fragment.name.is_empty() || call.name.is_empty() {
            return Some(at);
        }
        let has_new_id = by_id.is_none() && !fragment.id.is_empty() && !call.id.is_empty();
        let begins_anew = fragment.arguments.trim_start().starts_with('{') || fragment.name != call.name;
        let is_head = fragment.arguments.is_empty() && by_id.is_none() && fragment.index.is_none();
        let is_whole = || call.arguments.trim_end().ends_with('}') && serde_json::from_str::<IgnoredAny>(&call.arguments).is_ok();
        let is_placeholder = call.arguments == "{}" && fragment.name == call.name && by_id.is_some();
        let opens_another = has_new_id || ((begins_anew || is_head) && !is_placeholder && is_whole());
        (!opens_another).then_some(at)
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
            let arguments = if call.arguments.trim().is_empty() { "{}".to_owned() } else { call.arguments };
            ToolCall { id, name: call.name, arguments }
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

impl PartialCall {
    fn is_blank(&self) -> bool {
        self.name.is_empty() && self.arguments.is_empty()
    }
}
