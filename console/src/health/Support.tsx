import { useMutation, useQuery } from '@tanstack/react-query'
import { Download } from 'lucide-react'
import type { ReactNode } from 'react'
import { api, hasCode, reply } from '../api/client'
import type { InsightLiveness } from '../api/schema'
import { inWords } from '../lib/text'
import { saveFile } from '../lib/saveFile'
import { Button, LinkButton } from '../ui/Button'
import { List, Row } from '../ui/List'
import { Loaded } from '../ui/Loaded'
import { Section } from '../ui/Page'
import { Badge, Notice } from '../ui/Status'
import { Time } from '../ui/Time'
import type { Tone } from '../ui/tone'

const tones: Record<InsightLiveness['status'], Tone> = { healthy: 'success', unknown: 'neutral', degraded: 'danger', stale: 'danger' }

async function saveBundle(): Promise<void> {
  const bundle = await reply(api.GET('/v1/support/diagnostics'))
  saveFile(
    `agent-controller-support-${bundle.generatedAt.slice(0, 10)}.json`,
    new Blob([JSON.stringify(bundle, null, 2)], { type: 'application/json' }),
  )
}

export function Support(): ReactNode {
  const timer = useQuery({
    queryKey: ['liveness'],
    queryFn: async () => (await reply(api.GET('/v1/background/liveness'))).scheduledWorker,
    refetchInterval: 30_000,
    meta: { events: [] },
  })
  const { mutate, isPending, error } = useMutation({ mutationFn: saveBundle, meta: { showsOwnError: true } })
  const plans = hasCode(error, 'plan_feature_missing') && (
    <LinkButton small to="/settings?view=plan">
      Plans
    </LinkButton>
  )
  return (
    <>
      <Section title="Background work" description="Each minute the gateway looks for retries, expiries and pushes that are overdue.">
        <Loaded query={timer}>
          {({ status, lastSuccessAt }) => (
            <List>
              <Row
                title="The minute timer"
                detail={
                  lastSuccessAt ? (
                    <>
                      Last succeeded <Time at={lastSuccessAt} />
                    </>
                  ) : (
                    'It has not succeeded yet.'
                  )
                }
              >
                <Badge tone={tones[status]}>{inWords(status)}</Badge>
              </Row>
            </List>
          )}
        </Loaded>
      </Section>
      <Section
        title="Support bundle"
        description="A file for whoever helps you. It has statuses and times, your e-mail address, and the names and addresses of your machines. It has no secret, prompt, reply or transcript."
      >
        {error && (
          <Notice tone="danger" action={plans}>
            {error.message}
          </Notice>
        )}
        <div className="cluster">
          <Button icon={Download} busy={isPending} onClick={() => mutate()}>
            Download
          </Button>
        </div>
      </Section>
    </>
  )
}
