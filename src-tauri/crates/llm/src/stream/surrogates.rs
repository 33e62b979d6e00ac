//! Characters that a server splits between two deltas, as the escapes of their UTF-16 halves.
//!
//! A half is no character, so no string can hold it. Each is read as a stand-in from the end of the private-use planes, and the pairs
//! are joined once the pieces lie side by side.

use std::ops::RangeInclusive;

const HIGH: RangeInclusive<u32> = 0xd800..=0xdbff;
const LOW: RangeInclusive<u32> = 0xdc00..=0xdfff;

/// From a half to its stand-in.
const SHIFT: u32 = 0x10_f800 - 0xd800;

/// The JSON with a stand-in for each half that lacks the other, if it has any.
pub fn mark(json: &[u8]) -> Option<Vec<u8>> {
    let unit_at = |at: usize| u32::from_str_radix(str::from_utf8(json.get(at..at + 6)?.strip_prefix(b"\\u")?).ok()?, 16).ok();
    let (mut marked, mut copied, mut next) = (Vec::new(), 0, 0);
    for at in memchr::memchr_iter(b'\\', json) {
        if at < next {
            continue;
        }
        next = at + 2;
        let Some(half) = unit_at(at).filter(|unit| HIGH.contains(unit) || LOW.contains(unit)) else { continue };
        if HIGH.contains(&half) && unit_at(at + 6).is_some_and(|unit| LOW.contains(&unit)) {
            next = at + 12;
        } else {
            marked.extend_from_slice(&json[copied..at]);
            marked.extend_from_slice(char::from_u32(half + SHIFT)?.encode_utf8(&mut [0; 4]).as_bytes());
            copied = at + 6;
        }
    }
    (copied > 0).then(|| [&marked, &json[copied..]].concat())
}

fn half_of(stand_in: char) -> Option<u32> {
    u32::from(stand_in).checked_sub(SHIFT).filter(|half| half >= HIGH.start())
}

/// Without a final half whose other may yet come.
pub fn settled(text: &str) -> &str {
    text.strip_suffix(|last| half_of(last).is_some_and(|half| HIGH.contains(&half))).unwrap_or(text)
}

/// A half that stays alone becomes U+FFFD.
pub fn join(text: &str) -> String {
    let mut units = Vec::new();
    for character in text.chars() {
        match half_of(character) {
            Some(half) => units.push(half as u16),
            None => units.extend_from_slice(character.encode_utf16(&mut [0; 2])),
        }
    }
    String::from_utf16_lossy(&units)
}
