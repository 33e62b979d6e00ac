//! Weft as an ACP agent. It drives sessions through commands and pushes, as the window does.

mod asks;
mod calls;
mod choices;
mod prompt;
mod requests;
mod transcript;

use std::collections::HashMap;
use std::sync::Arc;

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{CancelNotification, ClientRequest, SessionNotification};
use agent_client_protocol::{Agent, Client, Error, ErrorCode, on_receive_notification, on_receive_request};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use weft_contracts::api::Api;
use weft_protocol::Command;
use weft_protocol::event::Payload;
use weft_protocol::push::Push;
use weft_protocol::session::SessionId;

use crate::wire::{batched, lines, typed};
use transcript::Transcript;

/// Serves one client until it closes its end.
pub async fn serve(
    api: Arc<Api>,
    pushes: UnboundedReceiver<Push>,
    input: impl AsyncRead + Send + 'static,
    output: impl AsyncWrite + Send + 'static,
) -> Result<(), impl std::error::Error + Send + Sync + 'static> {
    let (flush, flushes) = unbounded_channel();
    let bridge = Arc::new(Bridge { api, sessions: Mutex::default(), flush });
    let (for_requests, for_cancels) = (bridge.clone(), bridge.clone());
    let (output, writing) = batched(output);
    let serving = Agent
        .v1()
        .name("weft")
        .on_receive_request(
            async move |request: ClientRequest, responder, client: ConnectionTo<Client>| {
                // Begun here, in the order of arrival, so that a cancel finds the prompt that came before it.
                let answer = requests::answer(for_requests.clone(), request, client.clone());
                client.spawn(async move {
                    let (answer, afterwards) = answer.await;
                    responder.respond_with_result(answer)?;
                    afterwards.await;
                    Ok(())
                })
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async move |cancel: CancelNotification, _| {
                if let Some(open) = for_cancels.sessions.lock().get_mut(&*cancel.session_id.0) {
                    std::mem::take(&mut open.cancel).cancel();
                }
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_with(lines(input, output), async |client: ConnectionTo<Client>| {
            tokio::select! {
                () = client.incoming_closed() => Ok(()),
                ended = bridge.relay(&client, pushes, flushes) => ended,
            }
        });
    let (served, written) = tokio::join!(serving, writing);
    written.map_err(failure).and(served)
}

struct Bridge {
    api: Arc<Api>,
    sessions: Mutex<HashMap<SessionId, Open>>,
    flush: UnboundedSender<oneshot::Sender<()>>,
}

/// A session that the client has created or loaded.
struct Open {
    transcript: Transcript,
    /// Of the prompts under way.
    cancel: CancellationToken,
}

impl Bridge {
    async fn call<C: Command>(&self, command: C) -> Result<C::Reply, Error> {
        self.api.call(command).await.map_err(failure)
    }

    /// Returns once all that was pushed so far has gone to the client.
    async fn flush(&self) {
        let (done, flushed) = oneshot::channel();
        if self.flush.send(done).is_ok() {
            // An error means that the connection is closing, and then nothing is left to wait for.
            drop(flushed.await);
        }
    }

    async fn relay(
        self: &Arc<Self>,
        client: &ConnectionTo<Client>,
        mut pushes: UnboundedReceiver<Push>,
        mut flushes: UnboundedReceiver<oneshot::Sender<()>>,
    ) -> Result<(), Error> {
        let mut asks = asks::Asks::default();
        let mut next = None;
        loop {
            let push = tokio::select! {
                biased;
                Some(push) = async { next.take() } => push,
                Some(push) = pushes.recv() => push,
                Some(done) = flushes.recv() => {
                    done.send(()).unwrap_or_default();
                    continue;
                }
                else => return Ok(()),
            };
            match push {
                Push::Delta { session, stream, mut text } => {
                    // A notification costs far more than a token, so text that has piled up goes as one.
                    while let Ok(following) = pushes.try_recv() {
                        match following {
                            Push::Delta { session: same, stream: kind, text: more } if same == session && kind == stream => {
                                text += &more
                            }
                            other => {
                                next = Some(other);
                                break;
                            }
                        }
                    }
                    self.show(client, &session, |transcript| transcript.delta(&stream, &text))?
                }
                Push::Events { session, events } => {
                    self.show(client, &session, |transcript| events.iter().flat_map(|event| transcript.event(event)).collect())?;
                    let is_configured = events.iter().any(|event| matches!(event.payload, Payload::SessionSettings(_)));
                    if is_configured && self.sessions.lock().contains_key(&session) {
                        choices::announce(self, client, &session)
                            .await
                            .unwrap_or_else(|error| log::warn!("choices were not sent: {error}"));
                    }
                }
                Push::Stale { topic, .. } if topic == "asks" => asks.catch_up(self, client).await?,
                Push::Stale { .. } => {}
            }
        }
    }

    fn show(
        &self,
        client: &ConnectionTo<Client>,
        session: &str,
        updates: impl FnOnce(&mut Transcript) -> Vec<Value>,
    ) -> Result<(), Error> {
        let updates = self.sessions.lock().get_mut(session).map(|open| updates(&mut open.transcript)).unwrap_or_default();
        updates.into_iter().try_for_each(|update| notify(client, session, update))
    }
}

fn notify(client: &ConnectionTo<Client>, session: &str, update: Value) -> Result<(), Error> {
    client.send_notification(typed::<SessionNotification>(json!({ "sessionId": session, "update": update }))?)
}

/// In the message, which is what editors show.
fn failure(cause: impl ToString) -> Error {
    Error::new(ErrorCode::INTERNAL_ERROR, cause.to_string())
}

fn invalid(cause: impl ToString) -> Error {
    Error::new(ErrorCode::INVALID_PARAMS, cause.to_string())
}
