import { useMutation } from '@tanstack/react-query'
import { SquareTerminal, Wrench } from 'lucide-react'
import { useState, useSyncExternalStore, type ReactNode } from 'react'
import { api, reply } from '../../api/client'
import type { ToolApprovalView } from '../../api/schema'
import { indented, memberText } from '../../lib/jsonText'
import { plural, revealed } from '../../lib/text'
import { Button } from '../../ui/Button'
import { Facts } from '../../ui/Facts'
import { Badge } from '../../ui/Status'
import type { Answer } from '../answer'
import { Decisions, type Choices } from '../Decisions'
import { Frame, type CardProps } from '../Frame'
import type { InboxKind } from '../kind'
import { Verbatim } from '../Request'
import { sayRefusal, useVerdict } from '../verdict'

/** One exact call, which an agent may make once if its owner agrees, or a job that then starts by itself. */
export const tool: InboxKind = {
  Card: (card) => card.item.approval && <ToolCard {...card} approval={card.item.approval} />,
  marksThread: true,
}

const choices: Choices = {
  decline: { ask: 'Reject', done: 'Rejected' },
  accept: { ask: 'Approve', confirm: 'Yes, approve it', done: 'Approved' },
}

function ToolCard({ approval, ...card }: CardProps & { approval: ToolApprovalView }): ReactNode {
  const { item } = card
  const path = { params: { path: { approvalId: item.id } } }
  const readRecord = async (): Promise<ToolApprovalView> => (await reply(api.GET('/v1/tool-approvals/{approvalId}', path))).approval
  const { give, giving, outcome } = useVerdict(card, { yes: 'Approved', no: 'Rejected' }, readRecord)
  const [pressed, setPressed] = useState<Answer>()
  const whole = useMutation({
    mutationFn: async () =>
      memberText(await reply(api.GET('/v1/tool-approvals/{approvalId}', { ...path, parseAs: 'text' })), 'approval', 'arguments'),
  })
  const { job } = approval
  const exact = job?.command ?? (item.truncated ? whole.data : item.detail)

  function answer(given: Answer): void {
    if (giving) return
    setPressed(given)
    give(async () => {
      const call =
        given.decision === 'accept'
          ? api.POST('/v1/tool-approvals/{approvalId}/approve', path)
          : api.POST('/v1/tool-approvals/{approvalId}/reject', { ...path, body: {} })
      return (await reply(call)).approval
    }).catch(sayRefusal)
  }

  const decisions = (
    <Decisions
      item={{ ...item, truncated: false }}
      choices={choices}
      unread={!exact}
      answer={answer}
      sending={giving ? pressed : undefined}
      outcome={outcome}
    />
  )
  if (job) {
    return (
      <Frame {...card} icon={SquareTerminal} badge={item.risk === 'high' && <Badge tone="danger">High risk</Badge>} outcome={outcome}>
        <Verbatim text={job.command} />
        {item.riskReason && <p className="small">{item.riskReason}</p>}
        <p className="small muted">
          It runs in <code className="in-order">{revealed(job.folder)}</code>, outside the agent’s sandbox, for up to{' '}
          {timeLimit(job.timeoutMinutes)}.
        </p>
        {decisions}
      </Frame>
    )
  }
  return (
    <Frame {...card} icon={Wrench} badge={!outcome && <TimeLeft until={approval.expiresAt} />} outcome={outcome}>
      <Facts
        facts={{
          [approval.scope === 'write' ? 'Tool (a write)' : 'Tool (a read)']: (
            <code className="in-order">{revealed(approval.toolRef.slice(approval.service.length + 1))}</code>
          ),
          Account: revealed([approval.connectionName, approval.account].filter(Boolean).join(' · ')),
        }}
      />
      <Verbatim text={exact ? indented(exact) : item.detail + '…'} />
      {!exact && (
        <Button busy={whole.isPending} onClick={() => whole.mutate()}>
          Show all of it
        </Button>
      )}
      {decisions}
    </Frame>
  )
}

const timeLimit = (minutes: number): string => (minutes % 60 === 0 ? plural(minutes / 60, 'hour') : plural(minutes, 'minute'))

function everySecond(changed: () => void): () => void {
  const timer = setInterval(changed, 1000)
  return () => clearInterval(timer)
}

function TimeLeft({ until }: { until: string }): ReactNode {
  const seconds = useSyncExternalStore(everySecond, () => Math.max(0, Math.floor((Date.parse(until) - Date.now()) / 1000)))
  return (
    <Badge tone={seconds < 60 ? 'danger' : 'attention'}>
      <span role="timer" className="inbox-countdown">
        {Math.floor(seconds / 60)}:{String(seconds % 60).padStart(2, '0')} left
      </span>
    </Badge>
  )
}
