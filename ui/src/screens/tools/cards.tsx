import { Bot } from 'lucide-react'
import type { ReactNode } from 'react'
import { openSession } from '@/client'
import { Badge, Button, CodeBlock, Diff, DiffStat, PathLink } from '@/design'
import type { CardFaceProps } from '@/slots'
import { t } from './messages'

export function DiffCard({ card }: CardFaceProps<'diff'>): ReactNode {
  return card.files.map(file => (
    <Diff
      key={file.path}
      patch={spelledOut(file.patch)}
      path={file.path}
      title={
        <>
          <PathLink path={file.path} line={firstLineOf(file.patch)} />
          <DiffStat added={file.added} removed={file.removed} />
        </>
      }
    />
  ))
}

export function firstLineOf(patch: string): number {
  return Math.max(1, Number(/^@@ \S+ \+(\d+)/.exec(patch)?.[1] ?? 1))
}

/** What is approved must be what is seen, so characters that hide or reorder text are spelled out. */
export function spelledOut(text: string): string {
  const hidden = /(?![\n\t]|\r\n)[\p{Control}\p{Bidi_Control}\u200b\ufeff]/gu
  return text.replace(hidden, character => `<U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}>`)
}

export function CodeCard({ card }: CardFaceProps<'code'>): ReactNode {
  return <CodeBlock code={spelledOut(card.text)} language={card.language} wrap />
}

export function ExitCard({ card }: CardFaceProps<'exit'>): ReactNode {
  if (card.timedOut) return <Badge tone="danger">{t.timedOut}</Badge>
  return card.code ? <Badge tone="danger">{t.exit(card.code)}</Badge> : null
}

export function ChildCard({ card }: CardFaceProps<'child'>): ReactNode {
  return (
    <div>
      <Button size="small" icon={Bot} onClick={() => openSession(card.session)}>
        {t.openTranscript}
      </Button>
    </div>
  )
}
