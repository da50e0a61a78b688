import { Ellipsis } from 'lucide-react'
import { useEffect, useRef, useState, type ReactNode } from 'react'
import type { InboxItem } from '../api/schema'
import { Button } from '../ui/Button'
import { Nothing, onDemand } from '../ui/onDemand'
import type { Answering } from './answer'

const NoteDialog = onDemand(() => import('./NoteDialog'), Nothing)

interface Words {
  ask: string
  /** For the second step. */
  confirm?: string
  done: string
}

/** By decision, in the order of their buttons. */
export type Choices = Record<string, Words>

interface DecisionsProps extends Answering {
  item: InboxItem
  choices: Choices
  /** Its decline sends it back, with a note. */
  plan?: boolean
  /** Part of the request is not on the screen yet, so it can only be refused. */
  unread: boolean
  /** The offer of a standing rule. It takes the place of declining with a reason, which moves among the other answers. */
  always?: ReactNode
  /** The offer to answer identical cards too. */
  together?: ReactNode
}

export function Decisions(props: DecisionsProps): ReactNode {
  const { item, choices, plan = false, unread, always, together, answer, answerAndWait, sending, outcome } = props
  const [expanded, setExpanded] = useState(false)
  const [confirming, setConfirming] = useState('')
  const [noting, setNoting] = useState(false)
  const back = useRef<HTMLButtonElement>(null)
  useEffect(() => back.current?.focus({ preventScroll: true }), [confirming])
  const offered = Object.entries(choices)
  const main = offered.filter(([decision]) => decision === 'accept' || decision === 'decline')
  const others = offered.filter((choice) => !main.includes(choice))
  const takesReason = item.takesMessage === true && !plan
  const hasMore = others.length > 0 || (takesReason && Boolean(always))
  const hasShortcuts = takesReason || Boolean(always)
  const asked = outcome ? undefined : choices[confirming]
  const takesTwoSteps = (decision: string): boolean =>
    decision === 'acceptForSession' || (decision === 'accept' && (item.risk === 'high' || item.truncated))
  const takesNote = (decision: string): boolean => decision === 'decline' && plan && item.takesMessage === true
  const declineWith = async (message: string): Promise<unknown> =>
    answerAndWait?.({ decision: 'decline', message, done: choices.decline?.done ?? '' })

  function press(decision: string, said: Words): void {
    if (takesNote(decision)) setNoting(true)
    else if (takesTwoSteps(decision)) setConfirming(decision)
    else decide(decision, said)
  }

  function decide(decision: string, { done }: Words): void {
    setConfirming('')
    answer({ decision, done })
  }

  const buttonOf = ([decision, said]: [string, Words]): ReactNode => (
    <Button
      key={decision}
      variant={decision === 'accept' ? 'primary' : 'plain'}
      disabled={unread && said.confirm !== undefined}
      busy={sending?.decision === decision}
      onClick={() => press(decision, said)}
    >
      {said.ask}
      {(takesTwoSteps(decision) || takesNote(decision)) && '…'}
    </Button>
  )

  return (
    <div className="inbox-actions">
      <div className={`inbox-buttons${hasMore ? ' inbox-with-more' : ''}`} inert={Boolean(asked ?? outcome)}>
        {main.map(buttonOf)}
        {hasMore && (
          <Button variant="plain" icon={Ellipsis} label="More answers" aria-expanded={expanded} onClick={() => setExpanded(!expanded)} />
        )}
        {hasShortcuts && (
          <div className="inbox-shortcuts">
            {always || (
              <button type="button" className="inbox-shortcut grow" aria-haspopup="dialog" onClick={() => setNoting(true)}>
                Decline with a reason…
              </button>
            )}
            {together}
          </div>
        )}
        {expanded && (
          <div className="inbox-more">
            {takesReason && always && (
              <Button aria-haspopup="dialog" onClick={() => setNoting(true)}>
                Decline with a reason…
              </Button>
            )}
            {others.map(buttonOf)}
          </div>
        )}
      </div>
      {noting && !outcome && <NoteDialog plan={plan} decline={declineWith} onClose={() => setNoting(false)} />}
      {/* Back lies where the first press was, so that pressing again allows nothing. */}
      {asked && (
        <div className="inbox-buttons inbox-second-step">
          <Button variant="destructive" onClick={() => decide(confirming, asked)}>
            {asked.confirm}
          </Button>
          <Button ref={back} onClick={() => setConfirming('')}>
            Back
          </Button>
          {(hasShortcuts || expanded) && (
            <p className="small muted">
              {confirming === 'accept'
                ? 'Read it once more. It may not be possible to undo.'
                : 'Allows this again, without asking, until this session ends.'}
            </p>
          )}
        </div>
      )}
    </div>
  )
}
