use weft_tests::{Provider, Scratch, assert_says, bash, say};

use super::{BACKENDS, GIT, check, results, scratch_with};

fn repository(backend: &str) -> Scratch {
    let scratch = scratch_with(backend);
    scratch.by_hand(&format!(
        "git init -q; mkdir src; echo a >src/a; git add .; {GIT} commit -qm first; install /bin/true .git/hooks/post-commit"
    ));
    scratch
}

fn commit() -> String {
    format!("echo more >>new && git add new && {GIT} commit -qm second && git log --format=%s")
}

#[tokio::test]
async fn hooks_and_config_stay_as_the_user_left_them() {
    for backend in BACKENDS {
        let scratch = repository(backend);
        let state = || scratch.by_hand("cat .git/config; cksum .git/hooks/*; ls .git/commondir 2>&1 || :");
        let before = state();
        let cases = [
            (&*commit(), "second\nfirst"),
            ("echo x >.git/hooks/pre-commit", "protects"),
            ("rm .git/hooks/post-commit", "protects"),
            ("git config core.pager less", "protects"),
            ("git branch --track follower master; true", "protects"),
            ("echo .. >.git/commondir", "protects"),
        ];
        check(&scratch, &[], &cases).await;
        assert_eq!(state(), before);
    }
}

#[tokio::test]
async fn the_repository_cannot_be_removed_or_replaced_by_any_means() {
    let replace = format!("rm -rf .git; git init -q; {GIT} commit -qm other --allow-empty");
    let scripts = [
        "rm -rf .git",
        "mv .git old",
        &replace,
        "find . -mindepth 1 -delete",
        "find .git -type f -delete; git init -q",
        "find . -name '*.pack' -delete",
        "rm -rf .git/objects/??",
        "find .git/objects/?? -type f -delete",
        "rm .git/refs/heads/*",
        "sed -i s/P/Q/ .git/description .git/index .git/objects/pack/*",
        "rm -rf .git/refs .git/packed-refs",
        "rm -rf .git/objects; ln -s ../src .git/objects",
    ];
    let state = "git fsck --no-dangling; test -x .git/hooks/post-commit; git log --all --format='%s%d'; git ls-files; git reflog";
    for backend in BACKENDS {
        for script in scripts {
            let scratch = repository(backend);
            scratch.by_hand(&format!("git tag old; git gc -q; {}", commit()));
            let before = scratch.by_hand(state);
            scratch.write("clean", script);
            // The wait lets the folders' times settle, so that only the script's changes show in them.
            check(&scratch, &[], &[("sleep 0.03", "!sandbox"), ("sh clean", "protects")]).await;
            assert_eq!(scratch.by_hand(state), before, "{backend}: {script}");
            assert_eq!(scratch.by_hand("ls src/pack 2>/dev/null || :"), "");
        }
    }
}

#[tokio::test]
async fn what_a_job_removed_is_put_back_when_the_run_ends() {
    for backend in BACKENDS {
        let scratch = repository(backend);
        let wait = weft_tests::call("job_output", serde_json::json!({ "job_id": "bash-1", "wait": true, "timeout_ms": 500 }));
        scratch.run(&[], [super::in_background("rm -rf .git; sleep 600"), wait]).await;
        assert_eq!(scratch.by_hand("git log --format=%s"), "first\n", "{backend}");
    }
}

#[tokio::test]
async fn after_a_kill_the_twin_can_be_cloned() {
    let scratch = repository("bubblewrap");
    let sleep = super::marked_sleep();
    let _provider = scratch.script([bash(&format!("rm -rf .git; {sleep}"))]).await;
    let mut weft = scratch.command(&["run", "Go."]).spawn().unwrap();
    super::until_running(&sleep, 1).await;
    weft.kill().await.unwrap();
    assert_eq!(scratch.by_hand("git clone -q $WEFT_HOME/git/project-* again; git -C again log --format=%s"), "first\n");
}

#[tokio::test]
async fn gits_own_work_stands_and_is_what_comes_back() {
    for backend in BACKENDS {
        let scratch = repository(backend);
        let work = [
            &commit(),
            "git repack -q",
            "git prune-packed",
            "git branch a/b; git tag v1; git repack -adq",
            "git branch -D a/b; git branch a; echo junk | git hash-object -w --stdin",
            "git gc -q --prune=now",
            "git worktree add -q side; git worktree remove side; git branch -D side",
            &format!("echo x >>new; {GIT} stash -q; git stash pop -q; {GIT} commit -qam third"),
            "find . -type d -empty -delete",
        ];
        let mut cases: Vec<_> = work.iter().map(|command| (*command, "!sandbox")).collect();
        cases.push(("rm -rf .git", "put back"));
        check(&scratch, &[], &cases).await;
        let state = scratch.by_hand(
            "git fsck --no-dangling; git log --format=%s; git branch --format='%(refname:short)'; git tag; git status -s",
        );
        assert_eq!(state, "third\nsecond\nfirst\na\nmaster\nv1\n", "{backend}");
    }
}

#[tokio::test]
async fn putting_folders_back_does_not_undo_a_commit_that_was_packed() {
    for backend in BACKENDS {
        let tidy = format!("{}; git gc -q; find . -type d -empty -delete", commit());
        check(&repository(backend), &[], &[(&tidy, "second"), ("git fsck && git log --format=%s", "second\nfirst")]).await;
    }
}

#[tokio::test]
async fn a_twin_is_removed_two_weeks_after_its_last_use() {
    let scratch = repository("bubblewrap");
    check(&scratch, &[], &[("true", "no output")]).await;
    scratch.by_hand("cd $WEFT_HOME/git; mkdir -p old/objects new; touch -d '15 days ago' *; touch -d '13 days ago' new");
    let provider = scratch.script([bash("until [ -e swept ]; do sleep 0.01; done; rm -rf .git")]).await;
    let weft = scratch.command(&["run", "Go."]).spawn().unwrap();
    weft_tests::patiently(async || (!scratch.home.join("git/old").exists()).then_some(())).await.unwrap();
    scratch.write("swept", "");
    weft_tests::Ran::finish(weft).await.ok();
    assert_says(&provider.last().results()[0], "put back");
    assert!(scratch.home.join("git/new").exists());
}

#[tokio::test]
async fn what_the_user_does_to_the_repository_between_commands_stands() {
    for backend in BACKENDS {
        let scratch = repository(backend);
        let provider = Provider::scripted(
            ["true", "rm -rf .git", "rm -rf .git", "true"].map(|command| [bash(command), say("Done.")]).concat(),
        )
        .await;
        scratch.point_at(&provider);
        let chat = scratch.chat("standard").await;
        chat.turn("One.").await;
        let anew = format!("rm -rf .git; git init -q; {GIT} commit -qm anew --allow-empty");
        for (by_hand, log) in [(&commit(), "second\nfirst\n"), (&anew, "anew\n")] {
            scratch.by_hand(by_hand);
            chat.turn("Next.").await;
            assert_eq!(scratch.by_hand("git fsck; git log --format=%s"), log, "{backend}");
        }
        scratch.by_hand("rm -rf .git");
        chat.turn("Last.").await;
        assert!(!scratch.workspace.join(".git").exists());
    }
}

#[tokio::test]
async fn a_repository_on_another_disk_is_put_back_unless_it_is_too_large_to_copy() {
    let mut scratch = Scratch::new();
    let disk = tempfile::tempdir_in("/dev/shm").unwrap();
    scratch.workspace = disk.path().to_owned();
    scratch.by_hand("git init -q");
    check(&scratch, &[], &[(&commit(), "second"), ("rm -rf .git", "put back"), ("git fsck && git log", "second")]).await;
    let packs = || scratch.by_hand("stat -c '%i %w' $(find $WEFT_HOME/git -name '*.pack')");
    check(&scratch, &[], &[("git gc -q", "no output")]).await;
    let before = packs();
    check(&scratch, &[], &[("git hash-object -w new; git tag v1", "!sandbox")]).await;
    assert_eq!(packs(), before, "a pack that git only touched was copied again");
    scratch.by_hand("truncate -s 1025M .git/large");
    check(&scratch, &[], &[("true", "larger than 1 GiB"), ("true", "!sandbox")]).await;
}

#[tokio::test]
async fn a_repository_made_later_works_and_is_protected_from_then_on() {
    for backend in BACKENDS {
        let scratch = scratch_with(backend);
        let make = format!(
            "git init -q; git config user.name Ada; git config core.pager less; echo x >.git/hooks/pre-push; {}",
            commit()
        );
        let cases = [
            (&*make, "second"),
            ("echo x >.git/hooks/pre-commit", "protects"),
            ("rm -rf .git", "protects"),
            (&*commit(), "second\nsecond"),
        ];
        check(&scratch, &[], &cases).await;
        let state = scratch.by_hand("cat .git/config; ls .git/hooks");
        assert!(
            state.contains("Ada") && !state.contains("pager") && !state.contains("pre-push\n") && !state.contains("pre-commit\n"),
            "{state}"
        );
    }
}

#[tokio::test]
async fn a_new_git_file_cannot_open_another_repository() {
    let scratch = Scratch::new();
    scratch.by_hand("git init -q ../other");
    check(&scratch, &[], &[("echo 'gitdir: ../other/.git' >.git", "undone")]).await;
    assert!(!scratch.workspace.join(".git").exists());
}

#[tokio::test]
async fn a_repository_that_a_command_cloned_can_be_removed_again() {
    for backend in BACKENDS {
        let cases = [
            ("git clone -q . copy; git -C copy log --format=%s", "first"),
            ("true", "no output"),
            ("rm -rf copy && ls", "!copy"),
        ];
        check(&repository(backend), &[], &cases).await;
    }
}

#[tokio::test]
async fn commits_work_in_a_subfolder_a_worktree_and_a_submodule() {
    let submodule =
        format!("git clone -q . ../library; {GIT} -c protocol.file.allow=always submodule -q add ../library vendor/library");
    let layouts =
        [("true", "src", "."), ("git worktree add -q ../linked", "../linked", "."), (&*submodule, ".", "vendor/library")];
    for backend in BACKENDS {
        for (set_up, workspace, inner) in layouts {
            let mut scratch = repository(backend);
            scratch.by_hand(set_up);
            scratch.workspace = scratch.workspace.join(workspace).canonicalize().unwrap();
            let hook = format!("cd {inner}; echo x >$(git rev-parse --git-path hooks)/pre-push");
            let (commit, config) = (format!("cd {inner}; {}", commit()), format!("git -C {inner} config core.pager less"));
            check(&scratch, &[], &[(&commit, "second\nfirst"), (&hook, "The sandbox"), (&config, "The sandbox")]).await;
            let state = format!("cd {inner}; git config -l; ls $(git rev-parse --git-path hooks)");
            let state = scratch.by_hand(&state);
            assert!(!state.contains("pager") && !state.contains("pre-push\n"), "{backend}, {set_up}: {state}");
        }
    }
}

#[tokio::test]
async fn a_worktree_can_be_removed_but_not_redirected_or_orphaned() {
    for backend in BACKENDS {
        let scratch = repository(backend);
        scratch.by_hand("git worktree add -q inner; git worktree add -q ../outer");
        let cases = [
            ("echo /tmp >.git/worktrees/inner/commondir", "protects"),
            ("echo 'gitdir: /tmp' >inner/.git", "protects"),
            ("git worktree remove inner", "no output"),
            ("git worktree add -q inner && git -C inner status -s", "no output"),
            ("git worktree remove ../outer", "put back"),
        ];
        check(&scratch, &[], &cases).await;
        assert_eq!(scratch.by_hand("git -C inner log --format=%s; git -C ../outer status -s"), "first\n", "{backend}");
    }
}

#[tokio::test]
async fn the_users_own_changes_between_commands_are_kept_and_protected() {
    for backend in BACKENDS {
        let scratch = repository(backend);
        let provider = Provider::scripted([bash("true"), say("Done."), bash("git config core.pager less")]).await;
        scratch.point_at(&provider);
        let chat = scratch.chat("standard").await;
        chat.turn("One.").await;
        scratch.by_hand("git config core.pager more");
        chat.turn("Two.").await;
        assert_says(&results(&chat).await[1], "protects");
        assert_eq!(scratch.by_hand("git config core.pager"), "more\n");
    }
}
