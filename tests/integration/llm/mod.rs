mod failures;
mod network;
mod protocols;
mod real_server;
mod requests;
mod streams;

use std::sync::Arc;

use serde_json::{Value, json};
use weft_contracts::llm::{Conversation, LLM, Llm, Progress, Request};
use weft_host::Host;
use weft_protocol::message::{AssistantMessage, Message, Part, ToolResult, UserMessage};
use weft_protocol::request::{Failure, RequestHeader, RequestRetry, ToolSpec};
use weft_tests::{Provider, Reply, Scratch};

/// A conversation with the `llm` service, with no agent in between.
struct Line {
    provider: Provider,
    llm: Arc<dyn Llm>,
    conversation: Box<dyn Conversation>,
    header: Arc<RequestHeader>,
    history: Vec<Message>,
    prompt_tokens: u64,
    /// The text that the last reply showed as it came.
    shown: String,
    retries: Vec<RequestRetry>,
    _running: (Host, Scratch),
}

impl Line {
    /// `settings` are laid over the provider's, and `model` over its one model's.
    async fn open(settings: Value, model: Value, replies: impl IntoIterator<Item = Reply>) -> Self {
        let (provider, scratch) = (Provider::scripted(replies).await, Scratch::new());
        scratch.configure(&provider, |all| {
            let test = &mut all["providers"]["test"];
            test["retryDelayMs"] = json!(1);
            test.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
            test["models"][0].as_object_mut().unwrap().extend(model.as_object().unwrap().clone());
        });
        let host = Host::boot(scratch.options()).await.unwrap();
        let llm = host.ctx().get(LLM).unwrap();
        let (conversation, header) = (llm.conversation(), header(&*llm, None));
        let (shown, retries, history) = (String::new(), Vec::new(), vec![user("Hello.")]);
        Self { provider, llm, conversation, header, history, prompt_tokens: 100, shown, retries, _running: (host, scratch) }
    }

    async fn plain(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self::open(json!({}), json!({}), replies).await
    }

    fn set_effort(&mut self, effort: &str) {
        self.header = header(&*self.llm, Some(effort));
    }

    /// One reply, which is not kept.
    async fn attempt(&mut self) -> Result<AssistantMessage, Failure> {
        self.shown.clear();
        self.retries.clear();
        let request =
            Request { header: &self.header, messages: &self.history, prompt_tokens: self.prompt_tokens, text_only: false };
        let mut note = |progress: Progress<'_>| match progress {
            Progress::Text(text) => self.shown.push_str(text),
            Progress::Retry(retry) => self.retries.push(retry),
            _ => {}
        };
        self.conversation.complete(request, &mut note).await
    }

    /// One reply, which joins the history with a result for each call or else the user's next message.
    async fn step(&mut self) -> AssistantMessage {
        let reply = self.attempt().await.unwrap();
        self.history.push(Message::Assistant(Arc::new(reply.clone())));
        self.history.extend(reply.calls.iter().map(|call| result(&call.id, vec![Part::Text("ok".into())])));
        self.history.extend(reply.calls.is_empty().then(|| user("Go on.")));
        reply
    }

    /// The body of the next request, without sending it.
    fn body(&self) -> Value {
        let request =
            Request { header: &self.header, messages: &self.history, prompt_tokens: self.prompt_tokens, text_only: false };
        serde_json::from_str(&self.llm.encode(request).unwrap().body).unwrap()
    }
}

fn header(llm: &dyn Llm, effort: Option<&str>) -> Arc<RequestHeader> {
    let parameters = json!({ "type": "object", "properties": { "n": { "type": "number" } } });
    let tools = vec![Arc::new(ToolSpec { name: "f".into(), description: "A tool.".into(), parameters })];
    Arc::new(RequestHeader { route: llm.route(None, effort).unwrap(), system: "Be brief.".into(), tools })
}

fn user(text: &str) -> Message {
    Message::User(Arc::new(UserMessage::human(text)))
}

fn result(id: &str, content: Vec<Part>) -> Message {
    Message::Tool(Arc::new(ToolResult { id: id.into(), name: "f".into(), content, ..ToolResult::default() }))
}

fn calls_of(reply: &AssistantMessage) -> Vec<(&str, &str)> {
    reply.calls.iter().map(|call| (&*call.name, &*call.arguments)).collect()
}

fn done() -> Vec<u8> {
    b"data: [DONE]\n\n".to_vec()
}

/// These deltas and a proper end.
fn deltas(deltas: Value) -> Reply {
    let chunks = deltas.as_array().unwrap().iter().map(|delta| weft_tests::chunk(delta.clone(), None));
    Reply::wire(chunks.chain([weft_tests::chunk(json!({}), Some("stop")), done()]))
}
