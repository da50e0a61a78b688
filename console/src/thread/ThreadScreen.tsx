import { FileDiff } from 'lucide-react'
import { useCallback, useEffect, useMemo, useRef, useState, type ReactNode } from 'react'
import { ApiError } from '../api/client'
import { useEnvironments } from '../api/queries'
import { useParam, type ThreadPlace } from '../lib/location'
import { addToDraft, draftPlace } from '../outbox/draft'
import { forget, useUnsent } from '../outbox/outbox'
import { Part } from '../parts/Part'
import { useParts } from '../parts/parts'
import { Button } from '../ui/Button'
import { PageHeader } from '../ui/Page'
import { Loading, Spinner } from '../ui/Status'
import { isAway } from '../workspace/hosts'
import { useRememberedThreads } from '../workspace/remembered'
import { inTerminal, isRunning } from '../workspace/threadStatus'
import { agentsFor } from './agents'
import { ChangesDialog } from './ChangesDialog'
import { useCommandsBackTo, useThreadCommands } from './commands'
import { Dock } from './Dock'
import { useFollowForks } from './fork'
import { Gone } from './Gone'
import { useHistory, type History } from './history'
import { hasArrived, linesOf, type Line } from './lines'
import { useLiveText } from './liveText'
import { Prompt, Reply, UnsentPrompt } from './Messages'
import { OthersWaiting } from './OthersWaiting'
import { useHarnesses, useThread } from './reads'
import { Step, type Pause } from './Step'
import { ThreadMenu } from './ThreadMenu'
import { Transcript } from './Transcript'
import { Welcome } from './Welcome'

export default function ThreadScreen(): ReactNode {
  const environmentId = useParam('environment')
  const threadId = useParam('id')
  const place = useMemo(() => ({ environmentId, threadId }), [environmentId, threadId])
  return <Thread key={draftPlace(place)} place={place} />
}

function Thread({ place }: { place: ThreadPlace }): ReactNode {
  const environment = useEnvironments().data?.find(({ id }) => id === place.environmentId)
  const read = useThread(place)
  const missing = read.error instanceof ApiError && read.error.status === 404
  const { thread, project } = (!missing && read.data) || {}
  const away = isAway(environment, thread)
  const agents = useHarnesses(place.environmentId).data?.harnesses ?? []
  const [agent] = thread?.host === 'local' ? agentsFor(thread, agents) : []
  const diffs = thread?.capabilities?.diffs ?? true
  const running = thread !== undefined && isRunning(thread)
  const history = useHistory(place, { exists: thread !== undefined && !away, running })
  const since = history.complete ? '' : history.entries?.[0]?.createdAt
  const commands = useThreadCommands(place)
  useCommandsBackTo(place, since)
  const parts = useParts(place, thread !== undefined, since)
  const rememberedTitle = useRememberedThreads().find(({ threadId }) => threadId === place.threadId)?.title
  const unsent = useUnsent().filter(
    ({ environmentId, threadId, launch }) => environmentId === place.environmentId && (threadId ?? launch?.forkOf) === place.threadId,
  )
  useFollowForks(place)
  const live = useLiveText(place, thread !== undefined, history.entries)
  // One that was given up on may turn out to have arrived.
  useEffect(() => unsent.filter((message) => message.refusal && hasArrived(message, commands.data ?? [])).forEach(forget))
  const [changesOf, setChangesOf] = useState('')
  const composer = useRef<HTMLTextAreaElement>(null)
  const compose = useCallback(
    (text: string) => {
      addToDraft(draftPlace(place), text)
      composer.current?.focus()
    },
    [place],
  )

  // A thread that is being launched has a command before it has a record.
  const [first] = commands.data ?? []
  const launch = first && (first.normalized?.createThread ?? first.normalized === null) ? first : undefined
  const launching = launch && !read.data && launch.status !== 'completed'
  const gone = missing && !commands.isPending && !launching
  const loading = read.isPending || (thread !== undefined && !away && !history.entries && !history.error && !launch)
  const runningTurnId = running ? (thread.latestTurn?.turnId ?? '') : undefined
  const lines = linesOf({
    ...history,
    commands: commands.data ?? [],
    parts,
    unsent,
    live,
    latestReply: thread?.latestReply,
    runningTurnId,
    diffs,
  })
  const pause: Pause = away ? 'away' : thread?.pendingApprovals ? 'asking' : undefined

  function show(line: Line): ReactNode {
    switch (line.type) {
      case 'prompt':
        return (
          <Prompt
            text={line.text}
            command={line.command}
            machineAway={away}
            waitsForTerminal={!away && thread?.terminal?.obstacle !== undefined}
            forks={thread?.capabilities?.fork}
            compose={compose}
            draftAt={draftPlace(place)}
          />
        )
      case 'unsent':
        return <UnsentPrompt message={line.message} compose={compose} draftAt={draftPlace(place)} />
      case 'reply':
        return <Reply text={line.text} compose={compose} />
      case 'step':
        return <Step place={place} entry={line.entry} pause={pause} folder={thread?.worktreePath ?? project?.workspaceRoot} />
      case 'part':
        return <Part part={line.part} machineAway={away} compose={compose} />
      case 'changes':
        return (
          <Button small icon={FileDiff} onClick={() => setChangesOf(line.turnId)}>
            View changes
          </Button>
        )
    }
  }

  function body(): ReactNode {
    if (gone) return <Gone place={place} commands={commands.data ?? []} unsent={unsent} />
    if (loading && unsent.length === 0) return <Loading />
    if (lines.length === 0 && history.complete) return <Welcome simulated={environment?.simulated ?? false} compose={compose} />
    return (
      <Transcript
        lines={lines}
        show={show}
        head={<Head history={history} away={away} error={missing ? null : read.error} />}
        onNearTop={() => history.olderError || history.loadOlder()}
      />
    )
  }

  return (
    <>
      <PageHeader
        title={thread?.title ?? launch?.normalized?.createThread?.title ?? rememberedTitle ?? 'Thread'}
        subtitle={[thread?.terminal && inTerminal, project?.title, thread?.branch, agent?.label, environment?.label]
          .filter(Boolean)
          .join(' · ')}
        back="/threads"
        actions={
          <>
            <OthersWaiting threadId={place.threadId} />
            {thread && <ThreadMenu place={place} thread={thread} onChanges={diffs ? () => setChangesOf('latest') : undefined} />}
          </>
        }
      />
      {body()}
      {!gone && <Dock place={place} thread={thread} environment={environment} composerRef={composer} />}
      {changesOf && <ChangesDialog place={place} turnId={changesOf} onClose={() => setChangesOf('')} />}
    </>
  )
}

function Head({ history, away, error }: { history: History; away: boolean; error: Error | null }): ReactNode {
  if (history.complete) return 'The start of the thread'
  if (away) return 'The rest of the history is on the machine'
  if (history.olderError) {
    return (
      <Button small onClick={history.loadOlder}>
        Older messages did not load. Try again
      </Button>
    )
  }
  const failure = history.entries ? null : (history.error ?? error)
  if (failure)
    return (
      <span className="one-line">
        The history did not load. {failure instanceof ApiError && failure.status === 0 ? 'You are offline.' : failure.message}
      </span>
    )
  return history.entries && <Spinner />
}
