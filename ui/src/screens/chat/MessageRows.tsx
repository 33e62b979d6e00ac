import { Brain, FoldVertical, Import } from 'lucide-react'
import type { ReactNode } from 'react'
import { type EventOf, textOf } from '@/client'
import { CodeBlock, CopyButton, Disclosure, Markdown, Notice, PlainText } from '@/design'
import { hostText } from '@/i18n'
import { type EventFaceProps, Images, type MessageProps, Parts, slot } from '@/slots'
import styles from './chat.module.css'
import { sourceName, t } from './messages'

function firstLine(text: string): string {
  return (
    /[^\n]+/.exec(
      text
        .slice(0, 400)
        .replace(/<\/?[\w-]+[^>\n]*>|[*#`]/g, '')
        .trim(),
    )?.[0] ?? ''
  )
}

/** A subagent's news opens with a line for the model; the reader wants its name and what it said. */
function newsOf(text: string): string | undefined {
  const [opening, label, verb] = /^Subagent "(.*)" \(\w+\) (.*):\n\n/.exec(text) ?? []
  return opening && `${label} ${verb}: ${firstLine(text.slice(opening.length))}`
}

export function UserMessage(props: MessageProps): ReactNode {
  const { content } = props.event.data
  const text = textOf(content)
  return (
    <div className={styles.user}>
      <div className={`stack ${styles.bubble}`}>
        <Images parts={content} />
        {text && (
          <div className="scroll" tabIndex={text.length > 400 || text.split('\n').length > 12 ? 0 : undefined}>
            <PlainText text={text} />
          </div>
        )}
      </div>
      <div className={styles.userActions}>
        <CopyButton text={text} />
        <Parts of={slot('messageActions')} props={props} />
      </div>
    </div>
  )
}

/** Their first line is for the model, and tells the reader nothing more. */
const SAID_BY_TITLE = ['environment', 'skills']

export function Injected({ event }: { event: EventOf<'user/message'> }): ReactNode {
  const source = event.data.source ?? ''
  const text = textOf(event.data.content)
  const summary = !SAID_BY_TITLE.includes(source) && ((source === 'subagent' && newsOf(text)) || firstLine(text))
  return (
    <Disclosure
      id={String(event.seq)}
      icon={Import}
      title={<span className="muted">{sourceName(source)}</span>}
      summary={summary}
    >
      <CodeBlock code={text} wrap />
      <Images parts={event.data.content} />
    </Disclosure>
  )
}

export function Reasoning({ id, text, busy }: { id?: string; text: string; busy?: boolean }): ReactNode {
  const summary = busy ? text.slice(-400).trimEnd().split('\n').at(-1) : firstLine(text)
  return (
    <Disclosure
      id={id}
      icon={Brain}
      busy={busy}
      title={<span className="muted">{busy ? t.thinking : t.thought}</span>}
      summary={summary}
    >
      <div className="muted">
        <Markdown text={text} />
      </div>
    </Disclosure>
  )
}

export function Reply({ text, cutOff }: { text: string; cutOff?: boolean }): ReactNode {
  return (
    <div className={`stack ${styles.reply}`}>
      <Markdown text={text} />
      {cutOff && <Notice tone="warning">{t.cutOff}</Notice>}
    </div>
  )
}

export function NoticeFace({ event }: EventFaceProps<'session/notice'>): ReactNode {
  return (
    <div className={styles.block}>
      <Notice tone={event.data.isError ? 'danger' : 'neutral'}>{hostText(event.data.text)}</Notice>
    </div>
  )
}

export function ReplacementFace({ event }: EventFaceProps<'surface/replace'>): ReactNode {
  const { reason, spans } = event.data
  const title = reason === 'summary' ? t.summarised : reason === 'prune' ? t.pruned(spans.length) : t.replaced
  // A summary is the last span; those before it only move messages that stay.
  const text = spans
    .slice(reason === 'summary' ? -1 : 0)
    .map(span => (span.with.role === 'user' ? textOf(span.with.content) : ''))
    .join('\n\n')
  return (
    <Disclosure id={String(event.seq)} icon={FoldVertical} title={<span className="muted">{title}</span>}>
      {text.trim() && <Markdown text={text} />}
    </Disclosure>
  )
}
