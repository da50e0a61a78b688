import { KeyRound, Plug } from 'lucide-react'
import { useEffect, useEffectEvent, useState, type ReactNode } from 'react'
import { api, reply } from '../../api/client'
import { useInbox } from '../../api/queries'
import type { Completion, ToolAskedTool, ToolIntentView } from '../../api/schema'
import { requestPath } from '../../connections/requestPath'
import { takeResumed } from '../../connections/resumed'
import { inWords, revealed } from '../../lib/text'
import { Button } from '../../ui/Button'
import { Nothing, onDemand } from '../../ui/onDemand'
import { Badge, Notice } from '../../ui/Status'
import { toast } from '../../ui/toast'
import type { Tone } from '../../ui/tone'
import { Frame, type CardProps } from '../Frame'
import type { InboxKind } from '../kind'
import { sayRefusal, useVerdict } from '../verdict'

const SetUpDialog = onDemand(() => import('../../connections/SetUpDialog'), Nothing)
const DeclineDialog = onDemand(() => import('../../connections/DeclineDialog'), Nothing)

const phases: Record<ToolIntentView['phase'], [string, Tone]> = {
  requested: ['Requested', 'neutral'],
  choose_provider: ['Your choice', 'attention'],
  authorizing: ['Signing in', 'info'],
  needs_retry: ['Try again', 'danger'],
}

/** An agent's request for a service, or for a new sign-in with its model's provider. */
export const connection: InboxKind = {
  Card: (card) => card.item.intent && <ConnectionCard {...card} request={card.item.intent} />,
  marksThread: true,
  lingersInThread: true,
}

function ConnectionCard({ request, ...card }: CardProps & { request: ToolIntentView }): ReactNode {
  const name = revealed(request.serviceName)
  const forModel = request.purpose === 'ai'
  const words = forModel ? { yes: 'The turn will be tried again', no: 'Dismissed' } : { yes: `${name} connected`, no: 'Declined' }
  const path = requestPath(request.id)
  const readRecord = async (): Promise<ToolIntentView> => (await reply(api.GET('/v1/connection-intents/{intentId}', path))).intent
  const { give, giving, given, outcome } = useVerdict(card, words, readRecord)
  const [dialog, setDialog] = useState<'set-up' | 'decline'>()
  // In a thread the next card takes this one's place at once.
  const followed = useInbox().data?.items.some(({ id, threadId }) => card.inThread && threadId === request.threadId && id !== request.id)
  const complete = (body: Completion): Promise<unknown> =>
    give(async () => (await reply(api.POST('/v1/connection-intents/{intentId}/complete', { ...path, body }))).intent).then(
      () => followed && toast(words.yes),
    )
  const decline = (reason?: string): Promise<unknown> =>
    give(async () => (await reply(api.POST('/v1/connection-intents/{intentId}/decline', { ...path, body: { reason } }))).intent)

  const resume = useEffectEvent(() => {
    const completion = takeResumed(request.id)
    if (completion) complete(completion).catch(sayRefusal)
  })
  useEffect(() => resume(), [])

  const [phase, tone] = phases[request.phase]
  const badge = !forModel && !outcome && <Badge tone={tone}>{phase}</Badge>
  return (
    <>
      <Frame {...card} icon={forModel ? KeyRound : Plug} badge={badge} outcome={outcome} focusOutcome={given || Boolean(outcome && dialog)}>
        {forModel ? (
          <>
            <p>The last turn failed, because its sign-in to {name} has expired.</p>
            <p className="code">{request.howTo}</p>
          </>
        ) : (
          <Asked request={request} name={name} />
        )}
        {request.phase === 'needs_retry' && request.problem && !outcome && <Notice tone="attention">{revealed(request.problem)}</Notice>}
        <div className="inbox-actions">
          {forModel ? (
            <div className="inbox-buttons" inert={Boolean(outcome)}>
              <Button onClick={() => giving || void decline().catch(sayRefusal)}>Dismiss</Button>
              <Button variant="primary" busy={giving} onClick={() => void complete({}).catch(sayRefusal)}>
                Retry the turn
              </Button>
            </div>
          ) : (
            <div className="inbox-buttons inbox-uneven" inert={Boolean(outcome)}>
              <Button aria-haspopup="dialog" onClick={() => setDialog('decline')}>
                Decline
              </Button>
              <Button aria-haspopup="dialog" variant="primary" busy={giving && !dialog} onClick={() => setDialog('set-up')}>
                Connect / Use existing
              </Button>
            </div>
          )}
        </div>
      </Frame>
      {!outcome && dialog === 'set-up' && <SetUpDialog request={request} complete={complete} onClose={() => setDialog(undefined)} />}
      {!outcome && dialog === 'decline' && <DeclineDialog name={name} decline={decline} onClose={() => setDialog(undefined)} />}
    </>
  )
}

function Asked({ request: { tools, app, purpose, provider: aggregator }, name }: { request: ToolIntentView; name: string }): ReactNode {
  if (tools?.length) {
    return (
      <>
        <p>It asks for these tools of {name}:</p>
        <ul className="inbox-tools plain-list">
          {tools.map((tool) => (
            <AskedTool key={tool.name} tool={tool} />
          ))}
        </ul>
      </>
    )
  }
  return (
    <p>
      {app
        ? `${name} can be reached only through an aggregator, a third party${aggregator ? ` (you chose ${inWords(aggregator)})` : ' that you would choose'}.`
        : purpose === 'channel'
          ? `It asks to read and send messages through ${name}.`
          : `It asks for all tools of ${name}.`}{' '}
      <span className="muted">Reads are allowed and writes ask first, unless you have set a tool otherwise.</span>
    </p>
  )
}

function AskedTool({ tool: { name, title, permission } }: { tool: ToolAskedTool }): ReactNode {
  return (
    <li>
      <span className="grow">
        <bdi>{revealed(title)}</bdi> {title !== name && <code className="muted in-order">{revealed(name)}</code>}
      </span>
      {permission === 'allowed' ? <Badge>Allowed</Badge> : <Badge tone="attention">Asks first</Badge>}
    </li>
  )
}
