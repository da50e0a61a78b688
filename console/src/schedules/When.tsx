import { keepPreviousData, useQuery } from '@tanstack/react-query'
import { useEffect, useId, useState, type ReactNode } from 'react'
import { api, reply } from '../api/client'
import type { ScheduleFields } from '../api/schema'
import { SelectField, TextField } from '../ui/Field'
import { Notice } from '../ui/Status'
import { inZone, timingInWords } from './schedules'

export interface Wanted {
  cron?: string
  at?: string
  timeZone: string
}

const presets: Record<string, string> = {
  '0 9 * * mon-fri': 'Every weekday morning',
  '0 3 * * *': 'Every night',
  '0 * * * *': 'Every hour',
  '0 9 * * mon': 'Every Monday',
  '0 9 1 * *': 'Every month',
}

export function wantedOf(schedule: ScheduleFields | undefined): Wanted {
  const timeZone = schedule?.timeZone ?? Intl.DateTimeFormat().resolvedOptions().timeZone
  if (!schedule?.at) return { cron: schedule?.cron ?? '0 9 * * mon-fri', timeZone }
  // Swedish dates are written as the input wants them.
  return {
    at: new Date(schedule.at).toLocaleString('sv', { timeZone, dateStyle: 'short', timeStyle: 'short' }).replace(' ', 'T'),
    timeZone,
  }
}

/** The gateway's own reading of a timing, so that what is shown is what will run. */
export function NextRuns({ wanted }: { wanted: Wanted }): ReactNode {
  const [settled, setSettled] = useState(wanted)
  useEffect(() => {
    const timer = setTimeout(setSettled, 250, wanted)
    return () => clearTimeout(timer)
  }, [wanted])
  const { data, error } = useQuery({
    queryKey: ['schedule-preview', settled],
    queryFn: () => reply(api.POST('/v1/schedules/preview', { body: { ...settled, count: 5 } })),
    placeholderData: keepPreviousData,
    staleTime: 0,
    meta: { events: [] },
  })
  return (
    <div role="status" aria-label="When it runs">
      {error ? (
        <Notice tone="attention">{error.message}</Notice>
      ) : (
        data && (
          <Notice tone="info">
            <p>{timingInWords(data)}</p>
            {data.cron && (
              <ol className="plain-list small">
                {data.runs.map((at) => (
                  <li key={at}>{inZone(at, data.timeZone)}</li>
                ))}
              </ol>
            )}
          </Notice>
        )
      )}
    </div>
  )
}

export function When({ wanted, onChange }: { wanted: Wanted; onChange: (wanted: Wanted) => void }): ReactNode {
  const { cron, at, timeZone } = wanted
  const zones = useId()
  const choose = (choice: string): void =>
    onChange(choice === 'once' ? { at: '', timeZone } : { cron: choice === 'custom' ? '' : choice, timeZone })
  return (
    <>
      <SelectField
        label="Repeat"
        value={cron === undefined ? 'once' : presets[cron] ? cron : 'custom'}
        onChange={(event) => choose(event.target.value)}
      >
        {Object.entries({ ...presets, custom: 'Another pattern', once: 'Only once' }).map(([value, name]) => (
          <option key={value} value={value}>
            {name}
          </option>
        ))}
      </SelectField>
      {cron === undefined ? (
        <TextField
          label="Time"
          type="datetime-local"
          required
          value={at}
          onChange={(event) => onChange({ at: event.target.value, timeZone })}
        />
      ) : (
        <TextField
          label="Cron"
          hint="Minute, hour, day of month, month, day of week."
          required
          autoCapitalize="none"
          spellCheck={false}
          value={cron}
          onChange={(event) => onChange({ cron: event.target.value, timeZone })}
        />
      )}
      <TextField
        label="Time zone"
        list={zones}
        required
        value={timeZone}
        onChange={(event) => onChange({ ...wanted, timeZone: event.target.value })}
      />
      <datalist id={zones}>
        {Intl.supportedValuesOf('timeZone').map((zone) => (
          <option key={zone} value={zone} />
        ))}
      </datalist>
      {Boolean(cron ?? at) && <NextRuns wanted={wanted} />}
    </>
  )
}
