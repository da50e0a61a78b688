import { ArrowDownToLine, GitMerge, GitPullRequestCreate, Upload } from 'lucide-react'
import { useEffect, useRef, useState, type ReactNode } from 'react'
import { api, reply } from '../api/client'
import { isUnfinished, useMayApprove } from '../api/queries'
import type { ProtocolGitOrder, ProtocolGitStatus, ProtocolThread } from '../api/schema'
import { useFolderCommand, useLatestCommand } from '../folder/commands'
import { shownPath } from '../folder/Paths'
import { threadRoute, useGitStatus, usePullRequest } from '../folder/reads'
import { field } from '../lib/form'
import type { ThreadPlace } from '../lib/location'
import { plural } from '../lib/text'
import { useThreadCommands } from '../thread/commands'
import { Button } from '../ui/Button'
import { FormDialog } from '../ui/Dialog'
import { Choice, TextArea, TextField } from '../ui/Field'
import { Loaded } from '../ui/Loaded'
import { Notice } from '../ui/Status'
import { Commit } from './Commit'
import { setCommitMessage, useClearCommitted } from './commitMessage'
import { Outcome } from './Outcome'
import { PullRequest } from './PullRequest'

interface ShipProps {
  place: ThreadPlace
  thread: ProtocolThread
  compose: ((text: string) => void) | undefined
  /** How often its reader has asked for the folder to be read again. */
  readings: number
}

function summaryOf({ base, remote, uncommitted, ahead, behind, unpushed }: ProtocolGitStatus): string {
  return [
    uncommitted > 0 ? `${plural(uncommitted, 'file')} not committed` : 'Everything is committed',
    base && `${plural(ahead, 'commit')} ahead of ${shownPath(base)}${behind > 0 ? `, ${behind} behind` : ''}`,
    !remote ? 'no remote' : unpushed > 0 ? `${plural(unpushed, 'commit')} not pushed` : 'nothing to push',
  ]
    .filter(Boolean)
    .join(' · ')
}

export function Ship({ place, thread, compose, readings }: ShipProps): ReactNode {
  const status = useGitStatus(place)
  const pullRequest = usePullRequest(place, status.data)
  const mayApprove = useMayApprove()
  const latest = useLatestCommand(place, 'git')
  const ended = useThreadCommands(place).data?.findLast((command) => command.intent.type === 'git' && !isUnfinished(command))
  useClearCommitted(place, latest)
  const [asking, setAsking] = useState<'pull_request' | 'merge'>()
  const sending = useFolderCommand(place, (order: ProtocolGitOrder, clientRequestId) =>
    reply(api.POST(`${threadRoute}/git`, { params: { path: place }, body: { ...order, clientRequestId } })),
  )
  const busy = sending.isPending || (latest !== undefined && isUnfinished(latest))
  const body = useRef<HTMLDivElement>(null)
  useEffect(() => void body.current?.scrollTo({ top: 0 }), [latest?.id, latest?.status])

  function commit(order: ProtocolGitOrder): void {
    setCommitMessage(place, order.message ?? '', latest?.id ?? '')
    sending.mutate(order)
  }

  const close = (): void => setAsking(undefined)
  const branch = shownPath(status.data?.branch ?? '')
  const base = shownPath(status.data?.base ?? '')
  const can = (action: string): boolean => mayApprove && (status.data?.actions.includes(action) ?? false)
  const isOpen = pullRequest.data?.state === 'open' || pullRequest.data?.state === 'draft'
  const uncommitted = (status.data?.uncommitted ?? 0) > 0
  const leftBehind = uncommitted && <Notice tone="attention">Uncommitted changes are not included.</Notice>
  return (
    <div ref={body} className="pane-body stack">
      <Loaded query={status}>
        {(git) => (
          <>
            <div>
              <h2>{branch || 'On no branch'}</h2>
              <p className="small muted">{summaryOf(git)}</p>
            </div>
            <div className="stack" role="status" aria-label="The latest Git command" hidden={!latest}>
              {latest && <Outcome key={latest.id} command={latest} base={git.base} {...{ place, mayApprove, compose }} />}
            </div>
            {!mayApprove && <Notice>Shipping needs the approve scope, which this sign-in lacks.</Notice>}
            <div className="cluster ship-actions">
              {can('push') && git.unpushed > 0 && (
                <Button icon={Upload} disabled={busy} onClick={() => sending.mutate({ action: 'push' })}>
                  Push
                </Button>
              )}
              {can('pull_request') && !isOpen && git.ahead > 0 && (
                <Button icon={GitPullRequestCreate} disabled={busy} onClick={() => setAsking('pull_request')}>
                  Open a pull request…
                </Button>
              )}
              {can('merge') && git.ahead > 0 && (
                <Button icon={GitMerge} disabled={busy} onClick={() => setAsking('merge')}>
                  <span className="one-line">Merge into {base}…</span>
                </Button>
              )}
              {can('update') && (
                <Button icon={ArrowDownToLine} disabled={busy} onClick={() => sending.mutate({ action: 'update' })}>
                  <span className="one-line">Update from {base || 'the remote'}</span>
                </Button>
              )}
            </div>
            {pullRequest.data && <PullRequest of={pullRequest.data} />}
            {pullRequest.error && can('pull_request') && (
              <p className="small muted">Its pull request could not be read. {pullRequest.error.message}</p>
            )}
            {can('commit') && uncommitted && <Commit place={place} version={`${ended?.id} ${readings}`} busy={busy} give={commit} />}
          </>
        )}
      </Loaded>
      {asking === 'pull_request' && (
        <FormDialog
          title="Open a pull request"
          action="Open the pull request"
          onSubmit={(form) =>
            sending.mutateAsync({
              action: 'pull_request',
              title: field(form, 'title'),
              body: field(form, 'body'),
              draft: form.has('draft'),
            })
          }
          onClose={close}
        >
          <p>
            From {branch} into {base}.
          </p>
          {leftBehind}
          <TextField name="title" label="Title" defaultValue={thread.title} required maxLength={200} />
          <TextArea name="body" label="Description" />
          <Choice type="checkbox" name="draft" label="As a draft" />
        </FormDialog>
      )}
      {asking === 'merge' && (
        <FormDialog title={`Merge into ${base}?`} action="Merge" onSubmit={() => sending.mutateAsync({ action: 'merge' })} onClose={close}>
          <p>
            {base} gets {plural(status.data?.ahead ?? 0, 'commit')} of {branch}, on the machine. Nothing is pushed, and a conflict changes
            nothing.
          </p>
          {leftBehind}
        </FormDialog>
      )}
    </div>
  )
}
