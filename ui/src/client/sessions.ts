import type { ActiveSession, Part, PendingAsk, SessionId } from '@/protocol'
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
