//! Events carry their mode in their type. A dispatch reaches the listeners of its context's scope and that scope's
//! ancestors: lower ranks first, then older fibers, then in order of registration. Each call holds a lease on its owner.

use std::any::Any;
use std::collections::HashMap;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use parking_lot::RwLock;

use crate::activation::Undo;
use crate::gate::Gate;
use crate::{Ctx, Effect, FiberId, KernelError, Lease, SetupError};

#[derive(Default)]
pub(crate) struct Listeners(RwLock<HashMap<&'static str, Vec<Arc<Listener>>>>);

struct Listener {
    /// Not by registration alone: fibers load concurrently, and the order must be the same at every start.
    order: (i32, FiberId, u64),
    calls: Arc<Gate>,
    callback: Box<dyn Any + Send + Sync>,
}

impl Listener {
    fn enter<C: 'static>(&self) -> Option<(&C, Lease)> {
        Some((self.callback.downcast_ref()?, self.calls.enter()?))
    }
}

fn listen(ctx: &Ctx, event: &'static str, rank: i32, callback: Box<dyn Any + Send + Sync>) -> Result<Effect, KernelError> {
    let owner = &ctx.activation;
    let order = (rank, owner.fiber, crate::fresh_id());
    let listener = Arc::new(Listener { order, calls: owner.calls.clone(), callback });
    let scope = ctx.scope().clone();
    let undo = Undo::Now(Box::new(move || {
        let mut table = scope.listeners().0.write();
        let listeners = table.entry(event).or_default();
        let removed = listeners.iter().position(|listener| listener.order == order).map(|index| listeners.remove(index));
        drop(table);
        drop(removed);
    }));
    owner.record_with(format!("listener {event}"), undo, || {
        ctx.scope().listeners().0.write().entry(event).or_default().push(listener.clone());
        Ok(())
    })
}

fn snapshot(ctx: &Ctx, event: &'static str) -> Vec<Arc<Listener>> {
    let mut found = Vec::new();
    for scope in ctx.scope().chain() {
        if let Some(listeners) = scope.listeners().0.read().get(event) {
            found.extend_from_slice(listeners);
        }
    }
    found.sort_unstable_by_key(|listener| listener.order);
    found
}

macro_rules! event_type {
    ($(#[$doc:meta])* $event:ident<$($parameter:ident),+>) => {
        $(#[$doc])*
        pub struct $event<$($parameter),+> {
            name: &'static str,
            types: PhantomData<fn($($parameter),+)>,
        }

        impl<$($parameter),+> $event<$($parameter),+> {
            pub const fn new(name: &'static str) -> Self {
                Self { name, types: PhantomData }
            }


        }

        impl<$($parameter),+> Clone for $event<$($parameter),+> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<$($parameter),+> Copy for $event<$($parameter),+> {}
    };
}

event_type! {
    /// A synchronous notice. A listener's panic is logged, and the rest still run.
    Emit<P>
}
event_type! {
    /// All listeners run at once, and their errors and panics are gathered.
    Parallel<P>
}
event_type! {
    /// Listeners are asked in turn and the first answer wins. A panic reaches the caller: a guard that broke has not agreed.
    Serial<P, R>
}
event_type! {
    /// Nested middleware; a listener that does not call `next` decides the result. A panic reaches the caller.
    Waterfall<P, R>
}

type Notice<P> = Box<dyn Fn(&P) + Send + Sync>;
type Handler<P, R> = Box<dyn Fn(P) -> BoxFuture<'static, R> + Send + Sync>;
type Middleware<P, R> = Box<dyn Fn(P, Next<P, R>) -> BoxFuture<'static, R> + Send + Sync>;

impl<P: 'static> Emit<P> {
    pub fn on(self, ctx: &Ctx, rank: i32, listener: impl Fn(&P) + Send + Sync + 'static) -> Result<Effect, KernelError> {
        listen(ctx, self.name, rank, Box::new(Box::new(listener) as Notice<P>))
    }

    pub fn emit(self, ctx: &Ctx, payload: &P) {
        for listener in snapshot(ctx, self.name) {
            let Some((callback, _lease)) = listener.enter::<Notice<P>>() else { continue };
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| callback(payload))) {
                log::error!("a listener of `{}` {}", self.name, KernelError::from_panic(panic));
            }
        }
    }
}

impl<P: Clone + Send + 'static> Parallel<P> {
    pub fn on<F, Fut>(self, ctx: &Ctx, rank: i32, listener: F) -> Result<Effect, KernelError>
    where
        F: Fn(P) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<(), SetupError>> + Send + 'static,
    {
        let handler: Handler<P, Result<(), SetupError>> = Box::new(move |payload| listener(payload).boxed());
        listen(ctx, self.name, rank, Box::new(handler))
    }

    pub async fn run(self, ctx: &Ctx, payload: P) -> Result<(), Vec<SetupError>> {
        let mut calls = Vec::new();
        for listener in snapshot(ctx, self.name) {
            let payload = payload.clone();
            let call = async move {
                let Some((callback, _lease)) = listener.enter::<Handler<P, Result<(), SetupError>>>() else { return Ok(()) };
                callback(payload).await
            };
            calls.push(AssertUnwindSafe(call).catch_unwind());
        }
        let mut errors = Vec::new();
        for outcome in join_all(calls).await {
            errors.extend(outcome.unwrap_or_else(|panic| Err(KernelError::from_panic(panic).into())).err());
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }
}

impl<P: Clone + Send + 'static, R: Send + 'static> Serial<P, R> {
    pub fn on<F, Fut>(self, ctx: &Ctx, rank: i32, listener: F) -> Result<Effect, KernelError>
    where
        F: Fn(P) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Option<R>> + Send + 'static,
    {
        let handler: Handler<P, Option<R>> = Box::new(move |payload| listener(payload).boxed());
        listen(ctx, self.name, rank, Box::new(handler))
    }

    pub async fn run(self, ctx: &Ctx, payload: P) -> Option<R> {
        for listener in snapshot(ctx, self.name) {
            let Some((callback, _lease)) = listener.enter::<Handler<P, Option<R>>>() else { continue };
            let call = callback(payload.clone());
            if let Some(answer) = call.await {
                return Some(answer);
            }
        }
        None
    }
}

impl<P: Send + 'static, R: Send + 'static> Waterfall<P, R> {
    pub fn on<F, Fut>(self, ctx: &Ctx, rank: i32, listener: F) -> Result<Effect, KernelError>
    where
        F: Fn(P, Next<P, R>) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = R> + Send + 'static,
    {
        let middleware: Middleware<P, R> = Box::new(move |payload, next| listener(payload, next).boxed());
        listen(ctx, self.name, rank, Box::new(middleware))
    }

    /// `last` is the innermost step, reached if every listener calls `next`.
    pub fn run<F, Fut>(self, ctx: &Ctx, payload: P, last: F) -> BoxFuture<'static, R>
    where
        F: FnOnce(P) -> Fut + Send + 'static,
        Fut: Future<Output = R> + Send + 'static,
    {
        let last = Box::new(move |payload| last(payload).boxed());
        Next { remaining: snapshot(ctx, self.name).into_iter(), last }.run(payload)
    }
}

/// The rest of a [`Waterfall`].
pub struct Next<P, R> {
    remaining: std::vec::IntoIter<Arc<Listener>>,
    last: Box<dyn FnOnce(P) -> BoxFuture<'static, R> + Send>,
}

impl<P: Send + 'static, R: Send + 'static> Next<P, R> {
    pub fn run(mut self, payload: P) -> BoxFuture<'static, R> {
        while let Some(listener) = self.remaining.next() {
            let Some((callback, lease)) = listener.enter::<Middleware<P, R>>() else { continue };
            return callback(payload, self).inspect(move |_| drop(lease)).boxed();
        }
        (self.last)(payload)
    }
}
