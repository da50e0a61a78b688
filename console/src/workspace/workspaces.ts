// Each machine's projects and threads, from the gateway's copy, which answers while the machine sleeps.
import { useQueries, type QueryOptions } from '@tanstack/react-query'
import { api, reply } from '../api/client'
import { useEnvironments } from '../api/queries'
import { queryClient } from '../api/queryClient'
import type { EnvironmentView, ProtocolProject, ProtocolThread } from '../api/schema'
import { followNews, newsFromNow, type News } from './news'

interface Contents {
  projects: ProtocolProject[]
  threads: ProtocolThread[]
}

export interface Workspace extends Contents {
  environment: EnvironmentView
}

export interface PlacedThread {
  environment: EnvironmentView
  project: ProtocolProject | undefined
  thread: ProtocolThread
}

const maxPages = 10

function withNews({ projects, threads }: Contents, { threadId, thread }: News): Contents {
  const others = threads.filter(({ id }) => id !== threadId)
  return { projects, threads: thread ? [...others, thread] : others }
}

async function read(environmentId: string): Promise<Contents> {
  const heardMeanwhile = newsFromNow(environmentId)
  const contents: Contents = { projects: [], threads: [] }
  for (let page = 0, cursor: string | undefined; page === 0 || (cursor && page < maxPages); page++) {
    const params = { path: { environmentId }, query: { limit: 1000, cursor } }
    const { snapshot, nextCursor } = await reply(api.GET('/v1/t3/environments/{environmentId}/snapshot', { params }))
    contents.projects.push(...snapshot.projects)
    contents.threads.push(...snapshot.threads)
    cursor = nextCursor ?? undefined
  }
  return heardMeanwhile().reduce(withNews, contents)
}

// The whole list is large, so an event's own record shows at once, and the list is read again only now and then.
followNews((news) => queryClient.setQueryData<Contents>(['workspace', news.environmentId], (known) => known && withNews(known, news)))

export function useWorkspaces(): { workspaces: Workspace[]; loading: boolean; error: Error | null } {
  const { data: environments = [], isPending, error } = useEnvironments()
  const reads = useQueries({
    queries: environments.map(({ id, health }) => ({
      queryKey: ['workspace', id],
      queryFn: () => read(id),
      enabled: health.snapshot !== null,
      meta: { events: ['thread.updated', 'threads.changed', 't3.snapshot'], everyMs: 10_000 } satisfies QueryOptions['meta'],
    })),
  })
  return {
    workspaces: environments.map((environment, index) => ({ environment, projects: [], threads: [], ...reads[index]?.data })),
    loading: isPending || reads.some((read) => read.isLoading),
    error: (environments.length === 0 ? error : reads.find((read) => !read.data)?.error) ?? null,
  }
}

/** Names a thread, or else its machine. */
export function usePlaceNames(): (place: { environmentId: string | null; threadId: string | null }) => string {
  const { workspaces } = useWorkspaces()
  return ({ environmentId, threadId }) => {
    const workspace = workspaces.find(({ environment }) => environment.id === environmentId)
    return workspace?.threads.find(({ id }) => id === threadId)?.title ?? workspace?.environment.label ?? ''
  }
}

/** Every thread, the most recently active first. */
export function byActivity(workspaces: Workspace[]): PlacedThread[] {
  return workspaces
    .flatMap(({ environment, projects, threads }) =>
      threads.map((thread) => ({ environment, thread, project: projects.find(({ id }) => id === thread.projectId) })),
    )
    .sort((a, b) => b.thread.updatedAt.localeCompare(a.thread.updatedAt))
}
