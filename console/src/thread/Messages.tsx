// One message of a thread, with what can be done to it.
import { useMutation } from '@tanstack/react-query'
import { Check, CheckCheck, Clock, GitFork, Hand, Quote, RotateCcw, TriangleAlert, X, type LucideIcon } from 'lucide-react'
import { memo, type ReactNode } from 'react'
import { statusWords } from '../api/commandStatus'
import { useOffline } from '../api/connection'
import type { CommandView } from '../api/schema'
import { attachAgain } from '../media/attachments'
import { SentMedia } from '../media/Thumbnail'
import { forget, takeBack, type Unsent } from '../outbox/outbox'
import { Button } from '../ui/Button'
import { CopyButton } from '../ui/Copy'
import { LongText } from '../ui/LongText'
import { Markdown } from '../ui/Markdown'
import { Menu, MenuItem } from '../ui/Menu'
import type { Tone } from '../ui/tone'
import { readCommand } from './commands'
import { useWithdraw } from './control'
import { useForkWaiting, type ForkPoint } from './fork'

/** Puts text in the composer. */
type Compose = (text: string) => void

const maxQuoted = 1500

function QuoteButton({ text, compose }: { text: string; compose: Compose }): ReactNode {
  function quote(line: Element | null): void {
    const selection = getSelection()
    const selected = selection && line?.contains(selection.anchorNode) ? selection.toString().trim() : ''
    const characters = [...(selected || text.trim())]
    const quoted = characters.slice(0, maxQuoted).join('') + (characters.length > maxQuoted ? '…' : '')
    compose(quoted.replace(/^/gm, '> ') + '\n\n')
  }
  // A press would otherwise clear the selection.
  return (
    <Button
      small
      icon={Quote}
      label="Quote"
      onMouseDown={(event) => event.preventDefault()}
      onClick={(event) => quote(event.currentTarget.closest('.line'))}
    />
  )
}

export const Reply = memo(function Reply({ text, compose }: { text: string; compose: Compose }): ReactNode {
  return (
    <>
      <span className="visually-hidden">The agent: </span>
      <Markdown text={text} />
      <div className="line-foot">
        <CopyButton text={text} label="Copy the reply" />
        <QuoteButton text={text} compose={compose} />
      </div>
    </>
  )
})

function State({ icon: Icon, tone, children }: { icon: LucideIcon; tone: Tone; children: ReactNode }): ReactNode {
  return (
    <span role="status" className={tone}>
      <Icon /> {children}
    </span>
  )
}

const icons: Partial<Record<CommandView['status'], LucideIcon>> = {
  approval_required: Hand,
  queued: Clock,
  dispatched: Check,
  completed: CheckCheck,
  cancelled: X,
  rejected: X,
}

/** The codes whose reason says no more than the state does. */
const selfEvident = ['cancelled', 'withdrawn', 'rejected']

interface PromptProps {
  text: string
  /** Absent for one that was typed at the machine. */
  command: CommandView | undefined
  machineAway: boolean
  /** A terminal keeps the thread's prompts waiting. */
  waitsForTerminal?: boolean
  /** A prompt that waits for that can move to a fork. */
  forks?: boolean
  /** The turn that it began, once that has ended. */
  turnId?: string
  /** Absent where the thread cannot fork and no other agent could try the prompt. */
  onFork?: (point: ForkPoint) => void
  compose: Compose
  /** The draft that compose writes to. */
  draftAt: string
}

/** What the machine puts before the first prompt after a restore. */
const restoreNotice = /^\[Agent Controller: the user restored this folder[^\]]*\]\n\n/

export const Prompt = memo(function Prompt({
  text: heard,
  command,
  machineAway,
  waitsForTerminal,
  forks,
  turnId,
  onFork,
  compose,
  draftAt,
}: PromptProps): ReactNode {
  const text = heard.replace(restoreNotice, '')
  const delivered = !command || command.status === 'completed' || (command.status === 'dispatched' && !command.result?.waitingInT3)
  const obstructed = waitsForTerminal === true && !delivered && (command.status === 'queued' || command.status === 'dispatched')
  return (
    <>
      <span className="visually-hidden">You: </span>
      <SentMedia mediaIds={command?.intent.mediaUploadIds} />
      <p className={`bubble${delivered ? '' : ' bubble-unsure'}`} dir="auto">
        <LongText text={text} />
      </p>
      <div className="line-foot">
        <QuoteButton text={text} compose={compose} />
        {turnId && onFork && (
          <Menu small label="Fork or try again" icon={GitFork}>
            {forks && (
              <MenuItem icon={GitFork} onClick={() => onFork({ turnId })}>
                Fork after this turn
              </MenuItem>
            )}
            <MenuItem icon={RotateCcw} onClick={() => onFork({ turnId, again: { text, mediaUploadIds: command?.intent.mediaUploadIds } })}>
              Try this prompt again
            </MenuItem>
          </Menu>
        )}
        {command && <Fate {...{ command, machineAway, compose, draftAt }} />}
        {obstructed && forks && command.intent.type === 'agent_prompt' && <ForkButton command={command} />}
      </div>
      {text !== heard && <p className="line-why small muted">The agent was also told that the folder has been restored.</p>}
      {obstructed && <p className="line-why small muted">Waits for the terminal.</p>}
      {command?.result?.reason && !delivered && !selfEvident.includes(command.result.code ?? '') && (
        <p className="line-why small muted">{command.result.reason}</p>
      )}
    </>
  )
})

function ForkButton({ command }: { command: CommandView }): ReactNode {
  const { mutate, isPending } = useForkWaiting(command)
  // One that was cancelled is not to be forked as well.
  if (command.withdrawRequestedAt && !isPending) return null
  return (
    <Button
      small
      variant="quiet"
      title="Move it to a new thread that begins with this conversation"
      busy={isPending}
      onClick={() => mutate()}
    >
      Fork
    </Button>
  )
}

function Fate({ command, machineAway, compose, draftAt }: Omit<PromptProps, 'text'> & { command: CommandView }): ReactNode {
  const withdraw = useWithdraw()
  // The list has only the start of a long prompt.
  const edit = useMutation({
    mutationFn: () => readCommand(command.id),
    onSuccess: ({ intent, normalized }) => {
      compose(intent.text ?? normalized?.message?.text ?? intent.command ?? '')
      return attachAgain(draftAt, intent.mediaUploadIds)
    },
  })
  const status = command.status === 'dispatched' && command.result?.waitingInT3 ? 'queued' : command.status
  const [label, tone] = statusWords[status]
  const waiting = status === 'queued' || status === 'approval_required'
  const cancelling = waiting && command.withdrawRequestedAt
  return (
    <>
      <State icon={icons[status] ?? TriangleAlert} tone={tone}>
        {label}
        {command.result?.steered && ' · steered'}
        {cancelling ? ' · asking the machine to cancel' : status === 'queued' && machineAway && ' until the machine is back'}
      </State>
      {waiting && !cancelling && (
        <Button small variant="quiet" busy={withdraw.isPending} onClick={() => withdraw.mutate(command.id)}>
          Cancel
        </Button>
      )}
      {!waiting && status !== 'completed' && status !== 'dispatched' && (
        <Button small variant="quiet" busy={edit.isPending} onClick={() => edit.mutate()}>
          Edit
        </Button>
      )}
    </>
  )
}

/** A message that the gateway has not confirmed. */
export function UnsentPrompt({ message, compose, draftAt }: { message: Unsent } & Pick<PromptProps, 'compose' | 'draftAt'>): ReactNode {
  const offline = useOffline()
  const { text, refusal, takenBack, triedAt } = message

  function edit(): void {
    compose(text)
    forget(message)
    void attachAgain(draftAt, message.mediaUploadIds)
  }

  return (
    <>
      <SentMedia mediaIds={message.mediaUploadIds} />
      <p className="bubble bubble-unsure" dir="auto">
        <LongText text={text} />
      </p>
      <div className="line-foot">
        <State icon={refusal ? TriangleAlert : Clock} tone={refusal ? 'danger' : 'neutral'}>
          {refusal
            ? 'Not sent'
            : takenBack
              ? 'Cancelling, in case it arrived'
              : !offline
                ? 'Sending'
                : triedAt
                  ? 'Not confirmed · retries when you are online'
                  : 'Sends when you are online'}
        </State>
        {refusal && (
          <Button small variant="quiet" onClick={edit}>
            Edit
          </Button>
        )}
        {(refusal ?? !takenBack) && (
          <Button small variant="quiet" onClick={() => takeBack(message)}>
            {refusal ? 'Discard' : 'Cancel'}
          </Button>
        )}
      </div>
      {refusal && <p className="line-why small muted">{refusal}</p>}
    </>
  )
}
