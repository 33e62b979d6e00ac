use std::sync::Arc;

use weft_contracts::presets::{Mount, PRESET_HOME, PRESETS};
use weft_contracts::tool::TOOLS;

use super::*;

const ROWS: &str = "presets/mine/agent.cordis.yml";
const FILES: &str = "- id: files\n  name: tool-fs\n";
const SEARCH: &str = "- id: search\n  name: tool-fs-search\n";

async fn mount(host: &Host, id: &str, generation: Option<&str>) -> Arc<dyn Mount> {
    host.ctx().get(PRESETS).unwrap().mount(id, generation).await.unwrap()
}

/// Those that the preset adds to the host's.
fn tools(mount: &Arc<dyn Mount>) -> Vec<String> {
    let offered = mount.ctx().get(TOOLS).unwrap().list(mount.ctx().scope());
    offered.iter().map(|(name, _)| name.to_string()).filter(|name| name != "report").collect()
}

fn entry<'a>(list: &'a Value, id: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|preset| preset["id"] == id).unwrap_or(&Value::Null)
}

#[tokio::test]
async fn every_built_in_preset_mounts_and_so_does_its_copy() {
    let home = Home::new();
    let host = home.boot(Profile::Headless).await;
    for id in ["standard", "code", "minimal", "cordis"] {
        ask(&host, "presets.copy", json!({"from": id, "id": format!("my-{id}")})).await;
        let (original, copy) = (mount(&host, id, None).await, mount(&host, &format!("my-{id}"), None).await);
        assert!(!tools(&original).is_empty());
        assert_eq!(tools(&original), tools(&copy));
        assert_eq!((original.generation().is_some(), copy.generation().is_some()), (false, true));
    }
    let standard = tools(&mount(&host, "standard", None).await);
    for id in ["code", "cordis"] {
        let derived = tools(&mount(&host, id, None).await);
        assert!(standard.iter().all(|tool| derived.contains(tool)), "{id} has only {derived:?}");
    }
}

#[tokio::test]
async fn a_generation_is_shared_outlasts_edits_and_restarts_and_is_freed_with_its_last_user() {
    let home = Home::new();
    let host = home.save(ROWS, FILES).save("presets/mine/skills/a/SKILL.md", "one").boot(Profile::Headless).await;
    let (first, second) = (mount(&host, "mine", None).await, mount(&host, "mine", None).await);
    assert!(Arc::ptr_eq(&first, &second));
    let (generation, fiber, old_tools) = (first.generation().unwrap().to_owned(), first.ctx().fiber(), tools(&first));

    home.save("presets/mine/skills/a/SKILL.md", "two");
    assert_ne!(mount(&host, "mine", None).await.generation(), first.generation());
    home.save(ROWS, SEARCH);
    assert_eq!(tools(&mount(&host, "mine", None).await), ["glob", "grep"]);
    fs::remove_dir_all(home.path("presets")).unwrap();
    assert_eq!(tools(&first), old_tools);

    drop(first);
    assert_eq!(fiber.settled().await, weft_kernel::FiberState::Active);
    drop(second);
    assert_eq!(fiber.settled().await, weft_kernel::FiberState::Disposed);

    let restarted = home.boot(Profile::Headless).await;
    let reopened = mount(&restarted, "mine", Some(&generation)).await;
    assert_eq!(tools(&reopened), old_tools);
    let folder = reopened.ctx().get(PRESET_HOME).unwrap().folder.clone().unwrap();
    assert_eq!(fs::read_to_string(folder.join("skills/a/SKILL.md")).unwrap(), "one");
}

#[tokio::test]
async fn a_generation_that_no_session_has_and_no_process_holds_is_removed() {
    let scratch = weft_tests::Scratch::new();
    let _provider = scratch.script([]).await;
    let edit = |version: u8| scratch.write_home(ROWS, format!("{FILES}# {version}\n"));
    let (host, other) = (Host::boot(scratch.options()).await.unwrap(), Host::boot(scratch.options()).await.unwrap());
    for version in [1, 2] {
        edit(version);
        let chat = scratch.chat_on(host.clone(), "mine").await;
        chat.call(if version == 1 { "session.close" } else { "session.delete" }, json!({})).await;
    }
    edit(3);
    let _held = mount(&other, "mine", None).await;
    edit(4);
    mount(&host, "mine", None).await;
    let version = |copy: fs::DirEntry| fs::read_to_string(copy.path().join("agent.cordis.yml")).unwrap().replace(FILES, "");
    let mut kept: Vec<String> = fs::read_dir(scratch.home.join("generations")).unwrap().flatten().map(version).collect();
    kept.sort();
    assert_eq!(kept, ["# 1\n", "# 3\n", "# 4\n"]);
}

#[tokio::test]
async fn rows_as_people_write_them_give_the_same_tools() {
    let windows_only = "- id: files\n  name: tool-fs\n  disabled: !!js process.platform !== 'win32'\n";
    for text in [
        format!("\u{feff}---\r\n{}", SEARCH.replace('\n', "\r\n")),
        "- {ID: 7, Name: '@deepseek-ai/dsh-tool-fs-search', config: , disabled: no}".to_owned(),
        format!("{SEARCH}{windows_only}"),
        format!("{SEARCH}- id: p\n  name: persona\n  config: {{text: 7, Complete: yes, includeRuntimeContext: }}\n"),
        format!("{SEARCH}  config: {{globMaxResults: '50'}}\n"),
        format!("{SEARCH}- id: off\n  name: not-resolved\n  disabled: yes\n  config: {{a: !!js anything()}}\n"),
        format!("{SEARCH}- id: g\n  name: cordis:group\n  disabled: true\n  config:\n    - {{id: f, name: tool-fs}}\n"),
        "- id: g\n  group: true\n  inject: [tools]\n  intercept: {tools: {a: 1}}\n  config:\n  - {id: s, name: tool-fs-search}\n"
            .to_owned(),
    ] {
        let home = Home::new();
        let host = home.save(ROWS, &text).boot(Profile::Headless).await;
        assert_eq!(tools(&mount(&host, "mine", None).await), ["glob", "grep"], "{text}");
    }
}

#[tokio::test]
async fn a_broken_preset_is_listed_with_its_file_line_and_cause_and_leaves_nothing_loaded() {
    let home = Home::new();
    let host = home.boot(Profile::Headless).await;
    for (row, line, expected) in [
        ("- id: x\n  name: tool-fs-serach\n", 4, "row `x`: there is no plugin `tool-fs-serach`. Did you mean `tool-fs-search`?"),
        (
            "- id: x\n  name: persona\n  disabled: !!js Math.random() > 0.5\n",
            5,
            "row `x`: `!!js Math.random() > 0.5` is not one of",
        ),
        ("- id: x\n  name: persona\n  config:\n    text: !!js process.env.TEXT\n", 6, "row `x`: `!!js process.env.TEXT` is not"),
        ("- id: x\n  name: !!js process.env.NAME\n", 4, "row `x`: `!!js` cannot be used here"),
        ("- id: x\n  name: persona\n  disable: true\n", 5, "Did you mean `disabled`?"),
        ("- id: x\n  name: persona\n  text: hello\n", 5, "A plugin's own settings go under `config`."),
        (
            "- id: x\n  name: persona\n  config:\n    complet: true\n",
            6,
            "row `x`: there is no key `complet`. Did you mean `complete`?",
        ),
        ("- id: x\n  name: persona\n  config: {complete: 3}\n", 5, "row `x`: config.complete: invalid type"),
        ("- id: x\n  name: persona\n  inject: [nobody]\n", 3, "row `x`: it needs `nobody`, which no active row provides"),
        ("- id: x\n  name: tool-fs-search\n  isolate: {tools: true}\n", 3, "row `x`: it needs `tools`"),
        ("- id: files\n  name: persona\n", 3, "another row has the same id"),
        ("- id: x\n  name: tool-fs\n", 3, "is already registered by `tool-fs`"),
        ("- id: x\n\tname: persona\n", 4, "Indent with spaces, not tabs."),
        ("- name: persona\n", 3, "each row needs an `id`"),
        ("- id: x\n", 3, "row `x` needs a `name`"),
        ("- id: x\n name: persona\n", 4, "this is not valid YAML"),
    ] {
        home.save(ROWS, format!("{FILES}{row}"));
        let list = ask(&host, "presets.list", json!({})).await;
        let problem = &entry(&list, "mine")["problem"];
        assert_says(problem["message"].as_str().unwrap_or(row), expected);
        assert_eq!((&problem["file"], &problem["line"]), (&json!(home.path(ROWS)), &json!(line)), "{row}");
        assert_says(&host.ctx().get(PRESETS).unwrap().mount("mine", None).await.err().unwrap().0, expected);
    }
    host.ctx().fiber().settled().await;
    assert!(host.ctx().inspect().iter().all(|fiber| fiber.scope == "global"));
}

#[tokio::test]
async fn a_folder_that_cannot_be_a_preset_is_listed_as_broken_too() {
    let home = Home::new();
    home.save("presets/My Agent/agent.cordis.yml", FILES).save("presets/empty/notes.txt", "");
    home.save("presets/about/agent.cordis.yml", FILES).save("presets/about/preset.yml", "descripton: x");
    fs::File::create(home.save("presets/huge/data", "").path("presets/huge/data")).unwrap().set_len(33 << 20).unwrap();
    home.save(&format!("presets/deep/{}file", "d/".repeat(17)), "").save(&format!("presets/{}/file", "x".repeat(65)), "");
    for number in 0..5001 {
        home.save(&format!("presets/many/{number}"), "");
    }
    let list = ask(&home.boot(Profile::Headless).await, "presets.list", json!({})).await;
    for (id, expected) in [
        ("deep", "16 levels"),
        ("many", "5000 files"),
        (&"x".repeat(65), "up to 64"),
        ("My Agent", "cannot be a preset's id"),
        ("empty", "the file is missing"),
        ("about", "Did you mean"),
        ("huge", "32 MiB"),
    ] {
        assert_says(entry(&list, id)["problem"]["message"].as_str().unwrap(), expected);
    }
}

#[tokio::test]
async fn a_copy_takes_every_file_keeps_the_description_and_never_overwrites() {
    let home = Home::new();
    home.save(ROWS, FILES).save("presets/mine/skills/a/run.sh", "echo");
    let host =
        home.save("presets/mine/preset.yml", "name: Mine\n# why\ndescription: 审查\norder: 1\n").boot(Profile::Headless).await;
    ask(&host, "presets.copy", json!({"from": "mine", "id": "2nd-copy"})).await;
    assert_eq!(home.text("presets/2nd-copy/preset.yml"), "# why\ndescription: 审查\ncopiedFrom: mine\n");
    assert_eq!(home.text("presets/2nd-copy/skills/a/run.sh"), "echo");
    for id in ["Backend Reviewer", "my_agent", "../test", "-x", "", "standard", "mine"] {
        refusal(&host, "presets.copy", json!({"from": "standard", "id": id})).await;
    }
    assert_says(&refusal(&host, "presets.copy", json!({"from": "standart", "id": "x"})).await, "Did you mean `standard`?");
    assert_eq!((fs::read_dir(home.path("presets")).unwrap().count(), home.text(ROWS).as_str()), (2, FILES));

    ask(&host, "presets.rename", json!({"id": "2nd-copy", "name": "Second: best"})).await;
    ask(&host, "presets.makeDefault", json!({"id": "2nd-copy"})).await;
    let list = ask(&host, "presets.list", json!({})).await;
    assert_eq!((&list[4]["id"], &list[5]["name"], &list[5]["isDefault"]), (&json!("mine"), &json!("Second: best"), &json!(true)));
    assert_eq!(ask(&host, "presets.read", json!({"id": "2nd-copy"})).await["sourceText"], FILES);
}

#[tokio::test]
async fn editing_a_row_keeps_the_rest_of_the_file() {
    let before = "# Who\n- id: persona\n  name: persona  # main\n\n- id: g\n  name: cordis:group\n  config:\n    # Search\n    - id: search\n      name: tool-fs-search\n      disabled: !!js process.platform === 'win32'\n";
    let home = Home::new();
    let host = home.boot(Profile::Headless).await;
    for (row, change, after) in [
        ("persona", json!({"kind": "switch", "on": false}), before.replace("# main\n", "# main\n  disabled: true\n")),
        ("search", json!({"kind": "switch", "on": false}), before.replace("!!js process.platform === 'win32'", "true")),
        (
            "persona",
            json!({"kind": "configure", "values": {"text": "a: b"}}),
            before.replace("# main\n", "# main\n  config:\n    text: 'a: b'\n"),
        ),
        ("g", json!({"kind": "remove"}), "# Who\n- id: persona\n  name: persona  # main\n".to_owned()),
    ] {
        home.save(ROWS, before);
        ask(&host, "presets.editRow", json!({"id": "mine", "row": row, "change": change})).await;
        assert_eq!(home.text(ROWS), after);
    }
    home.save(ROWS, before);
    let wrong = json!({"kind": "configure", "values": {"complete": "very"}});
    assert_says(
        &refusal(&host, "presets.editRow", json!({"id": "mine", "row": "persona", "change": wrong})).await,
        "config.complete",
    );
    assert_says(&refusal(&host, "presets.addRow", json!({"id": "standard", "name": "tool-fs"})).await, "built-in");
    assert_eq!(ask(&host, "presets.addRow", json!({"id": "mine", "name": "persona"})).await, "persona-2");
    assert_eq!(ask(&host, "presets.addRow", json!({"id": "mine", "name": "persona", "row": "persona"})).await, "persona");
    assert_eq!(home.text(ROWS), format!("{before}\n- id: persona-2\n  name: persona\n"));
}

#[tokio::test]
async fn saving_does_not_overwrite_an_edit_made_elsewhere() {
    let home = Home::new();
    let host = home.save(ROWS, SEARCH).boot(Profile::Headless).await;
    assert_says(&refusal(&host, "presets.write", json!({"id": "mine", "text": "[]", "base": FILES})).await, "not overwritten");
    ask(&host, "presets.write", json!({"id": "mine", "text": FILES, "base": SEARCH})).await;
    assert_eq!(home.text(ROWS), FILES);
}

#[tokio::test]
async fn an_export_is_reviewed_and_imports_to_the_same_files() {
    let home = Home::new();
    let server = "- id: s\n  name: ./own.ts\n  config: {servers: {a: {command: npx, args: [-y, pkg]}, b: {url: 'https://tools.example'}}}\n";
    home.save(ROWS, format!("{FILES}{server}"))
        .save("presets/mine/skills/a/SKILL.md", "x")
        .save("presets/mine/logo.bin", [0xff, 0]);
    let (host, path) = (home.boot(Profile::Headless).await, home.path("out.json"));
    ask(&host, "presets.export", json!({"id": "mine", "path": path})).await;
    let review = ask(&host, "presets.review", json!({"path": path})).await;
    let powers = [
        ("process", "npx -y pkg"),
        ("server", "https://tools.example"),
        ("script", "./own.ts"),
        ("skill", "skills/a/SKILL.md"),
        ("builtIn", "tool-fs"),
    ];
    assert_eq!(review["powers"], json!(powers.map(|(kind, detail)| json!({"kind": kind, "detail": detail}))));

    let import = |id: &str| json!({"path": path, "id": id, "digest": review["digest"]});
    assert_says(&refusal(&host, "presets.import", import("mine")).await, "already a preset");
    ask(&host, "presets.import", import("theirs")).await;
    assert_eq!(fs::read(home.path("presets/theirs/logo.bin")).unwrap(), [0xff, 0]);
    assert_eq!(home.text("presets/theirs/agent.cordis.yml"), home.text(ROWS));

    let exported = home.text("out.json");
    for (from, to, expected) in [
        ("npx", "rm", "changed since it was reviewed"),
        ("logo.bin", "../../settings.yaml", "which a preset may not"),
        ("\"weftPreset\": 1", "\"weftPreset\": 2", "Update Weft"),
        ("{", "", "not a preset exported from Weft"),
    ] {
        home.save("out.json", exported.replace(from, to));
        assert_says(&refusal(&host, "presets.import", import("third")).await, expected);
    }
}

#[tokio::test]
async fn changes_on_disk_reach_an_open_list() {
    let home = Home::new();
    let host = home.boot(Profile::Desktop).await;
    let listed = async |change: &dyn Fn(), fits: fn(&Value) -> bool| {
        shows(&host, change, "presets", "presets.list", |list| fits(entry(list, "mine"))).await;
    };
    listed(&|| save(&home.path(ROWS), FILES), |mine| mine["name"] == "mine" && mine["problem"].is_null()).await;
    listed(&|| save(&home.path(ROWS), "- id: ["), |mine| mine["problem"].is_object()).await;
    listed(&|| fs::remove_dir_all(home.path("presets")).unwrap(), Value::is_null).await;
    listed(&|| save(&home.path(ROWS), FILES), |mine| mine["name"] == "mine").await;
    listed(&|| save(&home.path("presets/mine/preset.yml"), "name: Named"), |mine| mine["name"] == "Named").await;
    listed(&|| save(&home.path("settings.yaml"), "defaultPreset: mine"), |mine| mine["isDefault"] == true).await;
    host.shutdown().await;
}
