// A thread's history, which comes from its machine a page at a time, the newest first.
import { useMutation, useQuery } from '@tanstack/react-query'
import { useEffect, useMemo } from 'react'
import { api, hasCode, reply } from '../api/client'
import { useConnection } from '../api/connection'
import { queryClient, refreshAfter, refreshQueries } from '../api/queryClient'
import type { ProtocolEntry } from '../api/schema'
import type { ThreadPlace } from '../lib/location'
import { toast } from '../ui/toast'

interface Stretch {
  /** Oldest first. A long entry is several parts. */
  parts: ProtocolEntry[]
  /** Leads to what came before. */
  cursor: string | null
}

export interface History {
  entries: ProtocolEntry[] | undefined
  /** Whether it goes back to the thread's start. */
  complete: boolean
  error: Error | null
  olderError: Error | null
  loadOlder: () => void
}

/** What a watch says has changed, for whoever had heard of the steps that since names. */
export interface StepChanges {
  since: string
  changed?: ProtocolEntry[]
  added?: ProtocolEntry[]
}

const newestLimit = 60
/** Enough while a watch tells of the changes to what came before. */
const followedLimit = 6
const olderLimit = 300
/** How far a refresh reads back to meet what is already here, before it starts afresh. */
const maxBridgePages = 4
const partBytes = 16 * 1024
/** About a megabyte. */
const maxEntryPages = 12
/** For as long as no watch tells of steps. */
const whileRunningMs = 3000

/** The console's own event, for a change to the steps that has to be read. */
const stepsChanged = 'steps.changed'

interface Following {
  steps: string
  /** True from a change that could not be applied until a read of it has succeeded. */
  behind: boolean
  /** True from a change that came during a read, which may be older or newer than it, until a later read has succeeded. */
  overtaken: boolean
}

/** What watches have last told, by the id of the thread. */
const following = new Map<string, Following>()

/** The changes that were applied while a read was under way, by the id of the thread. That read must not take them back. */
const appliedDuringRead = new Map<string, StepChanges[]>()

const isFollowed = ({ threadId }: ThreadPlace): boolean => useConnection.getState().live && following.get(threadId)?.behind === false

const keyOf = ({ environmentId, threadId }: ThreadPlace): unknown[] => ['history', environmentId, threadId]
const known = (place: ThreadPlace): Stretch | undefined => queryClient.getQueryData<Stretch>(keyOf(place))

async function readPage({ environmentId, threadId }: ThreadPlace, limit: number, cursor?: string): Promise<Stretch> {
  const params = { path: { environmentId, threadId }, query: { limit, cursor } }
  const page = await reply(api.GET('/v1/t3/environments/{environmentId}/threads/{threadId}/messages', { params }))
  return { parts: page.messages, cursor: page.nextCursor }
}

const before = (older: Stretch, newer: Stretch): Stretch => ({ parts: [...older.parts, ...newer.parts], cursor: older.cursor })

/** Reads back to the start of a long entry, which would otherwise grow under its reader. */
async function fromItsStart(place: ThreadPlace, stretch: Stretch): Promise<Stretch> {
  for (let pages = 0; stretch.cursor && stretch.parts[0]?.offset && pages < maxEntryPages; pages++) {
    stretch = before(await readPage(place, Math.ceil(stretch.parts[0].offset / partBytes), stretch.cursor), stretch)
  }
  return stretch
}

async function readNewest(place: ThreadPlace): Promise<Stretch> {
  const heard = following.get(place.threadId)
  const fewSuffice = known(place) && isFollowed(place) && !heard?.overtaken
  const applied: StepChanges[] = []
  appliedDuringRead.set(place.threadId, applied)
  const stretch = await readBackToKnown(place, fewSuffice ? followedLimit : newestLimit).finally(() =>
    appliedDuringRead.delete(place.threadId),
  )
  if (heard) heard.behind = heard.overtaken = false
  return applied.reduce(withChanges, stretch)
}

async function readBackToKnown(place: ThreadPlace, limit: number): Promise<Stretch> {
  let newest = await readPage(place, limit)
  for (let pages = 0; newest.cursor; pages++) {
    const [first] = newest.parts
    const here = known(place)
    const meets = here?.parts.findLastIndex(({ id, offset }) => id === first?.id && offset === first.offset) ?? -1
    if (here && meets >= 0) return before({ ...here, parts: here.parts.slice(0, meets) }, newest)
    if (!here?.parts.length || pages === maxBridgePages) break
    newest = before(await readPage(place, olderLimit, newest.cursor), newest)
  }
  return fromItsStart(place, newest)
}

function withChanges({ parts, cursor }: Stretch, { changed = [], added = [] }: StepChanges): Stretch {
  const newer = new Map([...changed, ...added].map((entry) => [entry.id, entry]))
  const ids = new Set(parts.map(({ id }) => id))
  const kept = parts.flatMap((part) => (newer.has(part.id) && part.offset > 0 ? [] : (newer.get(part.id) ?? part)))
  return { parts: [...kept, ...added.filter(({ id }) => !ids.has(id))], cursor }
}

/** Takes in what a watch tells of a thread's steps, and reads the history if that is not enough. */
export function hearSteps(place: ThreadPlace, steps: string | undefined, changes: StepChanges | undefined): void {
  const heard = following.get(place.threadId)
  if (steps === undefined || steps === heard?.steps) return
  const here = known(place)
  const applies = here !== undefined && changes !== undefined && heard?.behind === false && changes.since === heard.steps
  const reading = queryClient.isFetching({ queryKey: keyOf(place) }) > 0
  following.set(place.threadId, { steps, behind: !applies, overtaken: reading || heard?.overtaken === true })
  if (applies) {
    queryClient.setQueryData<Stretch>(keyOf(place), withChanges(here, changes))
    appliedDuringRead.get(place.threadId)?.push(changes)
  }
  if (!applies || reading) rereadHistory(place)
}

export const rereadHistory = ({ threadId }: ThreadPlace): void => refreshAfter(stepsChanged, threadId)

export const forgetSteps = ({ threadId }: ThreadPlace): void => void following.delete(threadId)

function joined(parts: ProtocolEntry[]): ProtocolEntry[] {
  const entries = new Map<string, ProtocolEntry>()
  for (const part of parts) {
    const start = part.offset > 0 ? entries.get(part.id) : undefined
    entries.set(part.id, start ? { ...part, output: start.output, offset: start.offset, text: start.text + part.text } : part)
  }
  return [...entries.values()]
}

interface Wishes {
  exists: boolean
  running: boolean
  /** An entry to read back to. */
  backTo: string
}

export function useHistory(place: ThreadPlace, { exists, running, backTo }: Wishes): History {
  const { data, error, isFetching } = useQuery({
    queryKey: keyOf(place),
    queryFn: () => readNewest(place),
    enabled: exists,
    staleTime: 0,
    structuralSharing: false,
    refetchInterval: (query) => ((running && !isFollowed(place)) || query.state.error !== null) && whileRunningMs,
    meta: { events: ['thread.updated', 'command.updated', stepsChanged], threadId: place.threadId, everyMs: 1200 },
  })
  // A read that is due skips its pause, or a step would be shown as running after its turn.
  useEffect(() => {
    if (!running && following.get(place.threadId)?.behind) refreshQueries(...keyOf(place))
  }, [place, running])
  const older = useMutation({
    mutationFn: async (cursor: string) => {
      const page = await fromItsStart(place, await readPage(place, olderLimit, cursor))
      queryClient.setQueryData<Stretch>(keyOf(place), (here) => (here?.cursor === cursor ? before(page, here) : undefined))
    },
    onError: (error) => hasCode(error, 'invalid_cursor') && void queryClient.resetQueries({ queryKey: keyOf(place) }),
    meta: { showsOwnError: true },
  })
  const entries = useMemo(() => data && joined(data.parts), [data])
  const loadOlder = (): void => {
    if (data?.cursor && !older.isPending) older.mutate(data.cursor)
  }
  const lacking = backTo !== '' && entries !== undefined && !entries.some(({ id }) => id === backTo)
  useEffect(() => {
    if (lacking && !older.error) loadOlder()
  })
  const lost = lacking && data?.cursor === null && !isFetching
  useEffect(() => {
    if (lost) toast('That message is no longer in this thread.', 'attention')
  }, [lost])
  return { entries, complete: data?.cursor === null, error, olderError: older.error, loadOlder }
}
