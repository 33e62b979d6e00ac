import { lazy, memo, type ReactNode, Suspense } from 'react'
import { ErrorBoundary } from './ErrorBoundary'

const MarkdownBody = lazy(() => import('./MarkdownBody'))

/** Safe for untrusted text, and cheap to give a text that grows. */
export const Markdown = memo(function Markdown({ text }: { text: string }): ReactNode {
  const plain = <p className="prewrap">{text}</p>
  return (
    <div className="markdown">
      <ErrorBoundary fallback={() => plain}>
        <Suspense fallback={plain}>
          <MarkdownBody text={text} />
        </Suspense>
      </ErrorBoundary>
    </div>
  )
})
