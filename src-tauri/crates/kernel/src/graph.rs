//! Every decision of the kernel, made under one lock. Nothing here awaits, calls a plugin or drops a plugin's value: that
//! is left to whoever takes the [`Action`]s after unlocking.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::activation::{Activation, Holdings, View};
use crate::services::{Binding, Claim, Place, Provision, Slot};
use crate::{FiberId, FiberState, KernelError, Plugin};

pub(crate) enum Action {
    Load { activation: Arc<Activation>, plugin: Plugin, config: Arc<Value> },
    Unload(Arc<Activation>),
    Bury(Box<Node>),
}

pub(crate) struct Node {
    pub parent: Option<FiberId>,
    pub children: BTreeSet<FiberId>,
    pub row: Option<String>,
    /// The root and scopes have none.
    pub plugin: Option<Plugin>,
    pub config: Arc<Value>,
    pub place: Place,
    pub claimed: Vec<Arc<str>>,
    pub state: FiberState,
    pub activation: Option<Arc<Activation>>,
    pub error: Option<String>,
    pub retired: bool,
    pub must_restart: bool,
    pub gone: CancellationToken,
}

impl Node {
    pub fn new(parent: Option<FiberId>, place: Place, plugin: Option<Plugin>, config: Value, row: Option<String>) -> Self {
        Self {
            parent,
            children: BTreeSet::new(),
            row,
            claimed: plugin.as_ref().map(|plugin| plugin.provided_keys().to_vec()).unwrap_or_default(),
            plugin,
            config: Arc::new(config),
            place,
            state: FiberState::Pending,
            activation: None,
            error: None,
            retired: false,
            must_restart: false,
            gone: CancellationToken::new(),
        }
    }

    pub fn name(&self) -> &str {
        self.plugin.as_ref().map_or("scope", Plugin::name)
    }

    pub fn injects(&self) -> &[Arc<str>] {
        self.plugin.as_ref().map_or(&[], Plugin::injected_keys)
    }
}

pub(crate) struct Graph {
    pub nodes: BTreeMap<FiberId, Box<Node>>,
    pub actions: Vec<Action>,
    slots: HashMap<Arc<str>, Slot>,
    /// Fibers whose situation may have changed since they were last considered.
    dirty: BTreeSet<FiberId>,
    runtime: Handle,
}

impl Graph {
    pub fn new(runtime: Handle) -> Self {
        Self { nodes: BTreeMap::new(), actions: Vec::new(), slots: HashMap::new(), dirty: BTreeSet::new(), runtime }
    }

    /// Whether `activation` is its fiber's current one, and may still add to the graph.
    pub fn admits(&self, activation: &Arc<Activation>) -> bool {
        self.nodes.get(&activation.fiber).is_some_and(|node| {
            node.state != FiberState::Unloading && node.activation.as_ref().is_some_and(|own| Arc::ptr_eq(own, activation))
        })
    }

    pub fn insert(&mut self, node: Node) -> FiberId {
        let id = crate::fresh_id();
        for key in node.injects() {
            self.slots.entry(key.clone()).or_default().consumers.insert(id);
        }
        for key in &node.claimed {
            self.claim(key, id, &node.place);
        }
        if let Some(parent) = node.parent.and_then(|parent| self.nodes.get_mut(&parent)) {
            parent.children.insert(id);
        }
        self.nodes.insert(id, Box::new(node));
        self.dirty.insert(id);
        id
    }

    /// Adds a fiber that has no set-up, and so is Active at once.
    pub fn insert_scope(&mut self, parent: Option<&Activation>, place: Place, view: View) -> Arc<Activation> {
        let mut node = Node::new(parent.map(|parent| parent.fiber), place.clone(), None, Value::Null, None);
        node.state = FiberState::Active;
        let id = self.insert(node);
        let cancellation = parent.map_or_else(CancellationToken::new, |parent| parent.cancellation.child_token());
        self.activate(id, place.scope.label().into(), place, view, cancellation, Vec::new())
    }

    fn activate(
        &mut self,
        fiber: FiberId,
        name: Arc<str>,
        place: Place,
        view: View,
        cancellation: CancellationToken,
        bindings: Vec<Binding>,
    ) -> Arc<Activation> {
        let state = Mutex::new(Holdings { bindings, ..Holdings::default() });
        let (runtime, calls, dependents) = (self.runtime.clone(), Arc::default(), Arc::default());
        let activation = Arc::new(Activation { fiber, name, place, view, runtime, cancellation, calls, dependents, state });
        if let Some(node) = self.nodes.get_mut(&fiber) {
            node.activation = Some(activation.clone());
        }
        activation
    }

    fn claim(&mut self, key: &Arc<str>, fiber: FiberId, place: &Place) {
        let slot = self.slots.entry(key.clone()).or_default();
        slot.claims.push(Claim { fiber, place: place.clone(), provision: None });
        self.dirty.extend(&slot.consumers);
    }

    pub fn provide(&mut self, owner: &Arc<Activation>, key: &str, provision: &Arc<Provision>) -> Result<(), KernelError> {
        if !self.admits(owner) {
            return Err(owner.unavailable());
        }
        let node = &self.nodes[&owner.fiber];
        let declared = node.claimed.iter().any(|claimed| **claimed == *key);
        if !declared && node.plugin.is_some() {
            return Err(KernelError::NotDeclared { plugin: owner.name.to_string(), key: key.to_owned() });
        }
        let place = &owner.place;
        let mut claims = self.slots.get(key).into_iter().flat_map(|slot| &slot.claims);
        if let Some(rival) = claims.find(|claim| claim.provision.is_some() && claim.is_at(key, &place.scope, place.realm(key))) {
            let rival = &self.nodes[&rival.fiber];
            let provider = rival.row.as_deref().unwrap_or(rival.name()).to_owned();
            return Err(KernelError::AlreadyProvided { key: key.to_owned(), provider });
        }
        if !declared && let Some(node) = self.nodes.get_mut(&owner.fiber) {
            let key = Arc::<str>::from(key);
            node.claimed.push(key.clone());
            self.claim(&key, owner.fiber, place);
        }
        if let Some(slot) = self.slots.get_mut(key) {
            for claim in slot.claims.iter_mut().filter(|claim| claim.fiber == owner.fiber) {
                claim.provision = Some(provision.clone());
            }
            if !declared {
                self.dirty.extend(&slot.consumers);
            }
        }
        owner.state.lock().provisions.push(provision.clone());
        Ok(())
    }

    pub fn is_within(&self, fiber: FiberId, ancestor: FiberId) -> bool {
        std::iter::successors(Some(fiber), |id| self.nodes.get(id)?.parent).any(|id| id == ancestor)
    }

    /// The claims on `key` in the nearest scope that has any. A consumer never sees its own or its descendants', which lets
    /// it wrap an outer provider, and keeps it from depending on what depends on it.
    pub fn nearest_claims(&self, key: &str, place: &Place, consumer: Option<FiberId>) -> impl Iterator<Item = &Claim> {
        let claims = self.slots.get(key).map_or(&[][..], |slot| &slot.claims);
        let visible = move |claim: &Claim, scope| {
            claim.is_at(key, scope, place.realm(key)) && consumer.is_none_or(|consumer| !self.is_within(claim.fiber, consumer))
        };
        let nearest = place.scope.chain().find(|scope| claims.iter().any(|claim| visible(claim, scope)));
        claims.iter().filter(move |claim| nearest.is_some_and(|scope| visible(claim, scope)))
    }

    pub fn resolve(&self, key: &str, place: &Place, consumer: Option<FiberId>) -> Option<&Arc<Provision>> {
        self.nearest_claims(key, place, consumer)
            .find_map(|claim| claim.provision.as_ref().filter(|_| self.nodes[&claim.fiber].state == FiberState::Active))
    }

    pub fn retire(&mut self, id: FiberId) {
        let Some(node) = self.nodes.get_mut(&id) else { return };
        node.retired = true;
        self.dirty.insert(id);
    }

    /// Loads the fiber afresh, with a new config if one is given.
    pub fn restart(&mut self, id: FiberId, config: Option<Value>) {
        let Some(node) = self.nodes.get_mut(&id) else { return };
        if let Some(config) = config {
            node.config = Arc::new(config);
        }
        node.error = None;
        match node.state {
            FiberState::Failed => node.state = FiberState::Pending,
            _ => node.must_restart = true,
        }
        self.dirty.insert(id);
    }

    /// Starts every transition that has become due.
    pub fn step(&mut self) {
        while let Some(id) = self.dirty.pop_first() {
            let Some(node) = self.nodes.get(&id) else { continue };
            match node.state {
                FiberState::Pending | FiberState::Failed if node.retired => self.remove(id),
                FiberState::Pending => self.load_if_ready(id),
                FiberState::Loading if self.is_outdated(id, node) => self.withdraw(id),
                FiberState::Active if self.is_outdated(id, node) => self.begin_unload(id),
                _ => {}
            }
        }
    }

    fn is_outdated(&self, id: FiberId, node: &Node) -> bool {
        let is_current = |binding: &Binding| {
            self.resolve(&binding.key, &node.place, Some(id)).is_some_and(|target| Arc::ptr_eq(target, &binding.provision))
        };
        node.retired || node.must_restart || node.activation.iter().any(|own| !own.state.lock().bindings.iter().all(is_current))
    }

    fn load_if_ready(&mut self, id: FiberId) {
        let node = &self.nodes[&id];
        let parent = node.parent.and_then(|parent| self.nodes.get(&parent)?.activation.as_ref());
        let (Some(plugin), Some(parent)) = (&node.plugin, parent) else { return };
        let bind = |key: &Arc<str>| {
            let provision = self.resolve(key, &node.place, Some(id))?;
            Some(Binding { key: key.clone(), _hold: provision.dependents.enter(), provision: provision.clone() })
        };
        let Some(bindings) = node.injects().iter().map(bind).collect::<Option<Vec<_>>>() else { return };
        if parent.cancellation.is_cancelled() {
            return;
        }
        let (plugin, config, place) = (plugin.clone(), node.config.clone(), node.place.clone());
        let cancellation = parent.cancellation.child_token();
        let activation = self.activate(id, plugin.shared_name(), place, View::Committed, cancellation, bindings);
        if let Some(node) = self.nodes.get_mut(&id) {
            node.state = FiberState::Loading;
            node.must_restart = false;
        }
        self.actions.push(Action::Load { activation, plugin, config });
    }

    pub fn finish_load(&mut self, activation: &Activation, outcome: Result<(), String>) {
        let id = activation.fiber;
        let Some(node) = self.nodes.get_mut(&id) else { return };
        // A set-up that was told to stop has not failed, whatever it returned.
        if activation.cancellation.is_cancelled() {
            return self.begin_unload(id);
        }
        let is_provided = |key: &str| self.slots[key].claims.iter().any(|claim| claim.fiber == id && claim.provision.is_some());
        let omitted = node.claimed.iter().find(|key| !is_provided(key));
        let omission = omitted.map(|key| KernelError::NotProvided { plugin: activation.name.to_string(), key: key.to_string() });
        node.error = outcome.err().or(omission.map(|error| error.to_string()));
        if node.error.is_some() {
            return self.begin_unload(id);
        }
        node.state = FiberState::Active;
        for key in &node.claimed {
            self.dirty.extend(&self.slots[key].consumers);
        }
    }

    /// Hides the fiber's services and cancels its work.
    fn withdraw(&mut self, id: FiberId) {
        let node = &self.nodes[&id];
        for key in &node.claimed {
            let Some(slot) = self.slots.get_mut(key) else { continue };
            if slot.claims.iter_mut().any(|claim| claim.fiber == id && claim.provision.take().is_some()) {
                self.dirty.extend(&slot.consumers);
            }
        }
        if let Some(activation) = &node.activation {
            activation.cancellation.cancel();
        }
    }

    fn begin_unload(&mut self, id: FiberId) {
        let Some(node) = self.nodes.get_mut(&id) else { return };
        let Some(activation) = node.activation.clone() else { return };
        node.state = FiberState::Unloading;
        activation.state.lock().sealed = true;
        activation.dependents.close();
        self.withdraw(id);
        self.actions.push(Action::Unload(activation));
    }

    pub fn finish_unload(&mut self, id: FiberId) {
        let Some(node) = self.nodes.get_mut(&id) else { return };
        node.activation = None;
        node.state = if node.error.is_some() { FiberState::Failed } else { FiberState::Pending };
        self.dirty.insert(id);
    }

    fn remove(&mut self, id: FiberId) {
        let Some(node) = self.nodes.remove(&id) else { return };
        if let Some(parent) = node.parent.and_then(|parent| self.nodes.get_mut(&parent)) {
            parent.children.remove(&id);
        }
        for key in node.injects().iter().chain(&node.claimed) {
            let Some(slot) = self.slots.get_mut(key) else { continue };
            slot.consumers.remove(&id);
            if node.claimed.contains(key) {
                slot.claims.retain(|claim| claim.fiber != id);
                self.dirty.extend(&slot.consumers);
            }
            if slot.consumers.is_empty() && slot.claims.is_empty() {
                self.slots.remove(key);
            }
        }
        self.actions.push(Action::Bury(node));
    }
}
