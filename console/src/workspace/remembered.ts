// The names of the latest threads are kept in this browser, so that a message can be written to one with no connection.
import { useEffect } from 'react'
import { ownKey } from '../api/credential'
import type { ThreadPlace } from '../lib/location'
import { useStored, writeStored } from '../lib/stored'
import { usePins } from './pins'
import type { PlacedThread } from './workspaces'

export interface RememberedThread extends ThreadPlace {
  title: string
  /** Its project and machine. */
  where: string
}

const maxRemembered = 50

const key = (): string => ownKey('threads')

export const useRememberedThreads = (): RememberedThread[] => useStored<RememberedThread[]>(key()) ?? []

/** Keeps the first of these, the pinned ahead. Pass nothing while the list is not whole. */
export function useRemembering(threads: PlacedThread[] | undefined): void {
  const { isPinned } = usePins()
  const all = threads?.map(({ environment, project, thread }) => ({
    environmentId: environment.id,
    threadId: thread.id,
    title: thread.title,
    where: [project?.title, environment.label].filter(Boolean).join(' · '),
  }))
  const kept = all && JSON.stringify([...all.filter(isPinned), ...all.filter((thread) => !isPinned(thread))].slice(0, maxRemembered))
  useEffect(() => {
    if (kept) writeStored(key(), JSON.parse(kept))
  }, [kept])
}
