use serde_json::json;
use weft_tests::{Provider, Scratch, call, refuse, repository, say};

const COUNTER: &str = "export async function apply(ctx) {
  const blocks = (count: number) => [
    { kind: 'markdown', text: `Counted to **${count}**` },
    { kind: 'buttons', buttons: [{ label: 'Reset the count', action: 'reset' }] },
  ]
  const panel = ctx.ui.panel('Counter', blocks(await ctx.storage.get('count') ?? 0))
  const set = async (count: number) => (await ctx.storage.set('count', count), panel.update(blocks(count)), count)
  ctx.ui.action('reset', () => void set(0))
  ctx.tools.register({
    name: 'count',
    description: 'Counts one up.',
    execute: async () => set(await ctx.storage.get('count') + 1),
    card: count => [{ kind: 'table', columns: ['Counter', 'Value'], rows: [['<b>calls</b>', `number ${count}`]] }],
  })
}";

#[tokio::test]
async fn a_plugin_is_defined_approved_used_saved_and_used_again_after_a_restart() {
    let scratch = Scratch::new();
    let (id, count) = (json!({ "id": "counter" }), || call("count", json!({})));
    let define = json!({ "id": "counter", "purpose": "Counts calls", "code": COUNTER, "capabilities": ["storage"] });
    let replies =
        [call("cordis_define", define), call("cordis_run", id.clone()), count(), call("cordis_save", id), say("It is kept.")];
    let provider = scratch.script(replies.into_iter().chain([count(), say("Counted again.")])).await;
    let mut window = scratch.window().await;
    window.choose("Preset", "Manage presets").await;
    window.click("button", "Create with Creator").await;
    window.send("Write a counter and keep it.").await;
    window.see("Keep its own data between runs").await;
    window.review("plugin-approval").await;
    window.click("button", "Allow").await;
    window.see("number 1").await;
    window.see("<b>calls</b>").await;
    window.see("for every session").await;
    window.click("button", "Allow").await;
    window.see("It is kept.").await;
    window.click("button", "Plugin panels").await;
    window.see("Counted to 1").await;
    window.review("plugin-card-and-panel").await;

    window.restart().await;
    window.see("It is kept.").await;
    window.click("button", "New session").await;
    window.see_no("It is kept.").await;
    window.send("Count.").await;
    window.see("number 2").await;
    window.see("Counted again.").await;
    assert!(!provider.last().tools().contains(&"cordis_run"), "it should be a standard session");
    window.click("button", "Plugin panels").await;
    window.click("button", "Reset the count").await;
    window.see("Counted to 0").await;
}

#[tokio::test]
async fn the_runtime_screen_installs_stops_rolls_back_revokes_and_removes() {
    let scratch = Scratch::new();
    let _provider = scratch.script([]).await;
    let window = scratch.window().await;
    window.click("button", "Runtime").await;
    window.see("No plugins added yet").await;
    window.review("runtime-empty").await;
    window.click("button", "Install a plugin").await;
    window.fill("Source", "/no/such/plugin").await;
    window.click("button", "Review").await;
    window.see("is not a folder").await;
    window.fill("Source", repository().join("examples/plugins/notes").to_str().unwrap()).await;
    window.click("button", "Review").await;
    window.see("Keep its own data between runs").await;
    window.review("plugin-install").await;
    window.click("button", "Install").await;
    window.click("button", "Stop").await;
    window.see("Stopped").await;
    window.click("button", "Start").await;
    scratch.write_home("plugins/waiter/index.ts", "export const inject = ['weather']; export function apply() {}");
    window.see("It waits for a plugin that provides weather").await;
    window.review("runtime-plugins").await;
    window.click("radio", "Graph").await;
    window.see("Waits for weather").await;
    window.click("button", "watch").await;
    window.review("runtime-graph").await;
    window.click("radio", "Plugins").await;

    window.click("button", "notes").await;
    let path = scratch.home.join("plugins/notes/index.ts");
    scratch.write(&path, scratch.read(&path).replace("note_list", "note_show"));
    window.see("tool note_show").await;
    window.review("runtime-plugin").await;
    window.click("button", "Roll back to this").await;
    window.see("tool note_list").await;
    window.click("button", "Revoke").await;
    window.see("Needs approval").await;
    window.click("button", "Review").await;
    window.click("button", "Allow and start").await;
    window.find("button", "Stop").await;
    window.click("button", "Remove").await;
    window.see("Remove notes?").await;
    window.click("button", "Remove").await;
    window.see("waiter").await;
    assert!(!path.exists());
}

#[tokio::test]
async fn a_program_nests_its_calls_and_a_workflow_shows_its_failed_child() {
    let scratch = Scratch::new();
    scratch.write("a.txt", "one\n");
    let script = "phase('Review')\nconst notes = await parallel(['parser', 'lexer'].map(part => () => agent(`Check the ${part}.`)))\nphase('Report')\nreturn agent('Sum up.')";
    let code = format!(
        "const [file] = await Promise.all([tools.read({{ file_path: 'a.txt' }}), tools.glob({{ pattern: '*.txt' }})])\n\
         await tools.workflow({})\nreturn 'lines: ' + file.totalLines",
        json!({ "script": script, "meta": { "name": "audit" } })
    );
    let provider = Provider::answering(move |request| match request.texts("user").concat() {
        asked if asked.contains("Check the lexer") => refuse(400, "the model refused"),
        asked if asked.contains("Look it over") && request.results().is_empty() => call("run_code", json!({ "code": code })),
        _ => say("All done."),
    })
    .await;
    scratch.configure(&provider, |settings| settings["defaultPreset"] = "code".into());
    let window = scratch.window().await;
    window.send("Look it over.").await;
    for text in ["All done.", "3 calls", "2 of 3 agents done", "1 failed", "the model refused"] {
        window.see(text).await;
    }
    window.review("program-and-workflow").await;
    window.click("button", "Program").await;
    window.see("lines: 1").await;
}
