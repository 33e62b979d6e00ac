- id: persona
  name: persona
  config:
    text: You are a helpful software engineer assistant.
    complete: true
    includeRuntimeContext: false

- id: tool-bash-persistent
  name: tool-bash-persistent
  disabled: !!js process.platform === 'win32'

- id: tool-pwsh
  name: tool-pwsh
  disabled: !!js process.platform !== 'win32'

- id: tool-str-replace-editor
  name: tool-str-replace-editor
