//! What the user typed. Nothing in it is syntax but a pair of quotes, so no query is an error.

use std::ops::Range;

use weft_protocol::history::{HitKind, SnippetPart};

use super::text::{fold, folded, grams, mark};

/// Characters that a snippet shows before the first match, and in all.
const LEAD: usize = 40;
const LENGTH: usize = 200;
/// More of a query's tokens would hardly narrow the candidates down.
const MAX_TOKENS: usize = 24;
const MAX_PREFIXES: usize = 3;

pub(super) struct Query {
    /// Folded words, and phrases with one space between their words.
    terms: Vec<String>,
}

impl Query {
    pub(super) fn parse(typed: &str) -> Option<Self> {
        let typed = folded(typed);
        let (mut terms, mut rest) = (Vec::new(), typed.trim());
        while !rest.is_empty() {
            let quoted = rest.strip_prefix('"').and_then(|inner| inner.split_once('"'));
            let phrase =
                quoted.filter(|(phrase, after)| !phrase.trim().is_empty() && (after.is_empty() || after.starts_with(' ')));
            let (term, after) = phrase.or_else(|| rest.split_once(' ')).unwrap_or((rest, ""));
            terms.push(term.split_whitespace().collect::<Vec<_>>().join(" "));
            rest = after.trim_start();
        }
        (!terms.is_empty()).then_some(Self { terms })
    }

    /// In FTS5's syntax: what an event must have in the index to be worth reading.
    pub(super) fn expression(&self, kind: HitKind) -> String {
        let quote = |gram: &str| format!("\"{}{}\"", mark(kind), gram.replace('"', "\"\""));
        let full = |word| grams(word).filter_map(|(gram, is_full)| is_full.then_some(gram));
        let of_long: Vec<&str> = self.words().flat_map(full).collect();
        let mut parts: Vec<String> = of_long.iter().step_by(of_long.len() / MAX_TOKENS + 1).map(|gram| quote(gram)).collect();
        // A short word starts a great many tokens, all of which must be read. Beside a long word, it is left to `find`.
        let mut short: Vec<&str> =
            self.words().filter(|word| full(word).next().is_none() && (of_long.is_empty() || !word.is_ascii())).collect();
        short.sort_by_key(|word| std::cmp::Reverse(word.len()));
        parts.extend(short.iter().take(MAX_PREFIXES).map(|word| quote(word) + "*"));
        parts.join(" ")
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        self.terms.iter().flat_map(|term| term.split(' '))
    }

    /// If the text has every term: how closely it fits the query, and a snippet.
    pub(super) fn find(&self, text: &str) -> Option<(usize, Vec<SnippetPart>)> {
        let quick = folded(text);
        if !self.words().all(|word| quick.contains(word)) {
            return None;
        }
        let mut shown: Vec<char> = text.chars().map(|character| if fold(character) == ' ' { ' ' } else { character }).collect();
        shown.dedup_by(|a, b| *a == ' ' && *b == ' ');
        let haystack: String = shown.iter().copied().map(fold).collect();
        let firsts: Vec<usize> = self.terms.iter().map(|term| haystack.find(term)).collect::<Option<_>>()?;
        let together = haystack.find(&self.terms.join(" "));
        let whole_words = self.terms.iter().filter(|term| is_word_of(&haystack, term)).count();
        let first = haystack[..together.or(firsts.into_iter().min())?].chars().count();
        let start = first.saturating_sub(LEAD);
        let start = if start == 0 { 0 } else { (start..first).find(|at| shown[at - 1] == ' ').unwrap_or(start) };
        Some((whole_words + usize::from(together.is_some()), self.snippet(&shown, start..shown.len().min(start + LENGTH))))
    }

    fn snippet(&self, shown: &[char], range: Range<usize>) -> Vec<SnippetPart> {
        let mut marked: Vec<(char, bool)> = shown[range.clone()].iter().map(|character| (*character, false)).collect();
        for term in &self.terms {
            let term: Vec<char> = term.chars().collect();
            for at in 0..marked.len() {
                let from_here = shown[range.start + at..].iter().copied().map(fold);
                if from_here.take(term.len()).eq(term.iter().copied()) {
                    marked.iter_mut().skip(at).take(term.len()).for_each(|(_, matched)| *matched = true);
                }
            }
        }
        let ellipsis = |is_cut: bool| is_cut.then_some(('…', false));
        let marked: Vec<_> =
            ellipsis(range.start > 0).into_iter().chain(marked).chain(ellipsis(range.end < shown.len())).collect();
        let part =
            |run: &[(char, bool)]| SnippetPart { text: run.iter().map(|(character, _)| character).collect(), matched: run[0].1 };
        marked.chunk_by(|a, b| a.1 == b.1).map(part).collect()
    }
}

fn is_word_of(haystack: &str, term: &str) -> bool {
    haystack.match_indices(term).any(|(at, _)| {
        !haystack[..at].ends_with(char::is_alphanumeric) && !haystack[at + term.len()..].starts_with(char::is_alphanumeric)
    })
}
