import { keepPreviousData, useQuery, type UseQueryResult } from '@tanstack/react-query'
import { api, reply } from '../api/client'
import { threadProgressed } from '../api/feed'
import type { Counts, ThreadBoard, ThreadRow } from '../api/schema'

const events = [
  'board.changed',
  'inbox.changed',
  'thread.updated',
  threadProgressed,
  'threads.changed',
  't3.snapshot',
  'command.updated',
  'schedules.changed',
]

export function useBoard(limit: number): UseQueryResult<ThreadBoard> {
  return useQuery({
    queryKey: ['board', 'rows', limit],
    queryFn: () => reply(api.GET('/v1/board', { params: { query: { limit: String(limit) } } })),
    placeholderData: keepPreviousData,
    staleTime: 0,
    // A machine that falls silent causes no event.
    refetchInterval: ({ state: { error } }) => (error ? 3000 : 30_000),
    retry: false,
    meta: { events, everyMs: 1000 },
  })
}

export const rowId = ({ recordingId, environmentId, threadId }: ThreadRow): string => recordingId ?? `${environmentId} ${threadId}`

export const needYou = (count: number): string => `${count} ${count === 1 ? 'needs' : 'need'} you`

/** Such as "2 need you · 1 failed". Empty when every thread is idle. */
export function countsInWords({ needsYou, failed, ready, working }: Counts): string {
  const others = Object.entries({ failed, ready, working }).flatMap(([state, count]) => (count > 0 ? `${count} ${state}` : []))
  return [...(needsYou > 0 ? [needYou(needsYou)] : []), ...others].join(' · ')
}
