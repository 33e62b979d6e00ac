//! Matching what someone typed against the names that exist.

use strsim::osa_distance;

/// Without case and separators.
pub fn letters(word: &str) -> impl Iterator<Item = char> {
    word.chars().filter(|letter| !matches!(letter, '-' | '_' | ' ')).map(|letter| letter.to_ascii_lowercase())
}

/// `baseUrl`, `base_url` and `baseURL` are one word.
pub fn is_same_word(left: &str, right: &str) -> bool {
    letters(left).eq(letters(right))
}

pub fn find_word<'a>(typed: &str, mut known: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
    known.clone().find(|name| *name == typed).or_else(|| known.find(|name| is_same_word(name, typed)))
}

/// A name so close that `typed` can hardly be anything but a slip.
pub fn find_typo<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let limit = match typed.len() {
        0..5 => 0,
        5..10 => 1,
        _ => 2,
    };
    closest(typed, known, limit)
}

/// ` Did you mean ...?`, or nothing.
pub fn suggestion<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> String {
    closest(typed, known, (typed.len() / 3).clamp(1, 4)).map_or_else(String::new, |name| format!(" Did you mean `{name}`?"))
}

fn closest<'a>(typed: &str, known: impl Iterator<Item = &'a str>, limit: usize) -> Option<&'a str> {
    let typed: String = letters(typed).take(200).collect();
    let distances = known.map(|name| (osa_distance(&typed, &letters(name).collect::<String>()), name));
    distances.filter(|(distance, _)| *distance <= limit).min().map(|(_, name)| name)
}
