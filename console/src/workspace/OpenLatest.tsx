import type { ReactNode } from 'react'
import { Redirect } from 'wouter'
import { threadHref } from '../lib/location'
import { scheduleIdOf } from '../schedules/owner'
import { Loading } from '../ui/Status'
import { byActivity, useWorkspaces } from './workspaces'

/** Where the first sign-in lands: on a thread that can be prompted, or else on the way to having one. */
export default function OpenLatest(): ReactNode {
  const { workspaces, loading } = useWorkspaces()
  if (loading) return <Loading />
  const live = workspaces.filter(({ environment }) => environment.freshness === 'live')
  const latest = byActivity(live).find(({ thread }) => !scheduleIdOf(thread.id))
  if (latest) return <Redirect replace to={threadHref({ environmentId: latest.environment.id, threadId: latest.thread.id })} />
  return <Redirect replace to={live.some(({ projects }) => projects.length > 0) ? '/new' : '/'} />
}
