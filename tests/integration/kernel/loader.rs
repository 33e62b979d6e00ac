use serde_json::json;
use weft_kernel::{Isolate, Kernel, Loader, Row};

use super::*;

fn start() -> (Kernel, Loader, Trace) {
    let (kernel, trace) = (Kernel::new(), Trace::default());
    let shared = trace.clone();
    let resolver = move |name: &str| -> Result<Plugin, SetupError> {
        let trace = shared.clone();
        Ok(match name {
            "a1" => trace.provider(A, "a1"),
            "a2" => trace.provider(A, "a2"),
            "consumer" => trace.consumer(A),
            "fails" => trace.plugin(name, |_, _| async { Err("no luck".into()) }),
            "intercepted" => trace.plugin(name, |ctx, trace| async move {
                trace.push(ctx.intercept("a").unwrap().to_string());
                Ok(())
            }),
            "echo" => Plugin::new(name, "", move |ctx, config: Value| {
                std::future::ready(trace.effect(&ctx, &config["say"].to_string()).map(drop))
            }),
            _ => return Err(format!("no plugin `{name}`").into()),
        })
    };
    let loader = Loader::new(kernel.root(), Arc::new(resolver));
    (kernel, loader, trace)
}

fn echo(id: &str, say: u32) -> Row {
    Row::new(id, "echo").with_config(json!({"say": say}))
}

fn group(id: &str, isolate: Option<Isolate>, children: Vec<Row>) -> Row {
    let isolate = isolate.into_iter().map(|realm| ("a".to_owned(), realm)).collect();
    Row { isolate, children: Some(children), ..Row::new(id, "group") }
}

#[tokio::test]
async fn rows_are_kept_restarted_replaced_and_disposed_by_id() {
    let (_kernel, mut loader, trace) = start();
    loader.reconcile(vec![echo("kept", 1), echo("tuned", 2), echo("swapped", 3), echo("off", 4), echo("gone", 5)]).await.unwrap();
    let ids = |loader: &Loader| ["kept", "tuned", "swapped"].map(|row| loader.fiber(row).unwrap().id());
    let before = ids(&loader);
    trace.take();
    let off = Row { disabled: true, ..group("group", None, vec![echo("off", 4), Row::new("never resolved", "unknown")]) };
    loader.reconcile(vec![echo("kept", 1), echo("tuned", 6), Row::new("swapped", "a1"), off]).await.unwrap();
    let mut lines = trace.take();
    assert_eq!(lines.drain(..3).collect::<Vec<_>>(), ["-5", "-4", "-3"]);
    lines.sort();
    assert_eq!(lines, ["+6", "+a1", "-2"]);
    assert_eq!([0, 1, 2].map(|index| ids(&loader)[index] == before[index]), [true, true, false]);
}

#[tokio::test]
async fn renaming_a_providers_row_does_not_collide_with_itself() {
    let (kernel, mut loader, _) = start();
    loader.reconcile(vec![Row::new("old", "a1")]).await.unwrap();
    loader.reconcile(vec![Row::new("new", "a2")]).await.unwrap();
    assert_eq!(&*kernel.root().get(A).unwrap(), "a2");
}

#[tokio::test]
async fn a_rejected_update_leaves_the_previous_rows_running() {
    for (rows, expected) in [
        (vec![echo("twin", 1), group("group", None, vec![echo("twin", 2)])], "row `twin`: another row has the same id"),
        (vec![echo("", 1)], "row `echo`: it needs an id"),
        (vec![Row::new("typo", "a3")], "row `typo`: no plugin `a3`"),
        (vec![Row::new("provider", "a2"), Row::new("bad", "fails")], "row `bad`: no luck"),
        (vec![Row::new("user", "consumer")], "row `user`: it needs `a`, which no active row provides"),
        (vec![Row { inject: vec!["b".into()], ..echo("extra", 1) }], "row `extra`: it needs `b`"),
    ] {
        let (kernel, mut loader, _) = start();
        loader.reconcile(vec![Row::new("provider", "a1"), Row::new("user", "consumer")]).await.unwrap();
        let error = loader.reconcile_fully(rows).await.unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
        assert_eq!(loader.fiber("user").unwrap().info().unwrap().effects, ["uses a1"]);
        assert_eq!(kernel.inspect().len(), 3);
    }
}

#[tokio::test]
async fn an_isolated_key_has_no_outer_fallback_and_equal_labels_share() {
    let (_kernel, mut loader, _) = start();
    let label = || Some(Isolate::Label("shared".into()));
    let rows = vec![
        Row::new("outer", "a1"),
        Row::new("plain", "consumer"),
        group("private", Some(Isolate::Private), vec![Row::new("alone", "consumer")]),
        group("left", label(), vec![Row::new("inner", "a2")]),
        group("right", label(), vec![Row::new("labelled", "consumer")]),
    ];
    loader.reconcile(rows).await.unwrap();
    let uses = ["plain", "alone", "labelled"].map(|row| loader.fiber(row).unwrap().info().unwrap().effects.concat());
    assert_eq!(uses, ["uses a1", "", "uses a2"]);
}

#[tokio::test]
async fn the_nearest_intercept_wins() {
    let (_kernel, mut loader, trace) = start();
    let with = |layer: Value, row: Row| Row { intercept: [("a".to_owned(), layer)].into(), ..row };
    let inner = with(json!({"y": 2}), Row::new("inner", "intercepted"));
    loader.reconcile(vec![with(json!({"x": 1, "y": 1}), group("outer", None, vec![inner]))]).await.unwrap();
    assert_eq!(trace.take(), [r#"{"x":1,"y":2}"#]);
}
