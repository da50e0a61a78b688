import { useEffect, useEffectEvent, useRef, useState } from 'react'
import { api, reply } from '../api/client'
import { useConnection } from '../api/connection'
import { onEvent } from '../api/feed'
import { useMayApprove } from '../api/queries'
import type { ProtocolEntry } from '../api/schema'
import type { ThreadPlace } from '../lib/location'
import { forgetSteps, hearSteps, rereadHistory, type StepChanges } from './history'

/** The end of the reply that is being written. */
interface Tail {
  messageId: string
  /** How many bytes of UTF-8 come before it. */
  offset: number
  text: string
  streaming: boolean
  sequence: number
  /** Differs whenever a step has begun or changed. */
  steps?: string
  changes?: StepChanges
}

export interface LiveText {
  messageId: string
  text: string
  streaming: boolean
  sequence: number
}

/** Within the 30 s for which a visible thread holds back its pushes. */
const renewEveryMs = 20_000

/** Returns 'gap' if the history must first catch up. */
function extend(live: LiveText | undefined, tail: Tail, entries: ProtocolEntry[]): LiveText | undefined | 'gap' {
  const { messageId, streaming, sequence } = tail
  const same = live?.messageId === messageId
  // A watch begins with the last reply, however old.
  if ((!same && !streaming) || (live && sequence < live.sequence)) return live
  const stored = entries.findLast(({ id, offset }) => id === messageId && offset === 0)?.text ?? ''
  const start = new TextEncoder().encode(same && live.text.length > stored.length ? live.text : stored)
  if (start.length < tail.offset) return 'gap'
  return { messageId, streaming, sequence, text: new TextDecoder().decode(start.subarray(0, tail.offset)) + tail.text }
}

/** Watches a thread while it is on the screen, and returns its text in progress. */
export function useLiveText(
  { environmentId, threadId }: ThreadPlace,
  exists: boolean,
  entries: ProtocolEntry[] = [],
): LiveText | undefined {
  const [live, setLive] = useState<LiveText>()
  const connected = useConnection((connection) => connection.live)
  const mayAnswer = useMayApprove()
  const newest = useRef<LiveText>(undefined)
  const hear = useEffectEvent((tail: Tail) => {
    const place = { environmentId, threadId }
    const extended = extend(newest.current, tail, entries)
    if (extended === 'gap') rereadHistory(place)
    else setLive((newest.current = extended))
    hearSteps(place, tail.steps, tail.changes)
  })
  useEffect(
    () => onEvent(({ data }) => data.type === 'message.updated' && data.threadId === threadId && hear(data.event as Tail)),
    [threadId],
  )
  useEffect(() => {
    if (!exists || !connected) return
    const place = { environmentId, threadId }
    // A window that is in view but not in use may have been walked away from, so its pushes must go out.
    const watch = (visible: boolean): void => {
      const request = { params: { path: place }, body: { visible }, keepalive: true }
      // Without a watch, replies still arrive with the history.
      reply(api.POST('/v1/t3/environments/{environmentId}/threads/{threadId}/watch', request)).catch(() => {
        forgetSteps(place)
        rereadHistory(place)
      })
    }
    const renew = (): void => watch(mayAnswer && isAttended())
    const timer = setInterval(() => document.hidden || renew(), renewEveryMs)
    document.addEventListener('visibilitychange', renew)
    renew()
    return () => {
      clearInterval(timer)
      document.removeEventListener('visibilitychange', renew)
      // Not an unwatch, since another screen may share the lease.
      watch(false)
      forgetSteps(place)
    }
  }, [environmentId, threadId, exists, connected, mayAnswer])
  return live
}

const attendedForMs = 60_000
let lastInputAt = Date.now()
for (const input of ['pointerdown', 'pointermove', 'keydown', 'wheel'])
  addEventListener(input, () => (lastInputAt = Date.now()), { passive: true })

const isAttended = (): boolean => !document.hidden && document.hasFocus() && Date.now() - lastInputAt < attendedForMs
