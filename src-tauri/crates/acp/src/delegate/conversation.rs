//! One task, put to another agent as its client.

use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    ContentBlock, ContentChunk, InitializeRequest, NewSessionRequest, PermissionOptionKind, PromptRequest,
    RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse, SelectedPermissionOutcome,
    SessionNotification, SessionUpdate, StopReason, TextContent,
};
use agent_client_protocol::{Agent, Client, Error, ErrorCode, on_receive_notification, on_receive_request};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use weft_contracts::silence::Silence;
use weft_contracts::tool::{Asker, Call};
use weft_protocol::ask::Approval;
use weft_protocol::card::Card;
use weft_protocol::permission::{Need, Permission};

use crate::wire::lines;

/// All the text that an agent may send in one task.
const TEXT_BYTES: usize = 16 << 20;

pub struct Conversation {
    name: String,
    call: Call,
    asker: Arc<dyn Asker>,
    said: Mutex<Said>,
    silence: Silence,
}

#[derive(Default)]
struct Said {
    /// What it has written since its last tool call.
    answer: String,
    bytes: usize,
}

impl Conversation {
    pub fn new(name: String, call: Call, asker: Arc<dyn Asker>) -> Arc<Self> {
        Arc::new(Self { name, call, asker, said: Mutex::default(), silence: Silence::default() })
    }

    pub async fn silence(&self, seconds: u32) {
        self.silence.lasting(Duration::from_secs(seconds.into())).await;
    }

    pub async fn hold(
        self: &Arc<Self>,
        input: impl AsyncRead + Send + 'static,
        output: impl AsyncWrite + Send + 'static,
        prompt: String,
    ) -> Result<String, String> {
        let (listening, deciding) = (self.clone(), self.clone());
        let ended = Client
            .v1()
            .on_receive_notification(
                async move |notification: SessionNotification, _| {
                    listening.hear(notification.update);
                    Ok(())
                },
                on_receive_notification!(),
            )
            .on_receive_request(
                async move |request: RequestPermissionRequest, responder, agent: ConnectionTo<Agent>| {
                    let deciding = deciding.clone();
                    agent.spawn(async move { responder.respond(RequestPermissionResponse::new(deciding.decide(request).await)) })
                },
                on_receive_request!(),
            )
            .connect_with(lines(input, output), async |agent: ConnectionTo<Agent>| {
                agent.send_request(InitializeRequest::new(ProtocolVersion::V1)).block_task().await?;
                let session = agent.send_request(NewSessionRequest::new(self.call.agent.workspace())).block_task().await?.session_id;
                let prompt = PromptRequest::new(session, vec![ContentBlock::Text(TextContent::new(prompt))]);
                tokio::select! {
                    answered = agent.send_request(prompt).block_task() => Ok(answered?.stop_reason),
                    () = self.flood() => Err(Error::new(ErrorCode::INTERNAL_ERROR, format!("it sent more than {} MiB of text", TEXT_BYTES >> 20))),
                }
            })
            .await;
        let answer = std::mem::take(&mut self.said.lock().answer);
        match ended {
            Ok(StopReason::EndTurn) if answer.trim().is_empty() => Ok("[It ended without a closing message.]".to_owned()),
            Ok(StopReason::EndTurn) => Ok(answer),
            Ok(reason) => Err(format!("it stopped early ({reason:?}) after saying: {answer}")),
            Err(error) if error.code == ErrorCode::AUTH_REQUIRED => {
                Err("the user must first sign in with its own command".to_owned())
            }
            Err(error) => Err(error.to_string()),
        }
    }

    async fn flood(&self) {
        while self.said.lock().bytes <= TEXT_BYTES {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }

    fn hear(&self, update: SessionUpdate) {
        self.silence.break_off();
        let mut said = self.said.lock();
        let shown = match update {
            _ if said.bytes > TEXT_BYTES => return,
            SessionUpdate::AgentMessageChunk(ContentChunk { content: ContentBlock::Text(chunk), .. }) => {
                said.answer += &chunk.text;
                chunk.text
            }
            SessionUpdate::ToolCall(call) => {
                said.answer.clear();
                format!("\n> {}\n", call.title)
            }
            _ => return,
        };
        said.bytes += shown.len();
        self.call.print(&shown);
    }

    /// The other agent's own asks go to the user one by one, unless the session asks for nothing.
    async fn decide(&self, request: RequestPermissionRequest) -> RequestPermissionOutcome {
        let _asking = self.silence.excuse().await;
        let fields = request.tool_call.fields;
        let needs = vec![Need::Action { what: format!("let {} go ahead: {}", self.name, fields.title.unwrap_or_default()) }];
        let preview = fields.raw_input.map(|input| Card::Code { language: "json".to_owned(), text: format!("{input:#}") });
        let is_allowed = self.call.policy.permission == Permission::FullAccess
            || self.asker.approve(&self.call, Approval { needs, reason: String::new(), preview }).await.is_ok();
        let wanted = if is_allowed { PermissionOptionKind::AllowOnce } else { PermissionOptionKind::RejectOnce };
        let option = request.options.into_iter().find(|option| option.kind == wanted);
        option.map_or(RequestPermissionOutcome::Cancelled, |option| {
            RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id))
        })
    }
}
