// What an app asks for: each request is put to the gateway unconfirmed, so that its owner is asked only about what could happen.
import { api, ApiError, hasCode, reply } from '../api/client'
import type { BridgeReply, Execution, PartView } from '../api/schema'
import { newRequestId } from '../lib/requestId'
import type { AskingMethod, Params } from './bridge'
import { partPath } from './parts'

export interface Ask {
  id: string
  method: AskingMethod
  question: string
  /** Exactly what would be sent or opened. */
  text: string
  yes: string
  /** Gives the app's answer. After a passing failure it can be called again, and does nothing twice. */
  perform: () => Promise<unknown>
}

const shown = (value: unknown): string => JSON.stringify(value, null, 2)

/** Throws what the gateway would refuse anyway. */
export async function prepare(part: PartView, method: AskingMethod, given: Params, compose: (text: string) => void): Promise<Ask> {
  const id = newRequestId()
  // What is shown must be what is sent, and a message can hold more than JSON can.
  const params = JSON.parse(JSON.stringify(given)) as Params
  if (method === 'ui/message') {
    const blocks = [params.content].flat() as ({ text?: unknown } | null)[]
    const text = blocks.flatMap((block) => (typeof block?.text === 'string' ? [block.text] : [])).join('\n\n')
    if (!text || text.length > 120_000) throw new Error('A message must have text, of at most 120,000 characters.')
    const perform = (): Promise<object> => Promise.resolve(compose(text)).then(() => ({}))
    return { id, method, question: 'The app has a message for the agent', text, yes: 'Add to my message', perform }
  }

  const request = (confirmed: boolean): Promise<BridgeReply> =>
    reply(
      api.POST('/v1/t3/environments/{environmentId}/threads/{threadId}/parts/{partId}/requests', {
        ...partPath(part),
        body: { clientRequestId: id, method, params, confirmed },
      }),
    )
  await request(false).catch((error: unknown) => {
    if (!hasCode(error, 'mcp_app_confirmation_required')) throw error
  })
  switch (method) {
    case 'tools/call': {
      const perform = async (): Promise<unknown> => resultOf((await request(true)).call as Execution)
      return {
        id,
        method,
        question: `Let the app run ${String(params.name)}?`,
        text: shown(params.arguments ?? {}),
        yes: 'Run it',
        perform,
      }
    }
    case 'ui/open-link': {
      const { href, origin, protocol } = new URL(String(params.url))
      if (origin === location.origin || !/^https?:$/.test(protocol)) throw new Error('An app cannot open that address.')
      const perform = async (): Promise<object> => {
        // At once, while the press still allows a new tab. The gateway only records it.
        window.open(href, '_blank', 'noopener,noreferrer')
        await request(true).catch(() => {})
        return {}
      }
      return { id, method, question: 'Let the app open this link?', text: href, yes: 'Open it', perform }
    }
    case 'ui/update-model-context': {
      const text = shown({ content: params.content, structuredContent: params.structuredContent })
      return {
        id,
        method,
        question: 'Tell the agent this? It starts a turn.',
        text,
        yes: 'Tell it',
        perform: () => request(true).then(() => ({})),
      }
    }
  }
}

async function resultOf(first: Execution): Promise<unknown> {
  let call = first
  // Each read waits a few seconds, and the gateway ends every call.
  while (call.status === 'running')
    call = await reply(api.GET('/v1/tool-calls/{callId}', { params: { path: { callId: call.callId ?? '' } } }))
  if (call.result) return { content: [], ...call.result }
  if (!call.file) throw new Error(call.instruction)
  const whole = await fetch(call.file.url)
  if (!whole.ok) throw new ApiError('The tool ran, but its result could not be fetched.', 0, 'unreachable')
  return whole.json()
}
