import type { Block } from 'weft'

export function blocksOf(notes: string[]): Block[] {
  if (notes.length === 0) return [{ kind: 'markdown', text: 'No notes yet. Add one with `/note`.' }]
  return notes.flatMap((note): Block[] => [
    { kind: 'markdown', text: note },
    { kind: 'buttons', buttons: [{ label: 'Forget', action: 'forget', value: note }] },
  ])
}
