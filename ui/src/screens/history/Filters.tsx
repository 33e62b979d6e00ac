import type { ReactNode } from 'react'
import { type Option, Select } from '@/design'
import { baseName } from '@/i18n'
import type { SearchSessions, SessionSummary } from '@/protocol'
import { t } from './messages'

export type Filter = Pick<SearchSessions, 'workspace' | 'preset' | 'model' | 'since'> & { days?: number }

const DAY = 24 * 60 * 60 * 1000
const ANY = '*'

/** What the host does for a search, for the plain list. */
export function passes({ workspace, settings, updated }: SessionSummary, filter: Filter): boolean {
  const fits = (wanted: string | undefined, value: string | null): boolean => wanted === undefined || wanted === value
  return (
    fits(filter.workspace, workspace) &&
    fits(filter.preset, settings.preset) &&
    fits(filter.model, settings.model) &&
    updated >= (filter.since ?? 0)
  )
}

/** Offers only values that some session has. */
export function Filters({
  sessions,
  filter,
  onChange,
}: {
  sessions: SessionSummary[]
  filter: Filter
  onChange: (filter: Filter) => void
}): ReactNode {
  const used = (of: (session: SessionSummary) => string | null): Option[] =>
    [...new Set(sessions.flatMap(session => of(session) ?? []))].map(value => ({ value, label: value }))
  const select = (
    label: string,
    any: string,
    value: string | undefined,
    options: Option[],
    change: (value?: string) => Filter,
  ): ReactNode => (
    <Select
      size="small"
      variant={value === undefined ? 'ghost' : 'default'}
      aria-label={label}
      value={value ?? ANY}
      options={[{ value: ANY, label: any }, ...options]}
      onChange={next => onChange({ ...filter, ...change(next === ANY ? undefined : next) })}
    />
  )
  const workspaces = used(session => session.workspace).map(({ value }) => ({
    value,
    label: baseName(value),
    description: value,
  }))
  const periods = [1, 7, 30, 365].map(days => ({ value: String(days), label: t.pastDays(days) }))
  const period = (days?: string): Filter =>
    days ? { days: Number(days), since: Date.now() - Number(days) * DAY } : { days: undefined, since: undefined }
  return (
    <>
      {select(t.workspace, t.anyWorkspace, filter.workspace, workspaces, workspace => ({ workspace }))}
      {select(
        t.preset,
        t.anyPreset,
        filter.preset,
        used(session => session.settings.preset),
        preset => ({ preset }),
      )}
      {select(
        t.model,
        t.anyModel,
        filter.model,
        used(session => session.settings.model),
        model => ({ model }),
      )}
      {select(t.date, t.anyDate, filter.days?.toString(), periods, period)}
    </>
  )
}
