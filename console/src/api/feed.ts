// The event socket. Events are hints: each makes the queries that follow it read again.
import Socket from 'partysocket/ws'
import { api, reply } from './client'
import { isDiskFull, isOffline, useConnection } from './connection'
import { refreshAfter, refreshQueries } from './queryClient'

/** Orders the events of one thread's record. */
export interface Version {
  generation: number
  sequence: number
}

export interface FeedEvent {
  event: string
  data: {
    environmentId?: string
    threadId?: string
    type?: string
    action?: string
    version?: Version
    progress?: boolean
    event?: unknown
    id?: string
    answeredIn?: string
    commandId?: string
    status?: string
  }
}

/** What API Gateway sends when our function fails or is throttled. It leaves the socket open. */
interface FailureNotice {
  message: string
}

/** The console's own name for a thread.updated whose turn has only come further. Few queries need to follow it. */
export const threadProgressed = 'thread.progressed'

const selfHostedPath = '/v1/events/socket'
const pingEveryMs = 25_000
const pongWithinMs = 5000
const pollEveryMs = 5000

const listeners = new Set<(event: FeedEvent) => void>()

export function onEvent(listener: (event: FeedEvent) => void): () => void {
  listeners.add(listener)
  return () => listeners.delete(listener)
}

async function socketAddress(): Promise<string> {
  const { socketUrl, ticket } = await reply(api.POST('/v1/events/ticket'))
  let address = new URL(socketUrl)
  // A self-hosted gateway has several names, and this page knows one that works from here.
  if (address.pathname === selfHostedPath) address = new URL(selfHostedPath, location.origin.replace(/^http/, 'ws'))
  address.searchParams.set('ticket', ticket)
  return address.href
}

/** Keeps the page current until the returned function is called. */
export function followEvents(): () => void {
  const stopped = new AbortController()
  const { signal } = stopped
  const socket = new Socket(socketAddress, [], { minReconnectionDelay: 500, maxReconnectionDelay: 5000, connectionTimeout: 10_000 })
  let pongDue: ReturnType<typeof setTimeout> | undefined

  function redial(): void {
    useConnection.setState({ live: false })
    socket.reconnect()
  }

  // A phone that has slept, or changed network, holds a dead socket that looks open.
  function ping(): void {
    if (socket.readyState !== Socket.OPEN || pongDue) return
    socket.send('ping')
    pongDue = setTimeout(redial, pongWithinMs)
  }

  function heard(live: boolean): void {
    clearTimeout(pongDue)
    pongDue = undefined
    useConnection.setState({ live })
  }

  function catchUp(): void {
    if (document.hidden) return
    refreshQueries()
    if (socket.readyState === Socket.OPEN) ping()
    else redial()
  }

  socket.onopen = ping
  socket.onclose = () => heard(false)
  socket.onmessage = (message) => {
    const event = JSON.parse(message.data as string) as FeedEvent | FailureNotice
    // It is no answer, so the ping stays due and the socket is dialled again.
    if (!('event' in event)) return useConnection.setState({ live: false })
    heard(true)
    listeners.forEach((listener) => listener(event))
    if (event.event === 'connected') refreshQueries()
    else refreshAfter(event.data.progress === true ? threadProgressed : (event.data.type ?? event.event), event.data.threadId)
  }
  document.addEventListener('visibilitychange', catchUp, { signal })
  for (const name of ['online', 'offline', 'pageshow']) addEventListener(name, catchUp, { signal })
  const stopWatching = useConnection.subscribe((now, before) => {
    const back = now.lostAt === null && before.lostAt !== null
    if (back || now.diskFull !== before.diskFull) refreshQueries()
  })
  const timers = [
    setInterval(ping, pingEveryMs),
    // Some proxies pass no WebSocket.
    setInterval(() => (isOffline() || isDiskFull() || !useConnection.getState().live) && refreshQueries(), pollEveryMs),
  ]
  return () => {
    stopped.abort()
    stopWatching()
    timers.forEach(clearInterval)
    socket.close()
    heard(false)
  }
}
