import { formatDuration } from '@/i18n'
import type { Seq } from '@/protocol'
import type { Range } from './axis'
import { type Bar, type Lane, LANES, type Lanes, type Shade } from './lanes'
import { t } from './messages'
import type { Painter } from './useCanvas'

/** The lanes' names stand left of the plot. */
export const GUTTER = 76
const RULER = 20
const TRACK = 16
const LANE_GAP = 6

export const SHADES: Record<Shade, string> = {
  input: 'series-4',
  context: 'series-5',
  beforeToken: 'border-strong',
  model: 'series-1',
  tool: 'series-2',
  agent: 'series-4',
  wait: 'series-3',
  failed: 'danger-solid',
}

export function geometry({ tracks }: Lanes): { tops: Partial<Record<Lane, number>>; height: number } {
  const tops: Partial<Record<Lane, number>> = {}
  let height = RULER + LANE_GAP
  for (const lane of LANES.filter(lane => tracks[lane] > 0)) {
    tops[lane] = height
    height += tracks[lane] * TRACK + LANE_GAP
  }
  return { tops, height }
}

/** The bar nearest to a place on the axis, in the track at height `y`, within `reach`. */
export function barAt(lanes: Lanes, position: number, y: number, reach: number): Bar | undefined {
  const { tops } = geometry(lanes)
  let nearest: Bar | undefined
  for (const bar of lanes.bars) {
    const distance = Math.max(bar.from - position, position - bar.to, 0)
    if (distance <= reach && Math.floor((y - tops[bar.lane]!) / TRACK) === bar.track) [nearest, reach] = [bar, distance]
  }
  return nearest
}

export function paintTimeline(painter: Painter, lanes: Lanes, view: Range, focus: Range | null, selected?: Seq): void {
  const { pen, width, height, token } = painter
  const scale = (width - GUTTER) / (view[1] - view[0])
  const x = (position: number): number => Math.min(width, Math.max(GUTTER, GUTTER + (position - view[0]) * scale))
  const { tops } = geometry(lanes)

  pen.fillStyle = token('warning-soft')
  for (const [from, to] of lanes.waits) if (x(to) - x(from) >= 1) pen.fillRect(x(from), RULER, x(to) - x(from), height)
  paintRuler(painter, lanes, view, x)
  pen.fillStyle = token('text-muted')
  for (const lane of LANES) if (tops[lane]) pen.fillText(t[`lane_${lane}`], 12, tops[lane] + TRACK / 2 - 1)

  const colours = new Map(Object.entries(SHADES).map(([shade, name]) => [shade, token(name)]))
  const ink = token('bg')
  // Thousands of bars can share a pixel, so each track paints one only where it shows something new.
  const paintedTo = new Map<number, number>()
  const marked: (() => void)[] = []
  for (const bar of lanes.bars) {
    if (bar.to < view[0] || bar.from > view[1]) continue
    const top = tops[bar.lane]! + bar.track * TRACK
    const left = Math.min(Math.round(x(bar.from)), width - 3)
    const across = Math.max(3, Math.round(x(bar.to)) - left - 1)
    if (selected !== undefined && bar.seq === selected)
      marked.push(() => pen.strokeRect(left - 0.5, top - 0.5, across + 1, TRACK - 1))
    const key = top * 2 + Number(bar.shade === 'beforeToken')
    if (left + across <= (paintedTo.get(key) ?? 0) && bar.shade !== 'failed') continue
    paintedTo.set(key, left + across)
    pen.fillStyle = colours.get(bar.shade)!
    pen.fillRect(left, top, across, TRACK - 2)
    const room = Math.floor((across - 8) / 6.5)
    if (room >= 4 && (bar.lane === 'tools' || bar.lane === 'agents')) {
      pen.fillStyle = ink
      const letters = [...bar.label]
      const label = letters.length > room ? `${letters.slice(0, room - 1).join('')}…` : bar.label
      pen.fillText(label, left + 4, top + TRACK / 2 - 0.5, across - 8)
    }
  }
  pen.strokeStyle = token('text')
  marked.forEach(outline => outline())

  if (focus) {
    const [left, right] = [x(focus[0]), x(focus[1])]
    pen.fillStyle = ink
    pen.globalAlpha = 0.65
    pen.fillRect(GUTTER, 0, left - GUTTER, height)
    pen.fillRect(right, 0, width - right, height)
    pen.globalAlpha = 1
    pen.fillStyle = token('accent')
    for (const edge of [left, right]) pen.fillRect(Math.round(edge), 0, 1, height)
  }
}

function paintRuler({ pen, width, height, token }: Painter, { axis }: Lanes, view: Range, x: (position: number) => number): void {
  const wanted = ((view[1] - view[0]) * 110) / Math.max(1, width - GUTTER)
  const power = 10 ** Math.floor(Math.log10(Math.max(1, wanted)))
  const step = power * ([1, 2, 5].find(factor => factor * power >= wanted) ?? 10)
  const [line, text] = [token('border'), token('text-muted')]
  const first = Math.ceil(view[0] / step) * step
  for (let position = first; position < view[1]; position += step) {
    // Far into a session, whole durations would all read alike: only the first mark gives one.
    const since = view[0] > 0 && position > first ? first : 0
    const elapsed = formatDuration(Math.round(axis.timeAt(position) - axis.timeAt(since)))
    pen.fillStyle = line
    pen.fillRect(Math.round(x(position)), 0, 1, height)
    pen.fillStyle = text
    pen.fillText(since ? `+${elapsed}` : elapsed, x(position) + 4, RULER / 2 + 1)
  }
}
