use weft_contracts::settings::SETTINGS;

use super::*;

const CLEAN: &str = "defaultModel: gateway/4\ndefaultPermission: read-only\nproviders:\n  gateway:\n    api: deepseek\n    baseURL: https://gateway.example/v1\n";

async fn read(text: impl AsRef<[u8]>) -> Value {
    let home = Home::new();
    ask(&home.save("settings.yaml", text).boot(Profile::Headless).await, "settings.get", json!({})).await
}

#[tokio::test]
async fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let clean = read(CLEAN).await;
    assert_eq!(clean["settings"]["providers"]["gateway"]["baseURL"], "https://gateway.example/v1");
    for text in [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        format!("---\n\n# mine\n{CLEAN}\n\n---\n"),
        CLEAN.replace("baseURL", "base_url").replace("defaultModel", "DefaultModel").replace("read-only", "Read-Only"),
        format!("{CLEAN}defaultPreset:\nfromALaterRelease: {{a: 1}}\n"),
        format!("shared: &shared {{api: deepseek}}\n{}", CLEAN.replace("api: deepseek", "<<: *shared")),
    ] {
        let state = read(&text).await;
        assert_eq!((&state["settings"], &state["error"]), (&clean["settings"], &Value::Null), "{text}");
    }
}

#[tokio::test]
async fn a_mistake_is_reported_with_its_line_and_cure() {
    let bomb: String = (1..30).map(|n| format!("k{n}: &k{n} [*k{0}, *k{0}]\n", n - 1)).collect();
    for (text, expected) in [
        (CLEAN.replace("    api", "\tapi"), ":5: this is not valid YAML"),
        (CLEAN.replace("    api", "\tapi"), "Indent with spaces, not tabs."),
        (
            CLEAN.replace("defaultPermission", "defaultPermision"),
            ":2: there is no key `defaultPermision`. Did you mean `defaultPermission`?",
        ),
        (CLEAN.replace("baseURL", "baseUrll"), ":6: there is no key `baseUrll`. Did you mean `baseURL`?"),
        (CLEAN.replace("baseURL", "api_base"), ":6: there is no key `apiBase`. Did you mean `baseURL`?"),
        (CLEAN.replace("defaultPermission", "permission"), ":2: there is no key `permission`. Did you mean `defaultPermission`?"),
        (format!("{CLEAN}    api_key: sk-1\n"), "Remove it, then run `weft providers set-key gateway`"),
        (CLEAN.replace("read-only", "careful"), ":2: `defaultPermission`: unknown variant `careful`, expected one of"),
        (CLEAN.replace("    ", "\u{a0}\u{a0}"), ":5: `api` cannot be a key. Retype the spaces"),
        (CLEAN.replace("defaultModel: ", "defaultModel："), ":1: this is not valid YAML"),
        (CLEAN.replace("defaultModel: ", "defaultModel："), "in place of the full-width"),
        (format!("{CLEAN}defaultModel: other\n"), ":7: `defaultModel` appears twice."),
        (format!("{CLEAN}---\ndefaultPreset: code\n"), ":8: a second document starts here."),
        (
            format!("{CLEAN}    defaultPreset: code\n"),
            ":7: `defaultPreset` has no effect here. It belongs at the start of a line",
        ),
        (format!("{CLEAN}    contextWindow: 9000\n"), "It belongs under a model"),
        (format!("{CLEAN}models: [{{id: m}}]\n"), "It belongs under a provider"),
        ("providers:\n  - gateway\n".into(), ":2: expected `key: value` pairs, but found a list."),
        ("defaultModel: !!js process.env.MODEL\n".into(), ":1: `!!js` cannot be used here."),
        (format!("k0: &k0 x\n{bomb}"), "holds more than 200000 values"),
        (format!("k: {}", "[".repeat(100)), "nests more than 64 deep"),
        ("#".repeat(3 << 20), "larger than the limit of 2 MiB"),
        ("d\0e\0".into(), "Save it as UTF-8."),
    ] {
        assert_says(read(text).await["error"].as_str().unwrap_or("no error"), expected);
    }
}

#[tokio::test]
async fn saving_changes_only_what_it_must() {
    let mine = "# top\ndefaultModel: 'a/b #1'  # why\n\n# about x\nx:\n  list:\n  # first\n  - id: one  # uno\n    size: 1\n  # second\n  - id: two\n  note: |\n    # kept\n\n  flow: [1, 2]  # both\n# end\n";
    for (before, path, value, after) in [
        ("", "providers.p.api", json!("deepseek"), "providers:\n  p:\n    api: deepseek\n".to_owned()),
        ("# only\n", "defaultPreset", json!("code"), "# only\ndefaultPreset: code\n".into()),
        (
            "providers:  # none yet\n",
            "providers.p.api",
            json!("deepseek"),
            "providers:  # none yet\n  p:\n    api: deepseek\n".into(),
        ),
        ("\u{feff}a: 1\r\n", "defaultPreset", json!("4"), "\u{feff}a: 1\r\ndefaultPreset: '4'\r\n".into()),
        ("default_model: a/b\n", "defaultModel", json!("c/d"), "default_model: c/d\n".into()),
        (mine, "defaultModel", json!("c/d"), mine.replace("'a/b #1'", "c/d")),
        (mine, "defaultModel", json!(null), mine.replace("defaultModel: 'a/b #1'  # why\n", "")),
        (mine, "x.flow", json!([3]), mine.replace(" [1, 2]  # both", "  # both\n  - 3")),
        (mine, "x.new", json!("a\nb"), mine.replace("# end", "  new: |-\n    a\n    b\n# end")),
        (mine, "x.list", json!([{"id": "one", "size": 2}, {"id": "two"}]), mine.replace("size: 1", "size: 2")),
        (mine, "x.list", json!([{"id": "one"}, {"id": "two"}, {"id": "3"}]), mine.replace("two\n", "two\n  - id: '3'\n")),
        (mine, "absent.key", json!(null), mine.into()),
    ] {
        let home = Home::new();
        let host = home.save("settings.yaml", before).boot(Profile::Headless).await;
        ask(&host, "settings.set", json!({"path": path.split('.').collect::<Vec<_>>(), "value": value})).await;
        assert_eq!(home.text("settings.yaml"), after, "{path} = {value}");
    }
}

#[tokio::test]
async fn saving_a_form_keeps_unknown_keys_and_an_edit_made_meanwhile() {
    let home = Home::new();
    let host = home.save("settings.yaml", format!("{CLEAN}    mine: 1  # note\n")).boot(Profile::Headless).await;
    let mut provider = ask(&host, "settings.get", json!({})).await["settings"]["providers"]["gateway"].clone();
    let edited = home.text("settings.yaml").replace("gateway.example", "edited.example");
    home.save("settings.yaml", &edited);
    provider["apiKeyEnv"] = "KEY".into();
    ask(&host, "settings.set", json!({"path": ["providers", "gateway"], "value": provider})).await;
    assert_eq!(home.text("settings.yaml"), format!("{edited}    apiKeyEnv: KEY\n"));
}

#[tokio::test]
async fn a_save_that_would_lose_or_break_something_is_refused() {
    for (before, path, expected) in [
        ("defaultModel: [half", "defaultPreset", "not valid YAML"),
        (CLEAN, "defaultPermission", "`defaultPermission` was not saved"),
        ("defaultPreset: &same code\nother: *same\n", "defaultPreset", "Make it in the file itself."),
    ] {
        let home = Home::new();
        let host = home.save("settings.yaml", before).boot(Profile::Headless).await;
        assert_says(&refusal(&host, "settings.set", json!({"path": [path], "value": "x"})).await, expected);
        assert_eq!(home.text("settings.yaml"), before);
    }
}

#[tokio::test]
async fn hosts_that_share_a_home_lose_none_of_each_others_saves() {
    let home = Home::new();
    let files =
        [home.boot(Profile::Headless).await, home.boot(Profile::Headless).await].map(|host| host.ctx().get(SETTINGS).unwrap());
    std::thread::scope(|threads| {
        for (writer, file) in files.iter().enumerate() {
            threads.spawn(move || (0..10).for_each(|n| file.set(&[&format!("k{writer}{n}")], Some(n.into())).unwrap()));
        }
    });
    assert_eq!(home.text("settings.yaml").lines().count(), 20);
}

#[cfg(unix)]
#[tokio::test]
async fn edits_arrive_however_they_are_saved_and_a_half_saved_file_keeps_the_last_good_state() {
    let home = Home::new();
    let host = home.boot(Profile::Desktop).await;
    let (file, dotfile) = (home.path("settings.yaml"), home.0.path().join("dotfiles/weft.yaml"));
    let text = |model: &str| format!("defaultModel: {model}\n");
    let by_rename = |path: &Path, model: &str| {
        save(&path.with_extension("tmp"), text(model));
        fs::rename(path.with_extension("tmp"), path).unwrap();
    };
    let arrives = async |model: &str, is_broken: bool, change: &dyn Fn()| {
        let fits = |state: &Value| state["settings"]["defaultModel"] == model && state["error"].is_string() == is_broken;
        shows(&host, change, "settings", "settings.get", fits).await;
    };
    arrives("a/new-home", false, &|| save(&file, text("a/new-home"))).await;
    arrives("a/renamed", false, &|| by_rename(&file, "a/renamed")).await;
    arrives("a/renamed", true, &|| by_rename(&file, "[half")).await;
    arrives("a/recreated", false, &|| {
        fs::remove_dir_all(home.path("")).unwrap();
        save(&file, text("a/recreated"));
    })
    .await;
    arrives("a/again", false, &|| save(&file, text("a/again"))).await;
    arrives("a/linked", false, &|| {
        save(&dotfile, text("a/linked"));
        fs::remove_file(&file).unwrap();
        std::os::unix::fs::symlink(&dotfile, &file).unwrap();
    })
    .await;
    arrives("a/behind-the-link", false, &|| by_rename(&dotfile, "a/behind-the-link")).await;

    ask(&host, "settings.set", json!({"path": ["defaultModel"], "value": "a/saved"})).await;
    assert!(file.is_symlink());
    assert_eq!(fs::read_to_string(dotfile).unwrap(), text("a/saved"));
    host.shutdown().await;
}

fn random_value(random: &mut fastrand::Rng, depth: u8) -> Value {
    const TEXTS: [&str; 12] =
        ["", "a: b", "- x", "# no", "x #y", "中文", "two\nlines\n", " lead\nx", "null", "12", "it's \"so\"", "end\n\n"];
    match random.u8(0..if depth == 0 { 3 } else { 6 }) {
        0 => random.i32(-5..500).into(),
        1 | 2 => TEXTS[random.usize(..TEXTS.len())].into(),
        3 => (0..random.u8(0..3)).map(|_| random_value(random, depth - 1)).collect(),
        _ => (0..random.u8(0..3)).map(|_| (["a", "b", "id"][random.usize(..3)], random_value(random, depth - 1))).collect(),
    }
}

#[tokio::test]
async fn any_run_of_saves_is_accepted_and_keeps_the_comments_outside_it() {
    let home = Home::new();
    let file = home.boot(Profile::Headless).await.ctx().get(SETTINGS).unwrap();
    let (head, tail) = ("# head\nfirst: 1  # one\n\n", "\n# about last\nlast: [2]  # two\n");
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        home.save("settings.yaml", format!("{head}a:\n    b:  # inner\n      - id: 1\n        a: x\n{tail}"));
        for _ in 0..10 {
            let path: Vec<_> = ["a"].into_iter().chain((0..random.u8(0..3)).map(|_| ["a", "b"][random.usize(..2)])).collect();
            let (before, value) = (home.text("settings.yaml"), random_value(&mut random, 3));
            file.set(&path, Some(value.clone())).unwrap_or_else(|error| panic!("{path:?} = {value}: {error}\n{before}"));
            let after = home.text("settings.yaml");
            assert!(after.starts_with(head) && after.ends_with(tail), "{after}");
        }
    }
}

#[tokio::test]
async fn a_list_of_inputs_turns_images_on_and_a_save_can_turn_them_off() {
    let home = Home::new();
    let text = format!("{CLEAN}    models:\n      - id: m\n        input: [text, image]\n");
    let host = home.save("settings.yaml", text).boot(Profile::Headless).await;
    let models = async || ask(&host, "settings.get", json!({})).await["settings"]["providers"]["gateway"]["models"].clone();
    assert_eq!(models().await, json!([{"id": "m", "images": true}]));
    ask(&host, "settings.set", json!({"path": ["providers", "gateway", "models"], "value": [{"id": "m"}]})).await;
    assert_eq!(models().await, json!([{"id": "m"}]));
}

#[tokio::test]
async fn commands_that_need_the_settings_fail_once_on_a_broken_file() {
    let scratch = weft_tests::Scratch::new();
    scratch.write_home("settings.yaml", format!("{CLEAN}    apiKey: sk-by-hand\n"));
    for command in [&["providers", "list", "--json"][..], &["run", "Go."]] {
        let ran = scratch.weft(command).await;
        assert_eq!((ran.code, &*ran.stdout, ran.stderr.matches("settings.yaml:7").count()), (Some(1), "", 1));
        assert!(!ran.stderr.contains("sk-by-hand"));
    }
    assert_eq!(scratch.weft(&["sessions", "list", "--json"]).await.ok().trim(), "[]");
}

#[tokio::test]
async fn a_key_pasted_in_place_of_its_variable_is_not_listed() {
    let scratch = weft_tests::Scratch::new();
    scratch.write_home("settings.yaml", format!("{CLEAN}    apiKeyEnv: sk-pasted-0123456789\n"));
    for command in [&["providers", "list", "--json"][..], &["providers", "list"]] {
        let listed = scratch.weft(command).await.ok();
        assert!(listed.contains("gateway") && !listed.contains("sk-pasted"), "{listed}");
    }
}
