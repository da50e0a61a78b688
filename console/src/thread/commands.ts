// The commands that were sent to a thread. Only they know a prompt's state, so they are read as far back as its history is.
import { queryOptions, useMutation, useQuery, type UseQueryResult } from '@tanstack/react-query'
import { useEffect } from 'react'
import { api, reply, retryPassing } from '../api/client'
import { onEvent } from '../api/feed'
import { isUnfinished } from '../api/queries'
import { queryClient, refreshQueries } from '../api/queryClient'
import type { CommandView } from '../api/schema'
import type { ThreadPlace } from '../lib/location'
import { onAccepted } from '../outbox/sender'

interface Stretch {
  /** Oldest first. */
  commands: CommandView[]
  /** Leads to what came before. */
  cursor: string | null
}

const newestLimit = 100
const olderLimit = 500
/** How far a refresh reads back to meet what is already here, before it starts afresh. */
const maxBridgePages = 4
/** After this long, nobody notices one more pause. */
const hurryWithinMs = 5000

const keyOf = ({ environmentId, threadId }: ThreadPlace): unknown[] => ['threadCommands', environmentId, threadId]

async function readPage({ environmentId, threadId }: ThreadPlace, limit: number, cursor?: string): Promise<Stretch> {
  const params = { path: { environmentId, threadId }, query: { limit, cursor } }
  const page = await reply(api.GET('/v1/t3/environments/{environmentId}/threads/{threadId}/commands', { params }))
  return { commands: page.commands, cursor: page.nextCursor }
}

const before = (older: Stretch, newer: Stretch): Stretch => ({ commands: [...older.commands, ...newer.commands], cursor: older.cursor })

/** Reads the newest, and as far back as one may have changed. Older ones that have ended are kept as they are. */
async function readNewest(place: ThreadPlace): Promise<Stretch> {
  let newest = await readPage(place, newestLimit)
  for (let pages = 0; newest.cursor; pages++) {
    const here = queryClient.getQueryData<Stretch>(keyOf(place))
    if (!here) break
    const meets = here.commands.findIndex(({ id }) => id === newest.commands[0]?.id)
    const earlier = here.commands.slice(0, meets)
    if (meets >= 0 && !earlier.some(isUnfinished)) return before({ ...here, commands: earlier }, newest)
    if (pages === maxBridgePages || newest.commands.some(({ id }) => id === here.commands[0]?.id)) break
    newest = before(await readPage(place, olderLimit, newest.cursor), newest)
  }
  return newest
}

const stretchQuery = (place: ThreadPlace) =>
  queryOptions({
    queryKey: keyOf(place),
    queryFn: () => readNewest(place),
    staleTime: 0,
    meta: { events: ['command.updated'], threadId: place.threadId, everyMs: 400 },
  })

/** Oldest first. */
export function useThreadCommands(place: ThreadPlace): UseQueryResult<CommandView[]> {
  return useQuery({ ...stretchQuery(place), select: ({ commands }) => commands })
}

/** Reads older commands until they cover the history from since, which is '' for its start. */
export function useCommandsBackTo(place: ThreadPlace, since: string | undefined): void {
  const { data, dataUpdatedAt } = useQuery(stretchQuery(place))
  // A prompt may enter the history long after it was sent, but never ahead of an earlier one.
  const covered =
    since === undefined ||
    data?.commands.some(({ intent, status, updatedAt }) => intent.type === 'agent_prompt' && status === 'completed' && updatedAt < since)
  const wanted = covered ? null : data?.cursor
  const { mutate } = useMutation({
    mutationFn: async (cursor: string) => {
      const stillWanted = (): boolean => queryClient.getQueryData<Stretch>(keyOf(place))?.cursor === cursor
      if (!stillWanted()) return
      const page = await readPage(place, olderLimit, cursor)
      if (stillWanted()) queryClient.setQueryData<Stretch>(keyOf(place), (here) => here && before(page, here))
    },
    retry: retryPassing,
    scope: { id: 'older commands' },
    meta: { showsOwnError: true },
  })
  // After a failure, the next refresh asks again.
  useEffect(() => {
    if (wanted) mutate(wanted)
  }, [wanted, dataUpdatedAt, mutate])
}

/** A list has only the start of a long command. */
export async function readCommand(commandId: string): Promise<CommandView> {
  return (await reply(api.GET('/v1/commands/{commandId}', { params: { path: { commandId } } }))).command
}

/** Its sender waits for a command's end, so that read skips the pause between two. */
function hurryAtEnd(command: CommandView, key: unknown[]): void {
  if (!isUnfinished(command)) return
  const stop = onEvent(({ event, data }) => {
    if (event !== 'command.updated' || data.commandId !== command.id || isUnfinished(data)) return
    stop()
    refreshQueries(...key)
  })
  setTimeout(stop, hurryWithinMs)
}

/** Puts a command that the gateway has just taken on its thread. */
export function addCommand(command: CommandView): void {
  const key = keyOf({ environmentId: command.environmentId, threadId: command.threadId ?? '' })
  void queryClient.cancelQueries({ queryKey: key }, { revert: false })
  queryClient.setQueryData<Stretch>(key, (known = { commands: [], cursor: null }) =>
    known.commands.some(({ id }) => id === command.id) ? known : { ...known, commands: [...known.commands, command] },
  )
  refreshQueries(...key)
  hurryAtEnd(command, key)
}

// A message that leaves the outbox is on its thread in the same moment.
onAccepted(addCommand)
