import './Board.css'
import { ListChecks, Plus } from 'lucide-react'
import { useRef, useState, type ReactNode } from 'react'
import { useInbox, useSession } from '../api/queries'
import type { ThreadRow } from '../api/schema'
import { AwayButton, AwayNotice } from '../away/OnBoard'
import { Card } from '../inbox/Card'
import { cardId, useSteadyCards, type Slot } from '../inbox/steadyCards'
import { PushOffer } from '../install/PushOffer'
import { useParam } from '../lib/location'
import { Button, LinkButton } from '../ui/Button'
import { List, Row } from '../ui/List'
import { Nothing, onDemand } from '../ui/onDemand'
import { Page } from '../ui/Page'
import { Loading, Notice } from '../ui/Status'
import { countsInWords, useBoard } from './board'
import { Groups } from './Groups'
import { Standing, UnsentNote } from './Notices'
import { useArmedAfterMoving, useHeld, usePressed } from './steadyRows'

const Remembering = onDemand(() => import('../workspace/Remembering'), Nothing)

const rowsAtFirst = 100
const mostRows = 1000

/** The home screen. Cards come first, so that nothing else that changes can move them. */
export function BoardScreen(): ReactNode {
  const [limit, setLimit] = useState(rowsAtFirst)
  const board = useBoard(limit)
  const inbox = useInbox()
  const wanted = useParam('card')
  const rowsBox = useRef<HTMLDivElement>(null)
  const pressed = usePressed(rowsBox)
  const { cards, settled, clearSettled } = useSteadyCards(useHeld(inbox.data?.items, pressed), pressed)
  const placed = useHeld(board.data?.threads, pressed)
  useArmedAfterMoving(rowsBox)

  const failure = inbox.error ?? board.error
  const waiting = inbox.data?.items.length ?? 0
  const recordings = board.data?.threads.filter(({ recordingId }) => recordingId).length ?? 0
  // The cards are read more often than the rows.
  const needsYou = Math.max(waiting + recordings, board.data?.counts.needsYou ?? 0)
  const counts = countsInWords({ failed: 0, ready: 0, working: 0, ...board.data?.counts, needsYou })
  const loading = !failure && (inbox.isPending || board.isPending)
  const quiet = useHeld(counts === '' && cards.length === 0, pressed)
  const actions =
    settled > 0 && waiting > 0 ? (
      <Button small onClick={clearSettled}>
        Clear {settled} answered
      </Button>
    ) : (
      <>
        <AwayButton />
        <LinkButton small to="/new" icon={Plus} label="New thread" />
      </>
    )
  return (
    <Page
      title="Board"
      subtitle={failure ? <span className="attention toned">Not up to date. Trying again…</span> : counts}
      actions={actions}
    >
      {cards.map(({ item, open }) => (
        <Card key={cardId(item)} item={item} open={open} wanted={item.key === wanted} />
      ))}
      {inbox.data?.truncated && <Notice>More are waiting. They appear as you answer these.</Notice>}
      <AwayNotice />
      <UnsentNote />
      <PushOffer />
      {loading ? <Loading /> : <Standing failure={failure} quiet={quiet} />}
      <div ref={rowsBox} className="board-rows">
        {!loading && placed && <Groups placed={placed.filter((row) => !isShownAsCard(row, cards))} latest={board.data?.threads ?? []} />}
      </div>
      {board.data?.truncated && limit < mostRows && <Button onClick={() => setLimit(mostRows)}>Show more threads</Button>}
      {board.data?.truncated && limit === mostRows && <Notice>The board shows 1,000 threads. The rest are under Threads.</Notice>}
      {placed?.length ? <FinishSetup /> : null}
      {!loading && !failure && <Remembering />}
    </Page>
  )
}

function isShownAsCard({ environmentId, threadId, state, recordingId }: ThreadRow, cards: Slot[]): boolean {
  const own = cards.filter(({ item }) => item.environmentId === environmentId && item.threadId === threadId)
  return !recordingId && own.some(({ open }) => open || state === 'needs_you')
}

function FinishSetup(): ReactNode {
  const status = useSession().data?.user.onboarding.status
  return (
    (status === 'not_started' || status === 'in_progress') && (
      <List>
        <Row lead={<ListChecks />} to="/setup" title="Finish setting up" detail="Add your phone, or another machine." />
      </List>
    )
  )
}
