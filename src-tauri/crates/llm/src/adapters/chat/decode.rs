//! Chat completions: replies, in every shape that servers send them.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use weft_protocol::message::{Finish, Usage};
use weft_protocol::request::FailureKind;

use super::think_tags::{self, ThinkTags};
use crate::fault::Fault;
use crate::stream::{Assembly, CallFragment, Decoder, EventError};

/// A JSON string, borrowed where it has no escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Option<Choice<'a>>>>,
    usage: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    #[serde(borrow)]
    message: Option<Delta<'a>>,
    #[serde(borrow)]
    finish_reason: Option<&'a RawValue>,
    usage: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    refusal: Option<&'a RawValue>,
    #[serde(borrow)]
    reasoning_content: Option<&'a RawValue>,
    #[serde(borrow)]
    reasoning: Option<&'a RawValue>,
    #[serde(borrow)]
    reasoning_text: Option<&'a RawValue>,
    reasoning_details: Option<Vec<Value>>,
    #[serde(borrow)]
    tool_calls: Option<Vec<CallDelta<'a>>>,
}

#[derive(Deserialize)]
struct CallDelta<'a> {
    #[serde(borrow)]
    index: Option<&'a RawValue>,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    function: Option<Function<'a>>,
    extra_content: Option<Value>,
}

#[derive(Deserialize)]
struct Function<'a> {
    #[serde(borrow)]
    name: Option<&'a RawValue>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

/// The bytes around the one string of the last chunk that held nothing else. A stream repeats them thousands of times, and a chunk
/// that has the same around a single JSON string means the same with that string, so it needs no parsing.
#[derive(Default)]
struct Envelope {
    before: Vec<u8>,
    after: Vec<u8>,
    is_reasoning: bool,
}

impl Envelope {
    fn remember(&mut self, data: &[u8], string: &RawValue, is_reasoning: bool) {
        let start = string.get().as_ptr().addr() - data.as_ptr().addr();
        data[..start].clone_into(&mut self.before);
        data[start + string.get().len()..].clone_into(&mut self.after);
        self.is_reasoning = is_reasoning;
    }

    fn open<'a>(&self, data: &'a [u8]) -> Option<Cow<'a, str>> {
        string(data.strip_prefix(&self.before[..])?.strip_suffix(&self.after[..])?)
    }
}

#[derive(Default)]
pub struct Chunks {
    envelope: Envelope,
    tags: ThinkTags,
    /// The name under which reasoning came, and so goes back.
    field: Option<&'static str>,
    details: Vec<Value>,
    /// Gemini's signatures, by call.
    extras: Vec<Value>,
}

impl Decoder for Chunks {
    fn event(&mut self, data: &[u8], reply: &mut Assembly) -> Result<(), EventError> {
        if let Some(text) = self.envelope.open(data) {
            if self.envelope.is_reasoning {
                reply.push_reasoning(&text)
            } else {
                self.tags.push(&text, reply)
            }
            return Ok(());
        }
        let chunk: Chunk<'_> = serde_json::from_slice(data)?;
        let mut choice = chunk.choices.into_iter().flatten().flatten().next();
        let says_something =
            |error: &Value| error != "" && error != false && error.as_object().is_none_or(|fields| !fields.is_empty());
        if let Some(error) = chunk.error.or_else(|| choice.as_mut()?.error.take()).filter(says_something) {
            return Err(Fault::of_event(&error).into());
        }
        if let Some(usage) = chunk.usage.or_else(|| choice.as_mut()?.usage.take()) {
            reply.usage = usage_of(&usage).or(reply.usage);
        }
        let Some(choice) = choice else { return bare_error(data).map_or(Ok(()), |fault| Err(fault.into())) };
        if let Some(delta) = choice.delta {
            self.take_delta(data, delta, reply);
        }
        // Some servers repeat the whole message beside the last delta, or send it in place of any.
        if let Some(message) = choice.message.filter(|_| reply.size == 0 && !self.tags.has_begun()) {
            self.take_delta(data, message, reply);
        }
        match text_of(choice.finish_reason).to_lowercase().as_str() {
            "" | "null" => {}
            "length" | "max_tokens" | "model_length" | "model_context_window_exceeded" => reply.end(Finish::Length),
            reason @ ("insufficient_system_resource" | "error" | "network_error") => {
                return Err(Fault::passing(FailureKind::Server, format!("the reply broke off with `{reason}`")).into());
            }
            "content_filter" | "sensitive" | "safety" => {
                return Err(Fault::lasting(FailureKind::Other, "its content filter stopped the reply").into());
            }
            _ => reply.end(Finish::Complete),
        }
        Ok(())
    }

    fn finish(&mut self, reply: &mut Assembly) {
        let field = if self.tags.finish(reply) { Some(think_tags::FIELD) } else { self.field };
        let mut replay = Map::new();
        replay.extend(field.filter(|field| *field != "reasoning_content").map(|field| ("field".to_owned(), field.into())));
        for (key, values) in [("details", &mut self.details), ("extras", &mut self.extras)] {
            if !values.is_empty() {
                replay.insert(key.to_owned(), std::mem::take(values).into());
            }
        }
        reply.replay = (!replay.is_empty()).then(|| replay.into());
    }
}

impl Chunks {
    fn take_delta(&mut self, data: &[u8], delta: Delta<'_>, reply: &mut Assembly) {
        let fields = [
            ("reasoning_content", delta.reasoning_content),
            ("reasoning", delta.reasoning),
            ("reasoning_text", delta.reasoning_text),
        ];
        let mut thoughts = fields
            .into_iter()
            .filter_map(|(field, raw)| Some((field, raw?, string(raw?.get().as_bytes()).filter(|text| !text.is_empty())?)));
        let (thought, is_duplicated) = (thoughts.next(), thoughts.next().is_some());
        if let Some((field, _, text)) = &thought {
            self.field.get_or_insert(field);
            reply.push_reasoning(text);
        }
        let content = delta.content.filter(|raw| raw.get() != "\"\"").or(delta.refusal);
        match content.map(|raw| string(raw.get().as_bytes()).ok_or(raw)) {
            Some(Ok(text)) => self.tags.push(&text, reply),
            Some(Err(parts)) => self.take_parts(&serde_json::from_str(parts.get()).unwrap_or_default(), reply),
            None => {}
        }
        let (details, calls) = (delta.reasoning_details.unwrap_or_default(), delta.tool_calls.unwrap_or_default());
        if details.is_empty() && calls.is_empty() && !is_duplicated {
            match (content, &thought) {
                (Some(content), None) => self.envelope.remember(data, content, false),
                (None, Some((_, raw, _))) => self.envelope.remember(data, raw, true),
                _ => {}
            }
        }
        for detail in details {
            self.take_detail(detail, thought.is_none(), reply);
        }
        for call in calls {
            self.take_call(call, reply);
        }
    }

    /// Mistral's content is a list of text and thinking parts.
    fn take_parts(&mut self, parts: &Value, reply: &mut Assembly) {
        for part in parts.as_array().into_iter().flatten() {
            self.tags.push(part["text"].as_str().unwrap_or_default(), reply);
            for thought in part["thinking"].as_array().into_iter().flatten() {
                self.field = Some(think_tags::FIELD);
                reply.push_reasoning(thought["text"].as_str().unwrap_or_default());
            }
        }
    }

    /// OpenRouter's reasoning: pieces of one text or summary are joined, and encrypted entries stay apart.
    fn take_detail(&mut self, detail: Value, is_only_source: bool, reply: &mut Assembly) {
        let key = if detail["type"] == "reasoning.summary" { "summary" } else { "text" };
        let piece = detail[key].as_str().unwrap_or_default();
        if is_only_source {
            reply.push_reasoning(piece);
        }
        let continues = |last: &&mut Value| {
            last.is_object()
                && last["type"] == detail["type"]
                && last["index"] == detail["index"]
                && detail["type"] != "reasoning.encrypted"
        };
        let Some(last) = self.details.last_mut().filter(continues) else {
            reply.size += detail.to_string().len();
            return self.details.push(detail);
        };
        for (name, value) in detail.as_object().into_iter().flatten() {
            match &mut last[name] {
                Value::String(text) if name == key => text.push_str(piece),
                slot if !value.is_null() && value != "" => *slot = value.clone(),
                _ => {}
            }
        }
    }

    fn take_call(&mut self, call: CallDelta<'_>, reply: &mut Assembly) {
        let (name, raw) = call.function.map_or((None, None), |function| (function.name, function.arguments));
        let [index, id, name, arguments] = [call.index, call.id, name, raw].map(text_of);
        let at = reply.push_call(CallFragment { index: index.parse().ok(), id: &id, name: &name, arguments: &arguments });
        if let Some(extra) = call.extra_content {
            self.extras.resize(self.extras.len().max(at + 1), Value::Null);
            self.extras[at] = extra;
        }
    }
}

fn string(json: &[u8]) -> Option<Cow<'_, str>> {
    json.starts_with(b"\"").then(|| serde_json::from_slice(json).ok())?.map(|Text(text)| text)
}

/// A string's text, or the JSON of what a server sends in its place: a number for an id, an object for arguments.
fn text_of(raw: Option<&RawValue>) -> Cow<'_, str> {
    raw.map(|raw| string(raw.get().as_bytes()).unwrap_or(raw.get().into())).unwrap_or_default()
}

/// An error that is the whole event, as vLLM, Z.ai and MiniMax send it, and not its `error` field.
fn bare_error(data: &[u8]) -> Option<Fault> {
    let event: Value = serde_json::from_slice(data).ok()?;
    let code = event["code"].as_u64().or(event["base_resp"]["status_code"].as_u64());
    (event["object"] == "error" || code.is_some_and(|code| code >= 400)).then(|| Fault::of_event(&event))
}

fn usage_of(usage: &Value) -> Option<Usage> {
    let first = |places: &[&str]| places.iter().filter_map(|place| usage.pointer(place)?.as_u64()).find(|count| *count > 0);
    Some(Usage {
        input: first(&["/prompt_tokens"])?,
        output: first(&["/completion_tokens"]).unwrap_or(0),
        cache_read: first(&["/prompt_tokens_details/cached_tokens", "/prompt_cache_hit_tokens", "/cached_tokens"]).unwrap_or(0),
        cache_write: first(&["/prompt_tokens_details/cache_write_tokens", "/cache_creation_input_tokens"]).unwrap_or(0),
        cost: usage["cost"].as_f64(),
    })
}
