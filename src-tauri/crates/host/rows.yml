# The host's rows. They unload from the last to the first, so list a provider above the rows that use it.
#
# Beyond the grammar of presets, a row may have:
#   required: why it cannot be switched off. A change to it waits until no session is open.
#   later:    true if a change to it waits until no session is open. Any other row changes live.
#   profile:  desktop or headless, if it belongs to only one.

- id: watch
  name: watch
  profile: desktop
  required: settings and presets are reloaded through it

- id: watch
  name: watch-none
  profile: headless
  required: settings and presets are reloaded through it

- id: settings
  name: settings
  required: it holds the providers and the defaults

- id: presets
  name: presets
  required: every session runs in a preset

- id: preset-manager
  name: preset-manager

- id: store
  name: store
  required: it keeps the log of every session

- id: secrets
  name: secrets
  required: it keeps keys out of logs and commands

- id: http
  name: http
  required: all requests go through it

- id: llm
  name: llm
  required: it talks to the providers

- id: llm-openai-completions
  name: llm-openai-completions

- id: llm-deepseek
  name: llm-deepseek

- id: llm-openai-responses
  name: llm-openai-responses

- id: llm-anthropic-messages
  name: llm-anthropic-messages

- id: llm-lessons
  name: llm-lessons

- id: images
  name: images

- id: web-search
  name: web-search
  later: true

- id: sandbox
  name: sandbox
  required: it confines commands and file tools

- id: files
  name: files
  later: true

- id: approval
  name: approval
  required: without it, nothing could be asked of you

- id: tool-pipeline
  name: tool-pipeline
  required: every tool call is checked and logged by it

- id: mcp-servers
  name: mcp-servers
  later: true

- id: acp-agents
  name: acp-agents
  config:
    agents:
      codex: { command: codex-acp }
      claude-code: { command: claude-agent-acp }

- id: agent-loop
  name: agent-loop
  required: it runs the turns

- id: agents
  name: agents
  required: it opens and runs the sessions

- id: subagents
  name: subagents
  later: true

- id: scheduler
  name: scheduler
  later: true

- id: context-meter
  name: context-meter

- id: repeat-tool-reminder
  name: repeat-tool-reminder

- id: session-title
  name: session-title

- id: scripts
  name: scripts
  later: true

- id: installed-plugins
  name: installed-plugins
  later: true

- id: history
  name: history

- id: import-dsh
  name: import-dsh

- id: rewind
  name: rewind
  later: true

- id: shell
  name: shell
  later: true

- id: terminals
  name: terminals
  later: true
  disabled: !!js process.platform === 'win32'

- id: trajectory
  name: trajectory
