# Each row loads one plugin. Add `disabled: true` to switch a row off.
- id: persona
  name: persona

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

- id: tool-jobs
  name: tool-jobs

- id: tool-terminal
  name: tool-terminal
  disabled: true

- id: tool-workflow
  name: tool-workflow

- id: tool-sessions
  name: tool-sessions
  disabled: true
