import { MessageSquare, X } from 'lucide-react'
import { Fragment, type ReactNode, useState } from 'react'
import { openSession, textOf, useCommand } from '@/client'
import { Badge, Button, CodeBlock, IconButton, JsonBlock, LoadingState, Notice, Tabs } from '@/design'
import { formatCost, formatDuration, formatNumber, language, words } from '@/i18n'
import type { LogEvent, Seq, SessionId, TraceRow } from '@/protocol'
import { labelOf } from './labels'
import { workedFor } from './Ledger'
import { t } from './messages'
import { RequestView } from './RequestViews'
import styles from './trajectory.module.css'

type View = 'summary' | 'request' | 'changes' | 'schema' | 'raw'

interface RowProps {
  session: SessionId
  row: TraceRow
}

function useEvent(session: SessionId, seq: Seq | null | undefined): LogEvent | undefined {
  const query = { after: (seq ?? 0) - 1, limit: 1 }
  return useCommand('session.events', { session, query }, { enabled: Boolean(seq), topic: 'transcript' }).data?.[0]
}

export function Inspector({ session, row, onClose }: RowProps & { onClose: () => void }): ReactNode {
  const [chosen, setChosen] = useState<View>('summary')
  const particular: View[] = row.context
    ? ['request', 'changes']
    : row.kind === 'summary'
      ? ['request']
      : row.call
        ? ['schema']
        : []
  const views: View[] = ['summary', ...particular, 'raw']
  const view = views.includes(chosen) ? chosen : 'summary'
  const inChat = row.kind === 'request' ? (row.endSeq ?? row.seq) : row.seq
  return (
    <aside className={styles.inspector} aria-label={t.inspector}>
      <div className="row">
        <h2 className="truncate">{labelOf(row) || t[`kind_${row.kind}`]}</h2>
        {row.failed && <Badge tone="danger">{t.failed}</Badge>}
        <span className="grow truncate muted small">{row.turn > 0 && t.stepOfTurn(row.turn, row.step)}</span>
        <IconButton
          size="small"
          icon={MessageSquare}
          label={t.showInChat}
          onClick={() => openSession(session, { seq: inChat })}
        />
        <IconButton size="small" icon={X} label={words.close} onClick={onClose} />
      </div>
      <Tabs label={t.inspector} value={view} onChange={setChosen} options={views.map(value => ({ value, label: t[value] }))}>
        <div key={row.seq} className="stack">
          {view === 'summary' && <Summary session={session} row={row} />}
          {(view === 'request' || view === 'changes') && <RequestView session={session} seq={row.seq} view={view} />}
          {view === 'schema' && <Schema session={session} row={row} />}
          {view === 'raw' && [row.seq, row.endSeq].map(seq => seq && <Raw key={seq} session={session} seq={seq} />)}
        </div>
      </Tabs>
    </aside>
  )
}

function Figures({ row }: { row: TraceRow }): ReactNode {
  const { usage, firstToken, end, endSeq } = row
  const generating = firstToken && end ? end - firstToken : 0
  const figures: [string, string | false | 0 | null | undefined][] = [
    [t.started, new Date(row.start).toLocaleTimeString(language())],
    [t.duration, end === null ? t.running : endSeq && formatDuration(workedFor(row) ?? 0)],
    [t.waitingForYou, row.call?.waited && formatDuration(row.call.waited)],
    [t.firstToken, firstToken && formatDuration(Math.max(0, firstToken - row.start))],
    [t.inputTokens, usage && formatNumber(usage.input)],
    [t.cached, usage?.cacheRead && `${formatNumber(usage.cacheRead)} (${Math.round((100 * usage.cacheRead) / usage.input)}%)`],
    [t.outputTokens, usage && formatNumber(usage.output)],
    [t.tokensPerSecond, usage && generating >= 100 && formatNumber(Math.round((1000 * usage.output) / generating))],
    [t.cost, usage?.cost && formatCost(usage.cost)],
  ]
  return (
    <dl className={styles.figures}>
      {figures
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <Fragment key={name}>
            <dt className="muted">{name}</dt>
            <dd className="numeric">{value}</dd>
          </Fragment>
        ))}
    </dl>
  )
}

function Summary({ session, row }: RowProps): ReactNode {
  const first = useEvent(session, row.call?.arguments ?? row.seq)
  const last = useEvent(session, row.endSeq)
  return (
    <>
      <Figures row={row} />
      {first && (row.call ? <Arguments event={first} id={row.call.id} /> : <Content event={first} />)}
      {last && <Content event={last} />}
    </>
  )
}

function Arguments({ event, id }: { event: LogEvent; id: string }): ReactNode {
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

function Content({ event }: { event: LogEvent }): ReactNode {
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

function Schema({ session, row }: RowProps): ReactNode {
  const header = useEvent(session, row.call?.header)
  if (!header && row.call?.header) return <LoadingState />
  const spec = header?.type === 'request/header' && header.data.tools.find(tool => tool.name === row.label)
  if (!spec) return <Notice>{t.noSchema}</Notice>
  return (
    <>
      <p className="prewrap">{spec.description}</p>
      <JsonBlock value={spec.parameters} maxHeight="none" />
    </>
  )
}

function Raw({ session, seq }: { session: SessionId; seq: Seq }): ReactNode {
  const event = useEvent(session, seq)
  return event ? <JsonBlock value={event} maxHeight="none" /> : <LoadingState />
}
