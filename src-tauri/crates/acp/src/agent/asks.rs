//! What the agent waits on the user for, as the protocol's requests for permission.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{RequestPermissionOutcome, RequestPermissionRequest};
use agent_client_protocol::{Client, Error};
use serde_json::{Value, json};
use tokio_util::sync::{CancellationToken, DropGuard};
use weft_protocol::ask::{Answer, AnswerAsk, Approval, Ask, Chosen, GrantSpan, ListAsks, PendingAsk, Question};
use weft_protocol::permission::Need;

use super::{Bridge, calls};
use crate::wire::typed;

/// The asks that the client has been sent. Dropping one withdraws it.
#[derive(Default)]
pub struct Asks(HashMap<String, DropGuard>);

impl Asks {
    pub async fn catch_up(&mut self, bridge: &Arc<Bridge>, client: &ConnectionTo<Client>) -> Result<(), Error> {
        let pending = bridge.call(ListAsks {}).await?;
        self.0.retain(|id, _| pending.iter().any(|ask| ask.opened.id == *id));
        for ask in pending {
            if self.0.contains_key(&ask.opened.id) {
                continue;
            }
            let withdrawn = CancellationToken::new();
            self.0.insert(ask.opened.id.clone(), withdrawn.clone().drop_guard());
            let asking = Asking { bridge: bridge.clone(), client: client.clone(), ask };
            client.spawn(async move {
                if let Some(Err(error)) = withdrawn.run_until_cancelled(asking.settle()).await {
                    log::info!("an answer came too late: {error}");
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}

struct Asking {
    bridge: Arc<Bridge>,
    client: ConnectionTo<Client>,
    ask: PendingAsk,
}

struct Offer<'a, T> {
    id: &'a str,
    name: &'a str,
    kind: &'static str,
    outcome: T,
}

impl Asking {
    async fn settle(&self) -> Result<(), Error> {
        // The call's announcement goes first.
        self.bridge.flush().await;
        let answer = match &self.ask.opened.ask {
            Ask::Approval(approval) => self.approve(approval).await,
            Ask::Plan { plan } => {
                let offers = vec![allow("allow", "Approve the plan", GrantSpan::Once), deny("Keep planning")];
                self.request(Some("Go ahead with this plan?"), vec![calls::text(plan)], offers).await
            }
            Ask::Questions { questions } => self.questions(questions).await,
        };
        self.bridge.call(AnswerAsk { id: self.ask.opened.id.clone(), answer: answer.unwrap_or(Answer::Unanswered) }).await
    }

    async fn approve(&self, approval: &Approval) -> Option<Answer> {
        let needs: Vec<String> = approval.needs.iter().map(Need::to_string).collect();
        let mut content = vec![calls::text(format!("This call asks to {}. {}", needs.join(" and "), approval.reason).trim())];
        content.extend(approval.preview.iter().flat_map(|card| calls::card(card, &self.workspace())));
        let mut offers = vec![allow("allow", "Allow once", GrantSpan::Once)];
        if approval.needs.iter().all(Need::can_be_remembered) {
            offers.push(allow("allow-session", "Allow for this session", GrantSpan::Session));
            offers.push(allow("allow-workspace", "Always allow in this workspace", GrantSpan::Workspace));
        }
        offers.push(deny("Deny"));
        self.request(None, content, offers).await
    }

    async fn questions(&self, questions: &[Question]) -> Option<Answer> {
        let in_words =
            || Answer::Deny { feedback: "Ask in your reply instead, and end your turn; I will answer in words.".to_owned() };
        if questions.iter().any(|question| question.options.is_empty() || question.multi_select) {
            return Some(in_words());
        }
        let mut answers = Vec::new();
        for question in questions {
            let options = question.options.iter().map(|option| &option.label);
            let mut offers: Vec<_> =
                options.map(|label| Offer { id: label, name: label, kind: "allow_once", outcome: Some(label) }).collect();
            offers.push(Offer { id: "something-else", name: "Something else", kind: "reject_once", outcome: None });
            let explained =
                question.options.iter().filter_map(|option| Some(format!("{}: {}", option.label, option.description.as_ref()?)));
            let content = explained.map(|line| calls::text(&line)).collect();
            let Some(label) = self.request(Some(&question.question), content, offers).await? else { return Some(in_words()) };
            answers.push(Chosen { id: question.id.clone(), selected: vec![label.clone()] });
        }
        Some(Answer::Chosen { answers })
    }

    fn workspace(&self) -> PathBuf {
        self.bridge.sessions.lock().get(&self.ask.root).map(|open| open.transcript.workspace.clone()).unwrap_or_default()
    }

    /// `None` if the client cancelled, failed, or picked something that was not offered.
    async fn request<T>(&self, title: Option<&str>, content: Vec<Value>, offers: Vec<Offer<'_, T>>) -> Option<T> {
        let PendingAsk { session, root, opened } = &self.ask;
        let announced = self.bridge.sessions.lock().get(session).and_then(|open| open.transcript.announcement(&opened.call));
        // A subagent's or a program's call is not on show, and its id may be that of another call which is.
        let mut call = announced.unwrap_or_else(|| calls::describe(&opened.id, &opened.tool, Value::Null, &self.workspace()));
        call["content"] = content.into();
        call["title"] = title.map_or_else(|| call["title"].clone(), Value::from);
        let options: Vec<Value> =
            offers.iter().map(|offer| json!({ "optionId": offer.id, "name": offer.name, "kind": offer.kind })).collect();
        let request = typed::<RequestPermissionRequest>(json!({ "sessionId": root, "toolCall": call, "options": options }));
        let response = async { self.client.send_request(request?).block_task().await }.await;
        match response.inspect_err(|error| log::warn!("the client did not answer an ask: {error}")).ok()?.outcome {
            RequestPermissionOutcome::Selected(picked) => {
                offers.into_iter().find(|offer| *offer.id == *picked.option_id.0).map(|offer| offer.outcome)
            }
            _ => None,
        }
    }
}

fn allow(id: &'static str, name: &'static str, span: GrantSpan) -> Offer<'static, Answer> {
    let kind = if span == GrantSpan::Once { "allow_once" } else { "allow_always" };
    Offer { id, name, kind, outcome: Answer::Allow { span, instead: None } }
}

fn deny(name: &'static str) -> Offer<'static, Answer> {
    Offer { id: "deny", name, kind: "reject_once", outcome: Answer::Deny { feedback: String::new() } }
}
