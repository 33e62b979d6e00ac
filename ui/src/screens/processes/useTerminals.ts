import type { UseQueryResult } from '@tanstack/react-query'
import { useCommand } from '@/client'
import type { CommandError, SessionId, TerminalSummary } from '@/protocol'

export function useTerminals(session: SessionId): UseQueryResult<TerminalSummary[], CommandError> {
  return useCommand('terminals.list', { session }, { topic: 'terminals' })
}
