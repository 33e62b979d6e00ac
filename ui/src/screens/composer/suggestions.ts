import { call, useCommand } from '@/client'
import { hostText } from '@/i18n'
import type { FoundFile, Target } from '@/protocol'

export interface Trigger {
  sign: '/' | '@'
  query: string
  /** Where the sign is in the text. */
  start: number
}

export interface Suggestion {
  label: string
  /** The code points of `label` that matched. */
  matched?: number[]
  detail?: string
  /** What replaces the sign and the query. */
  insert: string
}

/** A slash counts only at the start of the message, and an at sign only where it is not part of an address. */
export function triggerAt(text: string, caret: number): Trigger | null {
  const before = text.slice(Math.max(0, caret - 300), caret)
  if (caret <= 300 && /^\/[^\s/]*$/.test(before)) return { sign: '/', query: before.slice(1), start: 0 }
  const query = /(?:^|[^\w.@/+-])@([^\s@"]*)$/.exec(before)?.[1]
  return query === undefined ? null : { sign: '@', query, start: caret - query.length - 1 }
}

export function mention(path: string): string {
  if (/\s/.test(path)) return `@"${path}" `
  return `@${path} `
}

function ofFile({ path, matched }: FoundFile): Suggestion {
  return { label: path, matched, insert: mention(path) }
}

interface Suggested {
  suggestions: Suggestion[]
  /** Given while the list lags behind the typing: fetches the file that will head it. */
  bestToCome?: () => Promise<Suggestion | undefined>
}

export function useSuggestions(trigger: Trigger | null, target: Target | null, workspace: string | null): Suggested {
  const query = trigger?.query ?? ''
  const commands = useCommand(
    'session.slashCommands',
    { target: target ?? { session: '' } },
    { enabled: trigger?.sign === '/' && target !== null },
  )
  const files = useCommand(
    'files.find',
    { workspace: workspace ?? '', query, limit: 30 },
    { enabled: trigger?.sign === '@' && workspace !== null, keepPrevious: true },
  )
  if (trigger?.sign === '@' && workspace !== null) {
    const best = async (): Promise<Suggestion | undefined> =>
      (await call('files.find', { workspace, query, limit: 1 })).map(ofFile)[0]
    return {
      suggestions: files.data?.map(ofFile) ?? [],
      bestToCome: files.isPending || files.isPlaceholderData ? best : undefined,
    }
  }
  if (trigger?.sign !== '/') return { suggestions: [] }
  const place = (name: string): number => name.toLowerCase().indexOf(query.toLowerCase())
  const suggestions = (commands.data ?? [])
    .filter(({ name }) => place(name) >= 0)
    .sort((a, b) => place(a.name) - place(b.name) || (query ? a.name.length - b.name.length : 0))
    .map(({ name, hint, description }) => ({
      label: hint ? `/${name} ${hint}` : `/${name}`,
      detail: hostText(description),
      insert: `/${name} `,
    }))
  return { suggestions }
}
