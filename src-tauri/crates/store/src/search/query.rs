//! What the user typed. Nothing in it is syntax but a pair of quotes, so no query is an error.

use std::ops::Range;

use weft_protocol::history::SnippetPart;

use super::text::{fold, folded, tokens};

/// Characters that a snippet shows before the first match, and in all.
const LEAD: usize = 40;
const LENGTH: usize = 200;
/// More of a query's tokens would hardly narrow the candidates down.
const MAX_TOKENS: usize = 24;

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
    pub(super) fn expression(&self) -> String {
        let quote = |token: &str| format!("\"{}\"", token.replace('"', "\"\""));
        let (long, short): (Vec<&str>, Vec<&str>) =
            self.terms.iter().flat_map(|term| term.split(' ')).partition(|word| word.chars().nth(2).is_some());
        let of_long = tokens(&long.join(" "));
        let whole: Vec<&str> = of_long.split(' ').filter(|token| token.chars().count() == 3).collect();
        let mut parts: Vec<String> = whole.iter().step_by(whole.len() / MAX_TOKENS + 1).map(|token| quote(token)).collect();
        for word in short {
            // One letter starts a great many tokens, and rules almost nothing out.
            if parts.is_empty() || word.len() > 1 {
                parts.push(quote(word) + "*");
            }
        }
        parts.join(" ")
    }

    /// If the text has every term: how closely it fits the query, and a snippet.
    pub(super) fn find(&self, text: &str) -> Option<(usize, Vec<SnippetPart>)> {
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
