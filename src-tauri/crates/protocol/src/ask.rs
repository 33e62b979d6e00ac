//! Everything that an agent waits on the user for: approvals, questions and plans.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::card::Card;
use crate::is_default;
use crate::permission::Need;
use crate::session::SessionId;

commands! {
    "asks.list": ListAsks => Vec<PendingAsk>,
    "asks.answer": AnswerAsk => (),
    "grants.list": ListGrants => Vec<WorkspaceGrants>,
    "grants.revoke": RevokeGrant => (),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Ask {
    Approval(Approval),
    Questions { questions: Vec<Question> },
    Plan { plan: String },
}

/// One card for all that a call needs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct Approval {
    pub needs: Vec<Need>,
    /// The model's own words.
    pub reason: String,
    /// The exact command, diff or source.
    pub preview: Option<Card>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    pub id: String,
    pub question: String,
    pub header: Option<String>,
    pub options: Vec<Choice>,
    pub multi_select: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Choice {
    pub label: String,
    pub description: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Answer {
    /// Yes to an approval or a plan.
    Allow {
        span: GrantSpan,
        /// A wider grant that the user chose in place of what was asked, such as all of a server's tools.
        #[serde(default, skip_serializing_if = "is_default")]
        instead: Option<Vec<Need>>,
    },
    /// No to any ask; `feedback` goes to the model.
    Deny {
        feedback: String,
    },
    Chosen {
        answers: Vec<Chosen>,
    },
    /// No one was there to ask, or the turn was stopped first.
    Unanswered,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum GrantSpan {
    Once,
    Session,
    Workspace,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Chosen {
    pub id: String,
    /// Options' labels, or the user's own words.
    pub selected: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct AskOpened {
    pub id: String,
    pub call: String,
    pub tool: String,
    pub ask: Ask,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct AskAnswered {
    pub id: String,
    pub answer: Answer,
}

/// The user allowed these for the rest of a top-level session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Granted {
    pub needs: Vec<Need>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct PendingAsk {
    pub session: SessionId,
    /// The top-level session, where a subagent's ask is shown.
    pub root: SessionId,
    pub opened: AskOpened,
}

/// The asks that wait now, in every session, oldest first. Goes stale with the topic `asks`.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ListAsks {}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct AnswerAsk {
    pub id: String,
    pub answer: Answer,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct WorkspaceGrants {
    pub workspace: PathBuf,
    pub needs: Vec<Need>,
}

/// What the user allowed always. Goes stale with the topic `grants`.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ListGrants {}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct RevokeGrant {
    pub workspace: PathBuf,
    pub need: Need,
}
