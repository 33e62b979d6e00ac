//! Finds text anywhere in one session, not only in the excerpts that rows show.

use std::collections::HashSet;

use serde_json::Value;
use weft_protocol::CommandError;
use weft_protocol::event::{Payload, Seq};
use weft_protocol::message::text_of;
use weft_protocol::trajectory::{SearchTrace, TraceRow};

use super::Trajectory;
use super::rows::Rows;

impl Trajectory {
    pub(super) fn search(&self, SearchTrace { session, query }: SearchTrace) -> Result<Vec<Seq>, CommandError> {
        let needle = Needle(query.to_lowercase());
        let (mut rows, mut events, mut calls) = (Rows::default(), HashSet::new(), HashSet::new());
        self.store.walk(&session, 0, None, |event| {
            rows.apply(event);
            let found = match &event.payload {
                Payload::UserMessage(message) => needle.is_in(&text_of(&message.content)),
                Payload::ToolResult(result) => needle.is_in(&text_of(&result.content)),
                Payload::AssistantMessage(reply) => {
                    let found = reply.calls.iter().filter(|call| {
                        serde_json::from_str(&call.arguments)
                            .map_or_else(|_| needle.is_in(&call.arguments), |value| needle.is_under(&value))
                    });
                    calls.extend(found.map(|call| (event.seq, call.id.clone())));
                    needle.is_in(&reply.text) || needle.is_in(&reply.reasoning)
                }
                other => serde_json::to_value(other).is_ok_and(|value| needle.is_under(&value["data"])),
            };
            events.extend(found.then_some(event.seq));
        })?;
        let is_hit = |row: &&TraceRow| {
            needle.is_in(&row.label)
                || events.contains(&row.seq)
                || row.end_seq.is_some_and(|seq| events.contains(&seq))
                || row.call.as_ref().is_some_and(|call| calls.contains(&(call.arguments, call.id.clone())))
        };
        Ok(rows.all().iter().filter(is_hit).map(|row| row.seq).collect())
    }
}

/// In lower case.
struct Needle(String);

impl Needle {
    fn is_in(&self, text: &str) -> bool {
        text.to_lowercase().contains(&self.0)
    }

    fn is_under(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.is_in(text),
            Value::Array(items) => items.iter().any(|item| self.is_under(item)),
            Value::Object(fields) => fields.values().any(|field| self.is_under(field)),
            _ => false,
        }
    }
}
