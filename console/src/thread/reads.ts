import { useQuery, type UseQueryResult } from '@tanstack/react-query'
import { api, reply } from '../api/client'
import { onEvent } from '../api/feed'
import { useEnvironments } from '../api/queries'
import { queryClient } from '../api/queryClient'
import type { Harnesses, ProtocolProject, ProtocolThread } from '../api/schema'
import type { ThreadPlace } from '../lib/location'

export interface ThreadRead {
  thread: ProtocolThread
  project: ProtocolProject | null
}

// Events may overtake each other, so one changes only what the next will change again, and only while its turn runs.
onEvent(({ data }) => {
  if (data.type !== 'thread.updated' || !data.progress) return
  const { latestTurn, usage, latestReply, verb, doing, work, updatedAt } = data.event as ProtocolThread
  queryClient.setQueryData<ThreadRead>(['thread', data.environmentId, data.threadId], (read) => {
    const shown = read?.thread.latestTurn
    if (!read || shown?.state !== 'running' || shown.turnId !== latestTurn?.turnId) return undefined
    return { ...read, thread: { ...read.thread, usage, latestReply, verb, doing, work, updatedAt } }
  })
})

export function useThread({ environmentId, threadId }: ThreadPlace): UseQueryResult<ThreadRead> {
  return useQuery({
    queryKey: ['thread', environmentId, threadId],
    queryFn: () =>
      reply(api.GET('/v1/t3/environments/{environmentId}/threads/{threadId}', { params: { path: { environmentId, threadId } } })),
    staleTime: 0,
    meta: { events: ['thread.updated', 'threads.changed'], threadId, everyMs: 700 },
  })
}

/** The agents and models of a machine. With a project, those that cannot start a thread there are unavailable. */
export function useHarnesses(environmentId: string, projectId?: string): UseQueryResult<Harnesses> {
  const hosts = useEnvironments().data?.find(({ id }) => id === environmentId)?.hosts
  const params = { path: { environmentId }, query: { projectId } }
  return useQuery({
    queryKey: ['harnesses', environmentId, projectId, hosts?.map(({ health }) => health)],
    queryFn: () => reply(api.GET('/v1/t3/environments/{environmentId}/harnesses', { params })),
    enabled: environmentId !== '',
    staleTime: 5 * 60_000,
    meta: { events: [] },
  })
}
