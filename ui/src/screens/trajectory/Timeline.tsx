import { type KeyboardEvent, type PointerEvent, type ReactNode, useCallback, useRef, useState, type WheelEvent } from 'react'
import { openSession } from '@/client'
import { formatDuration } from '@/i18n'
import type { Seq } from '@/protocol'
import { moved, type Range } from './axis'
import type { Bar, Lanes } from './lanes'
import { Legend } from './Legend'
import { t } from './messages'
import { barAt, geometry, GUTTER, paintTimeline, SHADES } from './paintTimeline'
import styles from './trajectory.module.css'
import { type Painter, useCanvas } from './useCanvas'

type Move = Parameters<typeof moved>[2]

const KEYS: Record<string, Move> = {
  '+': { scale: 0.6 },
  '=': { scale: 0.6 },
  '-': { scale: 1 / 0.6 },
  '0': { scale: Infinity },
  ArrowLeft: { shift: -0.2 },
  ArrowRight: { shift: 0.2 },
}

interface TimelineProps {
  lanes: Lanes
  /** In clock time. */
  focus: Range | null
  onFocus: (range: Range | null) => void
  /** In clock time, so that it stays put as the axis grows; null shows it all. */
  zoomed: Range | null
  onZoom: (change: (zoomed: Range | null) => Range | null) => void
  selected?: Seq
  onSelect: (seq: Seq) => void
}

export function Timeline({ lanes, focus, onFocus, zoomed, onZoom, selected, onSelect }: TimelineProps): ReactNode {
  const { axis } = lanes
  const [hovered, setHovered] = useState<Bar>()
  const drag = useRef<{ x: number; position: number; pans: boolean; moved: boolean }>(null)
  const viewOf = useCallback(
    (range: Range | null): Range => (range ? [axis.at(range[0]), axis.at(range[1])] : [0, axis.length]),
    [axis],
  )
  const canvas = useCanvas(
    useCallback(
      (painter: Painter) => paintTimeline(painter, lanes, viewOf(zoomed), focus && viewOf(focus), selected),
      [lanes, viewOf, zoomed, focus, selected],
    ),
  )

  const move = (how: Move): void =>
    onZoom(now => {
      const [from, to] = moved(viewOf(now), axis.length, how)
      return to - from >= axis.length ? null : [axis.timeAt(from), axis.timeAt(to)]
    })
  const locate = (
    event: PointerEvent | WheelEvent,
  ): { share: number; position: number; plot: number; bar: () => Bar | undefined } => {
    const box = event.currentTarget.getBoundingClientRect()
    const [plot, [from, to]] = [box.width - GUTTER, viewOf(zoomed)]
    const share = Math.min(1, Math.max(0, (event.clientX - box.left - GUTTER) / plot))
    const position = from + share * (to - from)
    return { share, position, plot, bar: () => barAt(lanes, position, event.clientY - box.top, (5 * (to - from)) / plot) }
  }

  const onWheel = (event: WheelEvent): void => {
    const { share, plot } = locate(event)
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) move({ shift: (event.deltaX || event.deltaY) / plot })
    else move({ scale: Math.exp(event.deltaY / 300), about: share })
  }
  const onPointerDown = (event: PointerEvent): void => {
    event.currentTarget.setPointerCapture(event.pointerId)
    drag.current = {
      x: event.clientX,
      position: locate(event).position,
      pans: event.button !== 0 || event.shiftKey,
      moved: false,
    }
  }
  const onPointerMove = (event: PointerEvent): void => {
    const { position, plot, bar } = locate(event)
    const held = drag.current
    if (!held) return setHovered(bar())
    held.moved ||= Math.abs(event.clientX - held.x) > 3
    if (!held.moved) return
    if (held.pans) move({ shift: (held.x - event.clientX) / plot })
    else onFocus([axis.timeAt(Math.min(held.position, position)), axis.timeAt(Math.max(held.position, position))])
    held.x = event.clientX
  }
  const onPointerUp = (event: PointerEvent): void => {
    const clicked = drag.current && !drag.current.moved && !drag.current.pans
    drag.current = null
    if (!clicked) return
    const bar = locate(event).bar()
    if (bar?.child) openSession(bar.child)
    else if (bar?.seq) onSelect(bar.seq)
    else onFocus(null)
  }
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.ctrlKey || event.metaKey) return
    const how = KEYS[event.key]
    if (how) move(how)
    else if (event.key === 'Enter') onFocus(zoomed)
  }

  const phase = hovered?.shade === 'beforeToken' ? t.beforeFirstToken : hovered?.shade === 'model' ? t.generating : hovered?.label
  return (
    <>
      <canvas
        ref={canvas}
        className={styles.canvas}
        style={{ height: geometry(lanes).height, cursor: hovered ? 'pointer' : 'crosshair' }}
        role="application"
        aria-label={t.timelineHelp}
        tabIndex={0}
        {...{ onWheel, onPointerDown, onPointerMove, onPointerUp, onKeyDown }}
        onPointerLeave={() => setHovered(undefined)}
        onContextMenu={event => event.preventDefault()}
      />
      <Legend
        entries={[
          [t.beforeFirstToken, SHADES.beforeToken],
          [t.generating, SHADES.model],
          [t.waitingForYou, SHADES.wait],
          [t.failed, SHADES.failed],
        ]}
        note={hovered ? `${phase} · ${formatDuration(hovered.duration)}` : t.timelineHint}
      />
    </>
  )
}
