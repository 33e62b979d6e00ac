//! The one script engine: QuickJS inside wasmtime, with no authority of its own.
//!
//! The owner of a [`Script`] invokes the prelude's entries, and answers the script's requests through its [`Server`].
//! Both directions are promises in the guest, so a script that calls a tool of its own cannot deadlock.

mod abi;
mod config;
mod guest;
mod imports;
mod last_expression;
mod sources;
mod typescript;
mod worker;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use sources::{Files, Sources};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::sync::oneshot;
pub use worker::warm_up;
use worker::{Delivery, Job};

const MOST_OPEN_REQUESTS: usize = 10_000;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub memory_mb: usize,
    /// Time spent computing. Waiting on a request or a timer is free.
    pub compute: Duration,
    /// Whether `compute` is for the script's whole life, or for each stretch between two waits.
    pub is_total: bool,
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum ScriptError {
    /// The script lives on after this one, and after no other.
    #[error("{0}")]
    Thrown(String),
    #[error("The script was ended after computing for {0:?}. Look for a loop that never ends, or do less at once.")]
    Compute(Duration),
    #[error("The script was ended for using more than {0} MB of memory. Hold less data at once.")]
    Memory(usize),
    #[error("The script was ended because its stack overflowed. Look for a recursion that never ends.")]
    Stack,
    #[error("The script was ended for sending more than {0} MB of logs and calls without a pause. Log less.")]
    Output(usize),
    #[error("The script was stopped.")]
    Stopped,
    #[error("The script engine failed: {0}")]
    Broken(String),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Input {
    Invoke { id: u64, entry: &'static str, args: Value },
    Resolve { id: u64, value: Value },
    Reject { id: u64, error: String },
}

/// An id, an operation and its argument. `return` and `throw` end the invocation with that id; anything else is a request,
/// or with id 0 a notice, whose answer is dropped unpolled.
#[derive(Deserialize)]
struct Message(u64, String, Value);

#[derive(Default)]
struct Invocations {
    last_id: u64,
    waiting: HashMap<u64, oneshot::Sender<Result<Value, ScriptError>>>,
    end: Option<ScriptError>,
}

/// Dropping it stops the script at once.
pub struct Script {
    inbox: mpsc::Sender<Delivery>,
    stopped: Arc<AtomicBool>,
    invocations: Arc<Mutex<Invocations>>,
}

impl Script {
    pub fn start<'a>(sources: Sources, limits: Limits) -> (Self, Server<'a>) {
        let ((inbox, deliveries), (outbox, messages)) = (mpsc::channel(), unbounded_channel());
        let (stopped, invocations) = (Arc::<AtomicBool>::default(), Arc::<Mutex<Invocations>>::default());
        worker::run(Job { sources, limits, stopped: stopped.clone(), inbox: deliveries, outbox });
        let server = Server { messages, inbox: inbox.clone(), invocations: invocations.clone(), open: FuturesUnordered::new() };
        (Self { inbox, stopped, invocations }, server)
    }

    /// Completes only while the script's server is serving.
    pub async fn invoke(&self, entry: &'static str, args: Value) -> Result<Value, ScriptError> {
        let (sender, result) = oneshot::channel();
        let id = {
            let mut invocations = self.invocations.lock();
            if let Some(end) = &invocations.end {
                return Err(end.clone());
            }
            invocations.last_id += 1;
            let id = invocations.last_id;
            invocations.waiting.insert(id, sender);
            id
        };
        // If the worker is gone, the server is about to tell why.
        drop(self.inbox.send(Delivery::Inputs(vec![Input::Invoke { id, entry, args }])));
        result.await.unwrap_or(Err(ScriptError::Stopped))
    }

    pub fn has_ended(&self) -> bool {
        self.invocations.lock().end.is_some()
    }

    pub fn stop(&self) {
        self.stopped.store(true, Ordering::Release);
        drop(self.inbox.send(Delivery::End));
        guest::interrupt_all();
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        self.stop();
    }
}

/// What a request comes to; an error is thrown in the script.
pub type Answer<'a> = BoxFuture<'a, Result<Value, String>>;

pub fn answered<'a>(answer: Result<Value, String>) -> Answer<'a> {
    futures::future::ready(answer).boxed()
}

pub struct Server<'a> {
    messages: UnboundedReceiver<Result<Vec<Message>, ScriptError>>,
    inbox: mpsc::Sender<Delivery>,
    invocations: Arc<Mutex<Invocations>>,
    open: FuturesUnordered<BoxFuture<'a, Input>>,
}

impl<'a> Server<'a> {
    /// Serves until the script ends, and tells why it did. `handle` sees requests in the order in which they were made, and
    /// their answers are first polled in that order.
    pub async fn serve(&mut self, mut handle: impl FnMut(&str, Value) -> Answer<'a>) -> ScriptError {
        let end = loop {
            tokio::select! {
                biased;
                Some(first) = self.open.next() => {
                    let rest = std::iter::from_fn(|| self.open.next().now_or_never().flatten());
                    let inputs = std::iter::once(first).chain(rest).collect();
                    drop(self.inbox.send(Delivery::Inputs(inputs)));
                }
                batch = self.messages.recv() => match batch {
                    Some(Ok(messages)) => messages.into_iter().for_each(|message| self.accept(message, &mut handle)),
                    Some(Err(end)) => break end,
                    None => break ScriptError::Stopped,
                },
            }
        };
        let mut invocations = self.invocations.lock();
        invocations.waiting.drain().for_each(|(_, waiter)| drop(waiter.send(Err(end.clone()))));
        invocations.end = Some(end.clone());
        end
    }

    pub fn open_requests(&self) -> usize {
        self.open.len()
    }

    fn accept(&mut self, Message(id, operation, value): Message, handle: &mut impl FnMut(&str, Value) -> Answer<'a>) {
        let result = match operation.as_str() {
            "return" => Ok(value),
            "throw" => Err(ScriptError::Thrown(value.as_str().unwrap_or_default().to_owned())),
            _ => {
                let answer = if id != 0 && self.open.len() >= MOST_OPEN_REQUESTS {
                    answered(Err(format!("More than {MOST_OPEN_REQUESTS} calls are open at once. Await some first.")))
                } else {
                    handle(&operation, value)
                };
                if id != 0 {
                    let reply = move |answer| match answer {
                        Ok(value) => Input::Resolve { id, value },
                        Err(error) => Input::Reject { id, error },
                    };
                    self.open.push(answer.map(reply).boxed());
                }
                return;
            }
        };
        if let Some(waiter) = self.invocations.lock().waiting.remove(&id) {
            drop(waiter.send(result));
        }
    }
}
