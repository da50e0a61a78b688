import { CheckCheck, HardDrive, Laptop, WifiOff } from 'lucide-react'
import { lazy, Suspense, type ReactNode } from 'react'
import { Link } from 'wouter'
import { useDiskFull, useOffline } from '../api/connection'
import { useEnvironments, useInbox } from '../api/queries'
import { threadHref, useParam } from '../lib/location'
import { plural } from '../lib/text'
import { useUnsent } from '../outbox/outbox'
import { Button, LinkButton } from '../ui/Button'
import { Loaded } from '../ui/Loaded'
import { Page } from '../ui/Page'
import { Empty, Notice } from '../ui/Status'
import { downHosts, hostNames } from '../workspace/hosts'
import { Card } from './Card'
import { cardId, useSteadyCards } from './steadyCards'

const RecentThreads = lazy(() => import('../workspace/RecentThreads'))

export function InboxScreen(): ReactNode {
  const inbox = useInbox()
  const { cards, settled, clearSettled } = useSteadyCards(inbox.data?.items)
  const waiting = inbox.data?.items.length
  const wanted = useParam('card')
  const outdated = <span className="attention toned">Not up to date. Trying again…</span>
  const clear = settled > 0 && waiting !== 0 && (
    <Button small onClick={clearSettled}>
      Clear {settled} settled
    </Button>
  )
  return (
    <Page
      title="Inbox"
      subtitle={inbox.error ? outdated : waiting ? `${plural(waiting, 'thing waits', 'things wait')} for you` : undefined}
      actions={clear}
    >
      <Loaded query={inbox}>
        {({ truncated }) => (
          <>
            {cards.map(({ item, open }) => (
              <Card key={cardId(item)} item={item} open={open} wanted={item.key === wanted} />
            ))}
            {truncated && <Notice>More are waiting. They appear as you answer these.</Notice>}

            {cards.length === 0 && <NothingWaits failure={inbox.error} />}
          </>
        )}
      </Loaded>
      <UnsentNote />
    </Page>
  )
}

function NothingWaits({ failure }: { failure: Error | null }): ReactNode {
  const environments = useEnvironments().data
  const diskFull = useDiskFull()
  if (useOffline()) {
    return (
      <Empty icon={WifiOff} title="You are offline">
        Nothing waited when the gateway last answered. This page catches up by itself.
      </Empty>
    )
  }
  if (diskFull) {
    return (
      <Empty icon={HardDrive} title="Agents may be waiting">
        The gateway cannot store what they ask, because its disk is full. Free some space there, and this page catches up by itself.
      </Empty>
    )
  }
  if (failure) return <Notice tone="attention">Something may be waiting, but the inbox could not be read. {failure.message}</Notice>
  if (environments?.length === 0) {
    const start = (
      <LinkButton to="/setup" variant="primary">
        Start the guided setup
      </LinkButton>
    )
    return (
      <Empty icon={Laptop} title="No machine is connected yet" action={start}>
        Connect the one that runs your agents, and whatever they ask will appear here.
      </Empty>
    )
  }
  return (
    <>
      <Empty icon={CheckCheck} title="Nothing waits for you">
        Approvals, questions and requests for services from every thread appear here as they are asked.
      </Empty>
      {environments
        ?.filter(({ freshness }) => freshness !== 'live')
        .map(({ id, label, health }) => (
          <Notice key={id} tone="attention">
            <Link to="/environments">{label}</Link> is out of reach, so its agents could be waiting unseen. {health.lastError}
          </Notice>
        ))}
      {environments?.flatMap((environment) =>
        downHosts(environment).map(({ host, detail }) => (
          <Notice key={environment.id + host} tone="attention">
            {hostNames[host]} on <Link to="/environments">{environment.label}</Link> cannot be reached. {detail}
          </Notice>
        )),
      )}
      <Suspense>
        <RecentThreads />
      </Suspense>
    </>
  )
}

function UnsentNote(): ReactNode {
  const messages = useUnsent()
  const shown = messages.find((message) => message.refusal) ?? messages[0]
  if (!shown) return null
  const { environmentId, threadId } = shown
  const show = (
    <LinkButton small to={threadId ? threadHref({ environmentId, threadId }) : '/new'}>
      Show
    </LinkButton>
  )
  return (
    <Notice tone="attention" action={show}>
      {plural(messages.length, 'message')} from this browser {messages.length === 1 ? 'has' : 'have'} not been sent.
    </Notice>
  )
}
