use std::collections::{BTreeMap, HashMap};
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::RwLock;

use crate::activation::Undo;
use crate::gate::Gate;
use crate::{Ctx, Effect, KernelError, Lease, Scope};

/// Named things, such as tools, that fibers register in their scopes. The nearest scope's entry shadows the others.
pub struct Registry<T: ?Sized>(Arc<Table<T>>);

struct Table<T: ?Sized> {
    kind: &'static str,
    scopes: RwLock<HashMap<u64, Entries<T>>>,
    version: AtomicU64,
}

type Entries<T> = BTreeMap<Arc<str>, Entry<T>>;

struct Entry<T: ?Sized> {
    value: Arc<T>,
    owner: Arc<str>,
    calls: Arc<Gate>,
}

impl<T: ?Sized + Send + Sync + 'static> Registry<T> {
    /// `kind` names the entries in errors and effect labels: "tool".
    pub fn new(kind: &'static str) -> Self {
        Self(Arc::new(Table { kind, scopes: RwLock::default(), version: AtomicU64::new(0) }))
    }

    pub fn register(&self, ctx: &Ctx, name: impl Into<String>, value: Arc<T>) -> Result<Effect, KernelError> {
        self.insert(ctx, name.into().into(), &value)
    }

    fn insert(&self, ctx: &Ctx, name: Arc<str>, value: &Arc<T>) -> Result<Effect, KernelError> {
        let (table, scope, owner) = (&self.0, ctx.scope().id(), &ctx.activation);
        let undo = {
            let (table, name) = (table.clone(), name.clone());
            Undo::Now(Box::new(move || drop(table.remove(scope, &name))))
        };
        owner.record_with(format!("{} {name}", table.kind), undo, || {
            let mut scopes = table.scopes.write();
            let entries = scopes.entry(scope).or_default();
            if let Some(first) = entries.get(&name) {
                return Err(KernelError::Duplicate { kind: table.kind, name: name.to_string(), owner: first.owner.to_string() });
            }
            entries.insert(name, Entry { value: value.clone(), owner: owner.name.clone(), calls: owner.calls.clone() });
            table.version.fetch_add(1, Ordering::AcqRel);
            Ok(())
        })
    }

    /// `None` also when the nearest entry's owner has stopped taking calls.
    pub fn get(&self, scope: &Scope, name: &str) -> Option<Leased<T>> {
        let scopes = self.0.scopes.read();
        let entry = scope.chain().find_map(|scope| scopes.get(&scope.id())?.get(name))?;
        Some(Leased { _lease: entry.calls.enter()?, value: entry.value.clone() })
    }

    /// What the scope sees, sorted by name. These hold no lease: use [`Registry::get`] to call one.
    pub fn list(&self, scope: &Scope) -> Vec<(Arc<str>, Arc<T>)> {
        let scopes = self.0.scopes.read();
        let mut visible = BTreeMap::new();
        for (name, entry) in scope.chain().filter_map(|scope| scopes.get(&scope.id())).flatten() {
            visible.entry(name).or_insert(&entry.value);
        }
        visible.into_iter().map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// Changes with every registration and removal, in any scope.
    pub fn version(&self) -> u64 {
        self.0.version.load(Ordering::Acquire)
    }
}

impl<T: ?Sized> Table<T> {
    fn remove(&self, scope: u64, name: &str) -> Option<Entry<T>> {
        let mut scopes = self.scopes.write();
        let entries = scopes.get_mut(&scope)?;
        let entry = entries.remove(name);
        if entries.is_empty() {
            scopes.remove(&scope);
        }
        self.version.fetch_add(1, Ordering::AcqRel);
        entry
    }
}

/// A registry entry, whose owner's undos wait until this is dropped.
pub struct Leased<T: ?Sized> {
    value: Arc<T>,
    _lease: Lease,
}

impl<T: ?Sized> Deref for Leased<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}
