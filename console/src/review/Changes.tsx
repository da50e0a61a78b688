import { useQuery } from '@tanstack/react-query'
import { Check, FileCheck, FileMinus, FilePen, FilePlus, FileSymlink } from 'lucide-react'
import type { ReactNode } from 'react'
import { hasCode } from '../api/client'
import { threadProgressed } from '../api/feed'
import type { ProtocolChangeList } from '../api/schema'
import { paneHref } from '../folder/pane'
import { LineCounts, Path, shownPath } from '../folder/Paths'
import { folderKey, readChanges, type Comparison } from '../folder/reads'
import { navigate, useParam, type ThreadPlace } from '../lib/location'
import { plural } from '../lib/text'
import { Gradually } from '../ui/Gradually'
import { List, Row } from '../ui/List'
import { Loaded } from '../ui/Loaded'
import { Empty, Notice } from '../ui/Status'
import { FileChange } from './FileChange'
import { useViewed } from './viewed'
import { factsOf } from './words'

const icons = { added: FilePlus, modified: FilePen, deleted: FileMinus, renamed: FileSymlink }

/** The changed files, or one of them. Without Git, only a turn can be compared. */
export function Changes({ place, git, commentable }: { place: ThreadPlace; git: boolean; commentable: boolean }): ReactNode {
  const turn = useParam('turn') || (git ? undefined : 'latest')
  const scope = useParam('scope') === 'uncommitted' && !turn ? 'uncommitted' : undefined
  const path = useParam('file')
  const comparison: Comparison = { scope, turnId: turn }
  const changes = useQuery({
    queryKey: [...folderKey(place), 'changes', comparison],
    queryFn: () => readChanges(place, comparison),
    staleTime: 0,
    meta: { events: ['thread.updated', threadProgressed], threadId: place.threadId, everyMs: 5000 },
  })
  const hrefOf = (file?: string): string => paneHref(place, 'changes', { scope, turn, file })
  const files = changes.data?.files ?? []
  const index = files.findIndex((file) => file.path === path)
  const file = files[index]
  if (file) {
    // By its id, since another turn may become the latest meanwhile.
    const pinned = turn ? { turnId: changes.data?.turnId ?? turn } : comparison
    return (
      <FileChange
        key={path}
        comparison={pinned}
        previous={files[index - 1]}
        next={files[index + 1]}
        {...{ place, file, hrefOf, commentable }}
      />
    )
  }

  const comparisons = [
    ...(git ? [{ name: 'The whole branch', to: paneHref(place, 'changes') }] : []),
    ...(git ? [{ name: 'Not yet committed', to: paneHref(place, 'changes', { scope: 'uncommitted' }) }] : []),
    { name: 'The latest turn', to: paneHref(place, 'changes', { turn: 'latest' }) },
    ...(turn && turn !== 'latest' ? [{ name: 'The chosen turn', to: hrefOf() }] : []),
  ]
  return (
    <div className="pane-body stack">
      <select
        className="input"
        aria-label="Changes of"
        value={hrefOf()}
        onChange={(event) => navigate(event.target.value, { replace: true })}
      >
        {comparisons.map(({ name, to }) => (
          <option key={to} value={to}>
            {name}
          </option>
        ))}
      </select>
      {hasCode(changes.error, 'turn_not_found') ? (
        <Notice>
          There is no checkpoint of that turn to compare with. Only turns that were started through Agent Controller have one.
        </Notice>
      ) : (
        <Loaded query={changes}>
          {(list) => (
            <>
              {changes.error && <Notice tone="attention">This list may be out of date. {changes.error.message}</Notice>}
              {path && <Notice>{shownPath(path)} is not among these changes.</Notice>}
              <FileList {...{ place, list, hrefOf }} />
              {commentable && list.files.length > 0 && <p className="small muted">In a file, press a line to comment on it.</p>}
            </>
          )}
        </Loaded>
      )}
    </div>
  )
}

function FileList({ place, list, hrefOf }: { place: ThreadPlace; list: ProtocolChangeList; hrefOf: (file: string) => string }): ReactNode {
  const { files, totals, base, nextCursor } = list
  const { isViewed } = useViewed(place)
  if (files.length === 0) return <Empty icon={FileCheck} title="No file has changed" />
  return (
    <>
      <p className="cluster small muted">
        <span className="grow">
          {plural(totals.files, 'file')} {base && `against ${shownPath(base)}`} · {files.filter(isViewed).length} viewed
        </span>
        <LineCounts of={totals} />
      </p>
      <Gradually items={files}>
        {(shown) => (
          <List>
            {shown.map((file) => {
              const Icon = icons[file.status]
              return (
                <Row
                  key={file.path}
                  to={hrefOf(file.path)}
                  lead={isViewed(file) ? <Check className="success toned" role="img" aria-label="Viewed" /> : <Icon />}
                  title={<Path of={file.path} />}
                  detail={factsOf(file)}
                >
                  <LineCounts of={file} />
                </Row>
              )
            })}
          </List>
        )}
      </Gradually>
      {nextCursor && <Notice tone="attention">Only the first {plural(files.length, 'file')} are listed.</Notice>}
    </>
  )
}
