import { useCallback, useRef, useState } from 'react'
import type { PartView } from '../api/schema'
import { prepare, type Ask } from './asks'
import type { AskingMethod, Params } from './bridge'

export interface OpenAsk extends Ask {
  resolve: (answer: unknown) => void
  reject: (error: Error) => void
}

interface Asks {
  /** Oldest first. */
  asks: OpenAsk[]
  ask: (method: AskingMethod, params: Params, givenUp: AbortSignal) => Promise<unknown>
  /** Why the latest request never reached its owner. */
  refusal: string
}

const maxOpen = 5
/** Each request costs one of the account's writes, which an app must not use up. */
const maxInAMinute = 12

/** The requests of one app that wait for its owner. */
export function useAsks(part: PartView, compose: (text: string) => void): Asks {
  const [asks, setAsks] = useState<OpenAsk[]>([])
  const [refusal, setRefusal] = useState('')
  const inHand = useRef({ count: 0, times: [] as number[], replaceContext: () => {} })

  const ask = useCallback(
    async (method: AskingMethod, params: Params, givenUp: AbortSignal): Promise<unknown> => {
      const hand = inHand.current
      hand.times = hand.times.filter((at) => Date.now() - at < 60_000)
      if (hand.count >= maxOpen || hand.times.length >= maxInAMinute) throw new Error('This app asks for too much at once.')
      hand.count++
      hand.times.push(Date.now())
      let id = ''
      try {
        setRefusal('')
        const prepared = await prepare(part, method, params, compose).catch((error: Error) => {
          setRefusal(error.message)
          throw error
        })
        id = prepared.id
        return await new Promise((resolve, reject) => {
          const withdraw = (): void => reject(new Error('The request was withdrawn.'))
          if (method === 'ui/update-model-context') {
            // Only the latest matters, and it is worth telling even once the app has stopped waiting.
            hand.replaceContext()
            hand.replaceContext = withdraw
          } else if (givenUp.aborted) withdraw()
          else givenUp.addEventListener('abort', withdraw)
          setAsks((open) => [...open, { ...prepared, resolve, reject }])
        })
      } finally {
        hand.count--
        setAsks((open) => open.filter((other) => other.id !== id))
      }
    },
    [part, compose],
  )
  return { asks, ask, refusal }
}
