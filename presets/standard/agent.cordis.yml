# Each row loads one plugin. Add `disabled: true` to switch a row off.
- id: persona
  name: persona

- id: agent-instructions
  name: agent-instructions

- id: tool-fs
  name: tool-fs

- id: tool-fs-search
  name: tool-fs-search

- id: tool-bash
  name: tool-bash
  disabled: !!js process.platform === 'win32'

- id: tool-pwsh
  name: tool-pwsh
  disabled: !!js process.platform !== 'win32'

- id: tool-web
  name: tool-web

- id: tool-jobs
  name: tool-jobs

- id: tool-terminal
  name: tool-terminal
  disabled: true

- id: skill-filesystem
  name: skill-filesystem

- id: tool-skill
  name: tool-skill

- id: tool-todo
  name: tool-todo

- id: tool-ask-user
  name: tool-ask-user

- id: plan-mode
  name: plan-mode

- id: tool-goal
  name: tool-goal

- id: compaction-basic
  name: compaction-basic

- id: command-compact
  name: command-compact

- id: compaction-tool-result-pruner
  name: compaction-tool-result-pruner

- id: tool-subagent
  name: tool-subagent

- id: tool-subagent-fork
  name: tool-subagent
  config:
    provider: fork
    toolName: subagent_fork

- id: tool-subagent-codex
  name: tool-subagent
  disabled: true
  config:
    provider: codex
    toolName: subagent_codex
    backgroundMode: one-shot

- id: tool-subagent-claude-code
  name: tool-subagent
  disabled: true
  config:
    provider: claude-code
    toolName: subagent_claude_code
    backgroundMode: one-shot

- id: tool-subagent-control
  name: tool-subagent-control

- id: tool-ralph
  name: tool-ralph

- id: tool-workflow
  name: tool-workflow

- id: schedule
  name: schedule
  disabled: true

- id: tool-sessions
  name: tool-sessions
  disabled: true

- id: tool-mcp
  name: tool-mcp

- id: tool-lsp
  name: tool-lsp
  disabled: true
