import { useEffect, useState } from 'react'
import { call, onPush } from '@/client'
import type { SessionId, TraceRow } from '@/protocol'

/** Between two reads of a session that is running. */
const PAUSE_MS = 120

interface Trace {
  rows?: TraceRow[]
  error?: unknown
  retry: () => void
}

/** A session's rows in order, kept current by reading only what has changed. */
export function useTrace(session: SessionId): Trace {
  const [state, setState] = useState<Omit<Trace, 'retry'>>({})
  const [attempt, setAttempt] = useState(0)
  useEffect(() => {
    const rows = new Map<number, TraceRow>()
    const reader = { through: 0, busy: false, wanted: false, gone: false }
    const read = async (): Promise<void> => {
      reader.wanted = true
      if (reader.busy) return
      reader.busy = true
      while (reader.wanted && !reader.gone) {
        reader.wanted = false
        const trace = await call('trajectory.rows', { session, after: reader.through })
        reader.through = trace.through
        for (const row of trace.rows) rows.set(row.seq, row)
        if (!reader.gone) setState({ rows: [...rows.values()] })
        await new Promise(resolve => setTimeout(resolve, PAUSE_MS))
      }
      reader.busy = false
    }
    const refresh = (): void => void read().catch((error: unknown) => setState({ error }))
    const unsubscribe = onPush(push => {
      if (push.kind === 'events' && push.session === session) refresh()
      const rewritten = push.kind === 'stale' && push.topic === 'transcript' && push.session === session
      if (rewritten) setAttempt(count => count + 1)
    })
    refresh()
    return () => {
      reader.gone = true
      unsubscribe()
    }
  }, [session, attempt])
  return { ...state, retry: () => setAttempt(count => count + 1) }
}
