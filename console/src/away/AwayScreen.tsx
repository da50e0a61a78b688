import { useMutation } from '@tanstack/react-query'
import { useState, type ReactNode } from 'react'
import { Link } from 'wouter'
import { api, reply, retryPassing } from '../api/client'
import { showSaved } from '../api/queryClient'
import type { AwayPlan, RuleFields } from '../api/schema'
import { navigate } from '../lib/location'
import { effectWords, useRules, useScopeWords } from '../rules/rules'
import { Button } from '../ui/Button'
import { Choice, Choices, Switch, TextField } from '../ui/Field'
import { Loaded } from '../ui/Loaded'
import { Page, Section } from '../ui/Page'
import { Notice } from '../ui/Status'
import { clockTime } from '../ui/Time'
import { useAway, useEndAway } from './away'
import { Digest } from './Digest'

const hourMs = 3_600_000
const quickHours = [1, 4, 8]

/** As a datetime-local field has it. */
const asLocal = (time: Date): string => new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16)

const inHours = (hours: number): string => asLocal(new Date(Date.now() + hours * hourMs))

export default function AwayScreen(): ReactNode {
  const absence = useAway()
  const rules = useRules()
  const plan = absence.data?.away
  return (
    <Page title="Away mode" subtitle={absence.data && (plan ? `On until ${clockTime(plan.until)}` : 'Off')} back="/">
      <Loaded query={absence}>
        {({ away, digest }) => (
          <>
            {digest && <Digest digest={digest} />}
            <Section
              title={away ? 'Away mode is on' : 'Turn on away mode'}
              description="Only what blocks an agent is pushed. When it ends, you get one digest of what happened."
            >
              <Loaded query={rules}>
                {(list) => <PlanForm key={JSON.stringify(away)} plan={away} rules={list.rules.filter(({ whileAway }) => whileAway)} />}
              </Loaded>
            </Section>
          </>
        )}
      </Loaded>
    </Page>
  )
}

function PlanForm({ plan, rules }: { plan: AwayPlan | null; rules: RuleFields[] }): ReactNode {
  const [until, setUntil] = useState(() => (plan ? asLocal(new Date(plan.until)) : inHours(4)))
  const scopeOf = useScopeWords()
  const end = useEndAway()
  const save = useMutation({
    mutationFn: (form: FormData) => {
      const body = {
        until: new Date(until).toISOString(),
        ruleIds: form.getAll('rule') as string[],
        continueAfterResets: form.has('continue'),
      }
      return reply(api.PUT('/v1/away', { body }))
    },
    retry: retryPassing,
    onSuccess: async (absence) => {
      await showSaved(['away'], absence)
      navigate('/')
    },
    meta: { showsOwnError: true },
  })
  return (
    <form
      className="card padded stack"
      onSubmit={(event) => {
        event.preventDefault()
        save.mutate(new FormData(event.currentTarget))
      }}
    >
      <TextField type="datetime-local" label="Until" required value={until} onChange={(event) => setUntil(event.target.value)} />
      <div className="cluster">
        {quickHours.map((hours) => (
          <Button key={hours} small onClick={() => setUntil(inHours(hours))}>
            For {hours} h
          </Button>
        ))}
      </div>
      <Switch
        name="continue"
        label="Continue after usage limits reset"
        hint="A thread that a limit has stopped gets one prompt when it resets."
        defaultChecked={plan?.continueAfterResets ?? true}
      />
      <Choices label="Extra rules to apply">
        {rules.map((rule) => (
          <Choice
            key={rule.id}
            type="checkbox"
            name="rule"
            value={rule.id}
            label={`${effectWords[rule.effect]} ${rule.command}`}
            hint={scopeOf(rule)}
            defaultChecked={plan?.ruleIds.includes(rule.id)}
          />
        ))}
        <p className="small muted">
          <Link to="/rules">Standing rules</Link> that are marked “Only while away” are listed here. Your other rules always apply.
        </p>
      </Choices>
      {save.error && <Notice tone="danger">{save.error.message}</Notice>}
      <div className="cluster">
        <Button type="submit" variant="primary" busy={save.isPending}>
          {plan ? 'Save' : 'Turn on'}
        </Button>
        {plan && (
          <Button busy={end.isPending} onClick={() => end.mutate()}>
            End now
          </Button>
        )}
      </div>
    </form>
  )
}
