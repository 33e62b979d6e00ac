//! Talking to a model.

use std::sync::Arc;

use async_trait::async_trait;
use weft_kernel::Key;
use weft_protocol::message::{AssistantMessage, Message};
use weft_protocol::provider::Route;
use weft_protocol::request::{Failure, RequestHeader, RequestRetry};

pub const LLM: Key<dyn Llm> = Key::new("llm");

pub trait Llm: Send + Sync {
    /// Looks a model up in the settings as they are now; `None` is the default one. It does no I/O. A wrong model or effort
    /// fails with the valid ones.
    fn route(&self, model: Option<&str>, effort: Option<&str>) -> Result<Route, Failure>;

    /// Something to send a series of growing requests through.
    fn conversation(&self) -> Box<dyn Conversation>;

    /// The bytes that a conversation sends for this request. They depend on nothing else, so the log can rebuild them.
    fn encode(&self, request: Request<'_>) -> Result<Encoded, Failure>;
}

#[async_trait]
pub trait Conversation: Send {
    /// Streams one reply, retrying what is worth retrying; dropping the future cancels it. The header and messages that are the
    /// same `Arc`s as last time are not encoded again. The reply's call ids are unique and not empty.
    async fn complete(&mut self, request: Request<'_>, progress: &mut OnProgress<'_>) -> Result<AssistantMessage, Failure>;
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub header: &'a Arc<RequestHeader>,
    pub messages: &'a [Message],
    /// About how many tokens the prompt holds.
    pub prompt_tokens: u64,
    /// The model must answer in text. The tools are still sent, so that the prompt cache holds.
    pub text_only: bool,
}

pub type OnProgress<'a> = dyn FnMut(Progress<'_>) + Send + 'a;

/// Text comes a network read at a time, not a token at a time.
pub enum Progress<'a> {
    Text(&'a str),
    Reasoning(&'a str),
    /// A call to this tool has begun.
    Call(&'a str),
    /// The attempt failed, and what it streamed is void.
    Retry(RequestRetry),
}

pub struct Encoded {
    pub url: String,
    /// A secret's value is a reference such as `$API_KEY`.
    pub headers: Vec<(String, String)>,
    pub body: String,
}
