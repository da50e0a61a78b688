// Apart from the rest, so that a thread's screen does not load the words for cron.
import { useQuery } from '@tanstack/react-query'
import { api, reply } from '../api/client'
import type { ScheduleFields } from '../api/schema'

/** The schedule that a thread was made for, which its id names. */
export const scheduleIdOf = (threadId: string): string => /^thread_(sched_[\da-f-]{36})_\d+$/.exec(threadId)?.[1] ?? ''

/** The schedule that still uses a thread, which then takes no other prompt. */
export function useOwningSchedule(threadId: string): ScheduleFields | undefined {
  const scheduleId = scheduleIdOf(threadId)
  const { data, error } = useQuery({
    queryKey: ['schedules', scheduleId],
    queryFn: async () => (await reply(api.GET('/v1/schedules/{scheduleId}', { params: { path: { scheduleId } } }))).schedule,
    enabled: scheduleId !== '',
    meta: { events: ['schedules.changed'] },
  })
  return !error && data?.threadId === threadId ? data : undefined
}
