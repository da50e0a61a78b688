import { ArrowUp, CircleStop } from 'lucide-react'
import { useState, type ReactNode, type Ref } from 'react'
import { api, reply } from '../api/client'
import { isUnfinished } from '../api/queries'
import type { EnvironmentView, ProtocolThread } from '../api/schema'
import { href, type ThreadPlace } from '../lib/location'
import { inWords } from '../lib/text'
import { enqueue } from '../outbox/outbox'
import { useOwningSchedule } from '../schedules/owner'
import { Button, LinkButton } from '../ui/Button'
import { FormDialog } from '../ui/Dialog'
import { Notice, Spinner } from '../ui/Status'
import { ThreadUsageLimit } from '../usage/UsageLimit'
import { whyAway } from '../workspace/hosts'
import { isRunning } from '../workspace/threadStatus'
import { agentsFor } from './agents'
import { useThreadCommands } from './commands'
import { Composer } from './Composer'
import { canInterrupt, control, useWithdraw } from './control'
import { fork } from './fork'
import { interactionModes, Pickers, runtimeModes, type Settings } from './Pickers'
import { useHarnesses } from './reads'
import { useOrder } from './useOrder'
import { Waiting } from './Waiting'

interface DockProps {
  place: ThreadPlace
  thread: ProtocolThread | undefined
  environment: EnvironmentView | undefined
  composerRef: Ref<HTMLTextAreaElement>
}

/** All that lies under a thread's messages. */
export function Dock({ place, thread, environment, composerRef }: DockProps): ReactNode {
  const trouble = whyAway(environment, thread)
  const away = trouble !== undefined
  const agents = useHarnesses(place.environmentId).data?.harnesses ?? []
  const obstacle = away ? undefined : thread?.terminal?.obstacle
  const steers = !obstacle && (thread?.capabilities?.steer ?? true)
  const running = thread !== undefined && isRunning(thread) && !away
  const runningTurnId = thread?.latestTurn?.state === 'running' ? thread.latestTurn.turnId : ''
  const commands = useThreadCommands(place).data
  const schedule = useOwningSchedule(place.threadId)
  const interrupt = useOrder()
  const change = useOrder()
  const [loosening, setLoosening] = useState('')

  const apply = ({ modelSelection, ...modes }: Partial<Settings>): void =>
    change.give((clientRequestId) => {
      const body = { clientRequestId, ...modes, modelSelection: modelSelection ?? undefined }
      return reply(api.POST('/v1/t3/environments/{environmentId}/threads/{threadId}/settings', { params: { path: place }, body }))
    })
  const pickers = thread && (
    <Pickers
      agents={agentsFor(thread, agents)}
      can={thread.capabilities}
      settings={thread as Settings}
      disabled={away || thread.terminal !== undefined}
      onChange={(wanted) =>
        wanted.runtimeMode && wanted.runtimeMode !== 'approval-required' ? setLoosening(wanted.runtimeMode) : apply(wanted)
      }
    />
  )
  return (
    <div className="dock">
      {!running && thread?.latestTurn?.limit && <ThreadUsageLimit place={place} limit={thread.latestTurn.limit} />}
      <Waiting place={place} />
      {away && !schedule && <Notice tone="attention">{trouble} What you send waits for it, for up to 24 hours.</Notice>}
      {obstacle && <Notice>{obstacle}</Notice>}
      <PendingChanges place={place} running={running} />
      {away && commands?.some((command) => command.status === 'queued' && /_response$/.test(command.intent.type)) && (
        <p className="dock-status small muted">Your answer is sent when the machine is back.</p>
      )}
      {!thread && !away && commands?.[0]?.status === 'queued' && commands[0].normalized?.createThread?.worktree && (
        <p className="dock-status small muted" role="status">
          <Spinner /> Creating its worktree. The thread starts after the project’s set-up command, which can take minutes.
        </p>
      )}
      {running && (
        <div className="dock-status small muted">
          {thread.pendingApprovals + thread.pendingUserInput > 0 ? null : <Spinner />}
          <span className="grow one-line">{doing(thread)}</span>
          {canInterrupt(thread) && (
            <Button
              small
              variant="quiet"
              icon={CircleStop}
              busy={interrupt.underWay}
              onClick={() => interrupt.give(control(place, 'interrupt', runningTurnId))}
            >
              Interrupt
            </Button>
          )}
        </div>
      )}
      {schedule ? (
        <div className="dock-status small muted">
          <span className="grow">Only its schedule prompts this thread.</span>
          <LinkButton small to={href('/schedule', { id: schedule.id })}>
            Open the schedule
          </LinkButton>
        </div>
      ) : (
        <Composer
          ref={composerRef}
          thread={place}
          placeholder={!running ? 'Message the agent' : steers ? 'Queue a message, or steer' : 'Queue a message'}
          onSend={(draft, way) => (way === 'fork' ? fork(place, draft) : enqueue({ ...place, ...draft, steer: way === 'steer' }))}
          // A prompt could overtake the change, and run in the old mode.
          blocked={change.sending ? 'Changing the thread…' : undefined}
          pictures={thread?.capabilities?.pictures ?? true}
          completes={thread?.checkout !== undefined && !away}
          pickers={pickers}
          buttons={(send) => (
            <>
              {running && steers && send && (
                <Button title="Join the turn that is running" onClick={() => send('steer')}>
                  Steer
                </Button>
              )}
              {obstacle && thread?.capabilities?.fork && (
                <Button title="Send it to a new thread that begins with this conversation" disabled={!send} onClick={() => send?.('fork')}>
                  Fork
                </Button>
              )}
              <Button variant="primary" icon={ArrowUp} label={running ? 'Queue' : 'Send'} disabled={!send} onClick={() => send?.('send')} />
            </>
          )}
        />
      )}
      {loosening && (
        <FormDialog
          title={`Switch to ${runtimeModes[loosening]?.name}?`}
          action="Switch"
          onSubmit={() => Promise.resolve(apply({ runtimeMode: loosening }))}
          onClose={() => setLoosening('')}
        >
          <p>{runtimeModes[loosening]?.meaning} That lasts until the thread is switched back.</p>
        </FormDialog>
      )}
    </div>
  )
}

function doing({ pendingApprovals, pendingUserInput, verb, work, session }: ProtocolThread): string {
  if (pendingApprovals + pendingUserInput > 0) return 'Waiting for you'
  if (session?.status === 'starting') return 'Starting the agent…'
  if (!work?.total) return inWords(verb ?? 'working') + '…'
  // A subagent that has reported back is idle, and not completed.
  const done = work.total - work.active - work.failed - work.stopped
  return `${inWords(verb ?? 'working')} · ${done} of ${work.total} tasks done`
}

/** The pickers show what the thread has. A change that is still to be made is shown apart. */
function PendingChanges({ place, running }: { place: ThreadPlace; running: boolean }): ReactNode {
  const withdraw = useWithdraw()
  const changes = useThreadCommands(place).data?.filter((command) => command.intent.type === 'thread_settings' && isUnfinished(command))
  return changes?.map(({ id, status, intent: { runtimeMode = '', interactionMode = '', modelSelection } }) => (
    <div key={id} className="dock-status small muted" role="status">
      <span className="grow">
        Switching to {runtimeModes[runtimeMode]?.name ?? interactionModes[interactionMode] ?? modelSelection?.model}
        {status === 'approval_required' ? ' once you release it' : running ? ' when this turn ends' : '…'}
      </span>
      <Button small variant="quiet" busy={withdraw.isPending} onClick={() => withdraw.mutate(id)}>
        Cancel
      </Button>
    </div>
  ))
}
