// What the owner agreed to before leaving for a service's sign-in page, on its way from the return to its card.
import type { Completion } from '../api/schema'

/** The card opens at once. One that opens later must ask again. */
const validMs = 30_000

let resumed: { requestId: string; completion: Completion; until: number } | undefined

export function resumeCard(requestId: string, completion: Completion): void {
  resumed = { requestId, completion, until: Date.now() + validMs }
}

export function takeResumed(requestId: string): Completion | undefined {
  if (resumed?.requestId !== requestId) return undefined
  const { completion, until } = resumed
  resumed = undefined
  return Date.now() < until ? completion : undefined
}
