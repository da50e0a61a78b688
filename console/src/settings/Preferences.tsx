import { useMutation, useQuery } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { api, reply } from '../api/client'
import { queryClient } from '../api/queryClient'
import type { NotificationPreferences, NotificationPreferencesPatch, NotificationQuietHours } from '../api/schema'
import { Choice, Choices, Switch, TextField } from '../ui/Field'
import { Loaded } from '../ui/Loaded'
import { Section } from '../ui/Page'

const levels: Record<NotificationPreferences['level'], [string, string]> = {
  quiet: ['Only when an agent is blocked', 'Approvals, questions and holds.'],
  balanced: ['Also results', 'Your prompts ending, failures, and a machine dropping off.'],
  active: ['Everything', 'Turns typed at the machine, and recoveries, too.'],
}

const queryKey = ['preferences']

export function Preferences(): ReactNode {
  const stored = useQuery({ queryKey, queryFn: async () => (await reply(api.GET('/v1/settings/notifications'))).notifications })
  const { mutate, isPending, variables } = useMutation({
    mutationFn: (change: Partial<NotificationPreferences>) =>
      reply(api.PUT('/v1/settings/notifications', { body: change as NotificationPreferencesPatch })),
    onSuccess: ({ notifications }) => queryClient.setQueryData(queryKey, notifications),
    scope: { id: 'preferences' },
  })
  const timeZone = Intl.DateTimeFormat().resolvedOptions().timeZone
  return (
    <Section title="What is pushed" description="For all your browsers.">
      <Loaded query={stored}>
        {(saved) => {
          const { level, muted, quietHours } = { ...saved, ...(isPending && variables) }
          return (
            <div className="card padded stack">
              <Choices label="How much">
                {Object.entries(levels).map(([name, [label, hint]]) => (
                  <Choice
                    key={name}
                    type="radio"
                    name="level"
                    label={label}
                    hint={hint}
                    checked={name === level}
                    onChange={() => mutate({ level: name as typeof level })}
                  />
                ))}
              </Choices>
              <Switch
                label="Mute"
                hint="Nothing is pushed, even when an agent is blocked."
                checked={muted}
                onChange={() => mutate({ muted: !muted })}
              />
              <Switch
                label="Quiet hours"
                checked={quietHours !== null}
                onChange={() => mutate({ quietHours: quietHours ? null : { start: '22:00', end: '07:00', timeZone } })}
              />
              {quietHours && <QuietHours hours={quietHours} onChange={(change) => mutate({ quietHours: { ...quietHours, ...change } })} />}
            </div>
          )
        }}
      </Loaded>
    </Section>
  )
}

function QuietHours({
  hours,
  onChange,
}: {
  hours: NotificationQuietHours
  onChange: (change: Partial<NotificationQuietHours>) => void
}): ReactNode {
  const time = (edge: 'start' | 'end', label: string): ReactNode => (
    <div className="grow">
      <TextField
        type="time"
        label={label}
        defaultValue={hours[edge] ?? ''}
        onChange={({ target: { value } }) => value && onChange({ [edge]: value })}
      />
    </div>
  )
  return (
    <>
      <div className="cluster">
        {time('start', `From (${hours.timeZone})`)}
        {time('end', 'Until')}
      </div>
      <Switch
        label="Silence blocked agents too"
        hint="Otherwise they get through quiet hours."
        checked={hours.silenceBlockers ?? false}
        onChange={() => onChange({ silenceBlockers: !hours.silenceBlockers })}
      />
    </>
  )
}
