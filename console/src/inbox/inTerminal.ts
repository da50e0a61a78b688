import { useEffect, useEffectEvent } from 'react'
import { onEvent } from '../api/feed'
import type { ThreadPlace } from '../lib/location'

export const answeredInTerminal = 'Answered in the terminal'

/** Hears of each of a thread's requests that is answered at its machine's keyboard. */
export function useTerminalAnswers({ environmentId, threadId }: ThreadPlace, listener: (requestId: string | undefined) => void): void {
  const tell = useEffectEvent(listener)
  useEffect(
    () =>
      onEvent(({ data }) => {
        if (data.answeredIn === 'terminal' && data.environmentId === environmentId && data.threadId === threadId) tell(data.id)
      }),
    [environmentId, threadId],
  )
}
