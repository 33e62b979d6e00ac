//! Putting tool calls together from fragments, which each server labels in its own way.

use serde_json::Value;

#[derive(Default)]
pub struct PartialCall {
    index: Option<u64>,
    pub id: String,
    pub name: String,
    pub arguments: String,
    nesting: Nesting,
}

/// Part of a call. Any field may be blank.
#[derive(Default)]
pub struct CallFragment<'a> {
    pub index: Option<u64>,
    pub id: &'a str,
    pub name: &'a str,
    pub arguments: &'a str,
}

/// Where the arguments so far stand in their JSON, so that no fragment has them parsed anew.
#[derive(Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    is_escaped: bool,
}

impl Nesting {
    fn follow(&mut self, byte: u8) {
        match byte {
            _ if std::mem::take(&mut self.is_escaped) => {}
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => self.is_escaped = byte == b'\\',
            b'{' => self.depth += 1,
            b'}' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }
}

impl PartialCall {
    pub fn new(index: Option<u64>) -> Self {
        Self { index, ..Self::default() }
    }

    /// Gives the bytes that it took.
    pub fn add(&mut self, fragment: &CallFragment<'_>) -> usize {
        if self.id.is_empty() {
            self.id.push_str(fragment.id);
        }
        // A name comes once, or again with every fragment, or in pieces ahead of the arguments.
        let is_new = self.name.is_empty() || (self.name != fragment.name && self.arguments.is_empty());
        let name = if is_new { fragment.name } else { "" };
        self.name.push_str(name);
        if self.arguments == "{}" && fragment.arguments.starts_with('{') {
            self.arguments.clear();
        }
        self.arguments.push_str(fragment.arguments);
        fragment.arguments.bytes().for_each(|byte| self.nesting.follow(byte));
        name.len() + fragment.arguments.len()
    }

    pub fn is_blank(&self) -> bool {
        self.name.is_empty() && self.arguments.is_empty()
    }

    fn is_whole(&self) -> bool {
        self.nesting.depth == 0 && !self.nesting.in_string && self.arguments.trim_end().ends_with('}')
    }

    fn fits_index(&self, fragment: &CallFragment<'_>) -> bool {
        fragment.index.is_none() || self.index == fragment.index
    }

    fn has_id_of(&self, fragment: &CallFragment<'_>) -> bool {
        self.fits_index(fragment) && !fragment.id.is_empty() && self.id == fragment.id
    }

    /// Some servers send a call once more, whole, with the reply's end. It must not run twice.
    pub fn is_repeated_by(&self, fragment: &CallFragment<'_>) -> bool {
        self.has_id_of(fragment) && self.name == fragment.name && self.arguments == fragment.arguments && self.is_whole()
    }
}

/// The place of the call that the fragment belongs to, unless it starts one.
pub fn continued_by(calls: &[PartialCall], fragment: &CallFragment<'_>) -> Option<usize> {
    let by_id = calls.iter().rposition(|call| call.has_id_of(fragment));
    let Some(at) = by_id.or_else(|| calls.iter().rposition(|call| call.fits_index(fragment))) else {
        // Some servers number only a call's first fragment, or only its later ones.
        let is_anonymous = fragment.name.is_empty() && fragment.id.is_empty();
        return calls.len().checked_sub(1).filter(|last| is_anonymous && calls[*last].index.is_none());
    };
    let call = &calls[at];
    if fragment.name.is_empty() || call.name.is_empty() {
        return Some(at);
    }
    let has_new_id = by_id.is_none() && !fragment.id.is_empty() && !call.id.is_empty();
    let begins_anew = fragment.arguments.trim_start().starts_with('{') || fragment.name != call.name;
    let is_head = fragment.arguments.is_empty() && by_id.is_none() && fragment.index.is_none();
    let is_placeholder = call.arguments == "{}" && fragment.name == call.name && by_id.is_some();
    let opens_another = has_new_id || ((begins_anew || is_head) && !is_placeholder && call.is_whole());
    (!opens_another).then_some(at)
}

/// `{}` for none, and an object that was encoded twice only once.
pub fn plain_arguments(written: String) -> String {
    match written.trim() {
        "" | "null" => "{}".to_owned(),
        text if text.starts_with("\"{")
            && let Ok(Value::String(inner)) = text.parse() =>
        {
            inner
        }
        _ => written,
    }
}
