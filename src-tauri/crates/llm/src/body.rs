//! Request bodies. A session's history is encoded once, into blocks that every later request shares.

use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Map, Value};
use weft_contracts::llm::Request;
use weft_protocol::message::Message;
use weft_protocol::request::RequestHeader;

use crate::adapter::Adapter;

/// Each request copies the unfinished block and shares the others; several blocks go out in one vectored write.
const BLOCK: usize = 64 * 1024;

#[derive(Clone)]
pub struct Body(Vec<Bytes>);

impl Body {
    pub fn len(&self) -> usize {
        self.0.iter().map(Bytes::len).sum()
    }

    pub fn to_text(&self) -> String {
        String::from_utf8_lossy(&self.0.concat()).into_owned()
    }
}

impl From<Body> for reqwest::Body {
    fn from(Body(blocks): Body) -> Self {
        match &blocks[..] {
            [only] => only.clone().into(),
            _ => Self::wrap_stream(futures::stream::iter(blocks.into_iter().map(Ok::<_, std::convert::Infallible>))),
        }
    }
}

/// The end of a JSON array that is being written.
#[derive(Clone, Default)]
pub struct Items {
    bytes: Vec<u8>,
    needs_comma: bool,
}

impl Items {
    pub fn push(&mut self, item: &Value) {
        if std::mem::replace(&mut self.needs_comma, true) {
            self.bytes.push(b',');
        }
        self.write(item);
    }

    fn write(&mut self, value: &(impl serde::Serialize + ?Sized)) {
        serde_json::to_writer(&mut self.bytes, value).expect("JSON values can be written to memory");
    }

    fn write_field(&mut self, name: &str, value: &Value) {
        self.write(name);
        self.bytes.push(b':');
        self.write(value);
    }
}

#[derive(Default)]
pub struct Encoder {
    header: Option<Arc<RequestHeader>>,
    /// The messages that `blocks` and `open` hold. Keeping them alive makes their addresses their identity.
    settled: Vec<Message>,
    blocks: Vec<Bytes>,
    open: Items,
    /// Every call id that this conversation has held, even before a compaction.
    pub call_ids: HashSet<String>,
}

impl Encoder {
    pub fn encode(&mut self, adapter: &dyn Adapter, request: &Request<'_>) -> Body {
        if !self.is_prefix_of(request) {
            self.restart(adapter, request.header);
        }
        let route = &request.header.route;
        // The inputs after the last reply may yet be joined by more, and carry a cache breakpoint that later moves on.
        let end = request.messages.iter().rposition(is_reply).map_or(0, |last| last + 1);
        for group in request.messages[self.settled.len()..end].chunk_by(|a, b| !is_reply(a) && !is_reply(b)) {
            match group {
                // Strict providers refuse an empty reply, and would then refuse every later request too.
                [Message::Assistant(reply)] if reply.text.trim().is_empty() && reply.calls.is_empty() => {}
                [Message::Assistant(reply)] => {
                    self.call_ids.extend(reply.calls.iter().map(|call| call.id.clone()));
                    adapter.reply(route, reply, &mut self.open);
                }
                inputs => adapter.inputs(route, inputs, false, &mut self.open),
            }
            self.settled.extend_from_slice(group);
            if self.open.bytes.len() >= BLOCK {
                self.blocks.push(Bytes::copy_from_slice(&self.open.bytes));
                self.open.bytes.clear();
                self.open.bytes.shrink_to(2 * BLOCK);
            }
        }

        let mut tail = self.open.clone();
        if end < request.messages.len() {
            adapter.inputs(route, &request.messages[end..], true, &mut tail);
        }
        tail.bytes.push(b']');
        for (name, value) in own_fields(adapter.closing(request), request.header) {
            tail.bytes.push(b',');
            tail.write_field(&name, &value);
        }
        tail.bytes.push(b'}');
        Body(self.blocks.iter().cloned().chain([tail.bytes.into()]).collect())
    }

    fn is_prefix_of(&self, request: &Request<'_>) -> bool {
        self.header.as_ref().is_some_and(|header| Arc::ptr_eq(header, request.header))
            && self.settled.len() <= request.messages.len()
            && self.settled.iter().zip(request.messages).all(|pair| match pair {
                (Message::User(a), Message::User(b)) => Arc::ptr_eq(a, b),
                (Message::Assistant(a), Message::Assistant(b)) => Arc::ptr_eq(a, b),
                (Message::Tool(a), Message::Tool(b)) => Arc::ptr_eq(a, b),
                _ => false,
            })
    }

    fn restart(&mut self, adapter: &dyn Adapter, header: &Arc<RequestHeader>) {
        *self = Self { header: Some(header.clone()), call_ids: std::mem::take(&mut self.call_ids), ..Self::default() };
        let (opening, list) = adapter.opening(header);
        let opening = own_fields(opening, header);
        self.open.bytes.push(b'{');
        for (name, value) in opening.iter().chain(header.route.compat.extra_body.iter().flatten()) {
            if !value.is_null() && name != list {
                self.open.write_field(name, value);
                self.open.bytes.push(b',');
            }
        }
        self.open.write(list);
        self.open.bytes.extend_from_slice(b":[");
        adapter.preamble(header, &mut self.open);
    }
}

/// An adapter's fields, less those that are null or that the user's `extraBody` sets.
fn own_fields(fields: Value, header: &RequestHeader) -> Map<String, Value> {
    let Value::Object(mut fields) = fields else { return Map::new() };
    let extra = header.route.compat.extra_body.as_ref();
    fields.retain(|name, value| !value.is_null() && !extra.is_some_and(|extra| extra.contains_key(name)));
    fields
}

fn is_reply(message: &Message) -> bool {
    matches!(message, Message::Assistant(_))
}
