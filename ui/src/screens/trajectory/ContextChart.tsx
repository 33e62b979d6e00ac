import { type MouseEvent, type ReactNode, useCallback, useMemo, useState } from 'react'
import { formatCount } from '@/i18n'
import type { ContextSize, Seq, TraceRow } from '@/protocol'
import { Legend } from './Legend'
import { t } from './messages'
import { GUTTER } from './paintTimeline'
import styles from './trajectory.module.css'
import { type Painter, useCanvas } from './useCanvas'

const LAYERS: [keyof ContextSize, string][] = [
  ['system', 'series-5'],
  ['tools', 'border-strong'],
  ['injected', 'series-3'],
  ['user', 'series-4'],
  ['assistant', 'series-1'],
  ['results', 'series-2'],
]
const TOP = 12
const WIDEST_COLUMN = 44

interface Column {
  row: TraceRow
  /** The provider's count where it gave one, which the estimated layers are scaled to. */
  total: number
  layers: number[]
  compacted: boolean
}

function columnsOf(rows: readonly TraceRow[]): Column[] {
  const columns: Column[] = []
  let compacted = false
  for (const row of rows) {
    compacted ||= row.kind === 'compaction'
    const { context } = row
    if (!context) continue
    const estimate = LAYERS.reduce((sum, [layer]) => sum + context[layer], 0)
    const total = row.usage?.input || estimate
    columns.push({ row, total, layers: LAYERS.map(([layer]) => (context[layer] * total) / (estimate || 1)), compacted })
    compacted = false
  }
  return columns
}

function columnWidth(width: number, count: number): number {
  return Math.min(WIDEST_COLUMN, (width - GUTTER - 12) / count)
}

function paint({ pen, width, height, token }: Painter, columns: readonly Column[], selected?: Seq): void {
  const most = columns.reduce((most, column) => Math.max(most, column.total), 1)
  const y = (tokens: number): number => height - (tokens / most) * (height - TOP)
  for (const tokens of [most, most / 2]) {
    pen.fillStyle = token('border')
    pen.fillRect(GUTTER, Math.round(y(tokens)), width, 1)
    pen.fillStyle = token('text-muted')
    pen.fillText(formatCount(tokens), 12, y(tokens))
  }
  const step = columnWidth(width, columns.length)
  const across = Math.max(1, Math.round(step) - (step > 5 ? 2 : 0)) + (step > 1 && step <= 5 ? 1 : 0)
  const [colours, text, danger] = [LAYERS.map(([, name]) => token(name)), token('text'), token('danger-solid')]
  const left = (index: number): number => GUTTER + Math.floor(index * step)
  columns.forEach((column, index) => {
    if (left(index + 1) === left(index)) return
    let below = 0
    column.layers.forEach((tokens, layer) => {
      pen.fillStyle = colours[layer]!
      pen.fillRect(left(index), y(below + tokens), across, y(below) - y(below + tokens))
      below += tokens
    })
    pen.fillStyle = text
    if (column.row.usage?.cacheRead) pen.fillRect(left(index), y(column.row.usage.cacheRead) - 1, across, 2)
  })
  pen.strokeStyle = text
  pen.fillStyle = danger
  columns.forEach((column, index) => {
    if (column.compacted) pen.fillRect(left(index) - 2, 2, 2, height)
    if (column.row.seq === selected) pen.strokeRect(left(index) - 0.5, y(column.total) - 0.5, across + 1, height)
  })
}

export function ContextChart({
  rows,
  selected,
  onSelect,
}: {
  rows: TraceRow[]
  selected?: Seq
  onSelect: (seq: Seq) => void
}): ReactNode {
  const columns = useMemo(() => columnsOf(rows), [rows])
  const [hovered, setHovered] = useState<Column>()
  const canvas = useCanvas(useCallback((painter: Painter) => paint(painter, columns, selected), [columns, selected]))
  const columnAt = (event: MouseEvent): Column | undefined => {
    const box = event.currentTarget.getBoundingClientRect()
    return columns[Math.floor((event.clientX - box.left - GUTTER) / columnWidth(box.width, columns.length))]
  }
  const shown = hovered ?? columns.at(-1)
  return (
    <>
      <canvas
        ref={canvas}
        className={styles.canvas}
        style={{ height: 120, cursor: hovered && 'pointer' }}
        role="img"
        aria-label={t.chartLabel(columns.length)}
        onPointerMove={event => setHovered(columnAt(event))}
        onPointerLeave={() => setHovered(undefined)}
        onClick={() => hovered && onSelect(hovered.row.seq)}
      />
      <Legend
        entries={[
          ...LAYERS.map(([layer, token]): [string, string] => [t[`size_${layer}`], token]),
          [t.cached, 'text'],
          [t.kind_compaction, 'danger-solid'],
        ]}
        note={shown && `${t.stepOfTurn(shown.row.turn, shown.row.step)} · ${formatCount(shown.total)}`}
      />
    </>
  )
}
