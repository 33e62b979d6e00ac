//! A session on a host in the test's own process, driven as a client would.

use std::sync::Arc;

use serde_json::{Value, json};
use weft_host::Host;
use weft_protocol::ask::{Answer, AnswerAsk, GrantSpan, ListAsks, PendingAsk};
use weft_protocol::event::{Event, Record};
use weft_protocol::session::{EventQuery, ReadEvents, SessionId, TurnEnd, WaitForSession};

use crate::{PATIENCE, patiently};

pub struct Chat {
    pub host: Host,
    pub session: SessionId,
}

impl Chat {
    /// Runs a command that must succeed, adding this `session` to its arguments.
    pub async fn call(&self, name: &str, arguments: Value) -> Value {
        self.try_call(name, arguments).await.unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub async fn try_call(&self, name: &str, mut arguments: Value) -> Result<Value, String> {
        arguments.as_object_mut().unwrap().entry("session").or_insert(json!(self.session));
        self.host.dispatch(name, arguments).await.map_err(|error| error.message)
    }

    /// Sends a message or a slash command, and does not wait.
    pub async fn send(&self, text: &str) {
        self.call("session.send", json!({ "content": [{ "text": text }], "delivery": "queue" })).await;
    }

    /// Waits until the session and its subagents have nothing left to do.
    pub async fn wait(&self) -> Option<TurnEnd> {
        let waiting = self.host.call(WaitForSession { session: self.session.clone() });
        tokio::time::timeout(PATIENCE, waiting).await.expect("the turn did not end").unwrap()
    }

    /// Sends a message whose turn must complete.
    pub async fn turn(&self, text: &str) {
        self.send(text).await;
        assert_eq!(self.wait().await, Some(TurnEnd::Completed));
    }

    /// Waits for the agent to ask something.
    pub async fn ask(&self) -> PendingAsk {
        patiently(async || self.host.call(ListAsks {}).await.unwrap().into_iter().next()).await.expect("nothing was asked")
    }

    pub async fn answer(&self, answer: Answer) -> PendingAsk {
        let pending = self.ask().await;
        self.host.call(AnswerAsk { id: pending.opened.id.clone(), answer }).await.unwrap();
        pending
    }

    pub async fn allow(&self, span: GrantSpan) -> PendingAsk {
        self.answer(Answer::Allow { span, instead: None }).await
    }

    pub async fn events(&self) -> Vec<Event> {
        self.host.call(ReadEvents { session: self.session.clone(), query: EventQuery::default() }).await.unwrap()
    }

    pub async fn records<R: Record>(&self) -> Vec<Arc<R>> {
        self.events().await.iter().filter_map(|event| R::of(&event.payload).cloned()).collect()
    }
}
