import type { UseQueryResult } from '@tanstack/react-query'
import type { ActiveSession, CommandError, Part, PendingAsk, Seq, SessionId, SessionSummary } from '@/protocol'
import { call } from './host'
import { useCommand } from './queries'

export function useActiveSessions(): ActiveSession[] {
  return useCommand('sessions.active', {}, { topic: 'active' }).data ?? []
}

export function useIsRunning(session: SessionId | undefined): boolean {
  return useActiveSessions().some(active => active.session === session && active.running)
}

export function usePendingAsks(): PendingAsk[] {
  return useCommand('asks.list', {}, { topic: 'asks' }).data ?? []
}

export function textOf(parts: readonly Part[]): string {
  return parts.flatMap(part => ('text' in part ? [part.text] : [])).join('\n\n')
}

export function imageUrls(parts: readonly Part[]): string[] {
  return parts.flatMap(part => ('image' in part ? [`data:${part.image.mediaType};base64,${part.image.data}`] : []))
}

export function useSession(session: SessionId | null | undefined): UseQueryResult<SessionSummary, CommandError> {
  return useCommand('session.get', { session: session ?? '' }, { topic: 'sessions', enabled: Boolean(session) })
}

/** What the user wrote in the turn that has this seq, up to it. */
export async function promptsBefore(session: SessionId, before: Seq): Promise<Part[]> {
  const [start] = await call('session.events', { session, query: { types: ['turn/start'], before, tail: true, limit: 1 } })
  const messages = await call('session.events', { session, query: { types: ['user/message'], after: start?.seq, before } })
  return messages.flatMap(event => (event.type === 'user/message' && !event.data.source ? event.data.content : []))
}
