import { memo, type ReactNode } from 'react'
import { ErrorBoundary } from './ErrorBoundary'
import { onDemand } from './onDemand'
import { PlainText } from './PlainText'

const useBody = onDemand(() => import('./MarkdownBody'))

/** Safe for untrusted text, and cheap to give a text that grows. */
export const Markdown = memo(function Markdown({ text }: { text: string }): ReactNode {
  const Body = useBody()?.default
  const plain = <PlainText text={text} />
  return (
    <div className="markdown">
      <ErrorBoundary fallback={() => plain}>{Body ? <Body text={text} /> : plain}</ErrorBoundary>
    </div>
  )
})
