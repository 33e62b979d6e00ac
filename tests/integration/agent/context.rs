//! Instructions and skills.

use serde_json::json;
use weft_tests::{Scratch, assert_says, call, say};

use super::notices;

fn skill(name: &str, description: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\n---\nBody of {description}: $ARGUMENTS\n")
}

#[tokio::test]
async fn instructions_come_from_the_home_and_the_root_down_each_once() {
    let scratch = Scratch::new();
    scratch.write(scratch.root.join(".git/HEAD"), "");
    scratch.write_home("AGENTS.md", "rule-home");
    scratch.write(scratch.root.join("claude.md"), "\u{feff}rule-root\r\nmore\r\n");
    scratch.write("AGENTS.md", "rule-here\n");
    scratch.write("CLAUDE.md", "rule-here\r\n");
    scratch.write("AGENTS.local.md", "rule-local");
    let said = scratch.run(&[], []).await.last().texts("user").join("\n");
    let rules: Vec<&str> = said.lines().filter(|line| line.starts_with("rule-")).collect();
    assert_eq!(rules, ["rule-home", "rule-root", "rule-here", "rule-local"]);
    assert!(!said.contains('\r'));
}

#[tokio::test]
async fn deeper_instructions_arrive_with_their_folder_and_follow_the_disk_after_a_reopening() {
    let scratch = Scratch::new();
    for folder in ["api", "web", "node_modules"] {
        scratch.write(format!("{folder}/AGENTS.md"), format!("rule-{folder}"));
        scratch.write(format!("{folder}/src/a.txt"), "a");
    }
    let read = |folder: &str| call("read", json!({ "file_path": format!("{folder}/src/a.txt") }));
    let steps = scratch.run(&[], [read("api"), read("api"), read("node_modules")]).await.steps();
    let count = |step: usize| steps[step].texts("user").join("").matches("rule-").count();
    assert_eq!([count(0), count(1), count(3)], [0, 1, 1]);
    assert_eq!(scratch.run(&["--continue"], []).await.last().texts("user").join("").matches("rule-").count(), 1);
    scratch.write("api/AGENTS.md", "rule-changed");
    let resumed = scratch.run(&["--continue"], []).await.last();
    assert!(resumed.holds("rule-changed") && resumed.messages().starts_with(steps[3].messages()));
}

#[tokio::test]
async fn instructions_past_the_limit_are_cut_broadest_first_and_the_user_is_told() {
    let scratch = Scratch::new();
    scratch.write_home("AGENTS.md", "中".repeat(30_000));
    scratch.write("AGENTS.md", "rule-here");
    let (provider, chat) = (scratch.script([]).await, scratch.chat("standard").await);
    chat.turn("One.").await;
    chat.turn("Two.").await;
    assert_eq!(provider.last().texts("user").join("").matches('中').count(), (65_536 - 9) / 3);
    assert!(provider.last().holds("rule-here"));
    assert_eq!(notices(&chat).await.matches("was cut short").count(), 1);
}

#[cfg(unix)]
#[tokio::test]
async fn links_to_what_the_policy_hides_are_not_read() {
    let scratch = Scratch::new();
    let secret = scratch.write(scratch.user.join(".ssh/SKILL.md"), skill("key", "secret-17"));
    scratch.write(".agents/skills/file/other", "");
    for (target, link) in
        [(&*secret, "AGENTS.md"), (&secret, ".agents/skills/file/SKILL.md"), (secret.parent().unwrap(), ".agents/skills/key")]
    {
        std::os::unix::fs::symlink(target, scratch.workspace.join(link)).unwrap();
    }
    assert!(!scratch.run(&[], [call("skill", json!({ "name": "key" }))]).await.last().holds("secret-17"));
}

#[tokio::test]
async fn skills_are_read_as_people_write_them() {
    let scratch = Scratch::new();
    let files = [
        (".weft/skills/a/SKILL.md", "\u{feff}\r\n---\r\nName: A\r\ndescription: first\r\n--- \r\nbody", "- a: first"),
        (".agents/skills/b/skill.md", "---\ndescription: Use when: asked\n  twice\n---\nbody", "- b: Use when: asked twice"),
        (".claude/skills/c.md", "---\ndescription: >\n  folded\n  text\nwhenToUse: Always.\n---\n", "- c: folded text Always."),
        (".dsh/skills/d/SKILL.md", "---\nname: \"Release Notes\"\ndescription: '发布'\n---", "- release-notes: 发布"),
    ];
    files.iter().for_each(|(path, text, _)| drop(scratch.write(path, text)));
    scratch.write_home("skills/a/SKILL.md", skill("a", "shadowed"));
    scratch.write_home("skills/e/SKILL.md", skill("e", "at home"));
    scratch.write(".weft/skills/README.md", "# Skills");
    scratch.write(".weft/skills/broken/SKILL.md", "---\nname: broken\n---\n");
    let provider = scratch.script([call("skill", json!({ "name": "broken" }))]).await;
    let chat = scratch.chat("standard").await;
    chat.turn("Go.").await;
    assert_says(&provider.last().results()[0], "`description`");
    let said = provider.last().texts("user").join("\n");
    let listed: Vec<&str> = said.lines().filter(|line| line.starts_with("- ")).collect();
    assert_eq!(listed, [files[0].2, files[1].2, files[2].2, "- e: at home", files[3].2]);
    let told = notices(&chat).await;
    assert!(told.lines().count() == 1 && told.contains("broken") && told.contains("`description`"), "{told}");
}

#[tokio::test]
async fn a_skill_loads_for_the_model_or_the_user_and_the_list_follows_the_disk() {
    let scratch = Scratch::new();
    let load = |name: &str| call("skill", json!({ "name": name }));
    scratch.write(".weft/skills/ship/SKILL.md", skill("ship", "shipping\ndisable-model-invocation: true"));
    let provider = scratch.script([load("ship"), say("No."), load("tset"), load("test")]).await;
    let chat = scratch.chat("standard").await;
    chat.turn("Go.").await;
    assert!(!provider.last().holds("shipping"));
    scratch.write(".weft/skills/test/SKILL.md", skill("test", "testing"));
    chat.turn("Again.").await;
    let results = provider.last().results();
    assert_says(&results[0], "Only the user");
    assert_says(&results[1], "There are: test.");
    assert_says(&results[2], "Body of testing");
    chat.turn("/ship v2").await;
    let said = provider.last().texts("user");
    assert!(said[said.len() - 2].ends_with("true: v2") && said[said.len() - 1] == "/ship v2", "{said:?}");
}

#[tokio::test]
async fn a_preset_brings_its_own_skills_and_folders() {
    let scratch = Scratch::new();
    scratch.write_home("presets/own/skills/a/SKILL.md", skill("a", "of the preset"));
    scratch.write(scratch.user.join("more/b/SKILL.md"), skill("b", "of the folder"));
    scratch.write(".weft/skills/c/SKILL.md", skill("c", "of the project"));
    let provider = scratch.script([]).await;
    let rows = "- { id: a, name: skill-filesystem, config: { customSkillDirs: ['~/more'], includeDefaultRoots: false } }\n\
                - { id: b, name: tool-skill }";
    super::chat_with(&scratch, rows).await.turn("Go.").await;
    assert_eq!(["of the preset", "of the folder", "of the project"].map(|text| provider.last().holds(text)), [true, true, false]);
}

#[tokio::test]
async fn the_first_request_of_standard_is_under_sixteen_kilobytes() {
    let scratch = Scratch::new();
    let (provider, chat) = (scratch.script([]).await, scratch.chat("standard").await);
    chat.turn("Go.").await;
    assert!(provider.last().raw.len() < 16_000, "{}", provider.last().raw.len());
}

#[tokio::test]
async fn a_file_that_would_be_misread_is_left_out_and_named() {
    let scratch = Scratch::new();
    scratch.write("AGENTS.md", b"\xc5\xe4\xd6\xc3");
    scratch.write("CLAUDE.md", "x".repeat((1 << 20) + 1));
    scratch.write(".weft/skills/a.md", "---\ndescription: d\ndisable-model-invocation: ture\n---\n");
    scratch.write(".weft/skills/b.md", skill(&"b".repeat(65), "d"));
    let (provider, chat) = (scratch.script([]).await, scratch.chat("standard").await);
    chat.turn("Go.").await;
    for expected in ["Save it as UTF-8", "limit of 1048576 bytes", "`ture`. Write true or false", "up to 64 letters"] {
        assert_says(&notices(&chat).await, expected);
    }
    assert!(!provider.last().holds("standing instructions") && !provider.last().holds("skills available"));
}

#[tokio::test]
async fn the_date_is_the_users_own() {
    let scratch = Scratch::new();
    let provider = scratch.script([]).await;
    let mut days = Vec::new();
    for (zone, offset) in [("<+14>-14", "(UTC+14:00)"), ("<-11>11", "(UTC-11:00)")] {
        weft_tests::Ran::finish(scratch.command(&["run", "Go."]).env("TZ", zone).spawn().unwrap()).await.ok();
        let said = provider.last().texts("user").concat();
        days.push(said.lines().find_map(|line| line.strip_prefix("Date: ")?.strip_suffix(offset)).expect(&said).to_owned());
    }
    assert_ne!(days[0], days[1]);
}
