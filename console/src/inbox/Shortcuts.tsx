// An approval's ways to be asked less often.
import { useState, type ReactNode } from 'react'
import type { InboxItem, RuleOffer } from '../api/schema'
import { revealed } from '../lib/text'
import { Nothing, onDemand } from '../ui/onDemand'
import { useIdentical } from './identical'

const RuleDialog = onDemand(() => import('../rules/RuleDialog'), Nothing)
const IdenticalDialog = onDemand(() => import('./IdenticalDialog'), Nothing)

const suggestedFrom = 3

export function AlwaysAllow({ rule, cardKey }: { rule: RuleOffer; cardKey: string }): ReactNode {
  const [open, setOpen] = useState(false)
  const suggested = rule.likeAnswers >= suggestedFrom
  return (
    <>
      <button
        type="button"
        className={`inbox-shortcut grow${suggested ? ' info toned' : ''}`}
        aria-haspopup="dialog"
        onClick={() => setOpen(true)}
      >
        {suggested ? 'Suggested: always allow' : 'Always allow'} <code className="one-line in-order">{revealed(rule.command)}</code> in this
        project
      </button>
      {open && <RuleDialog offer={{ terms: rule, cardKey }} onClose={() => setOpen(false)} />}
    </>
  )
}

export function AnswerIdentical({ item }: { item: InboxItem }): ReactNode {
  const [open, setOpen] = useState(false)
  const identical = useIdentical(item)
  return (
    <>
      {identical.length > 1 && (
        <button type="button" className="inbox-shortcut inbox-identical" aria-haspopup="dialog" onClick={() => setOpen(true)}>
          {identical.length} identical…
        </button>
      )}
      {open && <IdenticalDialog item={item} identical={identical} onClose={() => setOpen(false)} />}
    </>
  )
}
