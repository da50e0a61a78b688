import { useQuery, type UseQueryResult } from '@tanstack/react-query'
import cronstrue from 'cronstrue'
import { api, reply } from '../api/client'
import { statusWords } from '../api/commandStatus'
import type { ScheduleFields, ScheduleList, ScheduleRun } from '../api/schema'
import type { Tone } from '../ui/tone'

export const scheduleEvents = { events: ['schedules.changed'] }

export function useSchedules(): UseQueryResult<ScheduleList> {
  return useQuery({
    queryKey: ['schedules'],
    queryFn: () => reply(api.GET('/v1/schedules', { params: { query: { limit: 1000 } } })),
    meta: scheduleEvents,
  })
}

export const pathOf = (scheduleId: string): { params: { path: { scheduleId: string } } } => ({ params: { path: { scheduleId } } })

export const runWords: Record<ScheduleRun['status'], [label: string, tone: Tone]> = {
  ...statusWords,
  dispatched: ['Running', 'info'],
  missed: ['Missed', 'attention'],
  skipped: ['Skipped', 'neutral'],
}

type Timing = Pick<ScheduleFields, 'cron' | 'at' | 'timeZone'>

/** A time on the clocks of a schedule's zone, whose name is shown since it may not be the reader's. */
export function inZone(at: string, timeZone: string | null): string {
  const day = { weekday: 'short', year: 'numeric', month: 'short', day: 'numeric' } as const
  const options = { ...day, hour: 'numeric', minute: '2-digit', timeZoneName: 'short' } as const
  try {
    return new Date(at).toLocaleString([], { ...options, timeZone: timeZone ?? undefined })
  } catch {
    return new Date(at).toLocaleString([], options) // a zone that is newer than this browser
  }
}

export function timingInWords({ cron, at, timeZone }: Timing): string {
  if (!cron) return `Once, on ${inZone(at ?? '', timeZone)}`
  const words = cronstrue.toString(cron, { throwExceptionOnParseError: false, verbose: true })
  return `${words} (${timeZone?.replaceAll('_', ' ')})`
}
