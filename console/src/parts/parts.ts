// What a thread's agent has handed back: files, apps and jobs.
import { keepPreviousData, useQuery } from '@tanstack/react-query'
import { useState } from 'react'
import { api, reply } from '../api/client'
import { onEvent } from '../api/feed'
import type { NotificationView, PartView } from '../api/schema'
import type { ThreadPlace } from '../lib/location'
import { toast } from '../ui/toast'

// No thread shows an agent's message, and its reader may take no pushes.
onEvent(({ event, data }) => {
  const { text } = data as NotificationView
  if (event === 'notification.created' && text) toast(`An agent says: ${text.length > 200 ? text.slice(0, 200) + '…' : text}`, 'info')
})

const firstLimit = 30
const maxLimit = 1000

/** The newest parts, oldest first. More are read as the history goes back to since, which is '' for its start. */
export function useParts({ environmentId, threadId }: ThreadPlace, exists: boolean, since: string | undefined): PartView[] {
  const [limit, setLimit] = useState(firstLimit)
  const { data, isPlaceholderData } = useQuery({
    queryKey: ['parts', environmentId, threadId, limit],
    queryFn: () => {
      const params = { path: { environmentId, threadId }, query: { limit } }
      return reply(api.GET('/v1/t3/environments/{environmentId}/threads/{threadId}/parts', { params }))
    },
    enabled: exists,
    staleTime: 0,
    placeholderData: keepPreviousData,
    meta: { events: ['parts.changed'], threadId, everyMs: 700 },
  })
  const fallsShort = data?.nextCursor && since !== undefined && (data.parts[0]?.createdAt ?? since) >= since
  if (fallsShort && !isPlaceholderData && limit < maxLimit) setLimit(Math.min(limit * 3, maxLimit))
  return data?.parts ?? []
}

export const partPath = ({ environmentId, threadId, id: partId }: PartView): { params: { path: ThreadPlace & { partId: string } } } => ({
  params: { path: { environmentId, threadId, partId } },
})

export async function freshLink(part: PartView): Promise<string> {
  const read = await reply(api.GET('/v1/t3/environments/{environmentId}/threads/{threadId}/parts/{partId}', partPath(part)))
  return read.part.contentUrl ?? ''
}
