use weft_kernel::{Emit, Kernel, Parallel, Serial, Waterfall};

use super::*;

#[tokio::test]
async fn an_event_reaches_its_scope_and_ancestors_by_rank_despite_a_panic() {
    const PING: Emit<u32> = Emit::new("ping");
    let (kernel, trace) = (Kernel::new(), Trace::default());
    let root = kernel.root();
    let (agent, fiber) = root.open_scope("agent").unwrap();
    let (sibling, _) = root.open_scope("sibling").unwrap();
    PING.on(&root, -9, |_| panic!("contained")).unwrap();
    for (ctx, rank, name) in [(&root, 0, "root"), (&root, 0, "root again"), (&agent, -1, "agent"), (&sibling, 0, "sibling")] {
        let trace = trace.clone();
        PING.on(ctx, rank, move |number| trace.push(format!("{name} {number}"))).unwrap();
    }
    PING.emit(&agent, &1);
    PING.emit(&root, &2);
    fiber.dispose().await;
    PING.emit(&agent, &3);
    assert_eq!(trace.take(), ["agent 1", "root 1", "root again 1", "root 2", "root again 2", "root 3", "root again 3"]);
}

#[tokio::test]
async fn parallel_listeners_overlap_and_their_errors_are_gathered() {
    const FLUSH: Parallel<Arc<tokio::sync::Barrier>> = Parallel::new("flush");
    let kernel = Kernel::new();
    for name in ["one", "two"] {
        let listener = move |barrier: Arc<tokio::sync::Barrier>| async move {
            barrier.wait().await;
            Err(name.into())
        };
        FLUSH.on(&kernel.root(), 0, listener).unwrap();
    }
    let errors = FLUSH.run(&kernel.root(), Arc::new(tokio::sync::Barrier::new(2))).await.unwrap_err();
    assert_eq!(errors.iter().map(ToString::to_string).collect::<Vec<_>>(), ["one", "two"]);
}

#[tokio::test]
async fn the_first_serial_answer_wins() {
    const ASK: Serial<u32, u32> = Serial::new("ask");
    let kernel = Kernel::new();
    for limit in [10, 5] {
        ASK.on(&kernel.root(), limit as i32, move |number| async move { (number < limit).then_some(limit) }).unwrap();
    }
    for (number, expected) in [(1, Some(5)), (7, Some(10)), (20, None)] {
        assert_eq!(ASK.run(&kernel.root(), number).await, expected);
    }
}

#[tokio::test]
async fn a_waterfall_nests_and_can_be_cut_short() {
    const CALL: Waterfall<String, String> = Waterfall::new("call");
    let kernel = Kernel::new();
    let root = kernel.root();
    let guard = CALL.on(&root, 1, |text, next| async move { if text == "rm" { "denied".into() } else { next.run(text).await } });
    CALL.on(&root, 0, |text, next| async move { format!("[{}]", next.run(text).await) }).unwrap();
    let run = |text: &str| CALL.run(&root, text.to_owned(), |text| async move { format!("ran {text}") });
    assert_eq!([run("ls").await, run("rm").await], ["[ran ls]", "[denied]"]);
    guard.unwrap().dispose();
    assert_eq!(run("rm").await, "[ran rm]");
}

#[tokio::test(start_paused = true)]
async fn a_running_listener_holds_back_its_owners_undos() {
    const CALL: Waterfall<(), ()> = Waterfall::new("call");
    let (kernel, trace) = (Kernel::new(), Trace::default());
    let (agent, fiber) = kernel.root().open_scope("agent").unwrap();
    trace.effect(&agent, "resource").unwrap();
    CALL.on(&agent, 0, |(), next| next.run(())).unwrap();
    let inner = trace.clone();
    let call = CALL.run(&agent, (), |()| async move {
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        inner.push("call returns");
    });
    tokio::join!(fiber.dispose(), call);
    assert_eq!(trace.take(), ["+resource", "call returns", "-resource"]);
}
