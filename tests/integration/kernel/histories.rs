//! Any history of loads, unloads and replacements settles to what a fresh boot of the final rows gives, and leaks nothing.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use weft_kernel::{Emit, FiberState, Isolate, Kernel, Loader, Registry, Row};

use super::*;

const KEYS: usize = 5;
const CENSUS: Emit<Trace> = Emit::new("census");

struct Service {
    description: String,
    closed: AtomicBool,
}

/// Every resource of every plugin holds this, so its count tells whether any is left.
struct World {
    entries: Registry<str>,
    violations: Trace,
}

/// The name `p2:0,1` stands for a plugin that provides key 2 and injects keys 0 and 1; `c:0` provides nothing.
fn plugin(world: Arc<World>, name: &str) -> Plugin {
    let (head, needs) = name.split_once(':').unwrap();
    let provides = head.strip_prefix('p').map(str::to_owned);
    let needs: Vec<String> = needs.split_terminator(',').map(str::to_owned).collect();
    let declared = (provides.clone(), needs.clone());
    let plugin = Plugin::new(name, "", move |ctx: Ctx, config: Value| {
        let (world, provides, needs) = (world.clone(), provides.clone(), needs.clone());
        async move {
            let delay = config["delay"].as_u64().unwrap();
            let used = needs.iter().map(|key| ctx.get_named::<Service>(key)).collect::<Result<Vec<_>, _>>()?;
            let sources: Vec<_> = used.iter().map(|service| &service.description).collect();
            let description = format!("{}#{delay}{sources:?}", config["id"]);
            let service = Arc::new(Service { description: description.clone(), closed: AtomicBool::new(false) });
            let (own, witness) = (service.clone(), world.clone());
            ctx.effect("resource", async move {
                pause(delay).await;
                if used.iter().any(|service| service.closed.load(Ordering::SeqCst)) {
                    witness.violations.push(format!("{} outlived a provider", own.description));
                }
                own.closed.store(true, Ordering::SeqCst);
            })?;
            pause(delay).await;
            world.entries.register(&ctx, config["id"].to_string(), description.as_str().into())?;
            let held = world.clone();
            ctx.spawn(async move {
                let _held = held;
                std::future::pending().await
            })?;
            CENSUS.on(&ctx, 0, move |trace| {
                let _held = &world;
                trace.push(description.as_str());
            })?;
            provides.map_or(Ok(()), |key| Ok(ctx.provide_named(&key, service)?))
        }
    });
    let plugin = declared.0.into_iter().fold(plugin, Plugin::provides_named);
    declared.1.into_iter().fold(plugin, Plugin::inject_named)
}

async fn pause(turns: u64) {
    for _ in 0..turns {
        tokio::task::yield_now().await;
    }
}

/// Rows `0..KEYS` provide their own key, so no two collide. Dependencies point anywhere, cycles included.
fn random_row(random: &mut fastrand::Rng, prefix: &str, index: usize) -> Row {
    let needs: Vec<String> = (0..random.usize(0..3)).map(|_| random.usize(0..KEYS).to_string()).collect();
    let head = if index < KEYS { format!("p{index}") } else { "c".to_owned() };
    let id = format!("{prefix}{index}");
    let config = json!({"id": id, "delay": random.u64(0..4)});
    let isolate = (random.u8(0..8) == 0).then(|| (random.usize(0..KEYS).to_string(), Isolate::Label("realm".into())));
    let row = Row::new(id, format!("{head}:{}", needs.join(","))).with_config(config);
    Row { disabled: random.u8(0..8) == 0, isolate: isolate.into_iter().collect(), ..row }
}

struct System {
    kernel: Kernel,
    world: Arc<World>,
    inner: Ctx,
    loaders: [Loader; 2],
}

impl System {
    fn new() -> Self {
        let kernel = Kernel::new();
        let world = Arc::new(World { entries: Registry::new("entry"), violations: Trace::default() });
        let weak = Arc::downgrade(&world);
        let resolver = Arc::new(move |name: &str| Ok::<_, SetupError>(plugin(weak.upgrade().unwrap(), name)));
        let (inner, _) = kernel.root().open_scope("inner").unwrap();
        let loaders = [kernel.root(), inner.clone()].map(|ctx| Loader::new(ctx, resolver.clone()));
        Self { kernel, world, inner, loaders }
    }

    /// Both scopes change at once, so that their transitions interleave.
    async fn apply(&mut self, rows: &[BTreeMap<usize, Row>; 2]) {
        let [outer, inner] = &mut self.loaders;
        let (outer, inner) = tokio::join!(
            outer.reconcile(rows[0].values().cloned().collect()),
            inner.reconcile(rows[1].values().cloned().collect())
        );
        outer.and(inner).unwrap();
    }

    async fn observe(&self) -> Vec<String> {
        self.kernel.settled().await;
        let seen = Trace::default();
        CENSUS.emit(&self.inner, &seen);
        for fiber in self.kernel.inspect() {
            assert!(matches!(fiber.state, FiberState::Active | FiberState::Pending), "{fiber:?}");
            seen.push(format!("{:?} {} {:?} {:?} {:?}", fiber.row, fiber.plugin, fiber.state, fiber.missing, fiber.effects));
        }
        for (name, description) in self.world.entries.list(self.inner.scope()) {
            seen.push(format!("{name} = {description}"));
        }
        let mut seen = seen.take();
        seen.sort();
        seen
    }

    async fn end(self, seed: u64) {
        self.kernel.shutdown().await;
        drop(self.loaders);
        assert_eq!(self.world.violations.take(), [""; 0], "seed {seed}");
        assert!(self.kernel.inspect().is_empty() && self.world.entries.list(self.inner.scope()).is_empty(), "seed {seed}");
        assert_eq!(Arc::strong_count(&self.world), 1, "seed {seed} leaked");
    }
}

async fn check_history(seed: u64) -> usize {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut rows = [BTreeMap::new(), BTreeMap::new()];
    let mut lived = System::new();
    for _ in 0..random.usize(1..12) {
        for _ in 0..random.usize(1..8) {
            let (scope, index) = (usize::from(random.u8(0..3) == 0), random.usize(0..KEYS + 3));
            match (random.u8(0..5), rows[scope].get_mut(&index)) {
                (0, _) => drop(rows[scope].remove(&index)),
                (1, Some(Row { config, .. })) => config["delay"] = random.u64(0..4).into(),
                _ => drop(rows[scope].insert(index, random_row(&mut random, ["outer", "inner"][scope], index))),
            }
        }
        lived.apply(&rows).await;
    }
    let mut fresh = System::new();
    fresh.apply(&rows).await;
    let seen = lived.observe().await;
    assert_eq!(seen, fresh.observe().await, "seed {seed}");
    lived.end(seed).await;
    fresh.end(seed).await;
    seen.iter().filter(|line| line.contains(" = ") && line.contains("[\"")).count()
}

async fn check_histories(seeds: std::ops::Range<u64>) {
    let mut bound_consumers = 0;
    for seed in seeds.clone() {
        bound_consumers += check_history(seed).await;
    }
    assert!(bound_consumers > seeds.count() / 2, "the histories hardly exercise dependencies: {bound_consumers}");
}

#[tokio::test(start_paused = true)]
async fn any_history_settles_to_a_fresh_boot_and_leaks_nothing() {
    check_histories(0..300).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 3)]
async fn any_history_settles_likewise_across_threads() {
    check_histories(300..400).await;
}
