import type { ReactNode } from 'react'
import { openSession, textOf } from '@/client'
import { Button, CodeBlock, JsonBlock, Notice } from '@/design'
import type { LogEvent } from '@/protocol'
import { t } from './messages'

export function Arguments({ event, id }: { event: LogEvent; id: string }): ReactNode {
  if (event.type === 'tool/call') return <Written title={t.arguments} json={JSON.stringify(event.data.arguments)} />
  const written = event.type === 'assistant/message' ? event.data.calls?.find(call => call.id === id)?.arguments : undefined
  return written && <Written title={t.arguments} json={written} />
}

/** What a model wrote need not be a JSON object. */
function fieldsOf(json: string): [string, unknown][] | undefined {
  try {
    const value: unknown = JSON.parse(json)
    return value instanceof Object && !Array.isArray(value) ? Object.entries(value) : undefined
  } catch {
    return undefined
  }
}

/** A program or a file is unreadable as a JSON string, so each argument of several lines gets a block of its own. */
function Written({ title, json }: { title: string; json: string }): ReactNode {
  const fields = fieldsOf(json)
  if (!fields) return <CodeBlock title={title} code={json} wrap />
  const isPassage = (field: [string, unknown]): field is [string, string] =>
    typeof field[1] === 'string' && field[1].includes('\n')
  const passages = fields.filter(isPassage)
  const rest = fields.filter(field => !isPassage(field))
  return (
    <>
      {(rest.length > 0 || passages.length === 0) && <JsonBlock title={title} value={Object.fromEntries(rest)} />}
      {passages.map(([name, text]) => (
        <CodeBlock key={name} title={`${title} · ${name}`} code={text} wrap />
      ))}
    </>
  )
}

export function EventContent({ event }: { event: LogEvent }): ReactNode {
  const text = (title: string | undefined, code: string | undefined): ReactNode =>
    code && <CodeBlock title={title} code={code} wrap />
  switch (event.type) {
    case 'turn/start':
    case 'request/start':
      return null
    case 'turn/end':
      return event.data.reason === 'failed' && <Notice tone="danger">{event.data.failure.message}</Notice>
    case 'user/message':
      return text(undefined, textOf(event.data.content))
    case 'assistant/message':
      return (
        <>
          {text(t.reasoning, event.data.reasoning)}
          {text(t.reply, event.data.text)}
          {event.data.calls?.map(call => (
            <Written key={call.id} title={call.name} json={call.arguments} />
          ))}
        </>
      )
    case 'tool/result': {
      const { card, content } = event.data
      return (
        <>
          {text(t.result, textOf(content))}
          {card?.kind === 'child' && <Button onClick={() => openSession(card.session)}>{t.openSubagent}</Button>}
        </>
      )
    }
    case 'request/header':
      return (
        <>
          {text(t.systemPrompt, event.data.system)}
          <JsonBlock title={t.size_tools} value={event.data.tools} />
        </>
      )
    default:
      return <JsonBlock value={event.data} />
  }
}
