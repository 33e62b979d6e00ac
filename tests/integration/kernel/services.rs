use weft_kernel::{FiberState, Kernel, KernelError, Registry};

use super::*;

#[tokio::test]
async fn a_consumer_waits_activates_leaves_first_and_rebinds() {
    let (kernel, trace) = (Kernel::new(), Trace::default());
    let root = kernel.root();
    let consumer = load(&root, trace.consumer(A)).await;
    assert_eq!((consumer.state(), consumer.info().unwrap().missing), (FiberState::Pending, vec!["a".to_owned()]));
    load(&root, trace.provider(B, "bystander")).await;
    trace.take();

    let provider = root.load(trace.provider(A, "same"), Value::Null).unwrap();
    assert_eq!(consumer.settled().await, FiberState::Active);
    let disposal = provider.dispose();
    assert_eq!(root.get(A), Err(KernelError::Missing { key: "a".into() }));
    disposal.await;
    load(&root, trace.provider(A, "same")).await;
    kernel.settled().await;
    assert_eq!(trace.take(), ["+same", "+uses same", "-uses same", "-same", "+same", "+uses same"]);
}

#[tokio::test]
async fn the_committed_view_lasts_through_teardown() {
    let (kernel, trace) = (Kernel::new(), Trace::default());
    let provider = load(&kernel.root(), trace.provider(A, "a1")).await;
    let flusher = trace.plugin("flusher", |ctx, trace| async move {
        let later = ctx.clone();
        ctx.effect("flush", async move { trace.push(format!("flushed to {}", later.get(A).unwrap())) })?;
        Ok(())
    });
    load(&kernel.root(), flusher.inject(A)).await;
    provider.dispose().await;
    assert_eq!(trace.take(), ["+a1", "flushed to a1", "-a1"]);
}

#[tokio::test]
async fn a_provider_replaced_during_a_load_leaves_no_stale_binding() {
    let (kernel, trace) = (Kernel::new(), Trace::default());
    let root = kernel.root();
    let first = load(&root, trace.provider(A, "a1")).await;
    let (release, released) = tokio::sync::watch::channel(false);
    let slow = trace.plugin("slow", move |ctx, trace| {
        let mut released = released.clone();
        async move {
            released.wait_for(|released| *released).await?;
            trace.effect(&ctx, &format!("uses {}", ctx.get(A)?)).map(drop)
        }
    });
    root.load(slow.inject(A), Value::Null).unwrap();
    first.dispose();
    load(&root, trace.provider(A, "a2")).await;
    release.send(true).unwrap();
    kernel.settled().await;
    let uses: Vec<_> = trace.take().into_iter().filter(|line| line.contains("uses")).collect();
    assert_eq!(uses, ["+uses a1", "-uses a1", "+uses a2"]);
}

#[tokio::test]
async fn breaking_a_declaration_fails_the_load() {
    let (kernel, trace) = (Kernel::new(), Trace::default());
    let root = kernel.root();
    load(&root, trace.provider(A, "first")).await;
    for (plugin, expected) in [
        (trace.plugin("p", |ctx, _| async move { Ok(ctx.get(A).map(drop)?) }), "uses the service `a` without listing it"),
        (
            trace.plugin("p", |ctx, _| async move { Ok(ctx.provide(B, "b".into())?) }),
            "provides the service `b` without listing it",
        ),
        (trace.plugin("p", |_, _| async { Ok(()) }).provides(B), "lists `b` in `provides` but did not provide it"),
        (trace.provider(A, "second"), "already provided by `first`"),
    ] {
        let error = error_of(&load(&root, plugin).await);
        assert!(error.contains(expected), "{error}");
    }
    assert_eq!(&*root.get(A).unwrap(), "first");
}

#[tokio::test]
async fn a_cycle_is_named() {
    let (kernel, trace) = (Kernel::new(), Trace::default());
    let hen = load(&kernel.root(), trace.provider(A, "hen").inject(B)).await;
    load(&kernel.root(), trace.provider(B, "egg").inject(A)).await;
    assert_eq!((hen.settled().await, error_of(&hen).as_str()), (FiberState::Pending, "dependency cycle: hen -> egg -> hen"));
}

#[tokio::test]
async fn a_service_provided_in_a_scope_is_private_to_it_and_may_wrap_the_outer_one() {
    let (kernel, trace) = (Kernel::new(), Trace::default());
    let root = kernel.root();
    load(&root, trace.provider(A, "global")).await;
    let (preset, _) = root.open_scope("preset").unwrap();
    let (other, _) = root.open_scope("other").unwrap();
    let wrapper = trace.plugin("wrapper", |ctx, _| async move { Ok(ctx.provide(A, format!("wrapped {}", ctx.get(A)?).into())?) });
    load(&preset, wrapper.inject(A).provides(A)).await;
    load(&preset, trace.provider(B, "private")).await;
    let (agent, _) = preset.open_scope("agent").unwrap();
    assert_eq!([&agent, &other, &root].map(|ctx| ctx.get(A).unwrap().to_string()), ["wrapped global", "global", "global"]);
    assert_eq!([&agent, &other, &root].map(|ctx| ctx.get(B).is_ok()), [true, false, false]);
}

#[tokio::test]
async fn the_nearest_registration_shadows_and_ends_with_its_scope() {
    let kernel = Kernel::new();
    let (root, tools) = (kernel.root(), Registry::<str>::new("tool"));
    let (agent, fiber) = root.open_scope("agent").unwrap();
    let (sibling, _) = root.open_scope("sibling").unwrap();
    let seen = |ctx: &Ctx| tools.list(ctx.scope()).iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>();
    tools.register(&root, "read", "global".into()).unwrap();
    tools.register(&agent, "read", "own".into()).unwrap();
    let bash = tools.register(&agent, "bash", "own".into()).unwrap();
    assert!(matches!(tools.register(&agent, "read", "again".into()), Err(KernelError::Duplicate { .. })));
    assert_eq!(seen(&agent), ["bash=own", "read=own"]);
    assert_eq!(seen(&sibling), ["read=global"]);
    assert_eq!(&*tools.get(agent.scope(), "read").unwrap(), "own");

    let version = tools.version();
    bash.dispose();
    assert!(tools.get(agent.scope(), "bash").is_none() && tools.version() != version);
    fiber.dispose().await;
    assert_eq!(seen(&agent), ["read=global"]);
}
