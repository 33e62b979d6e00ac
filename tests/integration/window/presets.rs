use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::json;
use weft_tests::window::Window;
use weft_tests::{Provider, Scratch, patiently};

const ROWS: &str = ".weft/presets/reviewer/agent.cordis.yml";

struct Scene {
    window: Window,
    scratch: Scratch,
    _provider: Provider,
}

impl Scene {
    async fn open() -> Self {
        let scratch = Scratch::new();
        let provider = scratch.script([]).await;
        let mut variables = scratch.variables();
        variables.push(("PATH".into(), format!("{}/bin:{}", scratch.user.display(), std::env::var("PATH").unwrap()).into()));
        Self { window: Window::launch(variables, Some(&scratch.workspace), false).await, scratch, _provider: provider }
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.scratch.user.join(relative)
    }

    fn save(&self, relative: &str, text: &str) {
        self.scratch.write(self.path(relative), text);
    }

    fn set_file_manager(&self, script: &str) {
        self.save("bin/xdg-open", &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.path("bin/xdg-open"), fs::Permissions::from_mode(0o755)).unwrap();
    }

    async fn holds(&self, relative: &str, expected: &str) {
        let read = || fs::read_to_string(self.path(relative)).unwrap_or_default();
        let found = patiently(async || read().contains(expected).then_some(())).await;
        assert!(found.is_some(), "{relative} lacks {expected:?}:\n{}", read());
    }

    async fn manage(&self) {
        self.window.choose("Preset", "Manage presets").await;
        self.window.see("Built-in").await;
    }
}

#[tokio::test]
async fn a_preset_is_copied_and_changed_without_yaml_and_its_folder_opens() {
    let scene = Scene::open().await;
    let window = &scene.window;
    scene.manage().await;
    window.review("presets-empty").await;
    window.click("button", "Copy Standard").await;
    window.fill("Id", "My Reviewer").await;
    window.see("Use lowercase letters").await;
    window.fill("Id", "reviewer").await;
    window.fill("Display name", "Backend reviewer").await;
    window.review("presets-copy").await;
    window.press("Enter").await;
    window.find("heading", "Backend reviewer").await;

    window.click("switch", "Use tool-fs-search").await;
    scene.holds(ROWS, "name: tool-fs-search\n  disabled: true\n").await;
    window.review("presets-rows").await;
    window.click("button", "Settings of persona").await;
    window.fill("text", "You review backend code.").await;
    window.review("presets-form").await;
    window.click("button", "Save").await;
    scene.holds(ROWS, "text: You review backend code.").await;
    window.click("button", "Add a row").await;
    window.fill("Search plugins", "str-replace").await;
    window.review("presets-add").await;
    window.press("Enter").await;
    scene.holds(ROWS, "name: tool-str-replace-editor").await;

    window.click("tab", "Preview").await;
    window.see("You review backend code.").await;
    window.find("button", "str_replace_editor").await;
    assert_eq!(
        window.eval("return [...document.querySelectorAll('.disclosure-title')].some(e => e.innerText === 'grep')").await,
        false
    );
    window.review("presets-preview").await;
    window.click("tab", "Changes").await;
    window.see("disabled: true").await;
    window.review("presets-changes").await;

    scene.set_file_manager(r#"printf %s "$1" > "$HOME/opened""#);
    window.click("button", "Open folder").await;
    scene.holds("opened", "/.weft/presets/reviewer").await;
    scene.set_file_manager("exit 3");
    window.click("button", "Open folder").await;
    window.see(scene.path(".weft/presets/reviewer").to_str().unwrap()).await;
    window.press("Escape").await;

    window.choose("Actions for Backend reviewer", "Make default").await;
    scene.holds(".weft/settings.yaml", "defaultPreset: reviewer").await;
    window.choose("Actions for Backend reviewer", "Move to trash").await;
    window.click("button", "Move to trash").await;
    window.see("No presets of your own yet").await;
    scene.holds(".local/share/Trash/files/reviewer/preset.yml", "Backend reviewer").await;
    assert_eq!(window.call("presets.list", json!({})).await[0]["isDefault"], true);
}

#[tokio::test]
async fn an_outside_edit_reaches_an_open_picker_and_a_broken_preset_is_mended_and_shared() {
    let scene = Scene::open().await;
    let window = &scene.window;
    window.click("button", "Preset").await;
    window.find("menuitem", "Minimal").await;
    scene.save(ROWS, "- id: files\n  name: tool-fs\n");
    scene.save(".weft/presets/reviewer/preset.yml", "name: From my editor\n");
    window.find("menuitem", "From my editor").await;
    window.press("Escape").await;

    scene.manage().await;
    scene.save(ROWS, "- id: files\n  name: tool-sf\n");
    window.see("agent.cordis.yml, line 2: row files: there is no plugin tool-sf. Did you mean tool-fs?").await;
    window.review("presets-list").await;
    window.click("button", "From my editor").await;
    window.click("button", "Show in YAML").await;
    window.until("document.querySelector('.cm-lint-marker-error') !== null").await;
    window.review("presets-yaml").await;
    window.click("textbox", "agent.cordis.yml").await;
    window.press("Control+End").await;
    for key in ["Backspace", "Backspace", "Backspace", "f", "s"] {
        window.press(key).await;
    }
    window.see("No problems").await;
    scene.save(ROWS, "[]\n");
    window.see("changed elsewhere").await;
    window.click("button", "Overwrite it").await;
    scene.holds(ROWS, "name: tool-fs").await;
    window.see_no("Unsaved").await;

    let file = scene.path("reviewer.json");
    scene.save(".weft/presets/reviewer/skills/review/SKILL.md", "---\nname: review\ndescription: Review\n---\n");
    window.choose("Actions for From my editor", "Export").await;
    window.pick_path("^Export$", &file).await;
    window.see("Exported to").await;
    window.click("button", "Back").await;
    window.click("button", "Import").await;
    window.pick_path("^Import$", &file).await;
    window.see("skills/review/SKILL.md").await;
    window.see("exists already").await;
    window.fill("Id", "shared").await;
    window.review("presets-import").await;
    window.click("button", "Import").await;
    scene.holds(".weft/presets/shared/agent.cordis.yml", "name: tool-fs").await;
}
