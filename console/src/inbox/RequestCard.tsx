import { useQuery } from '@tanstack/react-query'
import { CircleHelp, FilePen, Hand, ListChecks, SquareTerminal, Wrench, type LucideIcon } from 'lucide-react'
import { lazy, Suspense, useState, type ReactNode } from 'react'
import { api, reply } from '../api/client'
import type { InboxItem } from '../api/schema'
import { indented, isJson } from '../lib/jsonText'
import { revealed } from '../lib/text'
import { Button } from '../ui/Button'
import { Diff } from '../ui/Diff'
import { LongText } from '../ui/LongText'
import { Badge, Notice } from '../ui/Status'
import type { Tone } from '../ui/tone'
import { useAnswering } from './answer'
import { Decisions } from './Decisions'
import { Frame, type CardProps } from './Frame'
import { Questions } from './Questions'

const Plan = lazy(() => import('./Plan'))

/** By the kind of card, or of request. */
const icons: Record<string, LucideIcon> = { gateway: Hand, question: CircleHelp, plan: ListChecks, tool: Wrench, 'file-change': FilePen }
const risks: Record<InboxItem['risk'], [string, Tone]> = {
  low: ['Low risk', 'neutral'],
  medium: ['Medium risk', 'attention'],
  high: ['High risk', 'danger'],
}
const unassessed: [string, Tone] = ['Not assessed', 'attention']

/** A hold, an approval or a question. */
export function RequestCard(card: CardProps): ReactNode {
  const { item, readWhole } = useWhole(card.item)
  const answering = useAnswering(item, card.open)
  const [risk, riskTone] = item.risk === 'medium' && !item.matchedRule ? unassessed : risks[item.risk]
  const badge = !item.questions && <Badge tone={riskTone}>{risk}</Badge>
  return (
    <Frame {...card} icon={icons[item.requestKind ?? item.kind] ?? SquareTerminal} badge={badge} outcome={answering.outcome}>
      {!item.questions && <Request item={item} readWhole={readWhole} />}
      {item.questions ? (
        <Questions item={item} questions={item.questions} {...answering} />
      ) : (
        <Decisions item={item} unread={Boolean(readWhole)} {...answering} />
      )}
    </Frame>
  )
}

function Request({ item, readWhole }: { item: InboxItem; readWhole: (() => void) | undefined }): ReactNode {
  return (
    <>
      {item.deviceLabel && <p className="small muted">Sent by {revealed(item.deviceLabel)}</p>}
      {item.summary && item.summary !== item.detail && <p dir="auto">{revealed(item.summary)}</p>}
      {item.detail && <Detail item={item} />}
      {item.diff && <Diff text={item.diff} />}
      {item.riskReason && item.risk === 'high' && <p className="small danger toned">{item.riskReason}</p>}
      {item.riskReason && item.risk !== 'high' && item.kind === 'gateway' && <p className="small muted">{item.riskReason}</p>}
      {readWhole && <Button onClick={readWhole}>Show all of it</Button>}
      {!readWhole && item.truncated && <Notice tone="attention">This is only the start. The rest is too long to be passed on.</Notice>}
    </>
  )
}

function Detail({ item: { requestKind, detail } }: { item: InboxItem }): ReactNode {
  if (requestKind === 'plan') {
    return (
      <div className="inbox-plan" role="group" aria-label="The plan" tabIndex={0}>
        <Suspense fallback={<p>{revealed(detail)}</p>}>
          <Plan text={detail} />
        </Suspense>
      </div>
    )
  }
  if (requestKind !== 'tool')
    return (
      <pre className="code in-order">
        <LongText text={revealed(detail)} />
      </pre>
    )
  const [name = '', ...lines] = detail.split('\n')
  const input = lines.join('\n')
  return (
    <>
      <strong className="in-order">{revealed(name)}</strong>
      {input && (
        <pre className="code in-order">
          <LongText text={revealed(isJson(input) ? indented(input) : input)} />
        </pre>
      )}
    </>
  )
}

/** The inbox only begins some long items. Their own routes have the rest. */
function useWhole(item: InboxItem): { item: InboxItem; readWhole: (() => void) | undefined } {
  const [asked, setAsked] = useState(false)
  const { environmentId, threadId } = item
  const { data, refetch } = useQuery({
    queryKey: ['whole', environmentId, item.key],
    enabled: asked,
    meta: { events: [] },
    queryFn: async (): Promise<Partial<InboxItem>> => {
      if (item.kind === 'gateway') {
        const { intent } = (await reply(api.GET('/v1/commands/{commandId}', { params: { path: { commandId: item.id } } }))).command
        const detail = intent.command ?? intent.text ?? intent.data
        return detail === undefined
          ? {}
          : { detail: [detail, intent.deviceFollowUpInstruction].filter(Boolean).join('\n\n'), truncated: false }
      }
      const { approvals } = await reply(
        api.GET('/v1/t3/environments/{environmentId}/threads/{threadId}/approvals', { params: { path: { environmentId, threadId } } }),
      )
      const whole = approvals.find(({ key }) => key === item.key)
      return whole ? { detail: whole.detail ?? '', diff: whole.diff, truncated: whole.truncated ?? false } : {}
    },
  })
  const readWhole = (): void => (asked ? void refetch() : setAsked(true))
  return { item: { ...item, ...data }, readWhole: item.truncated && !data && !item.questions ? readWhole : undefined }
}
