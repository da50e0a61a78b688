import { lazy, Suspense, useEffect, useRef, useState, type ReactNode } from 'react'
import type { InboxItem } from '../api/schema'
import { Button } from '../ui/Button'
import type { Answering } from './answer'

const NoteDialog = lazy(() => import('./NoteDialog'))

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
}

export function Decisions({ item, choices, plan = false, unread, answer, answerAndWait, sending, outcome }: DecisionsProps): ReactNode {
  const [confirming, setConfirming] = useState('')
  const [noting, setNoting] = useState(false)
  const back = useRef<HTMLButtonElement>(null)
  useEffect(() => back.current?.focus({ preventScroll: true }), [confirming])
  const offered = Object.entries(choices)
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

  return (
    <div className="inbox-actions">
      <div className="inbox-buttons" inert={Boolean(asked ?? outcome)}>
        {offered.map(([decision, said]) => (
          <Button
            key={decision}
            variant={decision === 'accept' ? 'primary' : decision === 'decline' ? 'plain' : 'quiet'}
            disabled={unread && said.confirm !== undefined}
            busy={sending?.decision === decision}
            onClick={() => press(decision, said)}
          >
            {said.ask}
            {(takesTwoSteps(decision) || takesNote(decision)) && '…'}
          </Button>
        ))}
        {item.takesMessage && !plan && (
          <Button variant="quiet" onClick={() => setNoting(true)}>
            Decline with a note…
          </Button>
        )}
      </div>
      <Suspense>{noting && !outcome && <NoteDialog plan={plan} decline={declineWith} onClose={() => setNoting(false)} />}</Suspense>
      {/* Back lies where the first press was, so that pressing again allows nothing. */}
      {asked && (
        <div className="inbox-buttons inbox-second-step">
          <Button variant="destructive" onClick={() => decide(confirming, asked)}>
            {asked.confirm}
          </Button>
          <Button ref={back} onClick={() => setConfirming('')}>
            Back
          </Button>
          {offered.length > 2 && (
            <p className="small muted">
              {confirming === 'accept'
                ? 'Read it once more. It may not be possible to undo.'
                : 'The agent can do this again without asking, until its session ends.'}
            </p>
          )}
        </div>
      )}
    </div>
  )
}
