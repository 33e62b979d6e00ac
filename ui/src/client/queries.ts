import {
  keepPreviousData,
  type Query,
  QueryClient,
  useMutation,
  type UseMutationResult,
  useQuery,
  type UseQueryOptions,
  type UseQueryResult,
} from '@tanstack/react-query'
import { reportError } from '@/design/toasts'
import type { CommandError, LogEvent, Push, SessionId } from '@/protocol'
import { type Args, call, type CommandName, onPush, type Reply } from './host'

export type EventType = LogEvent['type']
export type EventOf<Type extends EventType> = Extract<LogEvent, { type: Type }>

export const queryClient = new QueryClient({
  defaultOptions: {
    // The host is in this process, so being offline must not hold a command back.
    queries: { networkMode: 'always', retry: false, refetchOnWindowFocus: false, gcTime: 30_000 },
    mutations: { networkMode: 'always', gcTime: 0 },
  },
})

interface QueryOptions {
  /** Asks again on a `stale` push with this topic, unless the push names another session than `args.session`. */
  topic?: string | string[]
  /** Asks again when `args.session` logs an event of one of these types. */
  events?: EventType[]
  enabled?: boolean
  /** Keeps showing the last answer while new arguments load, as a search should. */
  keepPrevious?: boolean
}

export function commandQuery<Name extends CommandName>(
  name: Name,
  args: Args<Name>,
  { topic, events, enabled, keepPrevious }: QueryOptions = {},
): UseQueryOptions<Reply<Name>, CommandError> {
  return {
    queryKey: [name, args],
    queryFn: () => call(name, args),
    meta: { topics: [topic ?? [], events ? 'transcript' : []].flat(), events },
    staleTime: topic || events ? Infinity : 0,
    placeholderData: keepPrevious ? keepPreviousData : undefined,
    enabled,
  }
}

export function useCommand<Name extends CommandName>(
  name: Name,
  args: Args<Name>,
  options?: QueryOptions,
): UseQueryResult<Reply<Name>, CommandError> {
  return useQuery(commandQuery(name, args, options))
}

/** A command that a button runs: `mutate(args)`, `isPending`, `error`. A failure is shown as a toast unless `inlineError` is set. */
export function useAction<Name extends CommandName>(
  name: Name,
  options: { onSuccess?: (reply: Reply<Name>, args: Args<Name>) => void; inlineError?: boolean } = {},
): UseMutationResult<Reply<Name>, CommandError, Args<Name>> {
  return useMutation<Reply<Name>, CommandError, Args<Name>>({
    mutationFn: args => call(name, args),
    onSuccess: options.onSuccess,
    onError: options.inlineError ? undefined : reportError,
  })
}

/** A session's newest event of one type, kept current. */
export function useLatestEvent<Type extends EventType>(session: SessionId, type: Type): EventOf<Type> | undefined {
  const { data } = useCommand('session.events', { session, query: { types: [type], tail: true, limit: 1 } }, { events: [type] })
  return data?.[0] as EventOf<Type> | undefined
}

function isOutdated(query: Query, push: Exclude<Push, { kind: 'delta' }>): boolean {
  const { topics = [], events } = (query.meta ?? {}) as { topics?: string[]; events?: EventType[] }
  const session = (query.queryKey[1] as { session?: SessionId } | null | undefined)?.session
  if (push.kind === 'events') return session === push.session && push.events.some(event => events?.includes(event.type))
  return topics.includes(push.topic) && (!session || !push.session || session === push.session)
}

/** An answer on its way may predate the change, so its query is asked once more when it arrives. */
const askAgain = new WeakSet<object>()

function refresh(query: Pick<Query, 'queryKey' | 'state'>): void {
  if (query.state.fetchStatus === 'idle') void queryClient.invalidateQueries({ queryKey: query.queryKey, exact: true })
  else askAgain.add(query)
}

queryClient.getQueryCache().subscribe(({ query }) => {
  if (query.state.fetchStatus === 'idle' && askAgain.delete(query)) queueMicrotask(() => refresh(query))
})

onPush(push => {
  if (push.kind === 'delta') return
  for (const query of queryClient.getQueryCache().getAll()) if (isOutdated(query, push)) refresh(query)
})
