//! A scripted chat-completions provider on loopback, as strict about histories as the strictest real one.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Response, Uri};
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

#[derive(Debug, Clone)]
pub struct Request {
    pub path: String,
    pub headers: HeaderMap,
    pub raw: Bytes,
    /// Null if it has none.
    pub body: Value,
    /// How many steps came before it.
    pub step: usize,
}

impl Request {
    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().map_or(&[], Vec::as_slice)
    }

    /// The text of each message that has this role.
    pub fn texts(&self, role: &str) -> Vec<String> {
        self.messages().iter().filter(|message| message["role"] == role).map(text_of).collect()
    }

    pub fn results(&self) -> Vec<String> {
        self.texts("tool")
    }

    pub fn tools(&self) -> Vec<&str> {
        self.body["tools"].as_array().into_iter().flatten().filter_map(|tool| tool["function"]["name"].as_str()).collect()
    }

    /// Whether the text is anywhere in the body, as JSON writes it.
    pub fn holds(&self, text: &str) -> bool {
        String::from_utf8_lossy(&self.raw).contains(text)
    }

    /// Titles and summaries are asked for without tools, or with their use forbidden.
    pub fn is_step(&self) -> bool {
        self.body["tools"].is_array() && self.body["tool_choice"] != "none"
    }

    fn fault(&self) -> Option<&'static str> {
        let mut owed = HashSet::new();
        for message in self.messages() {
            if message["role"] == "tool" {
                if !owed.remove(&message["tool_call_id"].to_string()) {
                    return Some("a result answers no open call");
                }
                continue;
            }
            let calls = message["tool_calls"].as_array().map_or(&[][..], Vec::as_slice);
            if !owed.is_empty() {
                break;
            } else if message["role"] == "assistant" && calls.is_empty() && text_of(message).is_empty() {
                return Some("an assistant message is empty");
            } else if calls.iter().any(|call| call["id"] == "" || !owed.insert(call["id"].to_string())) {
                return Some("a call's id is empty or repeated");
            } else if calls
                .iter()
                .any(|call| serde_json::from_str::<Value>(call["function"]["arguments"].as_str().unwrap_or("")).is_err())
            {
                return Some("a call's arguments are not JSON");
            }
        }
        (!owed.is_empty()).then_some("a call has no result")
    }
}

fn text_of(message: &Value) -> String {
    match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        text => text.as_str().unwrap_or_default().to_owned(),
    }
}

#[derive(Debug, Clone, Default)]
pub struct Reply {
    pub text: String,
    pub reasoning: String,
    pub calls: Vec<(String, Value)>,
    /// In place of a quarter of the request's bytes.
    pub prompt_tokens: Option<usize>,
    /// The exact body, a network write each, in place of all of the above.
    pub wire: Option<Vec<Vec<u8>>>,
    /// In place of 200.
    pub status: Option<u16>,
    pub headers: Vec<(&'static str, String)>,
    pub ending: Ending,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Ending {
    #[default]
    Whole,
    /// The connection breaks before the reply is finished.
    Cut,
    /// The reply is never finished.
    Stalled,
}

pub fn say(text: impl Into<String>) -> Reply {
    Reply { text: text.into(), ..Reply::default() }
}

pub fn call(tool: &str, arguments: Value) -> Reply {
    Reply::default().and_call(tool, arguments)
}

pub fn bash(command: &str) -> Reply {
    call("bash", json!({ "command": command }))
}

/// An error as OpenAI words it.
pub fn refuse(status: u16, message: &str) -> Reply {
    Reply { status: Some(status), ..Reply::json(&json!({ "error": { "message": message } })) }
}

/// One server-sent event of a chat completion.
pub fn chunk(delta: Value, finish: Option<&str>) -> Vec<u8> {
    event(&json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": finish }] }))
}

pub fn event(data: &Value) -> Vec<u8> {
    format!("data: {data}\n\n").into_bytes()
}

impl Reply {
    pub fn wire(parts: impl IntoIterator<Item = Vec<u8>>) -> Self {
        Self { wire: Some(parts.into_iter().collect()), ..Self::default() }
    }

    pub fn json(body: &Value) -> Self {
        Self::wire([body.to_string().into_bytes()]).header("content-type", "application/json")
    }

    pub fn and_call(mut self, tool: &str, arguments: Value) -> Self {
        self.calls.push((tool.to_owned(), arguments));
        self
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    pub fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }

    fn parts(&self, request: &Request) -> Vec<Vec<u8>> {
        let mut parts = vec![chunk(json!({ "role": "assistant", "reasoning_content": self.reasoning }), None)];
        parts.extend(self.text.split_inclusive(' ').map(|word| chunk(json!({ "content": word }), None)));
        parts.extend(self.calls.iter().enumerate().map(|(index, (name, arguments))| {
            let function = json!({ "name": name, "arguments": arguments.to_string() });
            chunk(json!({ "tool_calls": [{ "index": index, "id": format!("call_{}_{index}", request.step), "function": function }] }), None)
        }));
        if self.ending == Ending::Whole {
            let usage = json!({ "prompt_tokens": self.prompt_tokens.unwrap_or(request.raw.len() / 4), "completion_tokens": 10 });
            parts.push(chunk(json!({}), Some(if self.calls.is_empty() { "stop" } else { "tool_calls" })));
            parts.extend([event(&json!({ "choices": [], "usage": usage })), b"data: [DONE]\n\n".to_vec()]);
        }
        parts
    }

    fn respond(mut self, request: &Request) -> Response<Body> {
        let parts = self.wire.take().unwrap_or_else(|| self.parts(request));
        let ending = match self.ending {
            Ending::Whole => stream::empty().boxed(),
            Ending::Cut => stream::once(async { Err(io::Error::other("cut")) }).boxed(),
            Ending::Stalled => stream::pending().boxed(),
        };
        // Yielding lets the server flush each part before the next.
        let body = stream::iter(parts).map(Ok).chain(ending).then(async |part| {
            tokio::task::yield_now().await;
            part
        });
        let mut response = Response::new(Body::from_stream(body));
        *response.status_mut() = self.status.unwrap_or(200).try_into().unwrap();
        for (name, value) in [("content-type", "text/event-stream".to_owned())].into_iter().chain(self.headers) {
            response.headers_mut().insert(name, value.parse().unwrap());
        }
        response
    }
}

pub struct Provider {
    /// Ends in `/v1`.
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    _server: AbortOnDropHandle<()>,
}

impl Provider {
    /// Answers the nth step with the nth reply, and any later one with "finished".
    pub async fn scripted(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies: Vec<Reply> = replies.into_iter().collect();
        Self::answering(move |request| replies.get(request.step).cloned().unwrap_or_else(|| say("finished"))).await
    }

    /// `script` answers the steps. The list of models has `m`, and a title or summary is "A short summary."
    pub async fn answering(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::serving(move |request| match request {
            _ if request.is_step() => script(request),
            _ if request.path.ends_with("/models") => Reply::json(&json!({ "data": [{ "id": "m" }] })),
            _ if request.body.is_null() => refuse(404, "not found"),
            _ => say("A short summary."),
        })
        .await
    }

    /// `serve` answers every request, on any path. A chat history that is not well formed is refused first.
    pub async fn serving(serve: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let requests = Arc::new(Mutex::new(Vec::<Request>::new()));
        let (seen, serve) = (requests.clone(), Arc::new(serve));
        let handler = move |uri: Uri, headers: HeaderMap, raw: Bytes| async move {
            let body = serde_json::from_slice(&raw).unwrap_or_default();
            let mut request = Request { path: uri.to_string(), headers, raw, body, step: 0 };
            {
                let mut seen = seen.lock();
                request.step = seen.iter().rfind(|earlier| earlier.is_step()).map_or(0, |last| last.step + 1);
                seen.push(request.clone());
            }
            let fault = request.fault().filter(|_| uri.path().ends_with("/chat/completions"));
            fault.map_or_else(|| serve(&request), |fault| refuse(400, fault)).respond(&request)
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let listener = axum::serve::ListenerExt::tap_io(listener, |socket| socket.set_nodelay(true).unwrap());
        let routes = axum::Router::new().fallback(handler).layer(axum::extract::DefaultBodyLimit::disable());
        let server = tokio::spawn(async { axum::serve(listener, routes).await.unwrap() });
        Self { url, requests, _server: AbortOnDropHandle::new(server) }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().clone()
    }

    pub fn steps(&self) -> Vec<Request> {
        self.requests().into_iter().filter(Request::is_step).collect()
    }

    /// The latest step.
    pub fn last(&self) -> Request {
        self.steps().pop().expect("no request was made")
    }

    /// Waits for the step that has this many before it.
    pub async fn step(&self, index: usize) -> Request {
        crate::patiently(async || self.steps().into_iter().nth(index)).await.unwrap_or_else(|| panic!("step {index} never came"))
    }
}
