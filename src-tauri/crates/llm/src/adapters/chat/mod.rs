//! Chat completions: requests.

mod decode;
mod think_tags;

use serde_json::{Value, json};
use weft_contracts::llm::Request;
use weft_protocol::message::{AssistantMessage, Message, Part};
use weft_protocol::provider::{MaxTokensField, Model, Route, ThinkingFormat};
use weft_protocol::request::RequestHeader;

use super::history;
use crate::adapter::Adapter;
use crate::body::Items;
use crate::stream::Decoder;

/// Stands in where reasoning must be passed back and there was none. Some gateways take an empty string for a missing one.
const NO_REASONING: &str = " ";

/// What Gemini accepts on a call that it did not sign.
const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";

pub enum Chat {
    Plain,
    DeepSeek,
}

impl Adapter for Chat {
    fn path(&self, _base_path: &str) -> &'static str {
        "chat/completions"
    }

    fn complete_model(&self, model: &mut Model) {
        let Self::DeepSeek = self else { return };
        if model.reasoning_efforts.is_empty() {
            model.reasoning_efforts = ["off", "high", "max"].map(|level| (level.to_owned(), None)).into();
            model.default_effort.get_or_insert_with(|| "high".to_owned());
        }
        model.compat.thinking_format.get_or_insert(ThinkingFormat::Deepseek);
    }

    fn opening(&self, header: &RequestHeader) -> (Value, &'static str) {
        let (route, compat) = (&header.route, &header.route.compat);
        let streams = history::streams(route);
        let tools = header.tools.iter().map(|tool| json!({ "type": "function", "function": tool }));
        let mut fields = json!({
            "model": route.model,
            "stream": streams,
            "stream_options": (streams && compat.supports_usage_in_streaming != Some(false)).then(|| json!({ "include_usage": true })),
            "store": (compat.supports_store == Some(true)).then_some(false),
        });
        add_thinking(route, &mut fields);
        if !header.tools.is_empty() {
            fields["tools"] = tools.collect();
        }
        (fields, "messages")
    }

    fn preamble(&self, header: &RequestHeader, items: &mut Items) {
        let route = &header.route;
        let role = match (route.compat.supports_developer_role, route.compat.supports_system_role) {
            (Some(true), _) => "developer",
            (_, Some(false)) => "user",
            _ => "system",
        };
        if !header.system.is_empty() {
            items.push(&json!({ "role": role, "content": content(header.system.clone(), Vec::new(), history::cache_control(route, false)) }));
        }
    }

    fn reply(&self, route: &Route, reply: &AssistantMessage, items: &mut Items) {
        let mut message = json!({ "role": "assistant", "content": reply.text });
        let own_reasoning = Some(&*reply.reasoning).filter(|reasoning| !reasoning.is_empty() && history::is_own(route, reply));
        let field = history::replayed(route, reply, "field").and_then(Value::as_str).unwrap_or("reasoning_content");
        if let Some(details) = history::replayed(route, reply, "details") {
            message["reasoning_details"] = details.clone();
        } else if let Some(reasoning) = own_reasoning {
            if field == think_tags::FIELD || route.compat.requires_thinking_as_text == Some(true) {
                message["content"] = format!("<think>\n{}\n</think>\n\n{}", reasoning.trim(), reply.text).into();
            } else {
                message[field] = reasoning.into();
            }
        }
        let deepseek_thinks =
            route.compat.thinking_format == Some(ThinkingFormat::Deepseek) && history::is_thinking(route) != Some(false);
        if route.compat.requires_reasoning_content_on_assistant_messages.unwrap_or(deepseek_thinks) {
            message["reasoning_content"] = own_reasoning.unwrap_or(NO_REASONING).into();
        }
        let extras = history::replayed(route, reply, "extras");
        let calls = reply.calls.iter().enumerate().map(|(at, call)| {
            let function = json!({ "name": history::call_name(&call.name), "arguments": history::arguments(&call.arguments) });
            let mut call = json!({ "id": history::call_id(route, &call.id), "type": "function", "function": function });
            match extras.map(|extras| &extras[at]) {
                Some(Value::Null) => {}
                Some(extra) => call["extra_content"] = extra.clone(),
                None if route.compat.requires_thought_signatures == Some(true) => {
                    call["extra_content"] = json!({ "google": { "thought_signature": FOREIGN_SIGNATURE } });
                }
                None => {}
            }
            call
        });
        if !reply.calls.is_empty() {
            message["tool_calls"] = calls.collect();
        }
        items.push(&message);
    }

    fn inputs(&self, route: &Route, inputs: &[Message], ends_request: bool, items: &mut Items) {
        let breakpoint = |at: usize| history::cache_control(route, false).filter(|_| ends_request && at + 1 == inputs.len());
        let (mut tool_images, mut after_result) = (Vec::new(), false);
        for (at, input) in inputs.iter().enumerate() {
            let Message::Tool(result) = input else { continue };
            let mut message = json!({ "role": "tool", "tool_call_id": history::call_id(route, &result.id) });
            message["content"] = content(history::text(route, &result.content), Vec::new(), breakpoint(at));
            if route.compat.requires_tool_result_name == Some(true) {
                message["name"] = history::call_name(&result.name).into();
            }
            items.push(&message);
            tool_images.extend(image_parts(route, &result.content));
            after_result = true;
        }
        let mut push_user = |content: Value| {
            if std::mem::take(&mut after_result) && route.compat.requires_assistant_after_tool_result == Some(true) {
                items.push(&json!({ "role": "assistant", "content": "I have the results." }));
            }
            items.push(&json!({ "role": "user", "content": content }));
        };
        // A tool message cannot hold images.
        if !tool_images.is_empty() {
            push_user(content("The images from those results:".to_owned(), tool_images, None));
        }
        for (at, input) in inputs.iter().enumerate() {
            if let Message::User(user) = input {
                push_user(content(history::text(route, &user.content), image_parts(route, &user.content), breakpoint(at)));
            }
        }
    }

    fn closing(&self, request: &Request<'_>) -> Value {
        let route = &request.header.route;
        let field = match route.compat.max_tokens_field {
            Some(MaxTokensField::MaxCompletionTokens) => "max_completion_tokens",
            _ => "max_tokens",
        };
        json!({
            field: route.max_tokens.map(|limit| history::output_limit(request, limit)),
            "tool_choice": (request.text_only && !request.header.tools.is_empty()).then_some("none"),
        })
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::Chunks>::default()
    }
}

/// A plain string wherever that will do, since some servers take nothing else.
fn content(text: String, images: Vec<Value>, cache_control: Option<Value>) -> Value {
    if images.is_empty() && cache_control.is_none() {
        return text.into();
    }
    let mut part = json!({ "type": "text", "text": text });
    if let Some(cache_control) = cache_control {
        part["cache_control"] = cache_control;
    }
    [part].into_iter().chain(images).collect()
}

fn image_parts(route: &Route, parts: &[Part]) -> Vec<Value> {
    history::images(route, parts)
        .map(|image| json!({ "type": "image_url", "image_url": { "url": history::data_url(image) } }))
        .collect()
}

fn add_thinking(route: &Route, fields: &mut Value) {
    let Some(on) = history::is_thinking(route) else { return };
    let (format, value) = (route.compat.thinking_format.unwrap_or_default(), route.effort_value.as_deref());
    let switch = if on { "enabled" } else { "disabled" };
    match format {
        ThinkingFormat::Openai => {}
        ThinkingFormat::Deepseek => fields["thinking"] = json!({ "type": switch }),
        ThinkingFormat::Zai if on => fields["thinking"] = json!({ "type": switch, "clear_thinking": false }),
        ThinkingFormat::Zai => fields["thinking"] = json!({ "type": switch }),
        ThinkingFormat::Qwen => fields["enable_thinking"] = on.into(),
        ThinkingFormat::ChatTemplate => fields["chat_template_kwargs"] = json!({ "enable_thinking": on }),
        ThinkingFormat::Together => fields["reasoning"] = json!({ "enabled": on }),
        ThinkingFormat::StringThinking => fields["thinking"] = value.unwrap_or("none").into(),
        ThinkingFormat::Openrouter => {
            fields["reasoning"] = match value.and_then(|value| value.parse::<u64>().ok()) {
                Some(budget) => json!({ "max_tokens": budget }),
                None => json!({ "effort": value.unwrap_or("none") }),
            };
        }
    }
    let takes_effort = match format {
        ThinkingFormat::Openai => route.compat.supports_reasoning_effort != Some(false),
        ThinkingFormat::Deepseek => on && route.compat.supports_reasoning_effort != Some(false),
        ThinkingFormat::Openrouter | ThinkingFormat::StringThinking => false,
        _ => on && route.compat.supports_reasoning_effort == Some(true),
    };
    if takes_effort {
        fields["reasoning_effort"] = value.into();
    }
}
