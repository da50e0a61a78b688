import { useQuery } from '@tanstack/react-query'
import { Plus } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { api, reply } from '../api/client'
import { refreshQueries } from '../api/queryClient'
import type { Webhook } from '../api/schema'
import { field } from '../lib/form'
import { Button } from '../ui/Button'
import { FormDialog, SecretDialog } from '../ui/Dialog'
import { TextField } from '../ui/Field'
import { List, Row } from '../ui/List'
import { Loaded } from '../ui/Loaded'
import { Section } from '../ui/Page'
import { Time } from '../ui/Time'

function healthOf({ revokedAt, lastFailureCode, lastAcceptedAt }: Webhook): ReactNode {
  if (revokedAt) return 'ended by its receiver'
  if (lastFailureCode) return `failing (${lastFailureCode})`
  return lastAcceptedAt ? (
    <>
      delivered <Time at={lastAcceptedAt} />
    </>
  ) : (
    'nothing sent yet'
  )
}

export function Webhooks(): ReactNode {
  const webhooks = useQuery({ queryKey: ['webhooks'], staleTime: 0, queryFn: async () => (await reply(api.GET('/v1/webhooks'))).webhooks })
  const [asking, setAsking] = useState<'new' | Webhook>()
  const [secret, setSecret] = useState('')
  const close = (): void => {
    setAsking(undefined)
    refreshQueries('webhooks')
  }
  const make = async (form: FormData, clientRequestId: string): Promise<void> =>
    setSecret(
      (await reply(api.POST('/v1/webhooks', { body: { clientRequestId, url: field(form, 'url'), label: field(form, 'label') } }))).secret,
    )
  const add = (
    <Button small icon={Plus} onClick={() => setAsking('new')}>
      New webhook
    </Button>
  )
  return (
    <Section title="Webhooks" description="Each gets every notification, signed." action={add}>
      <Loaded query={webhooks}>
        {(all) =>
          all.length > 0 && (
            <List>
              {all.map((webhook) => (
                <Row
                  key={webhook.id}
                  title={webhook.label || webhook.url}
                  detail={
                    <>
                      {webhook.url} · {healthOf(webhook)}
                    </>
                  }
                >
                  <Button small aria-label={`Delete ${webhook.label}`} onClick={() => setAsking(webhook)}>
                    Delete
                  </Button>
                </Row>
              ))}
            </List>
          )
        }
      </Loaded>
      {asking === 'new' && (
        <FormDialog title="New webhook" action="Add" onSubmit={make} onClose={close}>
          <TextField name="url" type="url" label="Address" placeholder="https://" required />
          <TextField name="label" label="Name" maxLength={200} />
        </FormDialog>
      )}
      {secret && <SecretDialog title="Its signing secret" values={{ Secret: secret }} onClose={() => setSecret('')} />}
      {typeof asking === 'object' && (
        <FormDialog
          title="Delete the webhook?"
          action="Delete"
          destructive
          onClose={close}
          onSubmit={() => api.DELETE('/v1/webhooks/{webhookId}', { params: { path: { webhookId: asking.id } } })}
        >
          <p>Nothing more is sent to {asking.url}.</p>
        </FormDialog>
      )}
    </Section>
  )
}
