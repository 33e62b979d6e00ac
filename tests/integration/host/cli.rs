use weft_tests::{Scratch, say};

use super::*;

const ROWS: &str = "presets/mine/agent.cordis.yml";

/// Row names, groups, expressions and config keys as DeepSeek Harness's presets have them.
const HARNESS_MINIMAL: &str = "
- id: persona
  name: '@deepseek-ai/dsh-persona'
  config: { text: 'Work in {{cwd}} as {{model}}.', complete: true, includeRuntimeContext: false }
- id: terminals
  name: cordis:group
  group: true
  isolate: { terminals: true }
  config:
    - { id: terminal, name: '@deepseek-ai/dsh-terminal' }
    - { id: terminal-bash, name: '@deepseek-ai/dsh-terminal-bash' }
    - id: bash
      name: '@deepseek-ai/dsh-tool-bash-persistent'
      disabled: !!js process.platform === 'win32'
      config: { timeoutMs: 300000, description: Runs a command. }
    - id: pwsh
      name: '@deepseek-ai/dsh-tool-pwsh-persistent'
      disabled: !!js process.platform !== 'win32'
- id: fs
  name: cordis:group
  group: true
  isolate: { fs: true }
  config:
    - id: fs-local
      name: '@deepseek-ai/dsh-fs-local'
      config:
        cwd: !!js process.env.DSH_CWD ?? process.cwd()
    - { id: editor, name: '@deepseek-ai/dsh-tool-str-replace-editor', config: { maxOutputChars: 16000 } }
";

const HARNESS_STANDARD: &str = "
- { id: instructions, name: '@deepseek-ai/dsh-agent-instructions', config: { maxBytes: 65536 } }
- { id: skills, name: '@deepseek-ai/dsh-skill-filesystem', config: { customSkillDirs: [], includeDefaultRoots: true, watch: true } }
- { id: skill, name: '@deepseek-ai/dsh-tool-skill', config: { catalogDescriptionMaxLength: 500 } }
- { id: goal, name: '@deepseek-ai/dsh-tool-goal', config: { blockedAfterConsecutiveRounds: 3 } }
- { id: plan, name: '@deepseek-ai/dsh-plan-mode', config: { section: Plan first. } }
- { id: compaction, name: '@deepseek-ai/dsh-compaction-basic', config: { thresholdRatio: 0.8, retainRatio: 0.16, maxTokens: 8192, compactionRetries: 1, maxOverflowRetries: 1, modelPolicies: [{ model: m, retainTokens: 9000 }] } }
- { id: compact, name: '@deepseek-ai/dsh-command-compact' }
- { id: pruner, name: '@deepseek-ai/dsh-compaction-tool-result-pruner', config: { thresholdChars: 8192, headChars: 4096, tailChars: 1024 } }
- { id: subagent, name: '@deepseek-ai/dsh-tool-subagent', config: { provider: spawn, toolName: subagent, backgroundMode: continuable, maxDepth: 2 } }
- { id: fork, name: '@deepseek-ai/dsh-tool-subagent', config: { provider: fork, toolName: fork, backgroundMode: one-shot, maxDepth: provider-managed } }
- { id: ralph, name: '@deepseek-ai/dsh-tool-ralph', config: { subagentProvider: spawn, maxRounds: 64 } }
- { id: worker, name: '@deepseek-ai/dsh-workflow-worker-thread', config: { provider: spawn } }
- { id: workflow, name: '@deepseek-ai/dsh-tool-workflow' }
- { id: presentation, name: '@deepseek-ai/dsh-agent-tool-presentation', config: { mode: both } }
- { id: cordis, name: '@deepseek-ai/dsh-tool-cordis' }
- { id: todo, name: '@deepseek-ai/dsh-tool-todo', config: { allowParallelInProgress: true } }
- { id: a, name: '@deepseek-ai/dsh-tool-bash', config: { enableRunInBackground: true } }
- { id: b, name: '@deepseek-ai/dsh-tool-fs', config: { readLimit: 2000, readMaxLineLength: 2000, readMaxBytes: 51200 } }
- { id: c, name: '@deepseek-ai/dsh-tool-fs-search', config: { sampleOverCapGlobResults: false, globMaxResults: 100, grepMaxMatches: 250 } }
- { id: d, name: '@deepseek-ai/dsh-tool-jobs', config: { waitTimeoutMs: 30000, maxWaitTimeoutMs: 600000, completionDelivery: quiet } }
- { id: web, name: '@deepseek-ai/dsh-tool-web', config: { fetch: false, searchTimeoutMs: 60000 } }
";

#[tokio::test]
async fn presets_written_for_deepseek_harness_run_unchanged() {
    let scratch = Scratch::new();
    for (rows, expected) in [(HARNESS_MINIMAL, ["bash", "str_replace_editor"]), (HARNESS_STANDARD, ["bash", "job_list"])] {
        scratch.write_home(ROWS, rows);
        let request = scratch.run(&["--preset", "mine"], [say("Done.")]).await.last();
        assert!(expected.iter().all(|tool| request.tools().contains(tool)), "{:?}", request.tools());
    }
}

#[tokio::test]
async fn a_session_keeps_its_preset_after_that_is_deleted() {
    let scratch = Scratch::new();
    scratch.write_home(ROWS, "- {id: search, name: tool-fs-search}");
    scratch.weft(&["presets", "default", "mine"]).await.ok();
    scratch.weft(&["presets", "delete", "mine"]).await.ok();
    assert_says(&scratch.weft(&["presets", "list"]).await.ok(), "* standard");
    assert!(!scratch.home.join(ROWS).exists());

    scratch.write_home(ROWS, "- {id: search, name: tool-fs-search}");
    scratch.run(&["--preset", "mine"], [say("One.")]).await;
    fs::remove_dir_all(scratch.home.join("presets")).unwrap();
    assert_eq!(scratch.run(&["--continue"], [say("Two.")]).await.last().tools(), ["glob", "grep"]);
    assert_says(&scratch.weft(&["run", "Hello", "--preset", "mine"]).await.failed(), "There is no preset `mine`.");
}

#[tokio::test]
async fn presets_are_copied_checked_and_shared_in_a_terminal() {
    let scratch = Scratch::new();
    assert_says(&scratch.weft(&["presets", "copy", "minimal", "mine", "--name", "Mine"]).await.ok(), "presets/mine");
    scratch.weft(&["presets", "check", "mine"]).await.ok();
    scratch.weft(&["presets", "export", "mine", "out.json"]).await.ok();
    let unasked = scratch.weft(&["presets", "import", "out.json", "--id", "theirs"]).await;
    assert_says(&unasked.stdout, "loads the built-ins: persona");
    assert_says(&unasked.failed(), "Pass --yes");
    scratch.weft(&["presets", "import", "out.json", "--id", "theirs", "--yes"]).await.ok();
    assert_eq!(scratch.weft(&["presets", "show", "theirs"]).await.ok(), scratch.weft(&["presets", "show", "minimal"]).await.ok());

    scratch.write_home(ROWS, "- id: shell\n  name: tool-bsah\n- id: files\n  name: tool-sf\n");
    let report = scratch.weft(&["presets", "check", "mine"]).await.failed();
    assert_says(&report, "agent.cordis.yml:2: row `shell`: there is no plugin `tool-bsah`. Did you mean `tool-bash`?");
    assert_says(&report, "agent.cordis.yml:4: row `files`");
    assert_says(&scratch.weft(&["presets", "list"]).await.ok(), "BROKEN");
}

#[tokio::test]
async fn the_dump_shows_the_patched_rows_and_is_itself_a_valid_patch() {
    let scratch = Scratch::new();
    scratch.write_home("cordis.patch.yml", "- id: trajectory\n  disabled: true\n");
    let dump = scratch.weft(&["config", "dump"]).await.ok();
    assert_says(&dump, "# replaceable live\n- id: trajectory\n  name: trajectory\n  disabled: true\n");
    assert_says(&dump, "# required: it runs the turns\n- id: agent-loop\n");
    assert_says(&scratch.weft(&["config", "dump", "--desktop"]).await.ok(), "- id: watch\n  name: watch\n");
    scratch.write_home("cordis.patch.yml", &dump);
    assert_eq!(scratch.weft(&["config", "dump"]).await.ok(), dump);
}

#[tokio::test]
async fn the_diagnostic_log_starts_at_the_first_warning_and_is_rotated() {
    let scratch = Scratch::new();
    scratch.weft(&["config", "dump", "--desktop"]).await.ok();
    assert!(!scratch.home.join("logs").exists());
    scratch.write_home("cordis.patch.yml", "- id: store\n  config: [a-secret\n");
    scratch.write_home("logs/weft.log", "x".repeat(1 << 20));
    scratch.weft(&["config", "dump", "--desktop"]).await.failed();
    let log = scratch.read(scratch.home.join("logs/weft.log"));
    assert!(log.lines().count() == 1 && log.contains("WARN") && !log.contains("a-secret"), "{log}");
    assert_eq!(scratch.read(scratch.home.join("logs/weft.log.1")).len(), 1 << 20);
}
