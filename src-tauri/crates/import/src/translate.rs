//! DSH's events as Weft's.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use weft_contracts::diff::diff;
use weft_contracts::surface::Surface;
use weft_protocol::ask::{Answer, Approval, Ask, AskAnswered, AskOpened, GrantSpan};
use weft_protocol::card::Card;
use weft_protocol::event::{Event, Millis, Payload, Seq};
use weft_protocol::message::{
    AssistantMessage, CallStart, Message, Part, Span, SurfaceReplace, ToolCall, ToolResult, Usage, UserMessage,
};
use weft_protocol::permission::{Need, Permission};
use weft_protocol::provider::Route;
use weft_protocol::request::{Failure, FailureKind, RequestHeader, RequestRetry, RequestStart};
use weft_protocol::session::{Notice, SessionId, SessionSettings, SessionStart, SessionTitle, TurnEnd, TurnStart};
use weft_protocol::settings::Settings;

use crate::log_file::{Header, Line};

pub(crate) struct Translator<'a> {
    known: &'a Settings,
    events: Vec<Event>,
    surface: Surface,
    settings: SessionSettings,
    /// For each of DSH's messages, the seq that names it in `surface`.
    seqs: HashMap<u64, Seq>,
    /// Each call's tool, and when it began.
    calls: HashMap<String, (String, Millis)>,
    /// The subagents that no call has claimed yet, with when they began.
    children: Vec<(Millis, SessionId)>,
    turns: u32,
    is_in_turn: bool,
    /// DSH logs a step's start before its messages, so the request is placed when the first of its answer shows.
    request_is_due: bool,
    first_token: Option<Millis>,
    summary_usage: Option<Usage>,
}

impl<'a> Translator<'a> {
    pub(crate) fn new(header: &Header, start: SessionStart, children: Vec<(Millis, SessionId)>, known: &'a Settings) -> Self {
        let settings = SessionSettings { preset: header.agent_preset.clone().unwrap_or_default(), ..SessionSettings::default() };
        let opening = [start.into(), settings.clone().into()];
        Self {
            known,
            events: (1..).zip(opening).map(|(seq, payload)| Event { seq, time: header.created_at, payload }).collect(),
            surface: Surface::default(),
            settings,
            seqs: HashMap::new(),
            calls: HashMap::new(),
            children,
            turns: 0,
            is_in_turn: false,
            request_is_due: false,
            first_token: None,
            summary_usage: None,
        }
    }

    /// The session gets its final choices, with `standard` in place of a preset that is not here.
    pub(crate) fn finish(mut self, presets: &[String]) -> Vec<Event> {
        self.end_turn(self.last_time(), TurnEnd::Interrupted);
        if !presets.contains(&self.settings.preset) {
            self.settings.preset = "standard".to_owned();
        }
        self.events[1].payload = self.settings.into();
        self.events
    }

    pub(crate) fn take(&mut self, line: Line) {
        let (data, time) = (&line.data, line.time);
        let payload: Payload = match line.r#type.as_str() {
            "user/message" | "assistant/message" | "tool/result" => return self.message(&line),
            "assistant/chunk" | "text-chunks" | "reasoning-chunks" | "tool-call-chunks" => {
                self.first_token.get_or_insert(time);
                return self.place_request();
            }
            "step/start" => return (self.request_is_due, self.first_token) = (true, None),
            "turn/end" => return self.end_turn(time, turn_end(&data["reason"])),
            "turn/start" => {
                self.end_turn(time, TurnEnd::Interrupted);
                (self.turns, self.is_in_turn) = (self.turns + 1, true);
                TurnStart { turn: self.turns }.into()
            }
            "agent-preset/selected" => return self.settings.preset = text(&data["agentPreset"]),
            "plan/mode" => return self.settings.plan = data["active"] == true,
            // Full access is for the user to choose again, here.
            "sandbox/mode" if data["mode"] == "read-only" => return self.settings.permission = Permission::ReadOnly,
            "sandbox/mode" => return self.settings.permission = Permission::WorkspaceWrite,
            "compaction/summary" => return self.summary_usage = usage(&data["usage"]),
            "session/title" => SessionTitle { title: text(&data["title"]) }.into(),
            "request/header" => self.header(&data["header"]).into(),
            "llm/retry" => {
                self.place_request();
                self.first_token = None;
                let [attempt, of] = ["retry", "maxRetries"].map(|key| number(&data[key]) as u32);
                RequestRetry { attempt, of, delay_ms: number(&data["delayMs"]), failure: failure(&data["failure"]) }.into()
            }
            "tool/call" => {
                let (id, name) = (text(&data["callId"]), text(&data["name"]));
                self.calls.insert(id.clone(), (name.clone(), time));
                CallStart { id, name, parent: None, arguments: None }.into()
            }
            "tool/code-dispatch-start" => {
                let (parent, arguments) = (Some(text(&data["parentCallId"])), Some(data["arguments"].clone()));
                CallStart { id: text(&data["subCallId"]), name: text(&data["name"]), parent, arguments }.into()
            }
            "tool/code-dispatch" => {
                let (id, name, parent) = (text(&data["subCallId"]), text(&data["name"]), Some(text(&data["parentCallId"])));
                ToolResult { id, name, content: parts(&data["content"]), is_error: data["isError"] == true, card: None, parent }
                    .into()
            }
            "approval/asked" => {
                let ask =
                    Ask::Approval(Approval { needs: vec![Need::Action { what: text(&data["reason"]) }], ..Approval::default() });
                AskOpened { id: text(&data["id"]), call: text(&data["callId"]), tool: text(&data["toolName"]), ask }.into()
            }
            "approval/decided" => AskAnswered { id: text(&data["id"]), answer: answer(&data["outcome"]) }.into(),
            "command/done" if data["text"].is_string() => {
                Notice { source: "command".to_owned(), text: text(&data["text"]), is_error: data["kind"] != "success" }.into()
            }
            // The same in both logs.
            "todo/write" => match Payload::decode("todo/write", data.to_string().as_bytes()) {
                Ok(payload) => payload,
                Err(_) => return,
            },
            _ => return,
        };
        self.push(time, payload);
    }

    fn message(&mut self, line: &Line) {
        let Line { data, time, surface_op, .. } = line;
        let message = match line.r#type.as_str() {
            "user/message" => {
                Message::User(Arc::new(UserMessage { content: parts(&data["content"]), source: source(&data["source"]) }))
            }
            "assistant/message" => Message::Assistant(Arc::new(self.reply(data))),
            _ => Message::Tool(Arc::new(self.result(data, *time))),
        };
        let named_by = if surface_op["op"] == "replace" {
            let [first, last] = ["start", "end"].map(|end| self.seqs.get(&number(&surface_op[end])).copied());
            // With an end lost, the history stays whole, which is only longer.
            let Some((first, last)) = first.zip(last) else { return };
            let reason = if matches!(message, Message::Tool(_)) { "prune" } else { "summary" }.to_owned();
            let replace =
                SurfaceReplace { reason, spans: vec![Span { first, last, with: message }], usage: self.summary_usage.take() };
            self.push(*time, replace.into());
            first
        } else {
            if !matches!(message, Message::Tool(_)) {
                self.close_calls(*time);
            }
            let payload = match message {
                Message::User(message) => Payload::UserMessage(message),
                Message::Tool(result) => Payload::ToolResult(result),
                Message::Assistant(reply) => {
                    self.place_request();
                    Payload::AssistantMessage(reply)
                }
            };
            self.push(*time, payload)
        };
        self.seqs.extend(line.seq.map(|seq| (seq, named_by)));
    }

    fn reply(&mut self, data: &Value) -> AssistantMessage {
        let blocks = |kind: &'static str| list(&data["message"]["content"]).iter().filter(move |block| block["type"] == kind);
        let call =
            |block: &Value| ToolCall { id: text(&block["id"]), name: text(&block["name"]), arguments: text(&block["arguments"]) };
        AssistantMessage {
            text: blocks("text").map(|block| text(&block["text"])).collect(),
            reasoning: blocks("reasoning").map(|block| text(&block["text"])).collect(),
            calls: blocks("tool-call").map(call).collect(),
            model: format!("{}/{}", text(&data["message"]["source"]["provider"]), text(&data["message"]["source"]["model"])),
            usage: usage(&data["usage"]),
            first_token: self.first_token.take(),
            ..AssistantMessage::default()
        }
    }

    fn result(&mut self, data: &Value, time: Millis) -> ToolResult {
        let block = &data["message"]["content"][0];
        let id = text(&block["toolCallId"]);
        let (name, began) = self.calls.get(&id).cloned().unwrap_or_default();
        let file = |change: &Value| {
            let [before, after] =
                ["oldText", "newText"].map(|side| change[side].as_str().map(|text| format!("{text}\n")).unwrap_or_default());
            diff(text(&change["path"]), before.as_bytes(), after.as_bytes())
        };
        let files: Vec<_> = list(&data["meta"]["diffs"]).iter().map(file).collect();
        let child =
            self.children.iter().position(|(created, _)| name.starts_with("subagent") && (began..=time).contains(created));
        let child = child.map(|at| Card::Child { session: self.children.remove(at).1 });
        let card = child.or((!files.is_empty()).then_some(Card::Diff { files }));
        ToolResult { id, name, content: parts(&block["content"]), is_error: block["isError"] == true, card, parent: None }
    }

    fn header(&mut self, header: &Value) -> RequestHeader {
        let (provider, model) = (text(&header["config"]["provider"]), text(&header["config"]["model"]));
        let known = self.known.providers.get(&provider);
        let api =
            known.map(|known| known.api.clone()).filter(|api| !api.is_empty()).unwrap_or_else(|| "openai-completions".to_owned());
        let context_window =
            known.and_then(|known| known.models.iter().find(|listed| listed.id == model)?.context_window).unwrap_or(0);
        let route = Route { provider, model, api, context_window, ..Route::default() };
        self.settings.model = Some(route.id());
        let tools = list(&header["tools"]).iter().filter_map(|tool| serde_json::from_value(tool.clone()).ok()).collect();
        RequestHeader { route, system: text(&header["system"]), tools }
    }

    fn place_request(&mut self) {
        if std::mem::take(&mut self.request_is_due) {
            self.push(self.last_time(), RequestStart { prompt_tokens: self.surface.prompt_tokens() }.into());
        }
    }

    /// Providers refuse a history that leaves a call without a result.
    fn close_calls(&mut self, time: Millis) {
        for ToolCall { id, name, .. } in self.surface.open_calls() {
            let content = vec![Part::Text("This call has no result in the imported log.".to_owned())];
            self.push(time, ToolResult { id, name, content, is_error: true, ..ToolResult::default() }.into());
        }
    }

    fn end_turn(&mut self, time: Millis, end: TurnEnd) {
        self.close_calls(time);
        if std::mem::take(&mut self.is_in_turn) {
            self.push(time, end.into());
        }
    }

    fn push(&mut self, time: Millis, payload: Payload) -> Seq {
        let event = Event { seq: self.events.len() as Seq + 1, time, payload };
        self.surface.apply(&event);
        self.events.push(event);
        self.events.len() as Seq
    }

    fn last_time(&self) -> Millis {
        self.events.last().map_or(0, |event| event.time)
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn number(value: &Value) -> u64 {
    value.as_f64().unwrap_or_default() as u64
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn parts(blocks: &Value) -> Vec<Part> {
    let part =
        |block: &Value| block["text"].as_str().map_or_else(|| format!("[{} not imported]", text(&block["type"])), str::to_owned);
    list(blocks).iter().map(|block| Part::Text(part(block))).collect()
}

/// Where Weft injects the same thing under a name of its own, that name.
fn source(source: &Value) -> Option<String> {
    let name = match source["kind"].as_str() {
        Some("user") => return None,
        Some("agent-instructions") => "instructions",
        Some("skill-catalog") => "skills",
        _ if source["plugin"] == "compact" => "summary",
        _ => "dsh",
    };
    Some(name.to_owned())
}

fn usage(usage: &Value) -> Option<Usage> {
    let [uncached, output, cache_read, cache_write] = ["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"]
        .map(|key| number(&usage[key]).min(u32::MAX.into()));
    usage.is_object().then_some(Usage { input: uncached + cache_read + cache_write, output, cache_read, cache_write, cost: None })
}

fn failure(failure: &Value) -> Failure {
    let kind = match failure["code"].as_str() {
        Some("MISSING_CREDENTIAL") => FailureKind::Key,
        Some("RATE_LIMIT") => FailureKind::RateLimit,
        Some("SERVER" | "EMPTY_RESPONSE") => FailureKind::Server,
        Some("TIMEOUT" | "TRANSPORT") => FailureKind::Network,
        _ => FailureKind::Other,
    };
    Failure::new(kind, text(&failure["message"]))
}

fn turn_end(reason: &Value) -> TurnEnd {
    match reason["kind"].as_str() {
        Some("aborted") => TurnEnd::Stopped,
        Some("interrupted") => TurnEnd::Interrupted,
        Some("error") => TurnEnd::Failed { failure: failure(&reason["error"]) },
        _ => TurnEnd::Completed,
    }
}

fn answer(outcome: &Value) -> Answer {
    match outcome.as_str() {
        Some("allowed-once") => Answer::Allow { span: GrantSpan::Once, instead: None },
        Some("rejected") => Answer::Deny { feedback: String::new() },
        _ => Answer::Unanswered,
    }
}
