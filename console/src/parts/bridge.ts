// The host's side of MCP Apps: JSON-RPC with an app, by way of the sandbox that frames it. Nothing that the app sends is trusted.
import type { PublishedApp } from '../api/schema'

const protocolVersion = '2026-01-26'
export const maxHeight = 560

export type Params = Record<string, unknown>

/** What an app cannot do by itself. */
export const askingMethods = ['tools/call', 'ui/open-link', 'ui/update-model-context', 'ui/message'] as const
export type AskingMethod = (typeof askingMethods)[number]

interface Host {
  /** Settles once the owner has answered. The signal says that the app no longer waits. */
  ask: (method: AskingMethod, params: Params, givenUp: AbortSignal) => Promise<unknown>
  resize: (height: number) => void
}

interface Message {
  id?: unknown
  method?: unknown
  params?: Params | null
}

class UnknownMethod extends Error {}

/** Speaks with a frame's app until the returned function is called. */
export function openBridge(frame: HTMLIFrameElement, { html, arguments: input, result }: PublishedApp, host: Host): () => void {
  const closed = new AbortController()
  const waiting = new Map<unknown, AbortController>()
  const dark = matchMedia('(prefers-color-scheme: dark)')
  let initialized = false

  // The sandbox has no origin to name.
  const send = (message: object): void => frame.contentWindow?.postMessage({ jsonrpc: '2.0', ...message }, '*')
  const context = (): object => ({
    theme: ['light', 'dark'].find((chosen) => chosen === document.documentElement.dataset.theme) ?? (dark.matches ? 'dark' : 'light'),
    containerDimensions: { width: frame.clientWidth, maxHeight },
  })
  const contextChanged = (): void => {
    if (initialized) send({ method: 'ui/notifications/host-context-changed', params: context() })
  }

  async function answer(method: string, params: Params, givenUp: AbortSignal): Promise<unknown> {
    const asking = askingMethods.find((known) => known === method)
    if (asking) return host.ask(asking, params, givenUp)
    switch (method) {
      case 'ping':
        return {}
      case 'ui/request-display-mode':
        return { mode: 'inline' }
      case 'ui/initialize':
        return {
          protocolVersion,
          hostInfo: { name: 'agent-controller', version: '1' },
          hostCapabilities: {
            serverTools: {},
            openLinks: {},
            message: { text: {} },
            updateModelContext: { text: {}, structuredContent: {} },
          },
          hostContext: {
            ...context(),
            displayMode: 'inline',
            availableDisplayModes: ['inline'],
            platform: 'web',
            locale: navigator.language,
          },
        }
      default:
        throw new UnknownMethod('This host does not offer that method.')
    }
  }

  function hear(method: string, params: Params): void {
    if (method === 'ui/notifications/sandbox-proxy-ready') {
      send({ method: 'ui/notifications/sandbox-resource-ready', params: { html } })
    } else if (method === 'ui/notifications/initialized') {
      initialized = true
      send({ method: 'ui/notifications/tool-input', params: { arguments: input } })
      send({ method: 'ui/notifications/tool-result', params: { content: [], ...result } })
    } else if (method === 'ui/notifications/size-changed' && Number.isFinite(params.height)) {
      host.resize(Math.min(Math.ceil(Number(params.height)), maxHeight))
    } else if (method === 'notifications/cancelled') {
      waiting.get(params.requestId)?.abort()
    }
  }

  function receive({ source, data }: MessageEvent<Message | null>): void {
    const { id, method, params } = data ?? {}
    if (source !== frame.contentWindow || typeof method !== 'string') return
    if (id === undefined) return hear(method, params ?? {})
    const givenUp = new AbortController()
    waiting.set(id, givenUp)
    void answer(method, params ?? {}, AbortSignal.any([givenUp.signal, closed.signal]))
      .then(
        (result) => send({ id, result }),
        (error: Error) => send({ id, error: { code: error instanceof UnknownMethod ? -32601 : -32000, message: error.message } }),
      )
      .finally(() => waiting.delete(id))
  }

  for (const [target, event] of [[dark, 'change'] as const, [window, 'resize'] as const])
    target.addEventListener(event, contextChanged, closed)
  addEventListener('message', receive, closed)
  return () => {
    if (initialized) send({ id: 'teardown', method: 'ui/resource-teardown', params: {} })
    closed.abort()
  }
}
