//! Watching paths that editors replace, remove and link. Only folders are watched, each by its real path, and the set is
//! worked out again after every change.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::Notify;
use weft_contracts::watch::{WATCH, Watch};
use weft_kernel::{Ctx, Effect, KernelError, NoConfig, Plugin};

/// Long enough for the steps of one save to arrive together.
const SETTLE: Duration = Duration::from_millis(60);
const MAX_FOLDERS: usize = 2000;
const MAX_LINKS: usize = 40;

pub(crate) fn plugins() -> [Plugin; 2] {
    let watching = Plugin::new("watch", "Notices changes to settings, presets and skills", |ctx, _: NoConfig| async move {
        let watches = Watches(Arc::default());
        ctx.spawn(watches.0.clone().deliver())?;
        Ok(ctx.provide(WATCH, Arc::new(watches))?)
    });
    let idle = Plugin::new("watch-none", "Watches nothing, for a run that ends by itself", |ctx, _: NoConfig| async move {
        Ok(ctx.provide(WATCH, Arc::new(NoWatches))?)
    });
    [watching.provides(WATCH), idle.provides(WATCH)]
}

struct NoWatches;

impl Watch for NoWatches {
    fn watch(&self, ctx: &Ctx, _: &Path, _: Box<dyn Fn() + Send + Sync>) -> Result<Effect, KernelError> {
        ctx.effect("no watch", async {})
    }
}

struct Watches(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// Apart from `system`, whose calls wait for the thread that takes this lock to report events.
    table: Arc<Table>,
    system: Mutex<System>,
}

#[derive(Default)]
struct Table {
    subscriptions: Mutex<BTreeMap<u64, Subscription>>,
    touched: Notify,
}

#[derive(Default)]
struct System {
    watcher: Option<RecommendedWatcher>,
    folders: BTreeSet<PathBuf>,
    last_id: u64,
}

struct Subscription {
    path: PathBuf,
    reach: Reach,
    is_touched: bool,
    changed: Arc<dyn Fn() + Send + Sync>,
}

impl Watch for Watches {
    fn watch(&self, ctx: &Ctx, path: &Path, changed: Box<dyn Fn() + Send + Sync>) -> Result<Effect, KernelError> {
        let mut system = self.0.system.lock();
        system.last_id += 1;
        let (id, owner, shared) = (system.last_id, ctx.clone(), self.0.clone());
        let changed = Arc::new(move || drop(owner.lease().inspect(|_| changed())));
        let effect = ctx.effect(format!("watch {}", path.display()), async move {
            let mut system = shared.system.lock();
            let ended = shared.table.subscriptions.lock().remove(&id);
            shared.prune(&mut system);
            drop(system);
            drop(ended);
        })?;
        let subscription = Subscription { path: path.to_owned(), reach: Reach::default(), is_touched: false, changed };
        self.0.table.subscriptions.lock().insert(id, subscription);
        self.0.arm(&mut system, id, path);
        Ok(effect)
    }
}

impl Shared {
    async fn deliver(self: Arc<Self>) {
        loop {
            self.table.touched.notified().await;
            tokio::time::sleep(SETTLE).await;
            let shared = self.clone();
            if let Err(error) = tokio::task::spawn_blocking(move || shared.deliver_touched()).await {
                log::error!("a watcher's callback failed: {error}");
            }
        }
    }

    fn deliver_touched(&self) {
        let mut touched = Vec::new();
        for (id, subscription) in self.table.subscriptions.lock().iter_mut() {
            if std::mem::take(&mut subscription.is_touched) {
                touched.push((*id, subscription.path.clone(), subscription.changed.clone()));
            }
        }
        for (id, path, changed) in touched {
            self.arm(&mut self.system.lock(), id, &path);
            changed();
        }
        self.prune(&mut self.system.lock());
    }

    /// Repeats until a survey finds nothing new, since a folder can appear inside one that is not watched yet.
    fn arm(&self, system: &mut System, id: u64, path: &Path) {
        let mut armed = BTreeSet::new();
        loop {
            let reach = Reach::of(path);
            let fresh: Vec<PathBuf> = reach.folders.difference(&armed).cloned().collect();
            match self.table.subscriptions.lock().get_mut(&id) {
                Some(subscription) => subscription.reach = reach,
                None => return,
            }
            if fresh.is_empty() || armed.len() > MAX_FOLDERS {
                return;
            }
            for folder in fresh {
                if let Err(error) = self.watch_folder(system, &folder)
                    && folder.is_dir()
                {
                    log::warn!("changes in {} will go unnoticed: {error}", folder.display());
                }
                armed.insert(folder);
            }
        }
    }

    fn watch_folder(&self, system: &mut System, folder: &Path) -> notify::Result<()> {
        let watcher = match &mut system.watcher {
            Some(watcher) => watcher,
            none => {
                let (table, config) = (self.table.clone(), Config::default().with_event_kinds(EventKindMask::CORE));
                none.insert(RecommendedWatcher::new(move |event| table.note(event), config)?)
            }
        };
        system.folders.insert(folder.to_owned());
        watcher.watch(folder, RecursiveMode::NonRecursive)
    }

    fn prune(&self, system: &mut System) {
        let wanted: BTreeSet<PathBuf> =
            self.table.subscriptions.lock().values().flat_map(|subscription| &subscription.reach.folders).cloned().collect();
        for folder in system.folders.extract_if(.., |folder| !wanted.contains(folder)) {
            if let Some(Err(error)) = system.watcher.as_mut().map(|watcher| watcher.unwatch(&folder)) {
                log::debug!("the watch on {} had ended already: {error}", folder.display());
            }
        }
    }
}

impl Table {
    fn note(&self, event: notify::Result<notify::Event>) {
        // After an error or an overflow, anything may have changed.
        let paths = event.ok().filter(|event| !event.need_rescan()).map(|event| event.paths);
        for subscription in self.subscriptions.lock().values_mut() {
            if paths.as_ref().is_none_or(|paths| paths.iter().any(|path| subscription.reach.is_affected_by(path))) {
                subscription.is_touched = true;
                self.touched.notify_one();
            }
        }
    }
}

/// What a watched path amounts to on disk at one moment.
#[derive(Default)]
struct Reach {
    /// The path's real place, and every link that leads to or out of it.
    targets: Vec<PathBuf>,
    folders: BTreeSet<PathBuf>,
}

impl Reach {
    fn of(path: &Path) -> Self {
        let mut reach = Self::default();
        let mut queue = std::collections::VecDeque::from([reach.add_target(path)]);
        while let Some(folder) = queue.pop_front().filter(|_| reach.folders.len() < MAX_FOLDERS) {
            let Ok(entries) = fs::read_dir(&folder) else { continue };
            if !reach.folders.insert(folder) {
                continue;
            }
            for entry in entries.flatten().filter(|entry| entry.file_name() != ".git") {
                match entry.file_type() {
                    Ok(kind) if kind.is_symlink() => queue.push_back(reach.add_target(&entry.path())),
                    Ok(kind) if kind.is_dir() => queue.push_back(entry.path()),
                    _ => {}
                }
            }
        }
        let holders = reach.targets.iter().filter_map(|target| target.ancestors().skip(1).find(|folder| folder.is_dir()));
        reach.folders.extend(holders.map(Path::to_owned));
        reach
    }

    fn add_target(&mut self, path: &Path) -> PathBuf {
        let real = resolve_links(path, &mut self.targets);
        self.targets.push(real.clone());
        real
    }

    fn is_affected_by(&self, path: &Path) -> bool {
        self.targets.iter().any(|target| path.starts_with(target) || target.starts_with(path))
    }
}

/// Like `canonicalize`, for a path that need not exist. Each link on the way is added to `links`.
pub(crate) fn resolve_links(path: &Path, links: &mut Vec<PathBuf>) -> PathBuf {
    fn walk(path: &Path, real: &mut PathBuf, links: &mut Vec<PathBuf>, limit: usize) {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(real.pop()),
                _ => real.push(component),
            }
            if links.len() < limit
                && let Ok(target) = fs::read_link(&real)
            {
                links.push(real.clone());
                real.pop();
                walk(&target, real, links, limit);
            }
        }
    }
    let mut real = PathBuf::new();
    walk(path, &mut real, links, links.len() + MAX_LINKS);
    real
}
