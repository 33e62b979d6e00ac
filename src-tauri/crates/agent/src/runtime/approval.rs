//! Asking the user, and remembering what was allowed.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use weft_contracts::agent::{AgentRef, root_of};
use weft_contracts::api::API;
use weft_contracts::bus::{BUS, Bus};
use weft_contracts::home::HOME;
use weft_contracts::policy::Policy;
use weft_contracts::store::{STORE, Store};
use weft_contracts::tool::{ASKER, Asker, Call, ToolError};
use weft_kernel::{Ctx, NoConfig, Plugin, SetupError};
use weft_protocol::CommandError;
use weft_protocol::ask::{
    Answer, AnswerAsk, Approval, Ask, AskAnswered, AskOpened, GrantSpan, Granted, ListAsks, ListGrants, PendingAsk, RevokeGrant,
    WorkspaceGrants,
};
use weft_protocol::event::Record;
use weft_protocol::permission::{Need, Permission};

const GRANTS: &str = "grants";

pub(super) fn plugin() -> Plugin {
    Plugin::new("approval", "Asks the user before a call crosses the boundary, and remembers the answer.", apply)
        .inject(API)
        .inject(BUS)
        .inject(HOME)
        .inject(STORE)
        .provides(ASKER)
}

async fn apply(ctx: Ctx, _: NoConfig) -> Result<(), SetupError> {
    let asks = Arc::new(Asks {
        attended: ctx.get(HOME)?.attended,
        bus: ctx.get(BUS)?,
        store: ctx.get(STORE)?,
        pending: Mutex::default(),
    });
    let api = ctx.get(API)?;
    api.handle(
        &ctx,
        &asks,
        |asks, _: ListAsks| async move { Ok(asks.pending.lock().iter().map(|(ask, _)| ask.clone()).collect()) },
    )?;
    api.handle(&ctx, &asks, |asks, AnswerAsk { id, answer }| async move {
        let delivered = asks.withdraw(&id).is_some_and(|reply| reply.send(answer).is_ok());
        delivered.then_some(()).ok_or_else(|| CommandError::new("The agent no longer waits for this answer."))
    })?;
    api.handle(&ctx, &asks, |asks, _: ListGrants| async move {
        let entries = asks.store.entries(GRANTS)?.into_iter();
        entries
            .map(|(workspace, needs)| Ok(WorkspaceGrants { workspace: workspace.into(), needs: serde_json::from_value(needs)? }))
            .collect()
    })?;
    api.handle(&ctx, &asks, |asks, RevokeGrant { workspace, need }| async move {
        asks.change_grants(&workspace, |needs| needs.retain(|granted| *granted != need))
    })?;
    Ok(ctx.provide(ASKER, asks)?)
}

struct Asks {
    attended: bool,
    bus: Arc<Bus>,
    store: Arc<dyn Store>,
    pending: Mutex<Vec<(PendingAsk, oneshot::Sender<Answer>)>>,
}

/// One approval at a time in a session and its subagents, so that an answer can settle the calls waiting behind it.
#[derive(Default)]
struct ApprovalTurn(tokio::sync::Mutex<()>);

/// Logs the answer, also when the call is dropped before there is one.
struct OpenAsk<'a> {
    asks: &'a Asks,
    agent: &'a AgentRef,
    id: String,
    answer: Answer,
}

impl Drop for OpenAsk<'_> {
    fn drop(&mut self) {
        self.asks.withdraw(&self.id);
        if let Err(error) = self.agent.append(vec![AskAnswered { id: self.id.clone(), answer: self.answer.clone() }.into()]) {
            log::error!("an answer was not logged: {error}");
        }
    }
}

impl Asks {
    fn withdraw(&self, id: &str) -> Option<oneshot::Sender<Answer>> {
        let mut pending = self.pending.lock();
        let at = pending.iter().position(|(ask, _)| ask.opened.id == id)?;
        self.bus.stale("asks", None);
        Some(pending.remove(at).1)
    }

    fn read_grants(&self, workspace: &Path) -> Result<Vec<Need>, CommandError> {
        Ok(self.store.get(GRANTS, &workspace.to_string_lossy())?.map(serde_json::from_value).transpose()?.unwrap_or_default())
    }

    fn change_grants(&self, workspace: &Path, change: impl FnOnce(&mut Vec<Need>)) -> Result<(), CommandError> {
        let mut needs = self.read_grants(workspace)?;
        change(&mut needs);
        let value = (!needs.is_empty()).then(|| serde_json::to_value(needs)).transpose()?;
        self.store.put(GRANTS, &workspace.to_string_lossy(), value.as_ref())?;
        self.bus.stale("grants", None);
        Ok(())
    }

    fn remember(&self, root: &AgentRef, span: GrantSpan, needs: &[Need]) -> Result<(), ToolError> {
        let mut needs: Vec<Need> = needs.iter().filter(|need| need.can_be_remembered()).cloned().collect();
        if span == GrantSpan::Workspace {
            let add = |granted: &mut Vec<Need>| {
                granted.retain(|old| !needs.contains(old));
                granted.extend_from_slice(&needs);
            };
            self.change_grants(root.workspace(), add).map_err(ToolError::new)?;
        }
        // A read-only session does not take up all of its workspace's grants, so it keeps those as its own.
        let policy = root.policy();
        needs.retain(|need| !policy.allows(need));
        if span != GrantSpan::Once && !needs.is_empty() {
            root.append(vec![Granted { needs }.into()])?;
        }
        Ok(())
    }
}

#[async_trait]
impl Asker for Asks {
    async fn ask(&self, call: &Call, ask: Ask) -> Result<Answer, ToolError> {
        let id = uuid::Uuid::new_v4().simple().to_string();
        let opened = AskOpened { id: id.clone(), call: call.id.clone(), tool: call.tool.clone(), ask };
        let logged = call.agent.append(vec![opened.into()])?;
        let mut open = OpenAsk { asks: self, agent: &call.agent, id, answer: Answer::Unanswered };
        if let Some(opened) = logged.first().and_then(|event| AskOpened::of(&event.payload)).filter(|_| self.attended) {
            let (reply, answered) = oneshot::channel();
            let (session, root) = (call.agent.id().clone(), root_of(&call.agent).id().clone());
            self.pending.lock().push((PendingAsk { session, root, opened: AskOpened::clone(opened) }, reply));
            self.bus.stale("asks", None);
            open.answer = answered.await.unwrap_or(Answer::Unanswered);
        }
        Ok(open.answer.clone())
    }

    async fn approve(&self, call: &Call, mut approval: Approval) -> Result<Policy, ToolError> {
        let mut policy = call.policy.clone();
        approval.needs.retain(|need| !policy.allows(need));
        if approval.needs.is_empty() {
            return Ok(policy);
        }
        let root = root_of(&call.agent);
        let turn = root.slots().get::<ApprovalTurn>();
        let _turn = turn.0.lock().await;
        if root.settings().plan && approval.needs.iter().any(|need| matches!(need, Need::Folder { .. } | Need::Unconfined)) {
            return Err(ToolError::new("Plan mode is read-only. Finish the plan and present it with exit_plan_mode."));
        }
        let now = call.agent.policy();
        policy.grants.extend(approval.needs.extract_if(.., |need| now.allows(need)));
        if approval.needs.is_empty() {
            return Ok(policy);
        }

        let needs = approval.needs.clone();
        let wanted = needs.iter().map(Need::to_string).collect::<Vec<_>>().join(" and ");
        match self.ask(call, Ask::Approval(approval)).await? {
            Answer::Allow { span, instead } => {
                self.remember(root, span, instead.as_ref().unwrap_or(&needs))?;
                policy.grants.extend(needs);
                Ok(policy)
            }
            Answer::Deny { feedback } if !feedback.trim().is_empty() => {
                Err(ToolError::new(format!("The user refused to let this call {wanted}, and said: {feedback}")))
            }
            Answer::Unanswered => Err(ToolError::new(format!(
                "This call needs approval to {wanted}, and no one is here to give it (the permission is {}). Go on without it, or \
                 tell the user what you need.",
                Permission::name(policy.permission)
            ))),
            _ => Err(ToolError::new(format!(
                "The user refused to let this call {wanted}. Do not try another way to do the same; ask what they want instead."
            ))),
        }
    }

    fn workspace_grants(&self, workspace: &Path) -> Vec<Need> {
        self.read_grants(workspace)
            .inspect_err(|error| log::error!("a workspace's grants were not read: {error}"))
            .unwrap_or_default()
    }
}
