# `native` offers each tool, `code` offers only run_code, and `both` offers them all.
- id: presentation
  name: agent-tool-presentation
  config:
    mode: code
