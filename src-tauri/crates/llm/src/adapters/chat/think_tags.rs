//! Reasoning that comes inside the text, between `<think>` tags that may span chunks.

use crate::stream::Assembly;

/// The `field` under which such reasoning is remembered, so that it goes back the way it came.
pub const FIELD: &str = "<think>";

const OPENER: &str = "<think>";
const CLOSER: &str = "</think>";

#[derive(Default)]
pub struct ThinkTags {
    place: Place,
    /// Text that may yet turn out to be a tag.
    held: String,
    found: bool,
}

#[derive(Default, PartialEq)]
enum Place {
    #[default]
    Start,
    Inside,
    JustAfter,
    /// From here on a tag is the model writing about tags.
    Answer,
}

impl ThinkTags {
    pub fn push(&mut self, text: &str, reply: &mut Assembly) {
        if self.place == Place::Answer {
            return reply.push_text(text);
        }
        self.held.push_str(text);
        if self.place == Place::Start {
            let start = self.held.trim_start();
            if let Some(rest) = start.strip_prefix(OPENER) {
                (self.held, self.place, self.found) = (rest.to_owned(), Place::Inside, true);
            } else if !OPENER.starts_with(start) || self.held.len() > 256 {
                self.place = Place::Answer;
                reply.push_text(&std::mem::take(&mut self.held));
            }
        }
        if self.place == Place::Inside {
            if let Some((thought, rest)) = self.held.split_once(CLOSER) {
                reply.push_reasoning(thought);
                (self.held, self.place) = (rest.to_owned(), Place::JustAfter);
            } else {
                let sure = self.held.rfind('<').filter(|at| CLOSER.starts_with(&self.held[*at..])).unwrap_or(self.held.len());
                reply.push_reasoning(self.held.drain(..sure).as_str());
            }
        }
        if self.place == Place::JustAfter {
            let held = std::mem::take(&mut self.held);
            if !held.trim_start().is_empty() {
                self.place = Place::Answer;
                reply.push_text(held.trim_start());
            }
        }
    }

    /// Whether any text has come, even if none of it has been passed on.
    pub fn has_begun(&self) -> bool {
        self.place != Place::Start || !self.held.is_empty()
    }

    /// Whether the reply's reasoning came in tags.
    pub fn finish(&mut self, reply: &mut Assembly) -> bool {
        match self.place {
            Place::Inside => reply.push_reasoning(&self.held),
            _ => reply.push_text(&self.held),
        }
        if self.found || !reply.reasoning.is_empty() {
            return self.found;
        }
        // A template that writes the opener itself leaves only the closer, which then ends its line outside any code.
        let closer = reply.text.find(CLOSER).filter(|at| {
            let (before, after) = (&reply.text[..*at], &reply.text[at + CLOSER.len()..]);
            let stands_alone = before.ends_with('\n') || after.starts_with('\n') || (after.is_empty() && !reply.calls.is_empty());
            stands_alone && !before.contains(OPENER) && before.matches('`').count() % 2 == 0
        });
        closer.inspect(|at| reply.reread_as_reasoning(*at, CLOSER.len())).is_some()
    }
}
