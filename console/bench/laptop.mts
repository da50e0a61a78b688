import { Client } from './client.mjs'

/** What the benchmark has enrolled, and the frames with which it reports its workspace. */
export interface Enrolment {
  environmentId: string
  threadId: string
  authorization: string
  hello: object
  records: object[]
}

export interface Prompt {
  requestId: string
  threadId: string
  payload: { text: string }
}

type Frame =
  { type: 'request'; body: Prompt } | { type: 'ack'; body: { sequence: number } } | { type: 'welcome' | 'shutdown'; body: object }

const heartbeatEveryMs = 2000

/** Stands in for a connector: it accepts each prompt as it arrives, and has neither a journal nor a T3. */
export class Laptop {
  private sequence = 0
  private readonly unacknowledged = new Map<number, () => void>()
  private lastAccepted = Promise.resolve()

  private constructor(
    readonly enrolment: Enrolment,
    private readonly socket: WebSocket,
  ) {}

  static async connect(address: string, enrolment: Enrolment, onPrompt: (prompt: Prompt) => void): Promise<Laptop> {
    const { ticket, socketUrl } = await new Client(address, enrolment.authorization).call<{ ticket: string; socketUrl: string }>(
      '/v1/connectors/ticket',
      {},
    )
    const url = new URL(socketUrl)
    url.searchParams.set('ticket', ticket)
    const socket = new WebSocket(url)
    const laptop = new Laptop(enrolment, socket)
    socket.onclose = () => {
      throw new Error('the gateway closed a socket')
    }
    socket.onmessage = ({ data }: MessageEvent<string>) => laptop.hear(JSON.parse(data) as Frame, onPrompt)
    await new Promise((opened) => (socket.onopen = opened))
    await laptop.say('hello', enrolment.hello)
    for (const record of enrolment.records) await laptop.say('event', record)
    setInterval(() => void laptop.say('heartbeat', { sentAt: new Date(), activeRequests: 0, queueDepth: 0 }), heartbeatEveryMs)
    return laptop
  }

  /** Resolves once the gateway has stored the last acceptance. */
  settled(): Promise<void> {
    return this.lastAccepted
  }

  private say(type: string, body: object): Promise<void> {
    const sequence = ++this.sequence
    this.socket.send(JSON.stringify({ protocolVersion: 2, type, sequence, body }))
    return new Promise((stored) => this.unacknowledged.set(sequence, stored))
  }

  private hear(frame: Frame, onPrompt: (prompt: Prompt) => void): void {
    if (frame.type === 'request') {
      onPrompt(frame.body)
      this.lastAccepted = this.say('response.accepted', { requestId: frame.body.requestId, status: 'dispatched', accepted: true })
    } else if (frame.type === 'ack') {
      this.unacknowledged.get(frame.body.sequence)?.()
      this.unacknowledged.delete(frame.body.sequence)
    }
  }
}
