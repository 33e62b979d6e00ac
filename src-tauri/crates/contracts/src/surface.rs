//! The model's current history, derived from the log one event at a time.

use std::collections::HashMap;
use std::sync::Arc;

use weft_protocol::context::ContextSize;
use weft_protocol::event::{Event, Payload, Seq};
use weft_protocol::message::{Message, Part, Span, ToolCall, UserMessage};
use weft_protocol::request::RequestHeader;

/// Tokens that an image is taken to cost.
const IMAGE_TOKENS: u64 = 1500;

#[derive(Debug, Clone, Default)]
pub struct Surface {
    messages: Vec<Message>,
    seqs: Vec<Seq>,
    header: Option<Arc<RequestHeader>>,
    /// The latest message of each source.
    injected: HashMap<String, Arc<UserMessage>>,
    size: ContextSize,
    /// The provider's last count of the whole prompt, less our estimate of the same.
    correction: i64,
    replacements: u64,
}

impl Surface {
    pub fn apply(&mut self, event: &Event) {
        match &event.payload {
            Payload::UserMessage(message) => {
                self.injected.extend(by_source(message));
                self.insert(self.messages.len(), event.seq, Message::User(message.clone()));
            }
            Payload::AssistantMessage(message) => {
                if let Some(usage) = message.usage.filter(|usage| usage.input > 0) {
                    self.correction = usage.input as i64 - self.estimate() as i64;
                }
                self.insert(self.messages.len(), event.seq, Message::Assistant(message.clone()));
            }
            Payload::ToolResult(result) if result.parent.is_none() => {
                if let Some(at) = self.place_of_result(&result.id) {
                    self.insert(at, event.seq, Message::Tool(result.clone()));
                }
            }
            Payload::SurfaceReplace(replace) => {
                replace.spans.iter().for_each(|span| self.replace(span));
                let source = |message: &Message| if let Message::User(message) = message { by_source(message) } else { None };
                self.injected = self.messages.iter().filter_map(source).collect();
            }
            Payload::RequestHeader(header) => {
                self.size.system = text_tokens(&header.system);
                self.size.tools = header_tokens(header) - self.size.system;
                self.header = Some(header.clone());
            }
            _ => {}
        }
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// The seq by which a `Span` names each of `messages`.
    pub fn seqs(&self) -> &[Seq] {
        &self.seqs
    }

    /// The latest one logged.
    pub fn header(&self) -> Option<&Arc<RequestHeader>> {
        self.header.as_ref()
    }

    /// The latest message that `source` injected, if it is still in the history.
    pub fn injected(&self, source: &str) -> Option<&UserMessage> {
        self.injected.get(source).map(|message| &**message)
    }

    /// About how many tokens the next prompt holds: the provider's last count, plus an estimate of what changed since.
    pub fn prompt_tokens(&self) -> u64 {
        self.estimate().saturating_add_signed(self.correction)
    }

    /// The estimate alone, by what the tokens hold.
    pub fn size(&self) -> ContextSize {
        self.size
    }

    fn estimate(&self) -> u64 {
        let ContextSize { system, tools, injected, user, assistant, results } = self.size;
        system + tools + injected + user + assistant + results
    }

    /// Changes whenever the history changes other than by growing.
    pub fn replacements(&self) -> u64 {
        self.replacements
    }

    /// The calls of the latest reply that have no result yet.
    pub fn open_calls(&self) -> Vec<ToolCall> {
        let Some((at, calls)) = self.latest_calls() else { return Vec::new() };
        let answered = |id: &str| self.messages[at..].iter().any(|m| matches!(m, Message::Tool(result) if result.id == id));
        calls.iter().filter(|call| !answered(&call.id)).cloned().collect()
    }

    /// The latest reply's calls, and the index at which their results start.
    fn latest_calls(&self) -> Option<(usize, &[ToolCall])> {
        self.messages.iter().enumerate().rev().find_map(|(at, message)| match message {
            Message::Assistant(reply) => Some((at + 1, &reply.calls[..])),
            _ => None,
        })
    }

    /// Results stand straight after their reply and in its order, however they finished. One that answers no call has no place.
    fn place_of_result(&self, id: &str) -> Option<usize> {
        let (start, calls) = self.latest_calls()?;
        let earlier = &calls[..calls.iter().position(|call| call.id == id)?];
        let before = |m: &&Message| matches!(m, Message::Tool(result) if earlier.iter().any(|call| call.id == result.id));
        Some(start + self.messages[start..].iter().take_while(before).count())
    }

    fn insert(&mut self, at: usize, seq: Seq, message: Message) {
        *share_of(&mut self.size, &message) += message_tokens(&message);
        self.messages.insert(at, message);
        self.seqs.insert(at, seq);
    }

    fn replace(&mut self, span: &Span) {
        let place = |seq: Seq| self.seqs.iter().position(|&other| other == seq);
        let Some((first, last)) = place(span.first).zip(place(span.last)).filter(|(first, last)| first <= last) else { return };
        let before = self.estimate();
        self.messages.drain(first..=last).for_each(|message| *share_of(&mut self.size, &message) -= message_tokens(&message));
        self.seqs.drain(first..=last);
        self.insert(first, span.first, span.with.clone());
        // The estimate was off by a proportion, so the correction shrinks with what it corrects.
        self.correction = self.correction * self.estimate() as i64 / before.max(1) as i64;
        self.replacements += 1;
    }
}

fn share_of<'a>(size: &'a mut ContextSize, message: &Message) -> &'a mut u64 {
    match message {
        Message::User(message) if message.source.is_some() => &mut size.injected,
        Message::User(_) => &mut size.user,
        Message::Assistant(_) => &mut size.assistant,
        Message::Tool(_) => &mut size.results,
    }
}

fn by_source(message: &Arc<UserMessage>) -> Option<(String, Arc<UserMessage>)> {
    Some((message.source.clone()?, message.clone()))
}

/// An estimate that needs no tokenizer: a token for four bytes.
pub fn text_tokens(text: &str) -> u64 {
    text.len().div_ceil(4) as u64
}

pub fn message_tokens(message: &Message) -> u64 {
    let of_part = |part: &Part| if let Part::Text(text) = part { text_tokens(text) } else { IMAGE_TOKENS };
    4 + match message {
        Message::User(message) => message.content.iter().map(of_part).sum(),
        Message::Tool(result) => result.content.iter().map(of_part).sum(),
        Message::Assistant(reply) => {
            let calls: u64 = reply.calls.iter().map(|call| text_tokens(&call.name) + text_tokens(&call.arguments)).sum();
            text_tokens(&reply.text) + text_tokens(&reply.reasoning) + calls
        }
    }
}

pub fn header_tokens(header: &RequestHeader) -> u64 {
    text_tokens(&header.system) + serde_json::to_string(&header.tools).map_or(0, |tools| text_tokens(&tools))
}
