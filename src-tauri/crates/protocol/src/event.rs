//! The log's events. The chat, the trajectory, search and the model's history are all projections of these.

use std::sync::Arc;

use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;
use ts_rs::TS;

use crate::{ask, context, goal, history, message, plugins, request, session, subagent, todo, workflow};

/// An event's place in its session, counted from 1 without gaps.
pub type Seq = u64;

/// Milliseconds since the Unix epoch.
pub type Millis = u64;

/// In JSON: `{ seq, time, type, data }`.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[ts(rename = "LogEvent")]
pub struct Event {
    pub seq: Seq,
    pub time: Millis,
    #[serde(flatten)]
    pub payload: Payload,
}

impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Line {
            seq: Seq,
            time: Millis,
            r#type: String,
            data: Box<RawValue>,
        }
        let line = Line::deserialize(deserializer)?;
        let payload = Payload::decode(&line.r#type, line.data.get().as_bytes()).map_err(serde::de::Error::custom)?;
        Ok(Self { seq: line.seq, time: line.time, payload })
    }
}

/// The data of one type of event.
pub trait Record: Into<Payload> + Send + Sync + 'static {
    const TYPE: &'static str;

    fn of(payload: &Payload) -> Option<&Arc<Self>>;
}

macro_rules! events {
    ($($name:literal: $module:ident::$record:ident,)*) => {
        /// What happened. Cloning is cheap: the log, the model's history and the clients share one copy.
        #[derive(Debug, Clone, PartialEq, TS)]
        #[ts(tag = "type", content = "data")]
        pub enum Payload {
            $(#[ts(rename = $name)] $record(Arc<$module::$record>),)*
            /// Written by a later release, or by an importer. It is kept, exported and otherwise skipped.
            #[ts(skip)]
            Unknown { name: String, data: Arc<Value> },
        }

        impl Payload {
            pub fn name(&self) -> &str {
                match self {
                    $(Self::$record(_) => $name,)*
                    Self::Unknown { name, .. } => name,
                }
            }

            /// Appends the JSON of the event's `data` alone.
            pub fn encode(&self, out: &mut Vec<u8>) -> serde_json::Result<()> {
                serde_json::to_writer(out, &Data(self))
            }

            /// The inverse of `name` and `encode`. Data that does not fit its type is kept as `Unknown`.
            pub fn decode(name: &str, data: &[u8]) -> serde_json::Result<Self> {
                let known = match name {
                    $($name => serde_json::from_slice(data).map(Self::$record).ok(),)*
                    _ => None,
                };
                known.map_or_else(|| Ok(Self::Unknown { name: name.to_owned(), data: serde_json::from_slice(data)? }), Ok)
            }
        }

        impl Serialize for Data<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match self.0 {
                    $(Payload::$record(data) => data.serialize(serializer),)*
                    Payload::Unknown { data, .. } => data.serialize(serializer),
                }
            }
        }

        $(
            impl Record for $module::$record {
                const TYPE: &'static str = $name;

                fn of(payload: &Payload) -> Option<&Arc<Self>> {
                    if let Payload::$record(data) = payload { Some(data) } else { None }
                }
            }

            impl From<$module::$record> for Payload {
                fn from(data: $module::$record) -> Self {
                    Self::$record(Arc::new(data))
                }
            }
        )*
    };
}

events! {
    "session/start": session::SessionStart,
    "session/settings": session::SessionSettings,
    "session/moved": session::SessionMoved,
    "session/title": session::SessionTitle,
    "session/notice": session::Notice,
    "session/queue": session::QueueChanged,
    "session/granted": ask::Granted,
    "session/rewind": history::SessionRewind,
    "turn/start": session::TurnStart,
    "turn/end": session::TurnEnd,
    "user/message": message::UserMessage,
    "assistant/message": message::AssistantMessage,
    "tool/call": message::CallStart,
    "tool/result": message::ToolResult,
    "surface/replace": message::SurfaceReplace,
    "request/header": request::RequestHeader,
    "request/start": request::RequestStart,
    "request/retry": request::RequestRetry,
    "title/request": request::TitleRequest,
    "compaction/start": context::CompactionStart,
    "compaction/request": context::SummaryRequest,
    "compaction/end": context::CompactionEnd,
    "goal/change": goal::GoalChange,
    "subagent/start": subagent::SubagentStart,
    "todo/write": todo::TodoList,
    "ask/opened": ask::AskOpened,
    "ask/answered": ask::AskAnswered,
    "plugin/defined": plugins::PluginDefined,
    "plugin/changed": plugins::PluginChanged,
    "workflow/progress": workflow::WorkflowProgress,
}

struct Data<'a>(&'a Payload);

impl Serialize for Payload {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(2))?;
        map.serialize_entry("type", self.name())?;
        map.serialize_entry("data", &Data(self))?;
        map.end()
    }
}
