use serde_json::json;
use weft_protocol::ask::{Answer, Ask, GrantSpan};
use weft_protocol::card::Card;
use weft_protocol::message::ToolResult;
use weft_protocol::plugins::PluginStatus;
use weft_protocol::session::Notice;
use weft_tests::{Provider, Reply, Scratch, assert_says, bash, call, patiently, repository, say};

use super::{bare, change, define, open, play, play_answering, start, tool_plugin, view};

fn named(tool: &str, id: &str) -> Reply {
    call(tool, json!({ "id": id }))
}

fn examples(skill: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(repository().join("skills").join(skill).join("SKILL.md")).unwrap();
    text.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn a_failed_update_puts_the_last_good_version_back_and_any_version_can_be_run() {
    let scratch = Scratch::new();
    let chat = open(&scratch, "cordis").await;
    let steps = vec![
        (define("p", "let a = 1\nlet b = = 2", &[]), "index.ts:2"),
        (define("p", &tool_plugin("t", "() => 'one'"), &[]), "version 1"),
        (named("cordis_run", "p"), "Registered: tool t"),
        (start("p", &tool_plugin("t", "() => 'two'"), &[]), "version 2"),
        (start("p", "export function apply() {\n throw new Error('boom') }", &[]), "boom\n  at index.ts:2"),
        (start("p", "throw new Error('early')", &[]), "Version 2 is running instead"),
        (bare("t"), "two"),
        (call("cordis_run", json!({ "id": "p", "version": 1 })), "version 1"),
        (bare("t"), "one"),
        (call("cordis_run", json!({ "id": "p", "version": 9 })), "Its newest is 4"),
        (named("cordis_undefine", "p"), "Forgot"),
        (named("cordis_run", "p"), "no plugin p"),
    ];
    let played = play(&scratch, &chat, steps).await;
    let offered: Vec<_> = played.provider.steps().iter().map(|step| step.tools().contains(&"t")).collect();
    assert_eq!(offered, [[false; 3].as_slice(), &[true; 8], &[false; 2]].concat());
    assert!(played.asks.is_empty());
}

#[tokio::test]
async fn a_plugin_returns_with_its_session_and_its_grants_and_reaches_no_other() {
    let scratch = Scratch::new();
    let chat = open(&scratch, "cordis").await;
    let code = tool_plugin(
        "count",
        "async () => { const n = await ctx.storage.get('n') + 1; await ctx.storage.set('n', n); return 'n=' + n }",
    );
    let steps = vec![
        (start("kept", &code, &["storage"]), "running"),
        (bare("count"), "n=1"),
        (start("stopped", &tool_plugin("other", "() => 1"), &[]).and_call("cordis_stop", json!({ "id": "stopped" })), "Stopped"),
    ];
    play(&scratch, &chat, steps).await;
    chat.host.shutdown().await;

    let provider = scratch.run(&["--continue"], [bare("count")]).await;
    assert_eq!(provider.last().results().last().unwrap(), "n=2");
    assert!(!provider.last().tools().contains(&"other"));
    assert!(!scratch.run(&["--preset", "cordis"], []).await.last().tools().contains(&"count"));
}

#[tokio::test]
async fn capabilities_are_approved_with_the_source_and_asked_again_only_when_they_grow() {
    let scratch = Scratch::new();
    scratch.write("a.txt", "inside");
    let chat = open(&scratch, "cordis").await;
    let code = tool_plugin("t", "({ tool, args }, call) => call.tools[tool](args)");
    let through = |tool: &str, args| call("t", json!({ "tool": tool, "args": args }));
    let outside = || through("write", json!({ "file_path": "../outside", "content": "x" }));
    let steps = vec![
        (start("p", &code, &["tool:read"]), "running"),
        (through("read", json!({ "file_path": "a.txt" })), "inside"),
        (outside(), "lacks the capability `tool:write`"),
        (start("p", &code, &["tool:read"]), "running"),
        (start("p", &format!("export const capabilities = ['tool:write']\n{code}"), &["tool:read"]), "running"),
        (outside(), "ToolCallError"),
    ];
    let asks = play(&scratch, &chat, steps).await.asks;
    assert!(!scratch.root.join("outside").exists());
    assert_eq!(asks.len(), 2);
    let Ask::Approval(approval) = &asks[0].opened.ask else { panic!("not an approval") };
    assert!(
        matches!(&approval.preview, Some(Card::Plugin { source, capabilities, .. }) if *source == code && capabilities == &["tool:read"])
    );

    let no = Answer::Deny { feedback: "not that".into() };
    play_answering(&scratch, &chat, vec![(start("p", &code, &["tool:bash"]), "not that")], no).await;
    assert_eq!(view(&chat, "p").await.running, Some(3));
    change(&chat, "p", json!({ "kind": "revoke", "capability": "tool:write" })).await.unwrap();
    assert_eq!(view(&chat, "p").await.status, PluginStatus::NeedsApproval);
    assert!(!play(&scratch, &chat, vec![]).await.provider.last().tools().contains(&"t"));
}

#[tokio::test]
async fn a_plugin_cannot_reach_past_its_grants_or_replace_what_is_built_in() {
    let scratch = Scratch::new();
    let chat = open(&scratch, "cordis").await;
    let applying = |body: &str| start("p", &format!("export async function apply(ctx) {{ {body} }}"), &[]);
    let steps = vec![
        (applying("await ctx.storage.get('a')"), "lacks the capability `storage`"),
        (applying("ctx.tools.guard(() => {})"), "`guard`"),
        (applying("ctx.on('tool/result', () => {})"), "`watch`"),
        (applying("await fetch('http://host.invalid/')"), "`http:host.invalid`"),
        (start("p", &tool_plugin("bash", "() => 1"), &[]), "cannot replace it"),
        (start("p", &tool_plugin("a b", "() => 1"), &[]), "cannot name a tool"),
        (applying("ctx.tools.register({ name: 't', parameters: { type: 'object', required: 3 }, execute() {} })"), "not valid"),
        (start("p", "export const provides = ['pipeline']; export function apply() {}", &[]), "Weft's own"),
        (start("p", "export const inject = ['store']; export function apply() {}", &[]), "Weft's own"),
        (start("p", "export const a = 1", &[]), "must `export function apply"),
        (define("p", "", &["tool:run_code"]), "No plugin may call"),
        (define("p", "", &["http:*"]), "is no capability"),
        (define("../p", "", &[]), "cannot be a plugin's id"),
        (named("cordis_stop", "agent-loop"), "no plugin agent-loop"),
    ];
    play(&scratch, &chat, steps).await;
}

#[tokio::test]
async fn http_reaches_granted_hosts_only_also_through_a_redirect() {
    let scratch = Scratch::new();
    let other = Provider::serving(|_| say("never")).await;
    let elsewhere = format!("{}/x", other.url);
    let granted = Provider::serving(move |request| match request.path.ends_with("away") {
        true => Reply { status: Some(302), ..Reply::json(&json!({})) }.header("location", &elsewhere),
        false => Reply::json(&json!({ "echo": request.body })),
    })
    .await;
    let chat = open(&scratch, "cordis").await;
    let code = tool_plugin("post", "async ({ url }) => (await fetch(url, { method: 'POST', body: '7' })).json()");
    let post = |url: String| call("post", json!({ "url": url }));
    let steps = vec![
        (start("p", &code, &[&format!("http:{}", granted.url.split('/').nth(2).unwrap())]), "running"),
        (post(format!("{}/here", granted.url)), r#"{"echo":7}"#),
        (post(format!("{}/away", granted.url)), "lacks the capability"),
        (post(other.url.clone()), "lacks the capability"),
    ];
    play(&scratch, &chat, steps).await;
    assert!(other.requests().is_empty());
}

#[tokio::test]
async fn a_guard_that_breaks_refuses_and_can_still_be_stopped() {
    let scratch = Scratch::new();
    let chat = open(&scratch, "cordis").await;
    let steps = vec![
        (start("g", "export function apply(ctx) { ctx.tools.guard(() => { throw new Error('oops') }) }", &["guard"]), "running"),
        (bash("touch made"), "guard of the plugin g failed"),
        (named("cordis_stop", "g"), "Stopped"),
        (bash("ls; echo end"), "end"),
    ];
    play(&scratch, &chat, steps).await;
    assert!(!scratch.workspace.join("made").exists());
}

#[tokio::test]
async fn a_plugin_that_runs_out_of_memory_is_applied_afresh() {
    let scratch = Scratch::new();
    let chat = open(&scratch, "cordis").await;
    let code = tool_plugin("t", "({ hog }) => { const all = []; while (hog) all.push(new Uint8Array(1 << 25)); return 'alive' }");
    let steps = vec![(start("p", &code, &[]), "running"), (call("t", json!({ "hog": true })), "128 MB"), (bare("t"), "alive")];
    play(&scratch, &chat, steps).await;
}

#[tokio::test]
async fn timers_events_and_effects_run_and_stopping_undoes_them_in_reverse() {
    let scratch = Scratch::new();
    let chat = open(&scratch, "cordis").await;
    let code = "export function apply(ctx) {
        ctx.effect(() => () => console.log('first undone'))
        ctx.effect(() => async () => console.log('second undone'))
        const heard = new Promise(resolve => ctx.on('ping', resolve))
        ctx.setTimeout(() => ctx.emit('ping', 'pong'), 5)
        ctx.on('turn/end', ({ reason }) => console.log(reason))
        ctx.tools.register({ name: 't', description: '', execute: () => heard })
    }";
    play(&scratch, &chat, vec![(start("p", code, &["watch"]), "running"), (bare("t"), "pong")]).await;
    change(&chat, "p", json!({ "kind": "stop" })).await.unwrap();
    assert_eq!(view(&chat, "p").await.logs, ["completed", "second undone", "first undone"]);
}

#[tokio::test]
async fn the_examples_of_the_plugin_skill_work() {
    let scratch = Scratch::new();
    scratch.write("a.rs", "");
    let chat = open(&scratch, "cordis").await;
    let [words, kinds, failures, provider, consumer] = &examples("cordis-plugin-development", "ts")[..] else {
        panic!("not five")
    };
    let steps = vec![
        (start("words", words, &[]), "running"),
        (call("word_count", json!({ "text": "a b  c" })), "3"),
        (start("kinds", kinds, &[]), "running"),
        (bare("file_kinds"), r#"[["rs",1]]"#),
        (start("consumer", consumer, &[]), "waits for a plugin that provides tickets"),
        (start("provider", provider, &[]), "running"),
        (bare("cordis_inspect_list"), "tickets: { next(prefix) }"),
        (bare("ticket"), "T-1"),
        (named("cordis_stop", "provider"), "Stopped"),
        (named("cordis_inspect_self", "consumer"), "is waiting"),
        (named("cordis_run", "provider"), "running"),
        (bare("ticket"), "T-1"),
        (start("failures", failures, &[]), "running"),
        (bash("echo git push --force"), "Do not force-push"),
        (call("read", json!({ "file_path": "none" })), "none"),
        (call("cordis_inspect_query", json!({ "kind": "tool", "name": "word_count" })), "word_count(a:{text:string}):number"),
        (call("cordis_inspect_query", json!({ "kind": "row", "name": "tool-workflow" })), "concurrency?:number"),
        (call("cordis_inspect_query", json!({ "kind": "api" })), "interface Context"),
    ];
    assert!(play(&scratch, &chat, steps).await.provider.last().texts("system").concat().contains("Never force-push"));
    assert!(chat.records::<ToolResult>().await.iter().any(|result| matches!(result.card, Some(Card::View { .. }))));

    chat.send("/failures").await;
    assert_eq!(chat.records::<Notice>().await.last().unwrap().text, "1 so far");
    chat.call("plugins.act", json!({ "plugin": "failures", "action": "reset", "value": null })).await;
    assert_eq!(chat.call("plugins.panels", json!({})).await[0]["blocks"][0]["text"], "0 calls failed");

    change(&chat, "failures", json!({ "kind": "stop" })).await.unwrap();
    assert_eq!(chat.call("plugins.panels", json!({})).await, json!([]));
    let commands = chat.call("session.slashCommands", json!({ "target": { "session": chat.session } })).await;
    assert!(!commands.to_string().contains("failures"));
    assert!(
        !play(&scratch, &chat, vec![(bash("echo git push --force"), "git push")])
            .await
            .provider
            .last()
            .texts("system")
            .concat()
            .contains("Never force-push")
    );
}

#[tokio::test]
async fn presets_are_copied_and_written_with_approval_and_the_skills_examples_mount() {
    let scratch = Scratch::new();
    let chat = open(&scratch, "cordis").await;
    let write = |id: &str, text: &str| call("cordis_preset_write", json!({ "id": id, "text": text }));
    let write_file = |file: &str| call("cordis_preset_write", json!({ "id": "mine", "file": file, "text": "name: Mine\n" }));
    let rows = examples("editing-cordis-compositions", "yaml");
    let mut steps = vec![
        (write("standard", "[]"), "built in"),
        (call("cordis_preset_copy", json!({ "from": "standard", "id": "mine" })), "tool-fs"),
        (write("mine", "- { id: a, name: tool-bsah }"), "Nothing was written"),
        (write("mine", &"#\n".repeat(103_000)), "at most 200 KB"),
        (write("mine", &"#".repeat(8001)), "lines of 8000 bytes"),
        (write_file("../../settings.yaml"), "no plain path"),
        (write_file("preset.yml"), "Written"),
    ];
    steps.extend(rows.iter().map(|text| (write("mine", text), "Written. The preset mine mounts")));
    let asks = play(&scratch, &chat, steps).await.asks;
    assert_eq!(asks.len(), 5);
    assert!(
        asks.iter()
            .all(|ask| matches!(&ask.opened.ask, Ask::Approval(approval) if matches!(approval.preview, Some(Card::Diff { .. }))))
    );

    play_answering(&scratch, &chat, vec![(write("mine", "[]"), "no")], Answer::Deny { feedback: "no".into() }).await;
    assert_eq!(scratch.read(scratch.home.join("presets/mine/agent.cordis.yml")), rows[1]);
}

#[tokio::test]
async fn a_saved_plugin_keeps_its_storage_and_its_grants_in_later_sessions() {
    for (preset, flags) in [(None, &[][..]), (Some("mine"), &["--preset", "mine"])] {
        let scratch = Scratch::new();
        scratch.write_home("presets/mine/agent.cordis.yml", "# mine\n- id: persona\n  name: persona\n");
        let chat = open(&scratch, "cordis").await;
        let code = tool_plugin("t", "async ({ set }) => set ? ctx.storage.set('k', set) : ctx.storage.get('k')");
        let steps = vec![
            (start("p", &code, &["storage"]), "running"),
            (call("t", json!({ "set": "kept" })), "Done"),
            (call("cordis_save", json!({ "id": "p", "preset": preset })), "version 1 of p"),
            (bare("t"), "kept"),
        ];
        assert_eq!(play(&scratch, &chat, steps).await.asks.len(), 2);
        assert_eq!(scratch.results(flags, [bare("t")]).await, ["kept"]);
    }
}

#[tokio::test]
async fn with_no_one_to_ask_nothing_is_granted_or_saved_even_with_full_access() {
    let scratch = Scratch::new();
    let replies = [start("p", &tool_plugin("t", "() => 1"), &["storage"]), named("cordis_save", "p")];
    let provider = scratch.run(&["--preset", "cordis", "--permission", "full-access"], replies).await;
    assert_says(&provider.last().results()[1], "run the plugin p with storage");
    assert!(!provider.last().tools().contains(&"t") && !scratch.home.join("plugins/p").exists());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_thousand_runs_and_stops_leave_memory_and_registrations_flat() {
    const NAME: &str = "script::creator::a_thousand_runs_and_stops_leave_memory_and_registrations_flat";
    // The other tests of this process would be in its figures.
    if std::env::var_os("WEFT_TEST_ALONE").is_none() {
        let alone = tokio::process::Command::new(std::env::current_exe().unwrap())
            .args(["--exact", NAME])
            .env("WEFT_TEST_ALONE", "1")
            .output()
            .await;
        return assert_says(&String::from_utf8_lossy(&alone.unwrap().stdout), "1 passed");
    }
    let scratch = Scratch::new();
    let chat = open(&scratch, "cordis").await;
    let code = "export const provides = ['s']
        export function apply(ctx) {
            ctx.provide('s', {}); ctx.on('e', () => {}); ctx.setInterval(() => {}, 1000); ctx.ui.panel('p', [])
            ctx.tools.register({ name: 't', description: '', execute() {} }); ctx.prompt.section('s', 'x'.repeat(20000))
        }";
    play(&scratch, &chat, vec![(define("p", code, &[]), "Stored")]).await;
    let cycles = async |count| {
        for kind in ["run", "stop"].repeat(count) {
            chat.call("plugins.change", json!({ "id": "p", "owner": chat.session, "change": { "kind": kind, "allow": [] } }))
                .await;
        }
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let field = |name| {
            status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse::<u64>().ok()).unwrap()
        };
        (chat.host.ctx().inspect(), field("RssAnon:"), field("Threads:"))
    };
    let (before, after) = (cycles(100).await, cycles(1000).await);
    assert_eq!(before.0, after.0);
    println!("{} kB and {} threads, then {} kB and {} threads", before.1, before.2, after.1, after.2);
    assert!(after.1 < before.1 + 8000 && after.2 <= before.2 + 3);
}

#[tokio::test]
async fn deleting_a_session_deletes_its_plugins_storage_and_its_schedules() {
    let scratch = Scratch::new();
    let chat = open(&scratch, "cordis").await;
    let code = "export async function apply(ctx) { await ctx.storage.set('k', 1) }";
    play(&scratch, &chat, vec![(start("p", code, &["storage"]), "running")]).await;
    let store = chat.host.ctx().get(weft_contracts::store::STORE).unwrap();
    for owner in [&*chat.session, "other"] {
        store.put("schedules/1", &format!("{owner}/1"), Some(&json!({}))).unwrap();
    }
    let space = format!("session {} plugin p", chat.session);
    let counts = || [&*space, "schedules/1"].map(|space| store.entries(space).unwrap().len());
    assert_eq!(counts(), [1, 2]);
    chat.host.call(weft_protocol::history::DeleteSession { session: chat.session.clone() }).await.unwrap();
    assert_eq!(counts(), [0, 1]);
}

#[tokio::test]
async fn stopping_a_turn_ends_a_plugins_loop() {
    let scratch = Scratch::new();
    let code = tool_plugin("t", "async ({ spin }) => { if (!spin) return 'free'; await ctx.storage.set('k', 1); for (;;); }");
    let provider = scratch.script([start("p", &code, &["storage"]), call("t", json!({ "spin": true })), bare("t")]).await;
    let chat = scratch.chat("cordis").await;
    chat.send("Spin.").await;
    chat.allow(GrantSpan::Once).await;
    let store = chat.host.ctx().get(weft_contracts::store::STORE).unwrap();
    patiently(async || store.get(&format!("session {} plugin p", chat.session), "k").unwrap()).await.unwrap();
    chat.call("session.stop", json!({})).await;
    chat.wait().await;
    chat.turn("Again.").await;
    assert_eq!(provider.last().results().last().unwrap(), "free");
}
