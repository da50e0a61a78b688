import { useInfiniteQuery } from '@tanstack/react-query'
import { useState, type ReactNode } from 'react'
import stripAnsi from 'strip-ansi'
import { api, reply } from '../api/client'
import type { ProtocolEntry } from '../api/schema'
import type { ThreadPlace } from '../lib/location'
import { revealed } from '../lib/text'
import { Button } from '../ui/Button'
import { Scrolling } from '../ui/Scrolling'
import { Notice } from '../ui/Status'

const previewLines = 3

/** Leaves out colours, and what a progress bar has written over. */
function readable(output: string): string {
  const lines = stripAnsi(output).trimEnd().split('\n')
  return revealed(lines.map((line) => line.split('\r').findLast(Boolean) ?? '').join('\n'))
}

export const lastLines = (output: string): string =>
  readable(output)
    .split('\n')
    .filter((line) => line.trim())
    .slice(-previewLines)
    .join('\n')

/** The end of what a step printed, and on demand all of it, from its start. */
export function StepOutput({ place, entry }: { place: ThreadPlace; entry: ProtocolEntry }): ReactNode {
  const { id: stepId, output = '', outputBytes = 0 } = entry
  // The size at which it was asked for, so that output which has grown since is offered again.
  const [askedAt, setAskedAt] = useState<number>()
  const whole = useInfiniteQuery({
    queryKey: ['stepOutput', place.environmentId, place.threadId, stepId, askedAt],
    queryFn: ({ pageParam }) => {
      const params = { path: { ...place, stepId }, query: { cursor: pageParam || undefined } }
      return reply(api.GET('/v1/t3/environments/{environmentId}/threads/{threadId}/steps/{stepId}/output', { params }))
    },
    initialPageParam: '',
    getNextPageParam: ({ nextCursor }) => nextCursor,
    enabled: askedAt !== undefined,
    meta: { events: [] },
  })
  const read = whole.data?.pages.map((page) => page.output).join('')
  const cut = outputBytes > new TextEncoder().encode(output).length
  const offersWhole = read === undefined ? cut : !whole.hasNextPage && askedAt !== outputBytes
  return (
    <div className="step-output">
      {read === undefined ? (
        <Scrolling key="end" label="The end of its output" text={(cut ? '…' : '') + readable(output)} toEnd />
      ) : (
        <Scrolling key="whole" label="Its output" text={readable(read)} />
      )}
      {whole.error && <Notice tone="attention">{whole.error.message}</Notice>}
      {offersWhole && (
        <Button small busy={whole.isFetching} onClick={() => (askedAt === outputBytes ? void whole.refetch() : setAskedAt(outputBytes))}>
          Show all output
        </Button>
      )}
      {whole.hasNextPage && (
        <Button small busy={whole.isFetching} onClick={() => void whole.fetchNextPage()}>
          Show more
        </Button>
      )}
    </div>
  )
}
