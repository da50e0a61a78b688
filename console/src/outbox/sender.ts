// Sends the outbox, oldest first. Every open tab does, which is safe: the gateway runs a clientRequestId once.
import { api, ApiError, reply } from '../api/client'
import { isOffline, useConnection } from '../api/connection'
import { credential } from '../api/credential'
import type { CommandView } from '../api/schema'
import { onStoredChange } from '../lib/stored'
import { toast } from '../ui/toast'
import { amend, current, forget, unsent, type Unsent } from './outbox'

const deliverWithinSeconds = 24 * 60 * 60
/** The gateway knows a clientRequestId for 24 hours. After that, a repeat could run twice. */
const repeatableForMs = 23 * 60 * 60 * 1000
/** A post is given up after 30 s. */
const inFlightForMs = 35_000
const retryMs = 2000

type Listener = (command: CommandView, message: Unsent) => void

const listeners = new Set<Listener>()

/** Hears of each message that this tab has seen the gateway take. */
export function onAccepted(listener: Listener): () => void {
  listeners.add(listener)
  return () => listeners.delete(listener)
}

async function post({ clientRequestId, environmentId, threadId, launch, text, mediaUploadIds, steer }: Unsent): Promise<CommandView> {
  const common = { clientRequestId, deliverWithinSeconds, mediaUploadIds }
  const accepted = launch
    ? await reply(
        api.POST('/v1/t3/environments/{environmentId}/threads', {
          params: { path: { environmentId } },
          body: { ...common, ...launch, text },
        }),
      )
    : await reply(
        api.POST('/v1/intents', {
          body: { ...common, environmentId, threadId, steer, runtimeMode: 'keep', intent: { type: 'agent_prompt', text } },
        }),
      )
  return accepted.command
}

async function withdraw({ clientRequestId, launch, triedAt = 0 }: Unsent): Promise<CommandView | undefined> {
  try {
    const query = launch && { operation: 'thread.launch' }
    const found = await reply(api.GET('/v1/requests/{clientRequestId}', { params: { path: { clientRequestId }, query } }))
    toast('That message had already reached the gateway. Its thread shows whether it could still be stopped.', 'attention')
    return (await reply(api.POST('/v1/commands/{commandId}/withdraw', { params: { path: { commandId: found.command.id } } }))).command
  } catch (error) {
    if (!(error instanceof ApiError) || error.status !== 404) throw error
    if (Date.now() - triedAt < inFlightForMs) throw new Error('It may yet arrive.', { cause: error })
    return undefined
  }
}

/** Its author may be on another screen by now. */
function giveUp(message: Unsent, refusal: string): void {
  amend(message, { refusal })
  toast('A message could not be sent. It is kept under Threads.', 'danger')
}

/** Takes one message a step further. It throws when that must be tried again later. */
async function advance(message: Unsent): Promise<void> {
  if (Date.now() - message.writtenAt > repeatableForMs) {
    const doubt = message.triedAt ? ' It may have arrived, so look at the thread before you send it again.' : ''
    return giveUp(message, 'It waited for a day, and is no longer sent by itself.' + doubt)
  }
  let command: CommandView | undefined
  try {
    if (!message.takenBack) amend(message, { triedAt: Date.now() })
    command = await (message.takenBack ? withdraw(message) : post(message))
  } catch (error) {
    // Signed out, it waits for its author to come back.
    if (!(error instanceof ApiError) || error.passing || error.status === 401) throw error
    return giveUp(message, error.message)
  }
  if (command) listeners.forEach((listener) => listener(command, message))
  // One that was taken back while it travelled goes round again.
  if (message.takenBack || !current(message)?.takenBack) forget(message)
}

/** Keeps sending until the returned function is called. */
export function runOutbox(): () => void {
  let sending = false
  let retry: ReturnType<typeof setTimeout> | undefined
  const notBefore = new Map<string, number>()
  const lane = (message: Unsent): string => `${message.environmentId} ${message.threadId}`
  const next = (): Unsent | undefined => unsent().find((message) => !message.refusal && (notBefore.get(lane(message)) ?? 0) <= Date.now())

  async function flush(): Promise<void> {
    if (sending) return
    sending = true
    for (let message; credential() && !isOffline() && (message = next());) {
      try {
        await advance(message)
      } catch (error) {
        // The rest of its thread waits behind it, to keep their order.
        notBefore.set(lane(message), Date.now() + Math.max(retryMs, error instanceof ApiError ? error.retryAfterMs : 0))
      }
    }
    sending = false
    clearTimeout(retry)
    if (unsent().some((message) => !message.refusal)) retry = setTimeout(wake, retryMs / 4)
  }

  const wake = (): void => void flush()
  const stops = [onStoredChange(wake), useConnection.subscribe(wake), () => clearTimeout(retry)]
  wake()
  return () => stops.forEach((stop) => stop())
}
