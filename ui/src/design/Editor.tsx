import { lazy, type ReactNode } from 'react'
import type { EditorProps } from './CodeMirror'
import { Contained } from './ErrorBoundary'

const CodeMirror = lazy(() => import('./CodeMirror'))

/** Edits YAML, and so JSON too. */
export function Editor(props: EditorProps): ReactNode {
  return (
    <Contained>
      <CodeMirror {...props} />
    </Contained>
  )
}
