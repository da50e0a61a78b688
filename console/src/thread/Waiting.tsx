import { useEffect, useState, type ReactNode } from 'react'
import { useInbox } from '../api/queries'
import type { InboxItem } from '../api/schema'
import { Card } from '../inbox/Card'
import { answeredInTerminal, useTerminalAnswers } from '../inbox/inTerminal'
import { kindOf } from '../inbox/registry'
import { cardId, lingerMs, outcomeHasFocus } from '../inbox/steadyCards'
import { useParam, type ThreadPlace } from '../lib/location'
import { toast } from '../ui/toast'

/** Shows one card at a time, since the dock grows upwards and a second would move the first. */
export function Waiting({ place }: { place: ThreadPlace }): ReactNode {
  const wanted = useParam('card')
  const own = useInbox().data?.items.filter(
    ({ environmentId, threadId }) => environmentId === place.environmentId && threadId === place.threadId,
  )
  const first = own?.find(({ key }) => key === wanted) ?? own?.[0]
  const [last, setLast] = useState<InboxItem>()
  if (first && first !== last) setLast(first)
  const settled = !first && last && kindOf(last).lingersInThread ? last : undefined
  useEffect(() => {
    if (!settled) return
    const timer = setInterval(() => outcomeHasFocus() || setLast(undefined), lingerMs)
    return () => clearInterval(timer)
  }, [settled])
  // Its card is gone by then, perhaps after an answer from here that did not count.
  useTerminalAnswers(place, () => toast(answeredInTerminal, 'attention'))
  const shown = first ?? settled
  if (!shown) return null
  return (
    <div className="dock-card">
      <Card key={cardId(shown)} item={shown} open={shown === first} inThread />
    </div>
  )
}
