import { type KeyboardEvent, memo, type ReactNode, useEffect, useEffectEvent, useRef } from 'react'
import { VList, type VListHandle } from 'virtua'
import { classes, Spinner } from '@/design'
import { formatCount, formatDateTime, formatDuration } from '@/i18n'
import type { Seq, TraceKind, TraceRow } from '@/protocol'
import { labelOf } from './labels'
import { Swatch } from './Legend'
import { t } from './messages'
import { SHADES } from './paintTimeline'
import styles from './trajectory.module.css'

const ROW_HEIGHT = 26
const STEPS: Record<string, number> = { ArrowDown: 1, ArrowUp: -1, PageDown: 15, PageUp: -15, End: Infinity, Home: -Infinity }
const KIND_SHADES: Partial<Record<TraceKind, string>> = {
  user: SHADES.input,
  request: SHADES.model,
  tool: SHADES.tool,
  ask: SHADES.wait,
}

/** How long it worked: a call's waits for the user are not its own time. */
export function workedFor(row: TraceRow): number | undefined {
  return row.end === null ? undefined : row.end - row.start - (row.call?.waited ?? 0)
}

interface LedgerProps {
  rows: TraceRow[]
  selected?: Seq
  onSelect: (seq: Seq) => void
  running: boolean
}

export function Ledger({ rows, selected, onSelect, running }: LedgerProps): ReactNode {
  const list = useRef<VListHandle>(null)
  const follows = useRef(true)
  const index = rows.findIndex(row => row.seq === selected)
  const showSelected = useEffectEvent(() => index >= 0 && list.current?.scrollToIndex(index, { align: 'nearest' }))
  useEffect(() => void showSelected(), [selected])
  useEffect(() => {
    if (follows.current && selected === undefined) list.current?.scrollToIndex(rows.length - 1, { align: 'end' })
  }, [rows.length, selected])

  const onKeyDown = (event: KeyboardEvent): void => {
    const step = STEPS[event.key]
    const next = step && rows[Math.min(rows.length - 1, Math.max(0, index + step))]
    if (!next) return
    event.preventDefault()
    onSelect(next.seq)
  }
  return (
    <VList
      ref={list}
      className={styles.ledger}
      data={rows}
      itemSize={ROW_HEIGHT}
      keepMounted={index >= 0 ? [index] : undefined}
      role="listbox"
      aria-label={t.ledger}
      aria-activedescendant={index >= 0 ? `trace-${selected}` : undefined}
      tabIndex={0}
      onKeyDown={onKeyDown}
      onScroll={offset =>
        (follows.current = !list.current || list.current.scrollSize - list.current.viewportSize - offset < 2 * ROW_HEIGHT)
      }
    >
      {row => (
        <Line
          key={row.seq}
          row={row}
          isSelected={row.seq === selected}
          running={running && row.end === null}
          onSelect={onSelect}
        />
      )}
    </VList>
  )
}

interface LineProps extends Pick<LedgerProps, 'onSelect' | 'running'> {
  row: TraceRow
  isSelected: boolean
}

const Line = memo(function Line({ row, isSelected, running, onSelect }: LineProps): ReactNode {
  const worked = workedFor(row)
  const isInstant = row.endSeq === undefined || row.endSeq === null
  return (
    <div
      id={`trace-${row.seq}`}
      className={styles.line}
      data-kind={row.kind}
      role="option"
      aria-selected={isSelected}
      onClick={() => onSelect(row.seq)}
    >
      {row.kind === 'turn' ? (
        <>
          <span className="strong numeric">{t.turnNumber(row.turn)}</span>
          <span className={classes('grow truncate', row.failed ? 'tone-danger' : 'muted')}>
            {row.result || formatDateTime(row.start)}
          </span>
        </>
      ) : (
        <>
          <span className={styles.step}>{row.kind === 'request' && row.step}</span>
          <span className={styles.kind}>
            <Swatch token={row.failed ? SHADES.failed : (KIND_SHADES[row.kind] ?? SHADES.context)} />
            {t[`kind_${row.kind}`]}
          </span>
          <span className={styles.what} style={{ paddingLeft: (row.depth ?? 0) * 16 }}>
            {row.kind !== 'request' && row.label && (
              <span className={classes('strong', row.failed && 'tone-danger')}>{labelOf(row)} </span>
            )}
            {row.failed && <span className="visually-hidden">{t.failed} </span>}
            {row.text}
          </span>
          <span className={classes('grow truncate', row.kind !== 'request' && 'muted')}>
            {row.result && `${row.text ? '→ ' : ''}${row.result}`}
          </span>
          {row.usage && (
            <span className={styles.tokens}>{`${formatCount(row.usage.input)} → ${formatCount(row.usage.output)}`}</span>
          )}
        </>
      )}
      <span className={styles.time}>{running ? <Spinner /> : !isInstant && worked !== undefined && formatDuration(worked)}</span>
    </div>
  )
})
