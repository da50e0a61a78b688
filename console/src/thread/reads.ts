import { useQuery, type UseQueryResult } from '@tanstack/react-query'
import { api, reply } from '../api/client'
import { useEnvironments } from '../api/queries'
import type { Harnesses, ProtocolProject, ProtocolThread } from '../api/schema'
import type { ThreadPlace } from '../lib/location'

export interface ThreadRead {
  thread: ProtocolThread
  project: ProtocolProject | null
}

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
