import type { SessionId, SessionSummary } from '@/protocol'

export interface Group {
  /** Null for the pinned sessions. */
  workspace: string | null
  sessions: SessionSummary[]
}

const ranks = new Map<SessionId, number>()

/** A session moves up once in this long at most, so that rows do not keep trading places while several run. */
const STEADY_MILLISECONDS = 10 * 60_000

function rank(session: SessionSummary): number {
  if (session.updated - (ranks.get(session.id) ?? 0) > STEADY_MILLISECONDS) ranks.set(session.id, session.updated)
  return ranks.get(session.id) ?? 0
}

/** Pinned sessions, then each folder's, the most recent first. */
export function groupSessions(sessions: readonly SessionSummary[]): Group[] {
  const groups = new Map<string | null, SessionSummary[]>([[null, []]])
  for (const session of sessions.toSorted((a, b) => rank(b) - rank(a))) {
    const key = session.pinned ? null : session.workspace
    groups.set(key, [...(groups.get(key) ?? []), session])
  }
  return [...groups].map(([workspace, sessions]) => ({ workspace, sessions })).filter(group => group.sessions.length > 0)
}
