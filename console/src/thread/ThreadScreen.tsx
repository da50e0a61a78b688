import { FileDiff } from 'lucide-react'
import { useCallback, useEffect, useMemo, useRef, useState, type ReactNode } from 'react'
import { ApiError } from '../api/client'
import { isUnfinished, useEnvironments } from '../api/queries'
import { useSeeing } from '../board/seen'
import { FolderBar, NotShared } from '../folder/FolderBar'
import { usePane } from '../folder/pane'
import { navigate, threadHref, useParam, type ThreadPlace } from '../lib/location'
import { useWide } from '../lib/wide'
import { addToDraft, draftPlace, newThreadPlace } from '../outbox/draft'
import { forget, useUnsent } from '../outbox/outbox'
import { Part } from '../parts/Part'
import { useParts } from '../parts/parts'
import { Receipt } from '../review/Receipt'
import { RuleAnswer } from '../rules/RuleAnswer'
import { useOwningSchedule } from '../schedules/owner'
import { listLastOpen } from '../shell/lastList'
import { Button } from '../ui/Button'
import { Nothing, onDemand } from '../ui/onDemand'
import { PageHeader } from '../ui/Page'
import { Loading, Spinner } from '../ui/Status'
import { UsageBar } from '../usage/UsageBar'
import { whyAway } from '../workspace/hosts'
import { useRememberedThreads } from '../workspace/remembered'
import { inTerminal, isRunning } from '../workspace/threadStatus'
import { agentOf, otherAgents } from './agents'
import { ChangesDialog } from './ChangesDialog'
import { useCommandsBackTo, useThreadCommands } from './commands'
import { Dock } from './Dock'
import { FailedLaunch } from './FailedLaunch'
import { useFollowForks, type ForkPoint } from './fork'
import { Gone } from './Gone'
import { useHistory, type History } from './history'
import { hasArrived, linesOf, type Line } from './lines'
import { useLiveText } from './liveText'
import { Prompt, Reply, UnsentPrompt } from './Messages'
import { editLaunch } from './newThread'
import { OthersWaiting } from './OthersWaiting'
import { useHarnesses, useThread } from './reads'
import { Step, type Pause } from './Step'
import { ThreadMenu } from './ThreadMenu'
import { Transcript } from './Transcript'
import { Welcome } from './Welcome'

const Pane = onDemand(() => import('../folder/Pane'))
const ForkDialog = onDemand(() => import('./ForkDialog'), Nothing)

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
  const trouble = whyAway(environment, thread)
  const away = trouble !== undefined
  const agents = useHarnesses(place.environmentId).data?.harnesses ?? []
  const agent = thread && agentOf(thread, agents)
  const checkout = thread?.checkout
  const diffs = thread?.capabilities?.diffs ?? true
  const wantedPane = usePane()
  const pane = checkout && wantedPane
  const wide = useWide()
  const covered = pane !== undefined && !wide
  const marked = useParam('message')
  const scheduled = useOwningSchedule(place.threadId) !== undefined
  const running = thread !== undefined && isRunning(thread)
  useSeeing(place, running ? undefined : thread?.latestTurn?.turnId)
  const history = useHistory(place, { exists: thread !== undefined && !away, running, backTo: marked })
  const since = history.complete ? '' : history.entries?.[0]?.createdAt
  const commands = useThreadCommands(place)
  useCommandsBackTo(place, since)
  const parts = useParts(place, thread !== undefined, since)
  const rememberedTitle = useRememberedThreads().find(({ threadId }) => threadId === place.threadId)?.title
  const unsent = useUnsent().filter(
    ({ environmentId, threadId, launch }) => environmentId === place.environmentId && (threadId ?? launch?.forkOf) === place.threadId,
  )
  const live = useLiveText(place, thread !== undefined, history.entries)
  // One that was given up on may turn out to have arrived.
  useEffect(() => unsent.filter((message) => message.refusal && hasArrived(message, commands.data ?? [])).forEach(forget))
  const [changesOf, setChangesOf] = useState('')
  const [forkPoint, setForkPoint] = useState<ForkPoint>()
  const forks = thread?.capabilities?.fork
  const mayFork = forks || (thread !== undefined && otherAgents(thread, agents).length > 0)
  const composer = useRef<HTMLTextAreaElement>(null)
  const compose = useCallback(
    (text: string) => {
      addToDraft(draftPlace(place), text)
      composer.current?.focus()
    },
    [place],
  )
  function composeFromPane(text: string): void {
    compose(text)
    if (!wide) navigate(threadHref(place))
  }

  // A thread that is being launched has a command before it has a record.
  const [first] = commands.data ?? []
  const launch = first && (first.normalized?.createThread ?? first.normalized === null) ? first : undefined
  const launching = launch && !read.data && launch.status !== 'completed'
  useFollowForks(place, launch?.id)
  const unmade = launching && missing && !isUnfinished(launch) && launch.status !== 'unknown' ? launch.normalized?.createThread : undefined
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
    latestTurnId: thread?.latestTurn?.turnId,
    afterTurn: checkout ? 'receipt' : diffs ? 'changes' : undefined,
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
            forks={forks}
            turnId={line.turnId}
            onFork={mayFork ? setForkPoint : undefined}
            compose={unmade ? (text) => editLaunch({ ...place, launch: unmade }, text) : compose}
            draftAt={unmade ? newThreadPlace : draftPlace(place)}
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
      case 'rule':
        return <RuleAnswer command={line.command} />
      case 'receipt':
        return <Receipt place={place} turnId={line.turnId} away={away} onHostDiff={diffs ? () => setChangesOf(line.turnId) : undefined} />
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
        marked={marked}
        head={<Head history={history} away={away} error={missing ? null : read.error} />}
        onNearTop={() => history.olderError || history.loadOlder()}
      />
    )
  }

  return (
    <>
      <PageHeader
        title={thread?.title ?? launch?.normalized?.createThread?.title ?? rememberedTitle ?? 'Thread'}
        subtitle={[thread?.terminal && inTerminal, project?.title, !checkout && thread?.branch, agent?.label, environment?.label]
          .filter(Boolean)
          .join(' · ')}
        back={pane ? threadHref(place) : listLastOpen()}
        backInSidebar
        actions={
          <>
            <OthersWaiting threadId={covered ? undefined : place.threadId} />
            {thread && (
              <ThreadMenu place={place} thread={thread} onChanges={diffs && !checkout ? () => setChangesOf('latest') : undefined} />
            )}
          </>
        }
      />
      <div className="thread-split">
        <div className="thread-main" inert={covered}>
          {thread && checkout && <FolderBar {...{ place, thread, checkout, away }} />}
          {thread && !checkout && environment?.simulated === false && <NotShared />}
          {thread && <UsageBar environmentId={place.environmentId} thread={thread} />}
          {body()}
          {launch && unmade ? (
            <FailedLaunch command={launch} wanted={unmade} />
          ) : (
            !gone && <Dock place={place} thread={thread} environment={environment} composerRef={composer} />
          )}
        </div>
        {thread && pane && (
          <Pane place={place} thread={thread} name={pane} away={trouble} compose={scheduled ? undefined : composeFromPane} />
        )}
      </div>
      {thread && forkPoint && <ForkDialog {...{ place, thread, agents }} point={forkPoint} onClose={() => setForkPoint(undefined)} />}
      {changesOf && <ChangesDialog place={place} turnId={changesOf} shared={checkout !== undefined} onClose={() => setChangesOf('')} />}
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
