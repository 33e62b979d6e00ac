use std::collections::BTreeSet;

use serde::Serialize;

use crate::graph::{Graph, Node};
use crate::{FiberId, FiberState};

/// A snapshot of one fiber.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FiberInfo {
    pub id: FiberId,
    pub parent: Option<FiberId>,
    /// The id of the row that it was loaded from.
    pub row: Option<String>,
    /// `scope` for the root and for scopes.
    pub plugin: String,
    pub scope: String,
    pub state: FiberState,
    pub provides: Vec<String>,
    pub injects: Vec<String>,
    /// The fibers whose services it is using.
    pub providers: Vec<FiberId>,
    /// The injected keys that have no active provider.
    pub missing: Vec<String>,
    /// Why it failed, or the dependency cycle that keeps it pending.
    pub error: Option<String>,
    pub effects: Vec<String>,
}

impl Graph {
    pub fn info(&self, id: FiberId) -> Option<FiberInfo> {
        let node = self.nodes.get(&id)?;
        let (providers, effects) = node.activation.as_ref().map_or_else(Default::default, |activation| {
            let state = activation.state.lock();
            let providers = state.bindings.iter().map(|binding| binding.provision.provider).collect();
            (providers, state.effects.values().map(|(label, _)| label.clone()).collect())
        });
        Some(FiberInfo {
            id,
            parent: node.parent,
            row: node.row.clone(),
            plugin: node.name().to_owned(),
            scope: node.place.scope.label().to_owned(),
            state: node.state,
            provides: node.claimed.iter().map(ToString::to_string).collect(),
            injects: node.injects().iter().map(ToString::to_string).collect(),
            providers,
            missing: self.missing(id, node).map(str::to_owned).collect(),
            error: node.error.clone().or_else(|| self.describe_cycle(id)),
            effects,
        })
    }

    fn missing<'a>(&'a self, id: FiberId, node: &'a Node) -> impl Iterator<Item = &'a str> {
        node.injects().iter().map(|key| &**key).filter(move |key| self.resolve(key, &node.place, Some(id)).is_none())
    }

    /// The fibers that have promised what a pending fiber lacks.
    fn awaited(&self, id: FiberId) -> Vec<FiberId> {
        let Some(node) = self.nodes.get(&id).filter(|node| node.state == FiberState::Pending) else { return Vec::new() };
        self.missing(id, node).flat_map(|key| self.nearest_claims(key, &node.place, Some(id))).map(|claim| claim.fiber).collect()
    }

    fn describe_cycle(&self, start: FiberId) -> Option<String> {
        let mut seen = BTreeSet::new();
        let mut paths = vec![(start, vec![start])];
        while let Some((last, path)) = paths.pop() {
            for next in self.awaited(last) {
                let path = [&path[..], &[next]].concat();
                if next == start {
                    let nodes = path.iter().map(|id| &self.nodes[id]);
                    let names: Vec<&str> = nodes.map(|node| node.row.as_deref().unwrap_or(node.name())).collect();
                    return Some(format!("dependency cycle: {}", names.join(" -> ")));
                }
                if seen.insert(next) {
                    paths.push((next, path));
                }
            }
        }
        None
    }

    /// Whether nothing under way can still change these fibers or their children.
    pub fn is_settled(&self, fibers: &[FiberId]) -> bool {
        let mut seen = BTreeSet::new();
        let mut queue = fibers.to_vec();
        while let Some(id) = queue.pop() {
            let Some(node) = self.nodes.get(&id) else { continue };
            if matches!(node.state, FiberState::Loading | FiberState::Unloading) {
                return false;
            }
            if (node.state == FiberState::Pending || !node.children.is_empty()) && seen.insert(id) {
                queue.extend(&node.children);
                // An ancestor may be the very one who is asking, from its own set-up.
                queue.extend(self.awaited(id).into_iter().filter(|awaited| !self.is_within(id, *awaited)));
            }
        }
        true
    }
}
