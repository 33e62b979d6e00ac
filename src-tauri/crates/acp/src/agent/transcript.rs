//! A session's events and deltas as the protocol's updates.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::{Value, json};
use weft_protocol::card::Card;
use weft_protocol::event::{Event, Payload};
use weft_protocol::message::{AssistantMessage, Finish, Part, ToolResult, text_of};
use weft_protocol::push::Stream;
use weft_protocol::session::TurnEnd;

use super::calls;

/// Of a running call's output. Each update replaces the last, so this is sent again and again.
const LIVE_BYTES: usize = 4000;

#[derive(Default)]
pub struct Transcript {
    pub workspace: PathBuf,
    /// Whether the reply under way has gone out as deltas.
    is_streamed: bool,
    window: u64,
    running: HashMap<String, Running>,
    end: Option<TurnEnd>,
    was_cut_off: bool,
}

struct Running {
    announcement: Value,
    output: String,
}

impl Transcript {
    pub fn new(workspace: PathBuf) -> Self {
        Self { workspace, ..Self::default() }
    }

    /// How a turn ended since this was last asked, and whether its last reply hit the output limit.
    pub fn take_ending(&mut self) -> (Option<TurnEnd>, bool) {
        (self.end.take(), std::mem::take(&mut self.was_cut_off))
    }

    pub fn announcement(&self, call: &str) -> Option<Value> {
        self.running.get(call).map(|running| running.announcement.clone())
    }

    pub fn delta(&mut self, stream: &Stream, text: &str) -> Vec<Value> {
        match stream {
            Stream::Text | Stream::Reasoning => {
                self.is_streamed = true;
                vec![chunk(if *stream == Stream::Text { "agent_message_chunk" } else { "agent_thought_chunk" }, text)]
            }
            Stream::Call => Vec::new(),
            Stream::Output { call } => {
                let Some(Running { output, .. }) = self.running.get_mut(call) else { return Vec::new() };
                output.push_str(text);
                output.drain(..output.ceil_char_boundary(output.len().saturating_sub(LIVE_BYTES)));
                vec![json!({ "sessionUpdate": "tool_call_update", "toolCallId": call, "content": [calls::verbatim("", output)] })]
            }
        }
    }

    /// For a loaded session, whose client has not seen the user's own messages either.
    pub fn replayed(&mut self, event: &Event) -> Vec<Value> {
        match &event.payload {
            Payload::UserMessage(message) if message.source.is_none() => message
                .content
                .iter()
                .map(|part| json!({ "sessionUpdate": "user_message_chunk", "content": block(part) }))
                .collect(),
            Payload::RequestRetry(_) => Vec::new(),
            _ => self.event(event),
        }
    }

    pub fn event(&mut self, event: &Event) -> Vec<Value> {
        let aside = |text: &str| chunk("agent_message_chunk", &format!("\n\n{text}\n\n"));
        match &event.payload {
            Payload::AssistantMessage(reply) => return self.reply(reply),
            Payload::ToolResult(result) => return self.result(result),
            Payload::CallStart(start) if start.parent.is_none() => {
                return vec![json!({ "sessionUpdate": "tool_call_update", "toolCallId": start.id, "status": "in_progress" })];
            }
            Payload::TodoList(list) => {
                let entries =
                    list.todos.iter().map(|todo| json!({ "content": todo.content, "status": todo.status, "priority": "medium" }));
                return vec![json!({ "sessionUpdate": "plan", "entries": entries.collect::<Vec<_>>() })];
            }
            Payload::SessionTitle(title) => return vec![json!({ "sessionUpdate": "session_info_update", "title": title.title })],
            Payload::Notice(notice) => return vec![aside(&notice.text)],
            Payload::RequestRetry(retry) => {
                // The protocol cannot take back what has streamed.
                let void = if std::mem::take(&mut self.is_streamed) { " The reply starts over." } else { "" };
                return vec![aside(&format!("[Retry {} of {}: {}{void}]", retry.attempt, retry.of, retry.failure))];
            }
            Payload::RequestHeader(header) => self.window = header.route.context_window,
            Payload::TurnEnd(end) => (self.end, self.is_streamed) = (Some(TurnEnd::clone(end)), false),
            _ => {}
        }
        Vec::new()
    }

    fn reply(&mut self, reply: &AssistantMessage) -> Vec<Value> {
        self.was_cut_off = reply.finish == Finish::Length;
        let mut updates = Vec::new();
        if !std::mem::take(&mut self.is_streamed) {
            let texts = [("agent_thought_chunk", &reply.reasoning), ("agent_message_chunk", &reply.text)];
            updates.extend(texts.iter().filter(|(_, text)| !text.is_empty()).map(|(kind, text)| chunk(kind, text)));
        }
        for call in &reply.calls {
            let announcement =
                calls::describe(&call.id, &call.name, serde_json::from_str(&call.arguments).unwrap_or_default(), &self.workspace);
            updates.push(new_call(announcement.clone(), "pending"));
            self.running.insert(call.id.clone(), Running { announcement, output: String::new() });
        }
        if let Some(usage) = reply.usage.filter(|_| self.window > 0) {
            updates.push(json!({ "sessionUpdate": "usage_update", "used": usage.input + usage.output, "size": self.window }));
        }
        updates
    }

    fn result(&mut self, result: &ToolResult) -> Vec<Value> {
        let diff = result.card.as_ref().filter(|card| matches!(card, Card::Diff { .. }));
        let content =
            diff.map_or_else(|| vec![calls::verbatim("", &text_of(&result.content))], |diff| calls::card(diff, &self.workspace));
        let status = if result.is_error { "failed" } else { "completed" };
        if result.parent.is_none() {
            self.running.remove(&result.id);
            return vec![
                json!({ "sessionUpdate": "tool_call_update", "toolCallId": result.id, "status": status, "content": content }),
            ];
        }
        // Of a program's own calls, only the changes to files are worth a place in the editor.
        let Some(Card::Diff { files }) = diff else { return Vec::new() };
        let arguments = json!({ "file_path": files.first().map(|file| &file.path) });
        let mut update = new_call(calls::describe(&result.id, &result.name, arguments, &self.workspace), status);
        update["content"] = content.into();
        vec![update]
    }
}

fn new_call(mut announcement: Value, status: &str) -> Value {
    announcement["sessionUpdate"] = "tool_call".into();
    announcement["status"] = status.into();
    announcement
}

fn chunk(kind: &str, text: &str) -> Value {
    json!({ "sessionUpdate": kind, "content": { "type": "text", "text": text } })
}

fn block(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({ "type": "text", "text": text }),
        Part::Image { media_type, data } => json!({ "type": "image", "mimeType": media_type, "data": data }),
    }
}
