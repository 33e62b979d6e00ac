use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;

use crate::graph::Node;
use crate::row::{Leaf, check_ids, flatten};
use crate::services::Place;
use crate::{Ctx, Fiber, FiberId, FiberState, Plugin, Row, RowError, RowProblem, SetupError};

/// Finds the plugin that a row names.
#[async_trait]
pub trait Resolver: Send + Sync {
    async fn resolve(&self, name: &str) -> Result<Plugin, SetupError>;
}

#[async_trait]
impl<F: Fn(&str) -> Result<Plugin, SetupError> + Send + Sync> Resolver for F {
    async fn resolve(&self, name: &str) -> Result<Plugin, SetupError> {
        self(name)
    }
}

/// Keeps the fibers under a context in step with a list of rows. They end with that context, not with the loader.
pub struct Loader {
    id: u64,
    ctx: Ctx,
    resolver: Arc<dyn Resolver>,
    mounted: Vec<(Wanted, Fiber)>,
}

#[derive(Clone)]
struct Wanted {
    leaf: Leaf,
    plugin: Plugin,
}

impl Loader {
    pub fn new(ctx: Ctx, resolver: Arc<dyn Resolver>) -> Self {
        Self { id: crate::fresh_id(), ctx, resolver, mounted: Vec::new() }
    }

    /// By row id: an unchanged row keeps its fiber, a new config restarts it, any other change replaces it, and a row that is
    /// gone or disabled is disposed. If a row fails, the previous rows are restored. A row may be left pending.
    pub async fn reconcile(&mut self, rows: Vec<Row>) -> Result<(), RowError> {
        self.reconcile_or_restore(rows, |problem| matches!(problem, RowProblem::Failed(_))).await
    }

    /// Like [`Loader::reconcile`], but a row left pending is an error too.
    pub async fn reconcile_fully(&mut self, rows: Vec<Row>) -> Result<(), RowError> {
        self.reconcile_or_restore(rows, |_| true).await
    }

    pub fn fiber(&self, row: &str) -> Option<&Fiber> {
        self.find(row).map(|(_, fiber)| fiber)
    }

    /// The rows that are not active; failed ones first, since they are usually why the others wait.
    fn problems(&self) -> Vec<RowError> {
        let resting = self.mounted.iter().filter(|(_, fiber)| matches!(fiber.state(), FiberState::Failed | FiberState::Pending));
        let mut problems: Vec<RowError> = resting
            .filter_map(|(wanted, fiber)| {
                let info = fiber.info()?;
                let problem = match (info.state, info.error) {
                    (FiberState::Failed, Some(error)) => RowProblem::Failed(error),
                    (FiberState::Pending, Some(cycle)) => RowProblem::Cycle(cycle),
                    (FiberState::Pending, None) => RowProblem::Pending(info.missing),
                    _ => return None,
                };
                Some(RowError { row: wanted.leaf.id.clone(), problem })
            })
            .collect();
        problems.sort_by_key(|error| matches!(error.problem, RowProblem::Pending(_)));
        problems
    }

    fn find(&self, row: &str) -> Option<&(Wanted, Fiber)> {
        self.mounted.iter().find(|(wanted, _)| wanted.leaf.id == row)
    }

    async fn reconcile_or_restore(&mut self, rows: Vec<Row>, is_fatal: fn(&RowProblem) -> bool) -> Result<(), RowError> {
        let wanted = self.resolve(rows).await?;
        let previous: Vec<Wanted> = self.mounted.iter().map(|(wanted, _)| wanted.clone()).collect();
        let known = self.problems();
        self.converge(wanted).await?;
        let Some(error) = self.problems().into_iter().find(|error| is_fatal(&error.problem) && !known.contains(error)) else {
            return Ok(());
        };
        self.converge(previous).await?;
        // Rows that were themselves unchanged may have failed against the rejected ones.
        for broken in self.problems().iter().filter(|broken| !known.contains(broken)) {
            self.fiber(&broken.row).inspect(|fiber| fiber.retry());
        }
        self.settled().await;
        Err(error)
    }

    /// Does all that can fail without touching a running fiber.
    async fn resolve(&self, rows: Vec<Row>) -> Result<Vec<Wanted>, RowError> {
        check_ids(&rows, &mut HashSet::new())?;
        let mut leaves = Vec::new();
        flatten(rows, self.id, &self.ctx.activation.place.overrides, &[], &mut leaves);
        let mut wanted = Vec::with_capacity(leaves.len());
        for leaf in leaves {
            let reject = |problem| RowError { row: leaf.id.clone(), problem };
            let plugin = match self.find(&leaf.id) {
                Some((current, _)) if current.leaf.is_same_plugin(&leaf) => current.plugin.clone(),
                _ => {
                    let plugin = self.resolver.resolve(&leaf.name).await;
                    let plugin = plugin.map_err(|error| reject(RowProblem::Unresolved(error.to_string())))?;
                    leaf.inject.iter().fold(plugin, |plugin, key| plugin.inject_named(key.as_str()))
                }
            };
            if !self.mounted.is_empty() {
                plugin.check_config(&leaf.config).map_err(|error| reject(RowProblem::Failed(error.to_string())))?;
            }
            wanted.push(Wanted { leaf, plugin });
        }
        Ok(wanted)
    }

    async fn converge(&mut self, wanted: Vec<Wanted>) -> Result<(), RowError> {
        let is_kept = |old: &Leaf| wanted.iter().any(|new| new.leaf.id == old.id && new.leaf.is_same_plugin(old));
        // Removal comes first, so that a renamed row does not collide with its old self.
        let removed: Vec<_> = self.mounted.extract_if(.., |(old, _)| !is_kept(&old.leaf)).collect();
        for (_, fiber) in removed.iter().rev() {
            fiber.dispose().await;
        }
        let Some(first) = wanted.first() else { return Ok(()) };
        let parent = &self.ctx.activation;
        let closed = || RowError { row: first.leaf.id.clone(), problem: RowProblem::Failed(parent.unavailable().to_string()) };
        // One update for all rows, so that each knows every provider that is coming before it resolves anything.
        let ids: Option<Vec<FiberId>> = self.ctx.shared().map_err(|_| closed())?.update(|graph| {
            let admitted = graph.admits(parent);
            let mount = |Wanted { leaf, plugin }: &Wanted| match self.find(&leaf.id) {
                Some((old, fiber)) => {
                    if old.leaf.config != leaf.config {
                        graph.restart(fiber.id, Some(leaf.config.clone()));
                    }
                    fiber.id
                }
                None => {
                    let place = Place { scope: parent.place.scope.clone(), overrides: leaf.overrides.clone() };
                    let (plugin, config, row) = (Some(plugin.clone()), leaf.config.clone(), Some(leaf.id.clone()));
                    graph.insert(Node::new(Some(parent.fiber), place, plugin, config, row))
                }
            };
            admitted.then(|| wanted.iter().map(mount).collect())
        });
        let fibers = ids.ok_or_else(closed)?.into_iter().map(|id| Fiber { kernel: self.ctx.kernel.clone(), id });
        self.mounted = wanted.into_iter().zip(fibers).collect();
        self.settled().await;
        Ok(())
    }

    async fn settled(&self) {
        let ids: Vec<FiberId> = self.mounted.iter().map(|(_, fiber)| fiber.id).collect();
        if let Some(kernel) = self.ctx.kernel.upgrade() {
            kernel.settled(&ids).await;
        }
    }
}
