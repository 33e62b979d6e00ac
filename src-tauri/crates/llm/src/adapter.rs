//! The seam between the provider-neutral request and one wire protocol.

use serde_json::Value;
use weft_contracts::llm::Request;
use weft_kernel::{Key, Registry};
use weft_protocol::message::{AssistantMessage, Message};
use weft_protocol::provider::{Model, Route};
use weft_protocol::request::RequestHeader;

use crate::body::Items;
use crate::stream::Decoder;

/// By the name that a provider's `api` gives.
pub const ADAPTERS: Key<Registry<dyn Adapter>> = Key::new("llmAdapters");

pub const DEFAULT_API: &str = "openai-completions";

/// A body is `opening`, then one growing list of messages, then `closing`. Each method depends on its arguments alone.
pub trait Adapter: Send + Sync {
    /// What follows the base URL's path.
    fn path(&self, base_path: &str) -> &'static str;

    fn models_path(&self, _base_path: &str) -> &'static str {
        "models"
    }

    /// The header that carries the key, and what precedes the key in it.
    fn key_header(&self) -> (&'static str, &'static str) {
        ("authorization", "Bearer ")
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Fills in what the protocol itself says of every model.
    fn complete_model(&self, _model: &mut Model) {}

    /// The fields that last as long as the header does, and the name of the list that follows them.
    fn opening(&self, header: &RequestHeader) -> (Value, &'static str);

    /// What the list holds before the history.
    fn preamble(&self, _header: &RequestHeader, _items: &mut Items) {}

    /// Only replies that have text or calls come here.
    fn reply(&self, route: &Route, reply: &AssistantMessage, items: &mut Items);

    /// All the results and user messages between two replies.
    fn inputs(&self, route: &Route, inputs: &[Message], ends_request: bool, items: &mut Items);

    /// The fields that may differ from one request to the next.
    fn closing(&self, request: &Request<'_>) -> Value;

    fn decoder(&self) -> Box<dyn Decoder>;
}
