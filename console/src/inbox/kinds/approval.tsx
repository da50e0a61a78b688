import { FilePen, ListChecks, SquareTerminal, Wrench, type LucideIcon } from 'lucide-react'
import type { ReactNode } from 'react'
import { api, reply } from '../../api/client'
import type { InboxItem } from '../../api/schema'
import { indented, isJson } from '../../lib/jsonText'
import { revealed } from '../../lib/text'
import { onDemand } from '../../ui/onDemand'
import { useAnswering, type Answerer } from '../answer'
import { useRuleOutcome } from '../byRule'
import { Decisions, type Choices } from '../Decisions'
import { Frame, type CardProps } from '../Frame'
import { useAnswersTogether } from '../identical'
import type { InboxKind } from '../kind'
import { Request, RiskBadge, Verbatim } from '../Request'
import { AlwaysAllow, AnswerIdentical } from '../Shortcuts'
import { useWhole } from '../whole'

const Plan = onDemand(
  () => import('../Plan'),
  ({ text }) => <p>{revealed(text)}</p>,
)

/** An agent asks before a command, a change to a file, a tool or a plan. */
export const approval: InboxKind = { Card: ApprovalCard, marksThread: false }

/** By the kind of request. */
const icons: Record<string, LucideIcon> = { plan: ListChecks, tool: Wrench, 'file-change': FilePen }

const allowing: Choices = {
  decline: { ask: 'Decline', done: 'Declined' },
  accept: { ask: 'Allow', confirm: 'Yes, allow it', done: 'Allowed' },
  cancel: { ask: 'Decline and stop', done: 'Declined and stopped' },
  acceptForSession: { ask: 'Allow for this session', confirm: 'Yes, stop asking', done: 'Allowed for this session' },
}

const planning: Choices = {
  decline: { ask: 'Send back', done: 'Sent back' },
  accept: { ask: 'Approve', confirm: 'Yes, approve it', done: 'Approved' },
  cancel: { ask: 'Reject and stop', done: 'Rejected and stopped' },
  acceptForSession: { ask: 'Approve for this session', confirm: 'Yes, stop asking', done: 'Approved for this session' },
}

const answerer: Answerer = {
  send: ({ environmentId, threadId, key }, { decision = '', message }) =>
    reply(
      api.POST('/v1/t3/environments/{environmentId}/threads/{threadId}/approvals/{requestId}', {
        params: { path: { environmentId, threadId, requestId: key } },
        body: { decision, message },
      }),
    ),
}

async function readRest({ environmentId, threadId, key }: InboxItem): Promise<Partial<InboxItem>> {
  const { approvals } = await reply(
    api.GET('/v1/t3/environments/{environmentId}/threads/{threadId}/approvals', { params: { path: { environmentId, threadId } } }),
  )
  const whole = approvals.find((listed) => listed.key === key)
  return whole ? { detail: whole.detail ?? '', diff: whole.diff, truncated: whole.truncated ?? false } : {}
}

function ApprovalCard(card: CardProps): ReactNode {
  const { item, readWhole } = useWhole(card.item, readRest)
  const answering = useAnswering(item, card.open, answerer)
  useAnswersTogether(item, (answer) => answering.outcome ?? answering.answer(answer))
  const outcome = useRuleOutcome(item, !card.open && !answering.tried) ?? answering.outcome
  const plan = item.requestKind === 'plan'
  const offered = Object.entries(plan ? planning : allowing).filter(([decision]) => item.decisions?.includes(decision))
  return (
    <Frame {...card} icon={icons[item.requestKind ?? ''] ?? SquareTerminal} badge={<RiskBadge item={item} />} outcome={outcome}>
      <Request item={item} readWhole={readWhole} inThread={card.inThread}>
        <Detail item={item} />
      </Request>
      {item.onlyInTerminal ? (
        <p className="inbox-hint inbox-elsewhere small attention toned">Answer it in the terminal, on {item.environmentLabel}.</p>
      ) : (
        <Decisions
          item={item}
          choices={Object.fromEntries(offered)}
          plan={plan}
          unread={Boolean(readWhole)}
          always={item.rule && <AlwaysAllow rule={item.rule} cardKey={item.key} />}
          together={!card.inThread && <AnswerIdentical item={item} />}
          {...answering}
        />
      )}
    </Frame>
  )
}

/** A file in the thread's folder is named from there, so that one elsewhere stands out. */
function fromRoot(path: string, root: string): string {
  const rest = path.slice(root.length)
  const isInside = path.startsWith(root) && /^[/\\][^/\\~]/.test(rest) && !rest.split(/[/\\]/).includes('..')
  return isInside ? rest.slice(1) : path
}

function Detail({ item: { requestKind, detail, root } }: { item: InboxItem }): ReactNode {
  if (requestKind === 'plan') {
    return (
      <div className="inbox-plan" role="group" aria-label="The plan" tabIndex={0}>
        <Plan text={detail} />
      </div>
    )
  }
  if (root && requestKind === 'file-change') {
    return <Verbatim text={detail.replace(/[^\n]+/g, (path) => fromRoot(path, root))} />
  }
  if (requestKind !== 'tool') return <Verbatim text={detail} />
  const [name = '', ...lines] = detail.split('\n')
  const input = lines.join('\n')
  return (
    <>
      <strong className="in-order">{revealed(name)}</strong>
      {input && <Verbatim text={isJson(input) ? indented(input) : input} />}
    </>
  )
}
