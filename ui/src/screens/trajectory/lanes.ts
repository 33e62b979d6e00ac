import type { Seq, SessionId, SessionSummary, TraceRow } from '@/protocol'
import { type Axis, makeAxis, type Range } from './axis'
import { labelOf } from './labels'

export const LANES = ['input', 'model', 'tools', 'agents'] as const
export type Lane = (typeof LANES)[number]
export type Shade = 'input' | 'context' | 'beforeToken' | 'model' | 'tool' | 'agent' | 'wait' | 'failed'

/** The most bars that a lane stacks to show overlap. */
const MAX_TRACKS = 5

export interface Bar {
  /** On the axis. */
  from: number
  to: number
  lane: Lane
  track: number
  shade: Shade
  label: string
  duration: number
  seq?: Seq
  child?: SessionId
}

export interface Lanes {
  axis: Axis
  bars: Bar[]
  /** On the axis. */
  waits: Range[]
  tracks: Record<Lane, number>
}

/** Lays rows and subagents out in lanes. What has not ended reaches to `now`. */
export function layOut(rows: readonly TraceRow[], children: readonly SessionSummary[], now: number, collapse: boolean): Lanes {
  const waits = waitsOf(rows, now)
  const start = rows.find(row => row.kind === 'turn')?.start ?? rows[0]?.start ?? now
  const ends = [...rows.map(row => row.end ?? now), ...children.map(child => child.updated)]
  const axis = makeAxis([start, ends.reduce((a, b) => Math.max(a, b), start)], collapse ? waits : [])

  const bars: Bar[] = []
  const busyUntil: Record<Lane, number[]> = { input: [0], model: [0], tools: [0], agents: [] }
  const add = (lane: Lane, shade: Shade, [from, to]: Range, rest: Pick<Bar, 'label' | 'seq' | 'child'>): void => {
    const tracks = busyUntil[lane]
    const free = lane === 'tools' || lane === 'agents' ? tracks.findIndex(until => until <= from) : 0
    const track = free >= 0 ? free : Math.min(tracks.length, MAX_TRACKS - 1)
    tracks[track] = Math.max(tracks[track] ?? 0, to)
    bars.push({ from: axis.at(from), to: axis.at(to), lane, track, shade, duration: to - from, ...rest })
  }
  for (const row of rows) {
    const span: Range = [row.start, row.end ?? now]
    const named = { label: labelOf(row) || row.text, seq: row.seq }
    if (row.kind === 'user') add('input', 'input', span, named)
    else if (row.kind === 'context' || row.kind === 'compaction') add('input', 'context', span, named)
    else if (row.kind === 'summary') add('model', 'context', span, named)
    else if (row.kind === 'ask') add('input', 'wait', span, named)
    else if (row.kind === 'tool') add('tools', row.failed ? 'failed' : 'tool', span, named)
    else if (row.kind === 'retry' || (row.kind === 'request' && row.failed)) add('model', 'failed', span, named)
    else if (row.kind === 'request') {
      const firstToken = Math.min(span[1], Math.max(span[0], row.firstToken ?? span[1]))
      add('model', 'beforeToken', [span[0], firstToken], named)
      if (row.firstToken) add('model', 'model', [firstToken, span[1]], named)
    }
  }
  for (const child of [...children].sort((a, b) => a.created - b.created)) {
    add('agents', 'agent', [child.created, child.updated], { label: child.title, child: child.id })
  }
  const tracks = { input: 1, model: 1, tools: busyUntil.tools.length, agents: busyUntil.agents.length }
  return { axis, bars, waits: waits.map(([from, to]) => [axis.at(from), axis.at(to)]), tracks }
}

/** The time of asks, and the time between turns. */
function waitsOf(rows: readonly TraceRow[], now: number): Range[] {
  const turns = rows.filter(row => row.kind === 'turn')
  const between = turns.slice(1).map((turn, index): Range => [turns[index]!.end ?? turn.start, turn.start])
  return [...between, ...rows.filter(row => row.kind === 'ask').map((row): Range => [row.start, row.end ?? now])]
}
