import { useQuery } from '@tanstack/react-query'
import { useState } from 'react'
import type { InboxItem } from '../api/schema'

export interface Whole {
  item: InboxItem
  /** Present while there is more to read. */
  readWhole: (() => void) | undefined
}

/** The inbox only begins some long items. Their own routes have the rest. */
export function useWhole(item: InboxItem, readRest: (item: InboxItem) => Promise<Partial<InboxItem>>): Whole {
  const [asked, setAsked] = useState(false)
  const { data, refetch } = useQuery({
    queryKey: ['whole', item.environmentId, item.key],
    enabled: asked,
    meta: { events: [] },
    queryFn: () => readRest(item),
  })
  const readWhole = (): void => (asked ? void refetch() : setAsked(true))
  return { item: { ...item, ...data }, readWhole: item.truncated && !data ? readWhole : undefined }
}
