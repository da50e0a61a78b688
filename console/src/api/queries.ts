// The reads that several screens share. A screen keeps its own beside it.
import { queryOptions, useInfiniteQuery, useQuery, type QueryMeta, type UseQueryResult } from '@tanstack/react-query'
import { api, reply } from './client'
import type { CommandView, EnvironmentView, Inbox, paths } from './schema'

export type Session = paths['/v1/session']['get']['responses'][200]['content']['application/json']

export function useSession(): UseQueryResult<Session> {
  return useQuery({ queryKey: ['session'], queryFn: () => reply(api.GET('/v1/session')), meta: { events: [] } })
}

/** Whether this sign-in may answer requests, ship and restore. */
export function useMayApprove(): boolean {
  return useSession().data?.token.scopes.some((scope) => scope === 'approve' || scope === 'admin') ?? false
}

export const inboxQuery = queryOptions({
  queryKey: ['inbox'],
  queryFn: () => reply(api.GET('/v1/inbox')),
  // Events are only hints, and this is the one read that must not stay wrong.
  refetchInterval: ({ state: { error } }) => (error ? 3000 : 60_000),
  retry: false,
  meta: { events: ['inbox.changed', 't3.snapshot', 'threads.changed'], everyMs: 300, inBackground: true },
})

export const useInbox = (): UseQueryResult<Inbox> => useQuery(inboxQuery)

const environments = queryOptions({
  queryKey: ['environments'],
  queryFn: async () => (await reply(api.GET('/v1/t3/environments', { params: { query: { limit: 1000 } } }))).environments,
  // A machine that falls silent causes no event at first.
  refetchInterval: 30_000,
  meta: { events: ['t3.snapshot'], everyMs: 1000 },
})

/** Every environment, the archived too. */
export const useAllEnvironments = (): UseQueryResult<EnvironmentView[]> => useQuery(environments)

const inUse = (all: EnvironmentView[]): EnvironmentView[] => all.filter((environment) => !environment.archivedAt)

export const useEnvironments = (): UseQueryResult<EnvironmentView[]> => useQuery({ ...environments, select: inUse })

export const isUnfinished = ({ status = '' }: { status?: string }): boolean =>
  ['approval_required', 'queued', 'dispatched'].includes(status)

/** Follows a command, once it has been accepted, to its end. */
export function useCommand(accepted: CommandView | undefined): CommandView | undefined {
  const { data } = useQuery({
    queryKey: ['command', accepted?.id],
    queryFn: async () =>
      (await reply(api.GET('/v1/commands/{commandId}', { params: { path: { commandId: accepted?.id ?? '' } } }))).command,
    enabled: (query) => accepted !== undefined && isUnfinished(query.state.data ?? accepted),
    meta: { events: ['command.updated'], threadId: accepted?.threadId ?? undefined, everyMs: 300 },
  })
  return data ?? accepted
}

export interface Paged<T> {
  /** Newest first. */
  data: T[] | undefined
  error: Error | null
  refetch: () => unknown
  /** Absent once the oldest item is here. */
  loadOlder: (() => void) | undefined
  loadingOlder: boolean
}

/** Reads one of the API's paged lists. */
export function usePaged<T>(
  queryKey: unknown[],
  readPage: (cursor: string | undefined) => Promise<[items: T[], nextCursor: string | null]>,
  meta?: QueryMeta,
  /** For what changes with no event. */
  refetchInterval?: number,
): Paged<T> {
  const query = useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => readPage(pageParam),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: ([, nextCursor]) => nextCursor,
    meta: { everyMs: 3000, ...meta },
    ...(refetchInterval && { refetchInterval, staleTime: 0 }),
  })
  return {
    data: query.data?.pages.flatMap(([items]) => items.toReversed()),
    error: query.error,
    refetch: query.refetch,
    loadOlder: query.hasNextPage ? () => void query.fetchNextPage() : undefined,
    loadingOlder: query.isFetchingNextPage,
  }
}
