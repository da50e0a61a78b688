import '../ui/Code.css'
import { useMutation } from '@tanstack/react-query'
import { SquareTerminal } from 'lucide-react'
import { useLayoutEffect, useRef, type ReactNode } from 'react'
import { api, retryPassing } from '../api/client'
import { refreshQueries } from '../api/queryClient'
import type { PartJobView, PartView } from '../api/schema'
import { revealed } from '../lib/text'
import { Button } from '../ui/Button'
import { Badge } from '../ui/Status'
import { Time } from '../ui/Time'
import type { Tone } from '../ui/tone'
import { PartHeader } from './PartHeader'
import { partPath } from './parts'

const states: Record<PartJobView['state'], [words: string, tone: Tone]> = {
  awaiting_approval: ['Needs approval', 'attention'],
  rejected: ['Rejected', 'neutral'],
  expired: ['Not approved', 'neutral'],
  queued: ['Queued', 'info'],
  running: ['Running', 'info'],
  succeeded: ['Succeeded', 'success'],
  failed: ['Failed', 'danger'],
  cancelled: ['Cancelled', 'neutral'],
  timed_out: ['Timed out', 'danger'],
  unknown: ['Unknown', 'attention'],
}

export function JobPart({ part, job, laptopAway }: { part: PartView; job: PartJobView; laptopAway: boolean }): ReactNode {
  const cancel = useMutation({
    mutationFn: () => api.POST('/v1/t3/environments/{environmentId}/threads/{threadId}/parts/{partId}/cancel', partPath(part)),
    retry: retryPassing,
    onSettled: () => refreshQueries('parts'),
  })
  const withLaptop = job.state === 'queued' || job.state === 'running'
  const [words, tone] = states[job.state]
  const [when, at] = job.endedAt ? ['Ended', job.endedAt] : job.startedAt ? ['Started', job.startedAt] : ['Asked', part.createdAt]
  const detail = (
    <>
      {job.exitCode !== null && `Exit code ${job.exitCode} · `}
      {when} <Time at={at} />
    </>
  )
  return (
    <section className="card part" aria-label={`Job: ${part.name}`}>
      <PartHeader part={part} icon={SquareTerminal} detail={detail} inUse={!job.endedAt}>
        <span role="status">
          <Badge tone={tone}>{withLaptop && job.cancelRequested ? 'Stopping' : words}</Badge>
        </span>
        {withLaptop && !job.cancelRequested && (
          <Button small busy={cancel.isPending} onClick={() => cancel.mutate()}>
            Stop job
          </Button>
        )}
      </PartHeader>
      {job.command !== part.name && <Scrolling label="Command" text={revealed(job.command)} />}
      {job.output && <Scrolling label="The end of its output" text={job.output} toEnd />}
      {job.detail && <p className="part-note small muted">{job.detail}</p>}
      {withLaptop && laptopAway && <p className="part-note small muted">The laptop is away, so this is the last that was heard.</p>}
    </section>
  )
}

/** With toEnd, it follows the end until its reader scrolls up. */
function Scrolling({ label, text, toEnd = false }: { label: string; text: string; toEnd?: boolean }): ReactNode {
  const box = useRef<HTMLPreElement>(null)
  const following = useRef(toEnd)
  useLayoutEffect(() => {
    if (following.current) box.current?.scrollTo({ top: box.current.scrollHeight })
  }, [text])
  return (
    <pre
      ref={box}
      className="code in-order"
      role="group"
      aria-label={label}
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        following.current = scrollHeight - scrollTop - clientHeight < 8
      }}
    >
      {text}
    </pre>
  )
}
