import { ListChecks } from 'lucide-react'
import type { ReactNode } from 'react'
import { useInbox, useSession } from '../api/queries'
import { threadHref } from '../lib/location'
import { List, Row } from '../ui/List'
import { Section } from '../ui/Page'
import { Time } from '../ui/Time'
import { isAway } from './hosts'
import { useRemembering } from './remembered'
import { inTerminal, StatusMark, statusOf } from './threadStatus'
import { byActivity, useWorkspaces } from './workspaces'

const shown = 5

/** What the agents are doing, for an inbox with nothing in it. */
export default function RecentThreads(): ReactNode {
  const { workspaces, loading, error } = useWorkspaces()
  const all = byActivity(workspaces)
  useRemembering(loading || error ? undefined : all)
  const recent = all.slice(0, shown)
  const inbox = useInbox().data
  const setUp = useSession().data?.user.onboarding.status ?? 'completed'
  if (recent.length === 0) return null
  return (
    <Section title="Recent threads">
      <List>
        {recent.map(({ environment, project, thread }) => {
          const stale = isAway(environment, thread)
          return (
            <Row
              key={environment.id + thread.id}
              to={threadHref({ environmentId: environment.id, threadId: thread.id })}
              lead={<StatusMark thread={thread} stale={stale} />}
              title={thread.title}
              detail={
                <>
                  {statusOf(thread, stale, inbox)[0]} · {thread.terminal && `${inTerminal} · `}
                  {project?.title} · <Time at={thread.updatedAt} />
                </>
              }
            />
          )
        })}
      </List>
      {(setUp === 'not_started' || setUp === 'in_progress') && (
        <List>
          <Row lead={<ListChecks />} to="/setup" title="Finish setting up" detail="Add your phone, a machine or a controller." />
        </List>
      )}
    </Section>
  )
}
