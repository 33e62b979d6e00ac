import { type EventOf, textOf } from '@/client'
import type { LogEvent, Millis, Seq } from '@/protocol'
import type { CallView } from '@/slots'

interface TurnTotals {
  /** False when the turn began before the loaded events, so that its tokens are not all counted. */
  whole: boolean
  output: number
  cost: number
  model: string
  /** Its last words, for the copy button. */
  reply: string
}

export type Row = { key: string; seq: Seq } & (
  | { kind: 'user'; event: EventOf<'user/message'>; turn: number }
  | { kind: 'injected'; event: EventOf<'user/message'> }
  | { kind: 'reasoning'; text: string }
  | { kind: 'reply'; text: string; cutOff: boolean }
  | { kind: 'call'; call: CallView }
  | { kind: 'retry'; event: EventOf<'request/retry'> }
  | { kind: 'end'; event: EventOf<'turn/end'>; start?: EventOf<'turn/start'>; totals: TurnTotals }
  | { kind: 'event'; event: LogEvent }
)

function parseArguments(value: unknown): Record<string, unknown> {
  try {
    const parsed: unknown = typeof value === 'string' ? JSON.parse(value || '{}') : value
    return typeof parsed === 'object' && parsed !== null ? { ...parsed } : {}
  } catch {
    // The model wrote something else, and its result will say so.
    return { arguments: value }
  }
}

function newCall(id: string, name: string, seq: Seq, args: unknown): CallView {
  return { id, name, seq, args: parseArguments(args), status: 'pending', text: '', children: [] }
}

function withCall(call: CallView, path: number[], change: (call: CallView) => CallView): CallView {
  const [next, ...rest] = path
  const child = next === undefined ? undefined : call.children[next]
  return child && next !== undefined
    ? { ...call, children: call.children.with(next, withCall(child, rest, change)) }
    : change(call)
}

/** Folds a log into the chat's rows. A row that an event does not change stays the same object, and so is not drawn again. */
export class RowBuilder {
  readonly rows: Row[] = []
  /** For each unfinished call: its row, then its place among each level of nested calls. */
  private readonly openCalls = new Map<string, number[]>()
  private readonly askingCalls = new Map<string, string>()
  private ended = false
  private totals: TurnTotals = { whole: false, output: 0, cost: 0, model: '', reply: '' }

  constructor(
    private readonly hasFace: (type: string) => boolean,
    /** The turn that was under way before the first event. */
    private start?: EventOf<'turn/start'>,
  ) {}

  /** When the turn that has not ended began. */
  get turnStarted(): Millis | undefined {
    return this.ended ? undefined : this.start?.time
  }

  add(event: LogEvent): void {
    const place = { key: String(event.seq), seq: event.seq }
    switch (event.type) {
      case 'turn/start':
        this.start = event
        this.ended = false
        this.totals = { whole: true, output: 0, cost: 0, model: '', reply: '' }
        return
      case 'turn/end':
        for (const id of this.openCalls.keys()) this.change(id, call => ({ ...call, status: 'failed' }))
        this.openCalls.clear()
        this.ended = true
        this.rows.push({ ...place, kind: 'end', event, start: this.start, totals: this.totals })
        return
      case 'user/message':
        this.rows.push(
          event.data.source
            ? { ...place, kind: 'injected', event }
            : { ...place, kind: 'user', event, turn: this.start?.data.turn ?? 1 },
        )
        return
      case 'assistant/message':
        return this.addReply(event)
      case 'request/retry':
        if (this.rows.at(-1)?.kind === 'retry') this.rows.pop()
        this.rows.push({ ...place, kind: 'retry', event })
        return
      case 'tool/call':
        return this.startCall(event)
      case 'tool/result': {
        const result = event.data
        const status = result.isError ? 'failed' : 'done'
        this.change(result.id, call => ({ ...call, status, result, text: textOf(result.content), ended: event.time }))
        this.openCalls.delete(result.id)
        return
      }
      case 'ask/opened':
        this.askingCalls.set(event.data.id, event.data.call)
        return this.change(event.data.call, call => ({
          ...call,
          status: 'waiting',
          asked: { id: event.data.id, ask: event.data.ask },
        }))
      case 'ask/answered':
        return this.change(this.askingCalls.get(event.data.id), call => ({
          ...call,
          status: 'running',
          asked: call.asked && { ...call.asked, answer: event.data.answer },
        }))
      default:
        if (this.hasFace(event.type)) this.rows.push({ ...place, kind: 'event', event })
    }
  }

  private addReply({ seq, data }: EventOf<'assistant/message'>): void {
    const { output, cost, reply, whole } = this.totals
    this.totals = {
      whole,
      output: output + (data.usage?.output ?? 0),
      cost: cost + (data.usage?.cost ?? 0),
      model: data.model,
      reply: data.text || reply,
    }
    const cutOff = data.finish === 'length'
    if (data.reasoning?.trim()) this.rows.push({ key: `${seq} reasoning`, seq, kind: 'reasoning', text: data.reasoning })
    if (data.text.trim() || cutOff) this.rows.push({ key: String(seq), seq, kind: 'reply', text: data.text, cutOff })
    data.calls?.forEach(({ id, name, arguments: args }, index) => {
      this.openCalls.set(id, [this.rows.length])
      this.rows.push({ key: `${seq} ${index}`, seq, kind: 'call', call: newCall(id, name, seq, args) })
    })
  }

  private startCall({ seq, time, data }: EventOf<'tool/call'>): void {
    const parentPath = data.parent ? this.openCalls.get(data.parent) : undefined
    if (parentPath) {
      this.change(data.parent, parent => {
        this.openCalls.set(data.id, [...parentPath, parent.children.length])
        return { ...parent, children: [...parent.children, newCall(data.id, data.name, seq, data.arguments)] }
      })
    } else if (!data.parent && data.arguments && !this.openCalls.has(data.id)) {
      // Made by a plugin, so no message announced it.
      this.openCalls.set(data.id, [this.rows.length])
      this.rows.push({ key: String(seq), seq, kind: 'call', call: newCall(data.id, data.name, seq, data.arguments) })
    }
    this.change(data.id, call => ({ ...call, seq, status: call.status === 'pending' ? 'running' : call.status, started: time }))
  }

  /** A call that began before the loaded events is skipped; it appears when the earlier page does. */
  private change(id: string | null | undefined, change: (call: CallView) => CallView): void {
    const [index, ...path] = (id && this.openCalls.get(id)) || []
    const row = index === undefined ? undefined : this.rows[index]
    if (index !== undefined && row?.kind === 'call') this.rows[index] = { ...row, call: withCall(row.call, path, change) }
  }
}

/** The row that shows an event, or else the nearest one before it. */
export function rowOf(rows: readonly Row[], events: readonly LogEvent[], seq: Seq): number {
  const event = events.find(event => event.seq === seq)
  const isCall = event?.type === 'tool/call' || event?.type === 'tool/result'
  const id = isCall ? event.data.id : event?.type === 'ask/opened' ? event.data.call : undefined
  const holds = (call: CallView): boolean => call.id === id || call.children.some(holds)
  const own = id
    ? rows.findLastIndex(row => row.seq <= seq && row.kind === 'call' && holds(row.call))
    : rows.findIndex(row => row.key === String(seq))
  return own >= 0
    ? own
    : Math.max(
        0,
        rows.findLastIndex(row => row.seq <= seq),
      )
}

function callText(call: CallView): string {
  const args = Object.values(call.args).filter(value => typeof value === 'string')
  return [...args, call.text, ...call.children.map(callText)].join('\n')
}

/** What "find" looks through. */
export function rowText(row: Row): string {
  if (row.kind === 'user' || row.kind === 'injected') return textOf(row.event.data.content)
  if (row.kind === 'call') return callText(row.call)
  return 'text' in row ? row.text : ''
}
