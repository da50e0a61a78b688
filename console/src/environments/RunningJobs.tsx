import { useQueries } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { plural, revealed } from '../lib/text'
import { Notice } from '../ui/Status'
import { dependenciesQuery } from './dependencies'

/** Warns of the jobs that end with these machines, or with one thread of theirs. */
export function RunningJobs({ environmentIds, threadId }: { environmentIds: string[]; threadId?: string }): ReactNode {
  const reads = useQueries({ queries: environmentIds.map(dependenciesQuery) })
  const jobs = reads.flatMap(({ data }) => data?.jobs ?? []).filter((job) => threadId === undefined || job.threadId === threadId)
  if (jobs.length === 0) return null
  return (
    <Notice tone="attention">
      {plural(jobs.length, 'running job')} will be stopped: {jobs.map(({ label }) => revealed(label)).join(', ')}.
    </Notice>
  )
}
