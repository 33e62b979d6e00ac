import { MessageSquare, X } from 'lucide-react'
import { Fragment, type ReactNode, useState } from 'react'
import { openSession, useCommand } from '@/client'
import { Badge, IconButton, JsonBlock, LoadingState, Notice, Tabs } from '@/design'
import { formatCost, formatDuration, formatNumber, language, words } from '@/i18n'
import type { LogEvent, Seq, SessionId, TraceRow } from '@/protocol'
import { Arguments, EventContent } from './EventContent'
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
      {first && (row.call ? <Arguments event={first} id={row.call.id} /> : <EventContent event={first} />)}
      {last && <EventContent event={last} />}
    </>
  )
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
