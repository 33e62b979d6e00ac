use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;
use weft_kernel::{FiberState, Kernel, KernelError};

use super::*;

fn start() -> (Kernel, Ctx, Trace) {
    let kernel = Kernel::new();
    let root = kernel.root();
    (kernel, root, Trace::default())
}

#[tokio::test]
async fn undos_run_once_in_reverse_order_with_children_first() {
    let (_kernel, root, trace) = start();
    let parent = trace.plugin("parent", |ctx, trace| async move {
        trace.effect(&ctx, "one")?;
        load(&ctx, trace.provider(A, "older child")).await;
        load(&ctx, trace.provider(B, "younger child")).await;
        trace.effect(&ctx, "two").map(drop)
    });
    let fiber = load(&root, parent).await;
    trace.take();
    tokio::join!(fiber.dispose(), fiber.dispose());
    assert_eq!(trace.take(), ["-younger child", "-older child", "-two", "-one"]);
    fiber.dispose().await;
    fiber.retry();
    assert_eq!((fiber.settled().await, trace.take()), (FiberState::Disposed, vec![]));
}

#[tokio::test]
async fn a_failed_setup_unwinds_spares_its_siblings_and_is_retried_only_on_request() {
    let (_kernel, root, trace) = start();
    let mended = Arc::new(AtomicBool::new(false));
    let is_mended = mended.clone();
    let flaky = trace.plugin("flaky", move |ctx, trace| {
        let is_mended = is_mended.load(Ordering::SeqCst);
        async move {
            trace.effect(&ctx, "step")?;
            if is_mended { Ok(()) } else { Err("no luck".into()) }
        }
    });
    let sibling = load(&root, trace.provider(A, "a1")).await;
    let fiber = load(&root, flaky.inject(A)).await;
    assert_eq!((fiber.state(), error_of(&fiber).as_str(), sibling.state()), (FiberState::Failed, "no luck", FiberState::Active));
    assert_eq!(trace.take(), ["+a1", "+step", "-step"]);

    mended.store(true, Ordering::SeqCst);
    sibling.dispose().await;
    load(&root, trace.provider(A, "a2")).await;
    assert_eq!(fiber.settled().await, FiberState::Failed);
    fiber.retry();
    assert_eq!((fiber.settled().await, error_of(&fiber)), (FiberState::Active, String::new()));
}

#[tokio::test]
async fn panics_in_setup_and_undo_are_contained() {
    let (_kernel, root, trace) = start();
    let plugin = trace.plugin("wild", |ctx, trace| async move {
        trace.effect(&ctx, "first")?;
        ctx.effect("bad", async { panic!("in undo") })?;
        panic!("in set-up")
    });
    let fiber = load(&root, plugin).await;
    assert_eq!(error_of(&fiber), "panicked: in set-up");
    assert_eq!(trace.take(), ["+first", "-first"]);
}

#[tokio::test(start_paused = true)]
async fn disposal_while_loading_lets_the_step_finish_and_never_activates() {
    let (_kernel, root, trace) = start();
    let slow = trace.plugin("slow", |ctx, trace| async move {
        ctx.cancellation().cancelled().await;
        ctx.provide(A, "late".into())?;
        trace.effect(&ctx, "acquired").map(drop)
    });
    root.load(trace.consumer(A), Value::Null).unwrap();
    let fiber = root.load(slow.provides(A), Value::Null).unwrap();
    assert_eq!(fiber.state(), FiberState::Loading);
    fiber.dispose().await;
    assert_eq!(trace.take(), ["+acquired", "-acquired"]);
}

#[tokio::test(start_paused = true)]
async fn a_setup_or_call_that_never_ends_cannot_block_an_unload_for_ever() {
    let (kernel, root, trace) = start();
    let stuck = trace.plugin("stuck", |ctx, trace| async move {
        trace.effect(&ctx, "held")?;
        std::mem::forget(ctx.lease()?);
        std::future::pending().await
    });
    root.load(stuck, Value::Null).unwrap();
    kernel.shutdown().await;
    assert_eq!(trace.take(), ["+held", "-held"]);
}

#[tokio::test]
async fn an_unloading_or_disposed_fiber_refuses_everything() {
    let (_kernel, root, trace) = start();
    let (ctx, fiber) = root.open_scope("agent").unwrap();
    let check = || {
        let refusals = [
            ctx.effect("late", async {}).err(),
            ctx.provide(A, "late".into()).err(),
            ctx.spawn(async {}).err(),
            ctx.load(trace.consumer(A), Value::Null).err(),
            ctx.open_scope("late").err(),
        ];
        assert!(refusals.iter().all(|error| matches!(error, Some(KernelError::Unavailable { .. }))), "{refusals:?}");
    };
    let disposal = fiber.dispose();
    assert_eq!(fiber.state(), FiberState::Unloading);
    check();
    disposal.await;
    check();
    assert!(ctx.lease().is_err());
}

#[tokio::test(start_paused = true)]
async fn unloading_cancels_tasks_and_waits_for_leases_before_undoing() {
    let (_kernel, root, trace) = start();
    let (ctx, fiber) = root.open_scope("agent").unwrap();
    trace.effect(&ctx, "resource").unwrap();
    let (held, task_ended) = tokio::sync::oneshot::channel::<()>();
    ctx.spawn(async move {
        let _held = held;
        std::future::pending().await
    })
    .unwrap();
    let lease = ctx.lease().unwrap();
    assert!(tokio::time::timeout(Duration::from_secs(1), fiber.dispose()).await.is_err());
    assert!(task_ended.await.is_err());
    trace.push("call returns");
    drop(lease);
    fiber.dispose().await;
    assert_eq!(trace.take(), ["+resource", "call returns", "-resource"]);
}

#[tokio::test]
async fn an_effect_disposed_early_runs_once_and_is_forgotten() {
    let (_kernel, root, trace) = start();
    let (ctx, fiber) = root.open_scope("agent").unwrap();
    let early = trace.effect(&ctx, "early").unwrap();
    drop(trace.effect(&ctx, "kept").unwrap());
    early.dispose();
    early.dispose();
    assert_eq!(fiber.info().unwrap().effects, ["kept"]);
    fiber.dispose().await;
    assert_eq!(trace.take(), ["+early", "+kept", "-early", "-kept"]);
}

#[tokio::test]
async fn a_bad_config_names_its_field() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Config {
        #[serde(default)]
        limits: Vec<u32>,
    }
    let (_kernel, root, _) = start();
    let plugin = Plugin::new("limited", "", |_, config: Config| async move {
        assert!(config.limits.is_empty());
        Ok(())
    });
    assert_eq!(plugin.config_schema()["properties"]["limits"]["type"], "array");
    assert_eq!(load(&root, plugin.clone()).await.state(), FiberState::Active);
    let fiber = root.load(plugin, json!({"limits": [1, "two"]})).unwrap();
    assert_eq!(fiber.settled().await, FiberState::Failed);
    assert!(error_of(&fiber).starts_with("config.limits[1]: invalid type"), "{}", error_of(&fiber));
}
