// What the first screen shows, and many others.

import { useQuery, type UseQueryResult } from '@tanstack/react-query'
import type { CommandError, ModelList, PresetSummary, SessionSummary, SettingsState } from '@/protocol'
import { commandQuery, queryClient } from './queries'

/** The sessions that the sidebar, the palette and the folder picker offer; older ones are found by search. */
export const RECENT_SESSIONS = { archived: false, limit: 300 }

const models = commandQuery('models.list', {}, { topic: 'settings' })
const presets = commandQuery('presets.list', {}, { topic: 'presets' })
const settings = commandQuery('settings.get', {}, { topic: 'settings' })
const sessions = commandQuery('sessions.list', RECENT_SESSIONS, { topic: 'sessions' })

/** Never rejects: a failure is shown by the view that asks again. */
export function loadBasics(): Promise<unknown> {
  const load = queryClient.prefetchQuery.bind(queryClient)
  return Promise.all([load(models), load(presets), load(settings), load(sessions)])
}

export function useModels(): UseQueryResult<ModelList, CommandError> {
  return useQuery(models)
}

export function usePresets(): UseQueryResult<PresetSummary[], CommandError> {
  return useQuery(presets)
}

export function useSettings(): UseQueryResult<SettingsState, CommandError> {
  return useQuery(settings)
}

export function useRecentSessions(): UseQueryResult<SessionSummary[], CommandError> {
  return useQuery(sessions)
}
