//! Anthropic Messages.

use serde_json::{Value, json};
use weft_contracts::llm::Request;
use weft_protocol::message::{AssistantMessage, Finish, Message, Part};
use weft_protocol::provider::Route;
use weft_protocol::request::{FailureKind, RequestHeader};

use super::history;
use crate::adapter::Adapter;
use crate::body::Items;
use crate::fault::Fault;
use crate::stream::{Assembly, CallFragment, Decoder, EventError};

/// The protocol demands a limit, and every current model allows this one.
const DEFAULT_MAX_TOKENS: u64 = 8192;
const SMALLEST_BUDGET: u64 = 1024;

pub struct Messages;

impl Adapter for Messages {
    fn path(&self, base_path: &str) -> &'static str {
        if base_path.ends_with("/v1") { "messages" } else { "v1/messages" }
    }

    fn models_path(&self, base_path: &str) -> &'static str {
        if base_path.ends_with("/v1") { "models" } else { "v1/models" }
    }

    fn key_header(&self) -> (&'static str, &'static str) {
        ("x-api-key", "")
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[("anthropic-version", "2023-06-01")]
    }

    fn opening(&self, header: &RequestHeader) -> (Value, &'static str) {
        let route = &header.route;
        let tools = header
            .tools
            .iter()
            .map(|tool| json!({ "name": tool.name, "description": tool.description, "input_schema": tool.parameters }));
        let system = (!header.system.is_empty()).then(|| text_block(&header.system));
        let mut fields = json!({ "model": route.model, "stream": history::streams(route) });
        for (name, blocks) in [("tools", tools.collect::<Vec<_>>()), ("system", system.into_iter().collect())] {
            if !blocks.is_empty() {
                fields[name] = with_breakpoint(route, blocks).into();
            }
        }
        (fields, "messages")
    }

    fn reply(&self, route: &Route, reply: &AssistantMessage, items: &mut Items) {
        let mut blocks = history::replayed(route, reply, "thinking").and_then(Value::as_array).cloned().unwrap_or_default();
        if !reply.text.trim().is_empty() {
            blocks.push(text_block(&reply.text));
        }
        blocks.extend(reply.calls.iter().map(|call| {
            let input = serde_json::from_str(&history::arguments(&call.arguments)).unwrap_or_else(|_| json!({}));
            json!({ "type": "tool_use", "id": history::call_id(route, &call.id), "name": history::call_name(&call.name), "input": input })
        }));
        items.push(&json!({ "role": "assistant", "content": blocks }));
    }

    fn inputs(&self, route: &Route, inputs: &[Message], ends_request: bool, items: &mut Items) {
        let (mut results, mut said) = (Vec::new(), Vec::new());
        for input in inputs {
            match input {
                Message::Tool(result) => results.push(json!({
                    "type": "tool_result",
                    "tool_use_id": history::call_id(route, &result.id),
                    "content": blocks_of(route, &result.content),
                    "is_error": result.is_error,
                })),
                Message::User(user) => said.extend(blocks_of(route, &user.content)),
                Message::Assistant(_) => {}
            }
        }
        results.append(&mut said);
        items.push(&json!({ "role": "user", "content": if ends_request { with_breakpoint(route, results) } else { results } }));
    }

    fn closing(&self, request: &Request<'_>) -> Value {
        let route = &request.header.route;
        // A level's wire value is a budget for the models that take one, and a word for those that think adaptively.
        let budget = route.effort_value.as_deref().and_then(|value| value.parse::<u64>().ok());
        let limit =
            history::output_limit(request, route.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS.saturating_add(budget.unwrap_or(0))));
        let mut fields = json!({
            "max_tokens": limit,
            "tool_choice": (request.text_only && !request.header.tools.is_empty()).then(|| json!({ "type": "none" })),
        });
        match (history::is_thinking(route), budget) {
            (None, _) => {}
            (Some(true), None) => {
                fields["thinking"] = json!({ "type": "adaptive" });
                fields["output_config"] = json!({ "effort": route.effort_value });
            }
            (Some(true), Some(budget)) if limit >= 2 * SMALLEST_BUDGET && !continues_unsigned_turn(request) => {
                fields["thinking"] =
                    json!({ "type": "enabled", "budget_tokens": budget.clamp(SMALLEST_BUDGET, limit - SMALLEST_BUDGET) });
            }
            _ => fields["thinking"] = json!({ "type": "disabled" }),
        }
        fields
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<Blocks>::default()
    }
}

/// With a budget, a run of tool calls must have begun with signed thinking, which one begun by another model lacks.
fn continues_unsigned_turn(request: &Request<'_>) -> bool {
    let replies = request
        .messages
        .iter()
        .rev()
        .filter_map(|message| if let Message::Assistant(reply) = message { Some(reply) } else { None });
    let mut turn = replies.take_while(|reply| !reply.calls.is_empty()).peekable();
    turn.peek().is_some() && !turn.any(|reply| history::replayed(&request.header.route, reply, "thinking").is_some())
}

fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn blocks_of(route: &Route, parts: &[Part]) -> Vec<Value> {
    let images = history::images(route, parts).map(
        |(media_type, data)| json!({ "type": "image", "source": { "type": "base64", "media_type": media_type, "data": data } }),
    );
    [text_block(&history::text(route, parts))].into_iter().chain(images).collect()
}

fn with_breakpoint(route: &Route, mut blocks: Vec<Value>) -> Vec<Value> {
    if let (Some(last), Some(cache_control)) = (blocks.last_mut(), history::cache_control(route, true)) {
        last["cache_control"] = cache_control;
    }
    blocks
}

#[derive(Default)]
struct Blocks {
    /// Thinking blocks with their indexes, to be sent back exactly as they came.
    thinking: Vec<(Option<u64>, Value)>,
    /// Input tokens that were neither read from the cache nor written to it.
    uncached: u64,
}

impl Decoder for Blocks {
    fn event(&mut self, data: &[u8], reply: &mut Assembly) -> Result<(), EventError> {
        let mut event: Value = serde_json::from_slice(data)?;
        let index = event["index"].as_u64();
        match event["type"].as_str().unwrap_or_default() {
            "content_block_delta" => self.take_delta(index, &event["delta"], reply),
            "content_block_start" => self.take_block(index, event["content_block"].take(), reply),
            "message_start" => self.take_usage(&event["message"]["usage"], reply),
            "message_delta" => {
                self.take_usage(&event["usage"], reply);
                end(&event["delta"]["stop_reason"], reply)?;
            }
            "message_stop" => reply.is_closed = true,
            "message" => {
                for (index, block) in (0..).zip(event["content"].as_array().into_iter().flatten()) {
                    self.take_block(Some(index), block.clone(), reply);
                }
                self.take_usage(&event["usage"], reply);
                end(&event["stop_reason"], reply)?;
            }
            _ if !event["error"].is_null() => return Err(Fault::of_event(&event["error"]).into()),
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, reply: &mut Assembly) {
        let is_signed = |block: &Value| block["signature"].as_str().is_some_and(|signature| !signature.is_empty());
        let blocks = std::mem::take(&mut self.thinking).into_iter().map(|(_, block)| block);
        let signed: Vec<Value> = blocks.filter(|block| block["type"] == "redacted_thinking" || is_signed(block)).collect();
        reply.replay = (!signed.is_empty()).then(|| json!({ "thinking": signed }));
    }
}

impl Blocks {
    fn take_block(&mut self, index: Option<u64>, block: Value, reply: &mut Assembly) {
        let text = |name: &str| block[name].as_str().unwrap_or_default();
        match text("type") {
            "text" => reply.push_text(text("text")),
            "tool_use" => {
                let input = block["input"].as_object().filter(|input| !input.is_empty()).map(|_| block["input"].to_string());
                reply.push_call(CallFragment {
                    index,
                    id: text("id"),
                    name: text("name"),
                    arguments: &input.unwrap_or_default(),
                });
            }
            "thinking" | "redacted_thinking" => {
                reply.push_reasoning(text("thinking"));
                reply.size += block.to_string().len();
                self.thinking.push((index, block));
            }
            _ => {}
        }
    }

    fn take_delta(&mut self, index: Option<u64>, delta: &Value, reply: &mut Assembly) {
        if let Some(text) = delta["text"].as_str() {
            reply.push_text(text);
        } else if let Some(arguments) = delta["partial_json"].as_str() {
            reply.push_call(CallFragment { index, arguments, ..CallFragment::default() });
        }
        for name in ["thinking", "signature"] {
            let Some(piece) = delta[name].as_str() else { continue };
            if name == "thinking" {
                reply.push_reasoning(piece)
            } else {
                reply.size += piece.len()
            }
            match self.thinking.iter_mut().rfind(|(at, _)| *at == index).map(|(_, block)| &mut block[name]) {
                Some(Value::String(text)) => text.push_str(piece),
                Some(absent) => *absent = piece.into(),
                None => {}
            }
        }
    }

    /// Counts are totals so far, and a later event may leave some out.
    fn take_usage(&mut self, counts: &Value, reply: &mut Assembly) {
        if !counts.is_object() {
            return;
        }
        let usage = reply.usage.get_or_insert_default();
        for (name, count) in [
            ("input_tokens", &mut self.uncached),
            ("output_tokens", &mut usage.output),
            ("cache_read_input_tokens", &mut usage.cache_read),
            ("cache_creation_input_tokens", &mut usage.cache_write),
        ] {
            *count = counts[name].as_u64().filter(|count| *count > 0).unwrap_or(*count);
        }
        usage.input = self.uncached.saturating_add(usage.cache_read).saturating_add(usage.cache_write);
    }
}

fn end(reason: &Value, reply: &mut Assembly) -> Result<(), Fault> {
    match reason.as_str() {
        None => {}
        Some("max_tokens" | "model_context_window_exceeded") => reply.end(Finish::Length),
        Some("refusal") => return Err(Fault::lasting(FailureKind::Other, "the model declined to answer")),
        Some(_) => reply.end(Finish::Complete),
    }
    Ok(())
}
