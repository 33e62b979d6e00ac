import { createStore } from 'zustand'
import { call, type EventOf, onPush } from '@/client'
import type { EventQuery, LogEvent, Millis, Push, Seq, SessionId } from '@/protocol'
import { face } from '@/slots'
import { type Row, RowBuilder, rowOf } from './rows'

const PAGE = { limit: 200, maxBytes: 400_000 }
const LARGE_PAGE = { limit: 5000, maxBytes: 8_000_000 }

interface TranscriptState {
  loaded: boolean
  error?: unknown
  rows: readonly Row[]
  hasEarlier: boolean
  /** Whether the last change added rows at the start, in which case the list keeps its distance from the end. */
  prepended: boolean
  turnStarted?: Millis
  /** Whether this process has written to the session since it was opened here. */
  pushed?: boolean
}

const hasFace = (type: string): boolean => face('eventFaces', type) !== undefined

/** The end of a session's log as rows: it reads the last page, pages back on request and follows pushes by seq. */
export class Transcript {
  readonly store = createStore<TranscriptState>(() => ({ loaded: false, rows: [], hasEarlier: false, prepended: false }))
  private events: LogEvent[] = []
  private builder = new RowBuilder(hasFace)
  /** Reads run one at a time, so each starts from what the last one left. */
  private reads: Promise<void> = Promise.resolve()
  private catchingUp = false

  constructor(private readonly session: SessionId) {}

  /** Returns the function that stops following. */
  follow(): () => void {
    this.reload()
    const stop = onPush(push => this.receive(push))
    // What a `weft run` adds is not pushed to this process.
    const catchUp = (): void => this.catchUp()
    window.addEventListener('focus', catchUp)
    return () => {
      stop()
      window.removeEventListener('focus', catchUp)
    }
  }

  reload(): void {
    void this.enqueue(async () => this.rebuild(await this.read({ tail: true, ...PAGE }), false))
  }

  /** Loads one more page; if the first row changed meanwhile, another request has already done so. */
  loadEarlier(): Promise<void> {
    const first = this.events[0]
    return this.enqueue(async () => (first === this.events[0] ? this.prepend(PAGE) : undefined))
  }

  loadBackTo(seq: Seq): Promise<void> {
    return this.enqueue(async () => {
      const reached = (): boolean => (this.builder.rows[0]?.seq ?? Infinity) <= seq
      while (this.store.getState().hasEarlier && !reached()) await this.prepend(LARGE_PAGE)
    })
  }

  rowOf(seq: Seq): number {
    return rowOf(this.builder.rows, this.events, seq)
  }

  private get lastSeq(): Seq {
    return this.events.at(-1)?.seq ?? 0
  }

  private receive(push: Push): void {
    if (push.kind === 'stale' && push.topic === 'transcript' && (push.session ?? this.session) === this.session) this.reload()
    if (push.kind !== 'events' || push.session !== this.session) return
    this.store.setState({ pushed: true })
    if (this.store.getState().loaded && (push.events[0]?.seq ?? 0) <= this.lastSeq + 1) return this.append(push.events)
    this.catchUp()
  }

  private catchUp(): void {
    if (this.catchingUp) return
    this.catchingUp = true
    void this.enqueue(async () => {
      this.catchingUp = false
      if (this.store.getState().loaded) this.append(await this.read({ after: this.lastSeq }))
    })
  }

  private append(events: LogEvent[]): void {
    for (const event of events) {
      if (event.seq <= this.lastSeq) continue
      this.events.push(event)
      this.builder.add(event)
    }
    this.publish({ prepended: false })
  }

  private async prepend(page: EventQuery): Promise<void> {
    const earlier = await this.read({ before: this.events[0]?.seq, tail: true, ...page })
    if (earlier.length === 0) return this.publish({ hasEarlier: false })
    await this.rebuild(earlier, true)
  }

  private async rebuild(page: LogEvent[], prepended: boolean): Promise<void> {
    const first = page[0]?.seq ?? 1
    const [start] = first > 1 ? await this.read({ before: first, types: ['turn/start'], tail: true, limit: 1 }) : []
    const hadPushes = !prepended && this.lastSeq > (page.at(-1)?.seq ?? 0)
    this.events = prepended ? page.concat(this.events) : page
    this.builder = new RowBuilder(hasFace, start as EventOf<'turn/start'> | undefined)
    this.events.forEach(event => this.builder.add(event))
    this.publish({ loaded: true, error: undefined, hasEarlier: first > 1, prepended })
    if (hadPushes) this.append(await this.read({ after: this.lastSeq }))
  }

  private publish(state: Partial<TranscriptState>): void {
    this.store.setState({ ...state, rows: [...this.builder.rows], turnStarted: this.builder.turnStarted })
  }

  private read(query: EventQuery): Promise<LogEvent[]> {
    return call('session.events', { session: this.session, query })
  }

  private enqueue(read: () => Promise<void>): Promise<void> {
    return (this.reads = this.reads.then(read).catch((error: unknown) => this.store.setState({ error })))
  }
}
