//! The part of a file that is most like a text that it lacks.

use std::collections::HashMap;

use bstr::ByteSlice;

use weft_contracts::spill::shorten;

use super::text::numbered;

const LINES_SHOWN: usize = 40;
const LINE_BYTES: usize = 400;
/// What a shared run of three bytes adds to a line's score. A line's other runs take away less, so they only settle ties.
const HIT: usize = 64;

/// Words for the model, with the lines themselves.
pub fn nearest(text: &[u8], wanted: &[u8]) -> Option<String> {
    let mut last_seen_in: HashMap<[u8; 3], usize> = wanted.lines().flat_map(trigrams).map(|run| (run, usize::MAX)).collect();
    let mut score = |(number, line): (usize, &[u8])| {
        let (mut hits, mut misses) = (0, 0);
        for run in trigrams(line) {
            match last_seen_in.get_mut(&run) {
                Some(seen) if *seen != number => (*seen, hits) = (number, hits + 1),
                _ => misses += 1,
            }
        }
        (hits * HIT).saturating_sub(misses.min(HIT - 1))
    };
    let scores: Vec<usize> = text.lines().enumerate().map(&mut score).collect();
    let height = wanted.lines().count().min(scores.len());
    let mut sum: usize = scores[..height].iter().sum();
    let (mut best, mut first) = (sum, 0);
    for end in height..scores.len() {
        sum = sum + scores[end] - scores[end - height];
        if sum > best {
            (best, first) = (sum, end + 1 - height);
        }
    }
    if best == 0 || best * 4 < last_seen_in.len() * HIT {
        return None;
    }
    let lines: Vec<&[u8]> = text.lines().skip(first).take(height).collect();
    let ink = |bytes: &[u8]| -> Vec<u8> { bytes.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect() };
    let lead = if ink(&lines.concat()).contains_str(ink(wanted)) {
        "These lines differ only in whitespace (tabs, spaces); copy them exactly:"
    } else {
        "The nearest text is:"
    };
    let shown: Vec<_> = lines.iter().take(LINES_SHOWN).map(|line| shorten(line, line.len(), LINE_BYTES)).collect();
    Some(format!("{lead}\n{}", numbered(first + 1, shown.iter().map(AsRef::as_ref))))
}

fn trigrams(line: &[u8]) -> impl Iterator<Item = [u8; 3]> {
    line.iter().filter(|byte| !byte.is_ascii_whitespace()).scan([0; 3], |run, &byte| {
        *run = [run[1], run[2], byte];
        Some(*run)
    })
}
