use weft_contracts::presets::PRESETS;
use weft_kernel::{FiberState, NoConfig, Plugin};

use super::*;

const PATCH: &str = "cordis.patch.yml";

fn row<'a>(composition: &'a Value, id: &str) -> &'a Value {
    composition["rows"].as_array().unwrap().iter().find(|row| row["id"] == id).unwrap_or(&Value::Null)
}

#[tokio::test]
async fn every_row_of_both_profiles_becomes_active_and_none_touches_the_disk() {
    for profile in [Profile::Headless, Profile::Desktop] {
        let home = Home::new();
        let host = home.boot(profile).await;
        let graph = ask(&host, "runtime.graph", json!({})).await;
        let waiting: Vec<_> = graph.as_array().unwrap().iter().filter(|fiber| fiber["state"] != "active").collect();
        assert!(waiting.is_empty(), "{waiting:#?}");
        assert!(profile == Profile::Desktop || !home.path("").exists());
        host.shutdown().await;
        assert!(host.ctx().inspect().is_empty());
    }
}

#[tokio::test]
async fn a_bad_patch_stops_a_headless_run_and_is_shown_by_the_desktop() {
    for (patch, expected) in [
        ("- id: store\n  disabled: true\n", ":1: row `store` cannot be switched off: it keeps the log of every session."),
        ("- id: stroe\n  config: {}\n", ":1: the host has no row `stroe`. Did you mean `store`?"),
        ("- id: extra\n  name: no-such-plugin\n", ":2: row `extra`: there is no plugin"),
        ("- insert:\n  - id: twin\n    name: settings\n", "already"),
        ("- id: store\n  inject: [nobody]\n", "which no active row provides"),
        ("store: off\n", "expected a list of rows"),
    ] {
        let home = Home::new();
        let refused = Host::boot(home.save(PATCH, patch).options(Profile::Headless)).await.err().unwrap();
        assert_says(&refused.to_string(), expected);
        let host = home.boot(Profile::Desktop).await;
        assert_says(&host.problems().concat(), expected);
        assert_eq!(host.row("agents").await.unwrap().state(), FiberState::Active, "{patch}");
        host.shutdown().await;
    }
}

#[tokio::test]
async fn a_patch_applies_live_but_waits_for_open_sessions_where_it_must() {
    let home = Home::new();
    let plugins = vec![Plugin::new("extra", "", |_, _: NoConfig| async { Ok(()) })];
    let host = Host::boot(Options { plugins, ..home.options(Profile::Desktop) }).await.unwrap();
    let patched = async |patch: &str, fits: fn(&Value) -> bool| {
        shows(&host, || save(&home.path(PATCH), patch), "runtime", "runtime.rows", fits).await;
    };
    let (agents, session) =
        (host.row("agents").await.unwrap(), host.ctx().get(PRESETS).unwrap().mount("standard", None).await.unwrap());

    patched("- {id: extra, name: extra}", |now| row(now, "extra")["mark"] == "live").await;
    patched("- {id: extra, na", |now| now["problem"].is_object() && row(now, "extra").is_object()).await;
    patched("- {id: agents, inject: [home]}", |now| row(now, "extra").is_null() && row(now, "agents")["deferred"] == true).await;
    assert_eq!(agents.state(), FiberState::Active);

    shows(&host, || drop(session), "runtime", "runtime.rows", |now| row(now, "agents")["deferred"] == false).await;
    assert_eq!((agents.state(), host.row("agents").await.unwrap().state()), (FiberState::Disposed, FiberState::Active));
    host.shutdown().await;
}
