use std::sync::Arc;

use crate::events::Listeners;

/// A place where things are registered. Scopes chain agent -> preset -> global, and confer no security.
#[derive(Clone)]
pub struct Scope(Arc<Inner>);

struct Inner {
    id: u64,
    label: String,
    parent: Option<Scope>,
    listeners: Listeners,
}

impl Scope {
    pub(crate) fn new(label: String, parent: Option<Scope>) -> Self {
        Self(Arc::new(Inner { id: crate::fresh_id(), label, parent, listeners: Listeners::default() }))
    }

    /// Unique for the life of the process.
    pub fn id(&self) -> u64 {
        self.0.id
    }

    pub fn label(&self) -> &str {
        &self.0.label
    }

    /// This scope, then its ancestors.
    pub fn chain(&self) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(self), |scope| scope.0.parent.as_ref())
    }

    pub(crate) fn listeners(&self) -> &Listeners {
        &self.0.listeners
    }
}

impl PartialEq for Scope {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Scope {}

impl std::fmt::Debug for Scope {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Scope({})", self.label())
    }
}
