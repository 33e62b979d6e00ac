use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;
use std::sync::Arc;

use serde_json::Value;

use crate::gate::Gate;
use crate::{FiberId, KernelError, Lease, Scope};

/// The name of a service, paired with its type.
pub struct Key<T: ?Sized> {
    name: &'static str,
    service: PhantomData<fn(&T)>,
}

impl<T: ?Sized> Key<T> {
    pub const fn new(name: &'static str) -> Self {
        Self { name, service: PhantomData }
    }

    pub const fn name(&self) -> &'static str {
        self.name
    }
}

impl<T: ?Sized> Clone for Key<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Key<T> {}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Realm {
    Private { loader: u64, row: String },
    Labelled(String),
}

/// What the rows above a fiber say about services.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Overrides {
    pub realms: BTreeMap<String, Realm>,
    pub intercepts: BTreeMap<String, Value>,
}

impl Overrides {
    /// Adds a nearer layer of per-consumer config. Maps merge by key; anything else is replaced.
    pub fn intercept(&mut self, key: &str, layer: &Value) {
        match (self.intercepts.get_mut(key), layer) {
            (Some(Value::Object(outer)), Value::Object(inner)) => outer.extend(inner.clone()),
            _ => drop(self.intercepts.insert(key.to_owned(), layer.clone())),
        }
    }
}

/// Where a fiber sits, which decides the providers that it sees.
#[derive(Clone)]
pub(crate) struct Place {
    pub scope: Scope,
    pub overrides: Arc<Overrides>,
}

impl Place {
    pub fn realm(&self, key: &str) -> Option<&Realm> {
        self.overrides.realms.get(key)
    }
}

/// One act of providing. Its address is its identity, so providing an equal value again still reloads dependents.
pub(crate) struct Provision {
    pub provider: FiberId,
    /// An `Arc<T>`.
    pub value: Box<dyn Any + Send + Sync>,
    pub dependents: Arc<Gate>,
}

impl Provision {
    pub fn downcast<T: ?Sized + 'static>(&self, key: &str) -> Result<Arc<T>, KernelError> {
        let wrong_type = || KernelError::WrongType { key: key.to_owned(), expected: std::any::type_name::<T>() };
        self.value.downcast_ref::<Arc<T>>().cloned().ok_or_else(wrong_type)
    }
}

/// A consumer's committed view of one key. The provider's undos wait until it is dropped.
pub(crate) struct Binding {
    pub key: Arc<str>,
    pub provision: Arc<Provision>,
    pub _hold: Option<Lease>,
}

/// A fiber's declaration that it provides a key. It shadows outer scopes even before it is fulfilled, so that a consumer
/// never starts against a provider that is about to be overridden.
pub(crate) struct Claim {
    pub fiber: FiberId,
    pub place: Place,
    pub provision: Option<Arc<Provision>>,
}

impl Claim {
    pub fn is_at(&self, key: &str, scope: &Scope, realm: Option<&Realm>) -> bool {
        self.place.scope == *scope && self.place.realm(key) == realm
    }
}

/// Everyone concerned with one key.
#[derive(Default)]
pub(crate) struct Slot {
    pub claims: Vec<Claim>,
    pub consumers: BTreeSet<FiberId>,
}
