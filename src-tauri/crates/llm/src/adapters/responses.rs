//! OpenAI Responses, used without server-side state.

use serde_json::{Value, json};
use weft_contracts::llm::Request;
use weft_protocol::message::{AssistantMessage, Finish, Message, Part, Usage};
use weft_protocol::provider::Route;
use weft_protocol::request::{FailureKind, RequestHeader};

use super::history;
use crate::adapter::Adapter;
use crate::body::Items;
use crate::fault::Fault;
use crate::stream::{Assembly, CallFragment, Decoder, EventError};

const SMALLEST_LIMIT: u64 = 16;

pub struct Responses;

impl Adapter for Responses {
    fn path(&self, _base_path: &str) -> &'static str {
        "responses"
    }

    fn opening(&self, header: &RequestHeader) -> (Value, &'static str) {
        let route = &header.route;
        // Strict mode, the default here, would make every optional parameter required.
        let tools = header.tools.iter().map(|tool| {
            json!({ "type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false })
        });
        let reasoning =
            route.effort_value.as_ref().filter(|_| route.compat.supports_reasoning_effort != Some(false)).map(|effort| {
                if history::is_thinking(route) == Some(true) {
                    json!({ "effort": effort, "summary": "auto" })
                } else {
                    json!({ "effort": effort })
                }
            });
        let fields = json!({
            "model": route.model,
            "stream": history::streams(route),
            "store": (route.compat.supports_store != Some(false)).then_some(false),
            "reasoning": reasoning,
            "include": route.reasons.then_some(["reasoning.encrypted_content"]),
            "tools": (!header.tools.is_empty()).then(|| tools.collect::<Value>()),
            "instructions": (!header.system.is_empty()).then_some(&header.system),
        });
        (fields, "input")
    }

    fn reply(&self, route: &Route, reply: &AssistantMessage, items: &mut Items) {
        // A reasoning item must be followed by the item that followed it, id and all. For another model, both are left out.
        let outline = history::replayed(route, reply, "outline").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        let (mut text, mut calls) = (Some(&reply.text).filter(|text| !text.trim().is_empty()), reply.calls.iter());
        let mut waiting = Vec::new();
        let unlisted =
            [json!({ "type": "message" })].into_iter().chain(reply.calls.iter().map(|_| json!({ "type": "function_call" })));
        for mut item in outline.iter().cloned().chain(unlisted) {
            if item["type"] == "reasoning" {
                waiting.push(item);
                continue;
            } else if item["type"] == "message" {
                let Some(text) = text.take() else { continue };
                item["role"] = "assistant".into();
                item["status"] = "completed".into();
                item["content"] = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
            } else {
                let Some(call) = calls.next() else { continue };
                item["call_id"] = history::call_id(route, &call.id).into();
                item["name"] = history::call_name(&call.name).into();
                item["arguments"] = history::arguments(&call.arguments).into();
            }
            waiting.drain(..).for_each(|reasoning| items.push(&reasoning));
            items.push(&item);
        }
    }

    fn inputs(&self, route: &Route, inputs: &[Message], _ends_request: bool, items: &mut Items) {
        for input in inputs {
            match input {
                Message::Tool(result) => {
                    let mut output = parts_of(route, &result.content);
                    let output = if output.len() == 1 { output[0]["text"].take() } else { output.into() };
                    items.push(&json!({ "type": "function_call_output", "call_id": history::call_id(route, &result.id), "output": output }));
                }
                Message::User(user) => {
                    items.push(&json!({ "type": "message", "role": "user", "content": parts_of(route, &user.content) }))
                }
                Message::Assistant(_) => {}
            }
        }
    }

    fn closing(&self, request: &Request<'_>) -> Value {
        json!({
            "max_output_tokens": request.header.route.max_tokens.map(|limit| history::output_limit(request, limit).max(SMALLEST_LIMIT)),
            "tool_choice": (request.text_only && !request.header.tools.is_empty()).then_some("none"),
        })
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<Output>::default()
    }
}

fn parts_of(route: &Route, parts: &[Part]) -> Vec<Value> {
    let images = history::images(route, parts)
        .map(|image| json!({ "type": "input_image", "image_url": history::data_url(image), "detail": "auto" }));
    [json!({ "type": "input_text", "text": history::text(route, parts) })].into_iter().chain(images).collect()
}

#[derive(Default)]
struct Output {
    /// Items that are done. Calls are taken from here alone, so that an unfinished one never runs.
    items: Vec<Value>,
}

impl Decoder for Output {
    fn event(&mut self, data: &[u8], reply: &mut Assembly) -> Result<(), EventError> {
        let mut event: Value = serde_json::from_slice(data)?;
        let delta = event["delta"].as_str().unwrap_or_default();
        match event["type"].as_str().unwrap_or_default() {
            "response.output_text.delta" | "response.refusal.delta" => reply.push_text(delta),
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => reply.push_reasoning(delta),
            "response.reasoning_summary_part.added" if !reply.reasoning.is_empty() => reply.push_reasoning("\n\n"),
            "response.function_call_arguments.delta" => reply.size += delta.len(),
            "response.output_item.added" if event["item"]["type"] == "function_call" => {
                let (index, name) = (Some(reply.calls.len() as u64), event["item"]["name"].as_str().unwrap_or_default());
                reply.push_call(CallFragment { index, name, ..CallFragment::default() });
            }
            "response.output_item.done" => {
                reply.size += data.len();
                self.items.push(event["item"].take());
            }
            "response.completed" | "response.incomplete" | "response.failed" => self.take_response(&event["response"], reply)?,
            _ if event["object"] == "response" => self.take_response(&event, reply)?,
            _ if !event["error"].is_null() => return Err(Fault::of_event(&event["error"]).into()),
            "error" => return Err(Fault::of_event(&event).into()),
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, reply: &mut Assembly) {
        reply.calls.clear();
        let (lacks_text, lacks_reasoning) = (reply.text.is_empty(), reply.reasoning.is_empty());
        let mut outline = Vec::new();
        for (index, item) in (0..).zip(&self.items) {
            let text = |name: &str| item[name].as_str().unwrap_or_default();
            let texts = |name: &str| item[name].as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
            match text("type") {
                "message" if lacks_text => texts("content").for_each(|text| reply.push_text(text)),
                "message" => {}
                "function_call" => {
                    let arguments =
                        if text("status") == "incomplete" && text("arguments").is_empty() { "{" } else { text("arguments") };
                    reply.push_call(CallFragment { index: Some(index), id: text("call_id"), name: text("name"), arguments });
                }
                "reasoning" => {
                    if lacks_reasoning {
                        texts("summary").chain(texts("content")).for_each(|text| reply.push_reasoning(text));
                    }
                    // With neither, it is only a reference to state that the server did not keep.
                    if !text("encrypted_content").is_empty() || texts("content").next().is_some() {
                        outline.push(item.clone());
                    }
                    continue;
                }
                _ => continue,
            }
            let kept =
                item.as_object().into_iter().flatten().filter(|(name, _)| matches!(name.as_str(), "type" | "id" | "phase"));
            outline.push(Value::Object(kept.map(|(name, value)| (name.clone(), value.clone())).collect()));
        }
        if outline.iter().any(|item| item["type"] == "reasoning") {
            reply.replay = Some(json!({ "outline": outline }));
        }
    }
}

impl Output {
    fn take_response(&mut self, response: &Value, reply: &mut Assembly) -> Result<(), Fault> {
        if response["status"] == "failed" || !response["error"].is_null() {
            return Err(Fault::of_event(&response["error"]));
        }
        // The closing list is the fuller one: Azure gives encrypted reasoning only here.
        if let Some(output) = response["output"].as_array().filter(|output| output.len() >= self.items.len()) {
            self.items.clone_from(output);
        }
        let usage = &response["usage"];
        reply.usage = usage["input_tokens"].as_u64().map(|input| Usage {
            input,
            output: usage["output_tokens"].as_u64().unwrap_or(0),
            cache_read: usage["input_tokens_details"]["cached_tokens"].as_u64().unwrap_or(0),
            cache_write: 0,
            cost: usage["cost"].as_f64(),
        });
        match response["incomplete_details"]["reason"].as_str() {
            Some("content_filter") => return Err(Fault::lasting(FailureKind::Other, "its content filter stopped the reply")),
            None if response["status"] != "incomplete" => reply.end(Finish::Complete),
            _ => reply.end(Finish::Length),
        }
        reply.is_closed = true;
        Ok(())
    }
}
