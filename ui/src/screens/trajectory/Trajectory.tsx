import { ChartGantt, SearchX, X } from 'lucide-react'
import { type ReactNode, useDeferredValue, useEffect, useMemo, useState } from 'react'
import { type Reveal, useCommand, useIsRunning } from '@/client'
import { Button, Checkbox, EmptyState, ErrorState, LoadingState, SearchInput, Segmented, Select } from '@/design'
import { words } from '@/i18n'
import type { Seq, SessionId, TraceKind, TraceRow } from '@/protocol'
import type { SessionProps } from '@/slots'
import type { Range } from './axis'
import { ContextChart } from './ContextChart'
import { Inspector } from './Inspector'
import { layOut } from './lanes'
import { Ledger } from './Ledger'
import { t } from './messages'
import { Timeline } from './Timeline'
import styles from './trajectory.module.css'
import { useTrace } from './useTrace'

const KINDS: TraceKind[] = [
  'user',
  'context',
  'header',
  'request',
  'tool',
  'ask',
  'retry',
  'summary',
  'compaction',
  'plugin',
  'other',
]

interface Filter {
  query: string
  kind: TraceKind | 'all'
  failures: boolean
  range: Range | null
}

const EVERYTHING: Filter = { query: '', kind: 'all', failures: false, range: null }

export default function Trajectory({ session, reveal }: SessionProps & { reveal?: Reveal }): ReactNode {
  const { rows, error, retry } = useTrace(session.id)
  if (error) return <ErrorState error={error} onRetry={retry} />
  if (!rows) return <LoadingState />
  if (!rows.some(row => row.kind === 'turn')) return <EmptyState icon={ChartGantt} title={t.empty} description={t.emptyHint} />
  return <Rows session={session.id} rows={rows} reveal={reveal} />
}

/** The row that an event began or ended, or else the last one before it. */
function rowOf(rows: readonly TraceRow[], seq: Seq): TraceRow | undefined {
  return rows.find(row => row.seq === seq || row.endSeq === seq) ?? rows.findLast(row => row.seq < seq)
}

/** The clock while the session runs, and otherwise the time of its last row. */
function useNow(rows: readonly TraceRow[], running: boolean): number {
  const [now, setNow] = useState(0)
  useEffect(() => {
    if (!running) return
    const timer = setInterval(() => setNow(Date.now()), 500)
    return () => clearInterval(timer)
  }, [running])
  return Math.max(running ? now : 0, rows.at(-1)?.start ?? 0)
}

function Rows({ session, rows, reveal }: { session: SessionId; rows: TraceRow[]; reveal?: Reveal }): ReactNode {
  const [overview, setOverview] = useState<'timeline' | 'context'>('timeline')
  const [collapse, setCollapse] = useState(true)
  const [filter, setFilter] = useState(EVERYTHING)
  const [zoomed, setZoomed] = useState<Range | null>(null)
  const [selected, setSelected] = useState<Seq>()
  const [revealed, setRevealed] = useState<Reveal>()
  if (reveal && reveal !== revealed) {
    setRevealed(reveal)
    setFilter(EVERYTHING)
    setSelected(rowOf(rows, reveal.seq)?.seq)
  }

  const running = useIsRunning(session)
  const now = useNow(rows, running)
  const children = useCommand('sessions.list', { parent: session }, { topic: 'sessions' }).data
  const lanes = useMemo(() => layOut(rows, children ?? [], now, collapse), [rows, children, now, collapse])

  const query = useDeferredValue(filter.query.trim())
  const search = useCommand(
    'trajectory.search',
    { session, query },
    { enabled: query !== '', keepPrevious: true, events: ['turn/end'] },
  )
  const shown = useMemo(() => {
    const { kind, failures, range } = filter
    const hits = query && search.data && new Set(search.data)
    const passes = (row: TraceRow): boolean =>
      (kind === 'all' || row.kind === kind) &&
      (!failures || Boolean(row.failed)) &&
      (!hits || hits.has(row.seq)) &&
      (!range || (row.start <= range[1] && (row.end ?? Infinity) >= range[0]))
    const turns = new Set(rows.filter(passes).map(row => row.turn))
    return rows.filter(row => (row.kind === 'turn' ? turns.has(row.turn) : passes(row)))
  }, [rows, filter, query, search.data])
  const change = (part: Partial<Filter>): void => setFilter(now => ({ ...now, ...part }))
  const showAll = (): void => {
    change({ range: null })
    setZoomed(null)
  }
  const inspected = rows.find(row => row.seq === selected)

  return (
    <div className={styles.trajectory}>
      <div className={styles.toolbar}>
        <Segmented
          label={t.overview}
          value={overview}
          onChange={setOverview}
          options={[
            { value: 'timeline', label: t.timeline },
            { value: 'context', label: t.contextSize },
          ]}
        />
        {overview === 'timeline' && <Checkbox label={t.collapseWaits} checked={collapse} onChange={setCollapse} />}
        <span className="grow" />
        {(filter.range || (zoomed && overview === 'timeline')) && (
          <Button size="small" icon={X} onClick={showAll}>
            {t.clearRange}
          </Button>
        )}
      </div>
      {overview === 'timeline' ? (
        <Timeline
          lanes={lanes}
          focus={filter.range}
          onFocus={range => change({ range })}
          zoomed={zoomed}
          onZoom={setZoomed}
          selected={selected}
          onSelect={setSelected}
        />
      ) : (
        <ContextChart rows={rows} selected={selected} onSelect={setSelected} />
      )}
      <div className={styles.below}>
        <div className={styles.entries}>
          <div className={styles.toolbar}>
            <SearchInput
              className="grow"
              label={t.searchSession}
              value={filter.query}
              onChange={event => change({ query: event.target.value })}
            />
            <Select
              aria-label={t.kinds}
              value={filter.kind}
              onChange={kind => change({ kind })}
              options={[{ value: 'all', label: t.allKinds }, ...KINDS.map(value => ({ value, label: t[`kind_${value}`] }))]}
            />
            <Checkbox label={t.failuresOnly} checked={filter.failures} onChange={failures => change({ failures })} />
          </div>
          {search.isError ? (
            <ErrorState error={search.error} onRetry={() => void search.refetch()} />
          ) : shown.length > 0 ? (
            <Ledger rows={shown} selected={selected} onSelect={setSelected} running={running} />
          ) : (
            <EmptyState icon={SearchX} title={words.noMatches}>
              <Button onClick={() => setFilter(EVERYTHING)}>{t.clearFilters}</Button>
            </EmptyState>
          )}
        </div>
        {inspected && <Inspector session={session} row={inspected} onClose={() => setSelected(undefined)} />}
      </div>
    </div>
  )
}
