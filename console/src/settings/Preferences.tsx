import { useMutation, useQuery } from '@tanstack/react-query'
import { useState, type ReactNode } from 'react'
import { api, reply } from '../api/client'
import { refreshQueries, showSaved } from '../api/queryClient'
import type { NotificationPreferences, NotificationPreferencesPatch, NotificationQuietHours } from '../api/schema'
import { Choice, Choices, Switch, TextField } from '../ui/Field'
import { Loaded } from '../ui/Loaded'
import { Section } from '../ui/Page'

const levels: Record<NotificationPreferences['level'], [string, string]> = {
  quiet: ['Only when an agent is blocked', 'Approvals, questions and holds.'],
  balanced: ['Also results', 'Your prompts ending, failures, and a machine going offline.'],
  active: ['Everything', 'Turns typed at the machine, and recoveries, too.'],
}

const queryKey = ['preferences']

export function Preferences(): ReactNode {
  const stored = useQuery({ queryKey, queryFn: async () => (await reply(api.GET('/v1/settings/notifications'))).notifications })
  const [failures, setFailures] = useState(0)
  const { mutate, isPending, variables } = useMutation({
    mutationFn: (change: Partial<NotificationPreferences>) =>
      reply(api.PUT('/v1/settings/notifications', { body: change as NotificationPreferencesPatch })),
    onSuccess: ({ notifications }) => showSaved(queryKey, notifications),
    // The change may have been saved, and only its reply lost.
    onError: () => {
      setFailures((count) => count + 1)
      refreshQueries(...queryKey)
    },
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
              {quietHours && (
                <QuietHours key={failures} hours={quietHours} onChange={(change) => mutate({ quietHours: { ...quietHours, ...change } })} />
              )}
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
  // A time that is being typed is not yet whole, or not yet saved. Otherwise the fields show what is stored.
  const [typed, setTyped] = useState<Partial<NotificationQuietHours>>({})
  const time = (edge: 'start' | 'end', label: string): ReactNode => (
    <div className="grow">
      <TextField
        type="time"
        label={label}
        value={typed[edge] ?? hours[edge] ?? ''}
        onChange={({ target: { value } }) => {
          setTyped({ [edge]: value })
          if (value) onChange({ [edge]: value })
        }}
        onBlur={() => setTyped({})}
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
