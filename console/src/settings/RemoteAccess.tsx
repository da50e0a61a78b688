import { useQuery } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { useChange } from '../api/change'
import { api, reply } from '../api/client'
import type { TailnetAccess } from '../api/schema'
import { Button } from '../ui/Button'
import { List, Row } from '../ui/List'
import { Section } from '../ui/Page'
import { Notice } from '../ui/Status'

const steps: Record<TailnetAccess['nextStep'], string> = {
  install: 'Tailscale is not installed',
  connect: 'Tailscale is not connected',
  enable: 'Not shared with your tailnet',
  restart: 'Shared, once the gateway restarts',
  ready: 'Shared with your tailnet',
}

/** Only the operator of a self-hosted gateway gets an answer. Everyone else is shown nothing. */
export function RemoteAccess(): ReactNode {
  const { data, refetch, isFetching } = useQuery({
    queryKey: ['remoteAccess'],
    queryFn: async () => (await reply(api.GET('/v1/settings/remote-access'))).remoteAccess.tailscale,
    meta: { events: [] },
  })
  const change = useChange('remoteAccess')
  if (!data) return null
  const { nextStep, connected, serve, funnel, error, httpsUrl } = data
  const share = (): unknown => api.POST('/v1/settings/remote-access/serve', { body: { enabled: !serve.active } })
  return (
    <Section
      title="Remote access"
      description="Tailscale gives your phone an HTTPS address for this gateway, which only your tailnet reaches."
    >
      <List>
        <Row title={steps[nextStep]} detail={error ?? httpsUrl}>
          {connected ? (
            <Button small busy={change.isPending} onClick={() => change.mutate(share)}>
              {serve.active ? 'Stop sharing' : 'Share'}
            </Button>
          ) : (
            <Button small busy={isFetching} onClick={() => void refetch()}>
              Check again
            </Button>
          )}
        </Row>
      </List>
      {nextStep === 'restart' && (
        <Notice tone="info">
          Start the gateway again with <code>--tailscale</code>, so that it answers to that name.
        </Notice>
      )}
      {funnel.active && <Notice tone="danger">A Tailscale Funnel opens this gateway to the whole internet.</Notice>}
    </Section>
  )
}
