//! Rewind where there are many files.

use serde_json::json;
use weft_tests::{Scratch, assert_says, bash, say};

use super::rewind::{after_turns, picture, rewind, sh};

fn fill(scratch: &Scratch, folder: &str, files: usize) {
    let first = scratch.write(format!("{folder}/0"), "");
    (1..files).for_each(|name| std::fs::hard_link(&first, first.with_file_name(name.to_string())).unwrap());
}

/// In a workspace this large only the folders that are noticed to change are listed again.
#[tokio::test]
async fn nothing_that_random_commands_do_to_a_large_workspace_is_missed() {
    let commands = [
        "echo $RANDOM >>@/0",
        "echo $RANDOM >@/deep/$RANDOM",
        "chmod 7$((RANDOM % 8))0 @ @/1",
        "rm -r @",
        "rm -r @; mkdir -p @/deep; echo anew >@/deep/0",
        "mv @ moved$RANDOM; mv ^ @",
        "mv @/deep ^/deeper",
        "ln -f @/2 ^/linked; echo $RANDOM >>^/linked",
        "echo $RANDOM >>@/linked",
        "rm -r @; ln -s ^ @",
        "cp -r @/deep ^/",
        r#"python3 -c "import mmap; file = open('@/3', 'r+b'); mmap.mmap(file.fileno(), 0)[:1] = b'x'""#,
        "true",
    ];
    for seed in 0..4 {
        let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(seed));
        for number in 0..600 {
            scratch.write(format!("f{}/{}{}", number / 30, ["", "deep/"][number % 2], number % 30 / 2), number.to_string());
        }
        let mut place = |text: &&str| {
            let [one, other] = [(); 2].map(|()| format!("f{}", random.usize(..20)));
            // The pause lets a folder's listing become one that is kept.
            format!("{}; sleep 0.03", text.replace('@', &one).replace('^', &other))
        };
        let mut script: Vec<String> = commands.iter().chain(&commands).map(&mut place).collect();
        random.shuffle(&mut script);
        let turns = script.chunks(2).flat_map(|pair| [bash(&pair[0]), bash(&pair[1]), say("done")]);
        let _provider = scratch.script(turns).await;
        let (chat, mut pictures) = (scratch.chat("standard").await, Vec::new());
        for _ in &commands {
            pictures.push(picture(&scratch.workspace));
            chat.turn("Go.").await;
        }
        for (index, before) in pictures.iter().enumerate().rev() {
            rewind(&chat, index as u32 + 1, &[]).await;
            assert!(picture(&scratch.workspace) == *before, "seed {seed}: {:?}", &script[2 * index..][..2]);
        }
    }
}

#[tokio::test]
async fn a_huge_folder_is_left_out_and_the_rest_is_covered() {
    let scratch = Scratch::new();
    fill(&scratch, "huge", 50_001);
    scratch.write("small/work", "hours");
    let (chat, _provider) = after_turns(&scratch, [bash("rm small/work")]).await;
    assert_eq!(chat.call("rewind.preview", json!({ "turn": 1 })).await["notCovered"], json!(["huge/"]));
    assert_eq!(rewind(&chat, 1, &[]).await, ["restore small/work"]);
}

#[tokio::test]
async fn past_a_workspaces_size_the_deepest_files_are_left_out() {
    let scratch = Scratch::new();
    sh(&scratch, "mkdir -p a/b; echo hours >work; truncate -s 8M a/{1..63} a/b/deepest");
    let (chat, _provider) = after_turns(&scratch, [bash("true"), bash("true"), bash("rm work")]).await;
    assert_says(&chat.call("rewind.preview", json!({ "turn": 1 })).await["notCovered"].to_string(), "a/b/deepest");
    assert_eq!(rewind(&chat, 1, &[]).await, ["restore work"]);
}

#[tokio::test]
#[ignore = "long; `make bench` runs it"]
async fn past_a_hundred_thousand_entries_the_deepest_folder_is_left_out() {
    let scratch = Scratch::new();
    ["a", "b", "b/c"].into_iter().for_each(|folder| fill(&scratch, folder, 34_000));
    scratch.write("work", "hours");
    // Each command waits only so long for new files to be read, and a busy machine needs several.
    let (chat, _provider) = after_turns(&scratch, ["true"; 8].into_iter().chain(["rm work b/c/1"]).map(bash)).await;
    assert_eq!(chat.call("rewind.preview", json!({ "turn": 1 })).await["notCovered"][0], "b/c/");
    assert_eq!(rewind(&chat, 1, &[]).await, ["restore work"]);
}

#[tokio::test]
async fn lines_are_counted_in_the_first_two_thousand_changed_files() {
    let scratch = Scratch::new();
    let (chat, _provider) = after_turns(&scratch, [bash("for name in {1..2001}; do echo a >$name; done")]).await;
    let changes = chat.call("changes.list", json!({})).await;
    let files = changes.as_array().unwrap();
    assert_eq!((files.len(), files.iter().filter(|file| file["added"] == 1).count()), (2001, 2000));
}
