- id: tool-cordis
  name: tool-cordis
