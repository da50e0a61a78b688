import { MutationCache, QueryClient, type Query } from '@tanstack/react-query'
import { toast } from '../ui/toast'
import { ApiError } from './client'

interface Following extends Record<string, unknown> {
  /** The events after which a query is read again. By default, anything that is audited. */
  events?: string[]
  /** Heeds only the events of this thread. */
  threadId?: string
  /** The least time between two such reads, since a browser may make 240 a minute. */
  everyMs?: number
  /** Reads even while the page is hidden. */
  inBackground?: boolean
}

declare module '@tanstack/react-query' {
  interface Register {
    queryMeta: Following
    /** A change that fails shows a toast, unless its form shows the error. */
    mutationMeta: { showsOwnError?: boolean }
  }
}

export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      networkMode: 'always',
      staleTime: 15_000,
      // The feed catches up, for all queries at once.
      refetchOnWindowFocus: false,
      // No event may come to mend a read that failed.
      refetchInterval: ({ state: { error } }) => error instanceof ApiError && error.passing && 5000,
      retry: (failures, error) => error instanceof ApiError && (error.status === 429 || error.status === 500) && failures < 3,
      retryDelay: (failures, error) => Math.max(error instanceof ApiError ? error.retryAfterMs : 0, 1000 * 2 ** failures),
    },
    mutations: { networkMode: 'always' },
  },
  mutationCache: new MutationCache({
    onError: (error, _input, _result, mutation) => {
      if (!mutation.meta?.showsOwnError) toast(error.message, 'danger')
    },
  }),
})

interface Refresh {
  due: boolean
  /** Skips the pause before the next read. */
  urgent: boolean
  endPause?: () => void
}

const refreshes = new Map<Query, Refresh>()

/** Reads a query again. However many ask meanwhile, one more read serves them all. */
async function refresh(query: Query, urgent: boolean): Promise<void> {
  const running = refreshes.get(query)
  if (running) {
    running.due = true
    running.urgent ||= urgent
    if (urgent) running.endPause?.()
    return
  }
  const state: Refresh = { due: true, urgent }
  refreshes.set(query, state)
  while (state.due && queryClient.getQueryCache().get(query.queryHash) === query) {
    // A read that is under way may have begun before the news.
    state.due = state.urgent = query.state.fetchStatus === 'fetching'
    const refetchType = document.hidden && !query.meta?.inBackground ? 'none' : 'active'
    await queryClient.invalidateQueries({ queryKey: query.queryKey, exact: true, refetchType }, { cancelRefetch: false })
    await new Promise<void>((resolve) => {
      state.endPause = resolve
      setTimeout(resolve, state.urgent ? 50 : (query.meta?.everyMs ?? 1000))
    })
  }
  refreshes.delete(query)
}

/** Reads again what follows an event. */
export function refreshAfter(event: string, threadId?: string): void {
  for (const query of queryClient.getQueryCache().getAll()) {
    const { events = ['state.changed'], threadId: own } = query.meta ?? {}
    if (events.includes(event) && (own === undefined || own === threadId)) void refresh(query, false)
  }
}

/** Reads again the queries whose key begins with this one; by default, all. */
export function refreshQueries(...queryKey: unknown[]): void {
  for (const query of queryClient.getQueryCache().findAll({ queryKey })) void refresh(query, true)
}

/** Shows what a change has just saved. A read that began before it would take that back. */
export async function showSaved(queryKey: unknown[], saved: unknown): Promise<void> {
  await queryClient.cancelQueries({ queryKey, exact: true })
  queryClient.setQueryData(queryKey, saved)
}
