import type { SessionId, SessionSummary } from '@/protocol'

export interface Group {
  /** Null for the pinned sessions. */
  workspace: string | null
  sessions: SessionSummary[]
}

const firstSeen = new Map<SessionId, number>()

/** A session keeps the place that it had when it was first listed, so that rows do not trade places while several run. */
function rank(session: SessionSummary): number {
  if (!firstSeen.has(session.id)) firstSeen.set(session.id, session.updated)
  return firstSeen.get(session.id) ?? 0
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
