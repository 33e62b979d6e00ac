//! What search sees of an event, and the tokens by which the index finds it.
//!
//! A token is the next three characters, or fewer at a word's end, at every place in a word. So any part of any word can be
//! found, in any script: a long part by all of its tokens, and a short one as the start of a token.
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
    text.chars().map(fold).collect()
}

/// Each token once, between spaces.
pub(super) fn tokens(text: &str) -> String {
    const CHARACTER_BITS: u32 = 21;
    const CHARACTER: u64 = (1 << CHARACTER_BITS) - 1;
    // Read backwards, a window of three characters is the token that starts at each place.
    let (mut window, mut packed) = (0, Vec::with_capacity(text.len()));
    let mut recent = [0; 1024];
    for character in text.chars().rev().map(fold) {
        window = if character == ' ' { 0 } else { (window << CHARACTER_BITS | u64::from(character)) & (u64::MAX >> 1) };
        // Most repeats are caught here, which leaves little to sort.
        let slot = &mut recent[(window.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 54) as usize];
        if std::mem::replace(slot, window) != window {
            packed.push(window);
        }
    }
    packed.sort_unstable();
    packed.dedup();
    let mut tokens = String::with_capacity(packed.len() * 4);
    for token in packed {
        let codes = (0..3).map(|place| token >> (place * CHARACTER_BITS) & CHARACTER).take_while(|code| *code != 0);
        tokens.extend(codes.filter_map(|code| char::from_u32(code as u32)).chain([' ']));
    }
    tokens
}
