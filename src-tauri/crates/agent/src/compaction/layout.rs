//! Which messages a summary may replace, and which stay word for word.

use std::collections::HashSet;
use std::sync::Arc;

use weft_contracts::surface::{Surface, header_tokens, message_tokens, text_tokens};
use weft_protocol::message::{Message, Span, UserMessage};
use weft_protocol::request::RequestHeader;

pub(super) struct Layout {
    /// A summary replaces the messages before this one. It never parts a call from its result.
    pub cut: usize,
    /// The messages that no summary replaces: the user's request, and each context source's latest.
    pinned: Vec<usize>,
    /// The tokens of the header and the pinned messages, below which no compaction can go.
    pub floor: u64,
    /// The tokens that a summary would replace.
    pub replaceable: u64,
    /// The largest parts of the floor, for the user.
    pub heaviest: String,
    /// The provider's tokens for each estimated one.
    scale: f64,
}

impl Layout {
    /// `retain` is how many tokens of recent history should stay.
    pub fn new(surface: &Surface, header: &RequestHeader, window: u64, retain: u64, is_context: impl Fn(&str) -> bool) -> Self {
        let messages = surface.messages();
        let estimate = header_tokens(header) + messages.iter().map(message_tokens).sum::<u64>();
        // Past these bounds the provider counts something other than this text, and the text is not to blame.
        let scale = (surface.prompt_tokens() as f64 / estimate.max(1) as f64).clamp(0.5, 3.0);
        let scaled = |tokens: u64| (tokens as f64 * scale) as u64;
        let mut sizes: Vec<u64> = messages.iter().map(|message| scaled(message_tokens(message))).collect();

        let pinned = pinned(messages, &sizes, window / 10, is_context);
        let system = text_tokens(&header.system);
        let mut parts = vec![
            (scaled(system), "the system prompt".to_owned()),
            (scaled(header_tokens(header) - system), format!("the definitions of {} tools", header.tools.len())),
        ];
        parts.extend(pinned.iter().map(|&at| (std::mem::take(&mut sizes[at]), describe(&messages[at]))));
        let floor = parts.iter().map(|(tokens, _)| tokens).sum();
        parts.sort_by_key(|(tokens, _)| std::cmp::Reverse(*tokens));
        let heaviest: Vec<String> = parts.iter().take(3).map(|(tokens, name)| format!("{name} ({tokens})")).collect();

        let room = window.saturating_sub(floor);
        let cut = cut(messages, &sizes, retain.min(room / 4).min(sizes.iter().sum::<u64>() / 3), room / 2);
        Self { cut, pinned, floor, replaceable: sizes[..cut].iter().sum(), heaviest: heaviest.join(", "), scale }
    }

    pub fn tokens(&self, messages: &[Message]) -> u64 {
        (messages.iter().map(message_tokens).sum::<u64>() as f64 * self.scale) as u64
    }

    /// Moves the pinned messages to the front, in order, and puts the summary after them.
    pub fn spans(&self, surface: &Surface, summary: UserMessage) -> Vec<Span> {
        let (messages, seqs) = (surface.messages(), surface.seqs());
        let kept: Vec<usize> = self.pinned.iter().copied().filter(|&at| at < self.cut).collect();
        let moved = kept.iter().enumerate().filter(|(to, from)| to != *from);
        let mut spans: Vec<Span> =
            moved.map(|(to, &from)| Span { first: seqs[to], last: seqs[to], with: messages[from].clone() }).collect();
        spans.push(Span { first: seqs[kept.len()], last: seqs[self.cut - 1], with: Message::User(Arc::new(summary)) });
        spans
    }
}

/// Of the user's messages, the latest is always pinned. So are earlier ones that the model has not finished answering, within
/// `budget`: "use tabs" or "go on" means little without the request before it.
fn pinned(messages: &[Message], sizes: &[u64], mut budget: u64, is_context: impl Fn(&str) -> bool) -> Vec<usize> {
    let (mut pinned, mut sources) = (Vec::new(), HashSet::new());
    let (mut has_request, mut is_answered) = (false, false);
    for (at, message) in messages.iter().enumerate().rev() {
        match message {
            Message::User(message) => match message.source.as_deref() {
                Some(source) if sources.insert(source) && is_context(source) => pinned.push(at),
                Some(_) => {}
                None if !has_request => {
                    has_request = true;
                    pinned.push(at);
                }
                None if !is_answered && sizes[at] <= budget => {
                    budget -= sizes[at];
                    pinned.push(at);
                }
                None => {}
            },
            Message::Assistant(reply) => is_answered |= has_request && reply.calls.is_empty(),
            Message::Tool(_) => {}
        }
    }
    pinned.reverse();
    pinned
}

/// The start of the longest tail within `retain`. What the model has yet to read may take up to `unread_limit`, or it would ask
/// for it again and again.
fn cut(messages: &[Message], sizes: &[u64], retain: u64, unread_limit: u64) -> usize {
    let unread = match messages.iter().rposition(|message| matches!(message, Message::Assistant(_))) {
        Some(at) if matches!(messages.get(at + 1), Some(Message::Tool(_))) => at,
        Some(at) => at + 1,
        None => 0,
    };
    let (mut cut, mut tail) = (messages.len(), 0);
    for at in (0..messages.len()).rev() {
        tail += sizes[at];
        if tail > if at >= unread { unread_limit.max(retain) } else { retain } {
            break;
        }
        if !matches!(messages[at], Message::Tool(_)) {
            cut = at;
        }
    }
    cut
}

fn describe(message: &Message) -> String {
    match message {
        Message::User(message) if let Some(source) = &message.source => format!("the `{source}` context"),
        _ => "your message".to_owned(),
    }
}
