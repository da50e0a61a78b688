import createClient from 'openapi-fetch'
import { noteDisk, noteReached } from './connection'
import { credential, setCredential } from './credential'
import { errorWords } from './errorWords'
import type { Envelope, paths } from './schema'

/** The gateway gives up after 25 s. */
const timeoutMs = 30_000

/** A refusal by the gateway or, with status 0, no answer from it. The message is fit to show. */
export class ApiError extends Error {
  constructor(
    message: string,
    readonly status: number,
    readonly code: string,
    readonly details: Record<string, unknown> = {},
    readonly retryAfterMs = 0,
  ) {
    super(message)
  }

  /** Whether the same request is worth making again. An error that names a command is that command's last word. */
  get passing(): boolean {
    return (this.status === 0 || this.status === 429 || this.status >= 500) && !('command' in this.details)
  }
}

/** For a change that is safe to repeat: two more tries. */
export const retryPassing = (failures: number, error: Error): boolean => failures < 2 && error instanceof ApiError && error.passing

export const hasCode = (error: unknown, code: string): boolean => error instanceof ApiError && error.code === code

async function exchange(request: Request): Promise<Response> {
  let response: Response, text: string, body: unknown
  try {
    response = await fetch(request, { signal: AbortSignal.timeout(timeoutMs) })
    text = await response.text()
    // A tunnel whose far end is gone, or a hotel's Wi-Fi, answers with a page of its own. That fails here too.
    body = JSON.parse(text)
  } catch {
    throw unreachable()
  }
  const refusal = (body as Envelope).error
  if (!response.ok && !refusal?.code) throw unreachable()
  noteReached(true)
  noteDisk(response)
  if (response.ok || !refusal) return new Response(text, response)
  if (refusal.code === 'invalid_token' && request.headers.get('Authorization') === `Bearer ${credential()?.secret}`) setCredential(null)
  const message = errorWords(refusal.message, refusal.details?.field)
  throw new ApiError(message, response.status, refusal.code, refusal.details, 1000 * Number(response.headers.get('Retry-After')))
}

function unreachable(): ApiError {
  noteReached(false)
  return new ApiError('The gateway does not answer. Check your connection, and that the gateway is running.', 0, 'unreachable')
}

export const clientOptions = { fetch: exchange, headers: { Prefer: 'respond-async' } }

/** For calls that carry no credential, or bring their own. */
export const bareApi = createClient<paths>(clientOptions)

/** The owner's API. A call that fails throws an ApiError. */
export const api = createClient<paths>(clientOptions)
api.use({ onRequest: ({ request }) => request.headers.set('Authorization', `Bearer ${credential()?.secret}`) })

/** The body of a call's reply. */
export async function reply<T>(call: Promise<{ data?: T }>): Promise<T> {
  return (await call).data as T
}
