//! What search sees of an event, and the tokens by which the index finds it.
//!
//! A gram is the next three or four characters, or fewer at a word's end, at every place in a word. So any part of any word can be
//! found, in any script: a long part by all of its grams, and a short one as the start of a gram. A token is a gram behind the
//! mark of its kind of text, so a search can try the best kind first and stop when it has enough.
//!
//! Removing an event from the index takes the tokens that it went in with. A change here needs a migration that rebuilds it.

use serde_json::Value;
use weft_contracts::spill::head_and_tail;
use weft_protocol::event::Payload;
use weft_protocol::history::HitKind;
use weft_protocol::message::text_of;

/// How many bytes of the start, and of the end, are searched.
const OF_A_MESSAGE: (usize, usize) = (768 << 10, 256 << 10);
const OF_A_CALL: (usize, usize) = (12 << 10, 4 << 10);
const OF_A_RESULT: (usize, usize) = (1536, 512);

/// Injected context is left out: it repeats in every session.
pub(super) fn passages(payload: &Payload) -> Vec<(HitKind, String)> {
    let mut passages = match payload {
        Payload::SessionTitle(title) => vec![(HitKind::Title, bounded(&title.title, OF_A_CALL))],
        Payload::UserMessage(message) if message.source.is_none() => {
            vec![(HitKind::Prompt, bounded(&text_of(&message.content), OF_A_MESSAGE))]
        }
        Payload::AssistantMessage(reply) => {
            let calls = reply.calls.iter().map(|call| {
                call_text(&call.name, &serde_json::from_str(&call.arguments).unwrap_or_else(|_| call.arguments.as_str().into()))
            });
            vec![(HitKind::Reply, bounded(&reply.text, OF_A_MESSAGE)), (HitKind::Call, calls.collect::<Vec<_>>().join("\n"))]
        }
        Payload::CallStart(call) => call.arguments.iter().map(|inner| (HitKind::Call, call_text(&call.name, inner))).collect(),
        Payload::ToolResult(result) if result.parent.is_none() => {
            vec![(HitKind::Result, bounded(&text_of(&result.content), OF_A_RESULT))]
        }
        _ => Vec::new(),
    };
    passages.retain(|(_, text)| !text.is_empty());
    passages
}

fn bounded(text: &str, (head, tail): (usize, usize)) -> String {
    head_and_tail(text, head, tail).map_or_else(|| text.to_owned(), |(head, tail)| format!("{head}\n…\n{tail}"))
}

/// The arguments as their tool got them, free of JSON's escapes.
fn call_text(name: &str, arguments: &Value) -> String {
    fn gather(value: &Value, text: &mut String) {
        match value {
            Value::String(string) => text.extend([" ", string]),
            Value::Array(values) => values.iter().for_each(|value| gather(value, text)),
            Value::Object(fields) => fields.values().for_each(|value| gather(value, text)),
            _ => {}
        }
    }
    let mut text = name.to_owned();
    gather(arguments, &mut text);
    bounded(&text, OF_A_CALL)
}

/// One character for one, so that a place in folded text is a place in the original.
pub(super) fn fold(character: char) -> char {
    match character {
        _ if character.is_whitespace() || character.is_control() => ' ',
        _ if character.is_ascii() => character.to_ascii_lowercase(),
        'ς' => 'σ',
        _ => character.to_lowercase().next().unwrap_or(character),
    }
}

pub(super) fn folded(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    folded.extend(text.chars().map(fold));
    folded
}

pub(super) fn mark(kind: HitKind) -> char {
    match kind {
        HitKind::Title => 't',
        HitKind::Prompt => 'p',
        HitKind::Reply => 'a',
        HitKind::Call => 'c',
        HitKind::Result => 'r',
    }
}

/// The gram at each place of a folded word, and whether it has its full length. Three letters are too common to narrow a search
/// down, so they take a fourth character; anything else is rare enough, and longer grams of it would only swell the index.
pub(super) fn grams(word: &str) -> impl Iterator<Item = (&str, bool)> {
    word.char_indices().map(|(start, _)| {
        let rest = &word[start..];
        let length = if matches!(rest.as_bytes(), [b'a'..=b'z', b'a'..=b'z', b'a'..=b'z', ..]) { 4 } else { 3 };
        rest.char_indices().nth(length - 1).map_or((rest, false), |(at, last)| (&rest[..at + last.len_utf8()], true))
    })
}

/// Between spaces.
pub(super) fn tokens(payload: &Payload) -> String {
    let mut tokens = String::new();
    for (kind, passage) in passages(payload) {
        let passage = folded(&passage);
        // Catches most repeats, for less than FTS5 would spend on them.
        let mut recent = [""; 2048];
        for (gram, _) in passage.split(' ').flat_map(grams) {
            let hash = gram.bytes().fold(0_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x9E37_79B1));
            if std::mem::replace(&mut recent[(hash >> 21) as usize], gram) != gram {
                tokens.push(mark(kind));
                tokens.extend([gram, " "]);
            }
        }
    }
    tokens
}
