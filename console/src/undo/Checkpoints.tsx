import { History, MessageSquare, ShieldCheck } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { api, reply } from '../api/client'
import { threadProgressed } from '../api/feed'
import { statusWords } from '../api/commandStatus'
import { isUnfinished, usePaged } from '../api/queries'
import type { CommandView, ProtocolThread } from '../api/schema'
import { useLatestCommand } from '../folder/commands'
import { paneHref } from '../folder/pane'
import { folderKey, threadRoute } from '../folder/reads'
import { UnderWay } from '../folder/UnderWay'
import { navigate, useParam, type ThreadPlace } from '../lib/location'
import { afterDot, plural } from '../lib/text'
import { Button } from '../ui/Button'
import { Switch } from '../ui/Field'
import { List, Row } from '../ui/List'
import { PagedList } from '../ui/PagedList'
import { Empty, Notice } from '../ui/Status'
import { Time } from '../ui/Time'
import { usePlaceNames } from '../workspace/workspaces'
import { RestoreDialog } from './RestoreDialog'
import { countsOf, titleOf } from './words'

const icons = { turn: MessageSquare, approval: ShieldCheck, restore: History }

export function Checkpoints({ place, thread }: { place: ThreadPlace; thread: ProtocolThread }): ReactNode {
  const scope = useParam('scope') === 'folder' ? 'folder' : undefined
  const nameOf = usePlaceNames()
  const latest = useLatestCommand(place, 'checkpoint_restore')
  const restoring = latest !== undefined && isUnfinished(latest)
  const [previewed, setPreviewed] = useState('')
  const list = usePaged(
    [...folderKey(place), 'checkpoints', scope],
    async (cursor) => {
      const page = await reply(api.GET(`${threadRoute}/checkpoints`, { params: { path: place, query: { scope, cursor } } }))
      return [page.checkpoints.toReversed(), page.nextCursor ?? null]
    },
    { events: ['thread.updated', threadProgressed], threadId: place.threadId },
    60_000,
  )
  const halfway = restoring ? undefined : list.data?.find(({ unfinished }) => unfinished)
  const none = (
    <Empty icon={History} title="No checkpoints yet">
      One is taken before each turn that you start here, and before each risky command that you allow.
    </Empty>
  )
  return (
    <div className="pane-body stack">
      <div role="status" aria-label="The latest restore" hidden={!latest}>
        {latest && <Outcome command={latest} preview={setPreviewed} />}
      </div>
      {halfway && (
        <Notice tone="attention">
          <div className="stack">
            A restore stopped halfway, so the folder has some files from before it and some from after.
            <div className="cluster">
              <Button onClick={() => setPreviewed(halfway.unfinished ?? '')}>Finish</Button>
              <Button onClick={() => setPreviewed(halfway.id)}>Go back</Button>
            </div>
          </div>
        </Notice>
      )}
      {thread.checkout?.undoProblem && <Notice tone="attention">{thread.checkout.undoProblem}</Notice>}
      <Switch
        label="Every thread in this folder"
        checked={scope === 'folder'}
        onChange={({ target }) => navigate(paneHref(place, 'undo', { scope: target.checked ? 'folder' : undefined }), { replace: true })}
      />
      <PagedList list={list} empty={none}>
        {(checkpoints) => (
          <List>
            {checkpoints.map((checkpoint) => {
              const { id, threadId, reason, createdAt, files } = checkpoint
              const Icon = icons[reason]
              return (
                <Row
                  key={id}
                  lead={<Icon />}
                  title={<span className="one-line block">{titleOf(checkpoint)}</span>}
                  detail={
                    <>
                      <Time at={createdAt} /> · {plural(files, 'file')}{' '}
                      {threadId !== place.threadId && afterDot(nameOf({ ...place, threadId }))}
                    </>
                  }
                  onClick={() => setPreviewed(id)}
                />
              )
            })}
          </List>
        )}
      </PagedList>
      {previewed && <RestoreDialog place={place} checkpointId={previewed} onClose={() => setPreviewed('')} />}
    </div>
  )
}

function Outcome({ command, preview }: { command: CommandView; preview: (checkpointId: string) => void }): ReactNode {
  const { status, result, updatedAt } = command
  if (isUnfinished(command)) return <UnderWay command={command}>Restoring…</UnderWay>
  const restored = result?.restored
  const ending =
    status === 'completed' && restored
      ? `Restored: ${countsOf(restored)}.`
      : `Restore: ${statusWords[status][0].toLowerCase()}. ${result?.reason ?? ''}`
  return (
    <Notice tone={status === 'completed' ? 'success' : 'danger'}>
      <div className="stack">
        <p>{ending}</p>
        <div className="cluster">
          <span className="grow small muted">
            <Time at={updatedAt} />
          </span>
          {restored?.undoCheckpointId && (
            <Button small onClick={() => preview(restored.undoCheckpointId)}>
              Undo the restore
            </Button>
          )}
        </div>
      </div>
    </Notice>
  )
}
