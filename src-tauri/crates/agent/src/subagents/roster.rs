//! A session's subagents, and how each stands.

use weft_contracts::store::StoreError;
use weft_protocol::session::{ListSessions, TurnEnd};
use weft_protocol::subagent::{Subagent, SubagentState};

use super::family::awaits_children;
use super::spawner::Spawner;

/// Each comes after its parent and its older siblings.
pub(super) fn list(spawner: &Spawner, session: &str, levels: usize) -> Result<Vec<Subagent>, StoreError> {
    let mut roster = Vec::new();
    if levels == 0 {
        return Ok(roster);
    }
    let mut children = spawner.store.list(&ListSessions { parent: Some(session.to_owned()), ..ListSessions::default() })?;
    children.sort_by(|a, b| (a.created, &a.id).cmp(&(b.created, &b.id)));
    for child in children {
        let is_running = spawner.agents.get(&child.id).is_some_and(|agent| agent.is_running() || awaits_children(&agent));
        let (state, failure) = match spawner.store.latest::<TurnEnd>(&child.id)?.as_deref() {
            _ if is_running => (SubagentState::Running, None),
            Some(TurnEnd::Completed) => (SubagentState::Done, None),
            Some(TurnEnd::Failed { failure }) => (SubagentState::Failed, Some(failure.message.clone())),
            _ => (SubagentState::Stopped, None),
        };
        let below = list(spawner, &child.id, levels - 1)?;
        roster.push(Subagent { session: child.id, label: child.title, depth: 1, created: child.created, state, failure });
        roster.extend(below.into_iter().map(|deeper| Subagent { depth: deeper.depth + 1, ..deeper }));
    }
    Ok(roster)
}
