import { defaultKeymap, history, historyKeymap } from '@codemirror/commands'
import { yaml } from '@codemirror/lang-yaml'
import { HighlightStyle, syntaxHighlighting } from '@codemirror/language'
import { lintGutter, setDiagnostics } from '@codemirror/lint'
import { EditorState } from '@codemirror/state'
import { EditorView, keymap, lineNumbers } from '@codemirror/view'
import { tags } from '@lezer/highlight'
import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from 'react'

export interface EditorProps {
  label: string
  value: string
  /** Without it the text is read-only. */
  onChange?: (value: string) => void
  /** Called by Ctrl+S. */
  onSave?: () => void
  /** Marked in place; lines and columns count from 1. */
  problems?: readonly { line: number; column?: number | null; message: string }[]
  height?: number | string
}

const colours = HighlightStyle.define([
  { tag: [tags.comment, tags.meta, tags.separator], color: 'var(--text-muted)' },
  { tag: tags.propertyName, color: 'var(--syntax-name)' },
  { tag: tags.string, color: 'var(--syntax-string)' },
  { tag: [tags.keyword, tags.typeName, tags.labelName], color: 'var(--syntax-keyword)' },
])

const theme = EditorView.theme({
  '&': { height: '100%', background: 'var(--bg-subtle)', fontSize: 'var(--text-sm)' },
  '&.cm-focused, .cm-content': { outline: 'none' },
  '.cm-scroller': { fontFamily: 'var(--font-mono)', fontVariantLigatures: 'none', lineHeight: '19px' },
  '.cm-content': { caretColor: 'var(--text)' },
  '.cm-gutters': { background: 'var(--bg-subtle)', color: 'var(--text-muted)', border: 'none' },
  '.cm-tooltip': { background: 'var(--bg-raised)', border: '1px solid var(--border-strong)' },
})

export default function CodeMirror({ label, value, onChange, onSave, problems, height }: EditorProps): ReactNode {
  const parent = useRef<HTMLDivElement>(null)
  const [view, setView] = useState<EditorView>()
  const readOnly = !onChange
  const lineEnding = value.includes('\r\n') ? '\r\n' : '\n'
  const initial = useEffectEvent(() => value)
  const save = useEffectEvent(() => {
    onSave?.()
    return true
  })
  const changed = useEffectEvent((text: string) => text !== value && onChange?.(text.replaceAll('\n', lineEnding)))

  useEffect(() => {
    const created = new EditorView({
      parent: parent.current ?? undefined,
      doc: initial(),
      extensions: [
        [lineNumbers(), lintGutter(), history(), yaml(), syntaxHighlighting(colours), theme, EditorView.lineWrapping],
        keymap.of([{ key: 'Mod-s', run: () => save() }, ...defaultKeymap, ...historyKeymap]),
        EditorState.readOnly.of(readOnly),
        EditorView.contentAttributes.of({ 'aria-label': label, tabindex: '0' }),
        EditorView.updateListener.of(update => update.docChanged && changed(update.state.doc.toString())),
      ],
    })
    setView(created)
    return () => created.destroy()
  }, [label, readOnly])

  useEffect(() => {
    if (view && view.state.doc.toString() !== value.replaceAll('\r\n', '\n')) {
      view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: value } })
    }
  }, [view, value])

  useEffect(() => {
    if (!view) return
    const { doc } = view.state
    const marks = (problems ?? []).map(({ line, column, message }) => {
      const { from, to } = doc.line(Math.min(Math.max(line, 1), doc.lines))
      return { from: Math.min(from + Math.max((column ?? 1) - 1, 0), to), to, message, severity: 'error' as const }
    })
    view.dispatch(setDiagnostics(view.state, marks))
  }, [view, problems])

  return <div ref={parent} className="editor" style={{ height }} />
}
