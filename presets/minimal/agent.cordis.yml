- id: persona
  name: persona
  config:
    text: You are a careful software engineer, working in {{cwd}}.
    complete: true
    includeRuntimeContext: false

- id: tool-str-replace-editor
  name: tool-str-replace-editor
