import { useSyncExternalStore } from 'react'
import type { LogEvent, SessionId, Stream } from '@/protocol'
import { onPush } from './host'

/** What has streamed but is not in the log yet. It is kept for every running session, so one opened in mid-reply misses nothing. */
interface Live {
  text: string
  reasoning: string
  /** The tool whose arguments the model is writing. */
  call: string
  /** The end of what each running call has printed. */
  output: Map<string, string>
}

const KEPT_OUTPUT = 32_000
/** Text that flows is redrawn this often at most, and less often where frames are slow, which leaves time for typing. */
const SHORTEST_PAUSE = 50
const LONGEST_PAUSE = 500

const blank = (): Live => ({ text: '', reasoning: '', call: '', output: new Map() })
const nothing = blank()
const sessions = new Map<SessionId, Live>()
const listeners = new Set<() => void>()
let redraw: ReturnType<typeof setTimeout> | undefined

function notify(): void {
  clearTimeout(redraw)
  redraw = undefined
  listeners.forEach(listener => listener())
}

let pause = SHORTEST_PAUSE

function redrawAndPace(): void {
  const started = performance.now()
  notify()
  requestAnimationFrame(() =>
    setTimeout(() => (pause = Math.min(LONGEST_PAUSE, Math.max(SHORTEST_PAUSE, 3 * (performance.now() - started))))),
  )
}

function append(live: Live, stream: Stream, text: string): void {
  if (stream.kind === 'call') live.call = text
  else if (stream.kind !== 'output') live[stream.kind] += text
  else
    live.output.set(stream.call, ((live.output.get(stream.call) ?? '') + text).slice(-KEPT_OUTPUT).replace(/^\p{Surrogate}/u, ''))
}

function settle(session: SessionId, event: LogEvent): void {
  const live = sessions.get(session)
  if (!live) return
  if (event.type === 'turn/end') sessions.delete(session)
  else if (event.type === 'tool/result') live.output.delete(event.data.id)
  else if (['assistant/message', 'request/retry', 'request/start'].includes(event.type))
    Object.assign(live, { text: '', reasoning: '', call: '' })
}

onPush(push => {
  if (push.kind === 'delta') {
    if (!sessions.has(push.session)) sessions.set(push.session, blank())
    append(sessions.get(push.session) ?? blank(), push.stream, push.text)
    redraw ??= setTimeout(redrawAndPace, pause)
  } else if (push.kind === 'events') {
    push.events.forEach(event => settle(push.session, event))
    notify()
  }
})

function subscribe(listener: () => void): () => void {
  listeners.add(listener)
  return () => listeners.delete(listener)
}

export function useLive<Text extends string | undefined>(session: SessionId, select: (live: Live) => Text): Text {
  return useSyncExternalStore(subscribe, () => select(sessions.get(session) ?? nothing))
}
