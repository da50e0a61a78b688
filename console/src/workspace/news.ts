// What events have told of threads. They may overtake each other, and a read that is under way.
import { onEvent, type Version } from '../api/feed'
import type { ProtocolThread } from '../api/schema'

export interface News {
  environmentId: string
  threadId: string
  version: Version
  /** Absent if it has gone. */
  thread: ProtocolThread | undefined
}

/** The newest of each thread. */
const newest = new Map<string, News>()

const isAfter = (a: Version, b: Version): boolean => (a.generation - b.generation || a.sequence - b.sequence) > 0

/** Calls its one listener with each event that is newer than all before it. */
export function followNews(listener: (news: News) => void): void {
  onEvent(({ event, data }) => {
    // The gateway may have been restored from a backup, with lower versions.
    if (event === 'connected') return newest.clear()
    const { environmentId, threadId, version } = data
    const thread = data.type === 'thread.updated' ? (data.event as ProtocolThread) : undefined
    const gone = event === 'threads.changed' && data.action === 'archived'
    if (!environmentId || !threadId || !version || !(thread || gone)) return
    const key = `${environmentId} ${threadId}`
    const known = newest.get(key)
    if (known && !isAfter(version, known.version)) return
    const news = { environmentId, threadId, version, thread }
    newest.set(key, news)
    listener(news)
  })
}

/** Returns a function that lists what has been heard of a machine since this call. */
export function newsFromNow(environmentId: string): () => News[] {
  const old = new Set(newest.values())
  return () => [...newest.values()].filter((news) => news.environmentId === environmentId && !old.has(news))
}
