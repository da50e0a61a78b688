// Agent Controller as a subject of the agents' benchmark. It calls the API as the console does.
import { execFileSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { resolve } from 'node:path'
import WebSocket from 'ws'
import { Client } from './client.mjs'
import { subjects, type Base, type Card } from './rivals.mjs'
import { agents, own, until } from './system.mjs'

interface FeedEvent {
  event: string
  data: { status?: string }
}

interface Inbox {
  items: { id: string; threadId: string }[]
}

const Subject = Object.getPrototypeOf(subjects.bare) as Base
const directory = 'node_modules/agentctl'
const program = resolve(directory, 'agentctl')
const port = 7400
const listenOn = `127.0.0.1:${port}`
const address = `http://${listenOn}`
/** Writes are still counted, but the benchmark makes more in a minute than a person may. */
const settings = { USER_WRITE_RATE_LIMIT: '6000', USER_READ_RATE_LIMIT: '60000' }
const deliverWithinSeconds = 24 * 60 * 60
const renewEveryMs = 20_000
/** A thread stays on the screen for this long after it was used. */
const attendedForMs = 60_000

/** A gateway that was killed holds its port for some milliseconds after the benchmark counts it as gone. */
function portIsFree(): Promise<boolean> {
  return new Promise((tell) => {
    const probe = createServer().on('error', () => tell(false))
    probe.listen(port, '127.0.0.1', () => probe.close(() => tell(true)))
  })
}

abstract class Ours extends Subject {
  static directory = directory
  static version = (): string => execFileSync(program, ['--version'], { encoding: 'utf8' }).trim().split(' ').at(-1)!

  protected owner!: Client
  private environment = { id: '', path: '', projectId: '' }
  private onScreen?: { thread: string; usedAt: number }

  abstract start(): Promise<void>

  protected run(command: string, ...args: string[]): void {
    const child = this.launch(program, [command, ...args], settings, ['ignore', 'ignore', 'pipe'])
    let said = ''
    child.stderr!.setEncoding('utf8').on('data', (text: string) => (said += text))
    child.on('close', (code) => code && console.error(`agentctl ${command} ended with status ${code}: ${said}`))
  }

  protected async startGateway(command: string, ...args: string[]): Promise<void> {
    await until(portIsFree)
    this.run(command, '--addr', listenOn, ...args)
    await until(() => new Client(address, '').call('/health').catch(() => false))
    this.owner ??= new Client(
      address,
      `Bearer ${execFileSync(program, ['token', 'create'], { env: this.env, encoding: 'utf8', stdio: 'pipe' }).trim()}`,
    )
    await this.followEvents()
  }

  /** Returns once a thread could be started on Claude Code. */
  protected async awaitLaptop(): Promise<void> {
    const { id } = await until(async () => {
      const { environments } = await this.owner.call<{ environments: { id: string; freshness: string }[] }>('/v1/t3/environments')
      return environments.find(({ freshness }) => freshness === 'live')
    })
    const path = `/v1/t3/environments/${id}`
    await until(async () => {
      const { harnesses } = await this.owner.call<{ harnesses: { instanceId: string; models: object[] }[] }>(`${path}/harnesses`)
      return harnesses.some(({ instanceId, models }) => instanceId === 'claude-code' && models.length > 0)
    })
    const { snapshot } = await this.owner.call<{ snapshot: { projects: { id: string }[] } }>(`${path}/snapshot`)
    this.environment = { id, path, projectId: snapshot.projects[0]!.id }
  }

  private async followEvents(): Promise<void> {
    const { socketUrl, ticket } = await this.owner.call<{ socketUrl: string; ticket: string }>('/v1/events/ticket', {})
    const socket = new WebSocket(`${socketUrl}?ticket=${ticket}`)
    await once(socket, 'open')
    socket.on('error', () => socket.terminate())
    socket.on('message', (raw: Buffer) => {
      const { event, data } = this.record(raw.toString()) as FeedEvent
      if (event === 'inbox.changed' && data.status === 'pending') this.readInbox().catch(console.error)
    })
    const timer = setInterval(() => {
      socket.send('ping')
      if (this.onScreen && performance.now() - this.onScreen.usedAt < attendedForMs) this.watch(this.onScreen.thread).catch(console.error)
      else this.onScreen = undefined
    }, renewEveryMs)
    socket.on('close', () => clearInterval(timer))
    socket.send('ping')
    await once(socket, 'message')
    this.onScreen = undefined
  }

  /** An event is only a hint, so a card counts as shown once it has been read. */
  private async readInbox(): Promise<void> {
    const inbox = await this.owner.call<Inbox>('/v1/inbox')
    this.record(JSON.stringify(inbox))
    for (const item of inbox.items) this.card(item.threadId, item.id, item)
  }

  private route(thread: string, rest = ''): string {
    return `${this.environment.path}/threads/${thread}${rest}`
  }

  private watch(thread: string): Promise<unknown> {
    return this.owner.call(this.route(thread, '/watch'), { visible: true })
  }

  private async show(thread: string): Promise<void> {
    const shown = this.onScreen?.thread === thread
    this.onScreen = { thread, usedAt: performance.now() }
    if (!shown) await this.watch(thread)
  }

  async open(text: string): Promise<string> {
    const { path, projectId } = this.environment
    const { threadId } = await this.owner.call<{ threadId: string }>(`${path}/threads`, {
      clientRequestId: randomUUID(),
      deliverWithinSeconds,
      projectId,
      runtimeMode: 'approval-required',
      text,
    })
    await this.show(threadId)
    return threadId
  }

  async send(threadId: string, text: string, clientRequestId = randomUUID()): Promise<void> {
    await this.show(threadId)
    await this.owner.call('/v1/intents', {
      clientRequestId,
      deliverWithinSeconds,
      environmentId: this.environment.id,
      threadId,
      runtimeMode: 'keep',
      intent: { type: 'agent_prompt', text },
    })
  }

  async approve({ session, id }: Card): Promise<void> {
    await this.owner.call(this.route(session, `/approvals/${encodeURIComponent(id)}`), {
      clientRequestId: randomUUID(),
      decision: 'accept',
    })
  }

  async state(threadId: string): Promise<{ status: string; cards: number }> {
    const { thread, stale } = await this.owner.call<{ thread: { latestTurn: { state: string } }; stale: boolean }>(this.route(threadId))
    const { items } = await this.owner.call<Inbox>('/v1/inbox')
    return { status: stale ? 'stale' : thread.latestTurn.state, cards: items.filter((item) => item.threadId === threadId).length }
  }

  async history(threadId: string): Promise<string> {
    return JSON.stringify(await this.owner.call(this.route(threadId, '/messages')))
  }

  pids(target: string): number[] {
    if (target === 'agent') return agents().map(({ pid }) => pid)
    const commandOf = (pid: number): string | undefined => readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0')[1]
    const found = own().filter(({ pid }) => commandOf(pid) === target)
    if (found.length === 0) throw new Error(`no process runs agentctl ${target}`)
    return found.map(({ pid }) => pid)
  }
}

/** The gateway and the connector in one process. */
export class Together extends Ours {
  override targets = ['up', 'keep-agent', 'agent']

  async start(): Promise<void> {
    await this.startGateway('up', '--project', this.project)
    await this.awaitLaptop()
  }

  async restart(target: string): Promise<void> {
    if (target === 'up') await this.start()
  }
}

export class Apart extends Ours {
  override targets = ['serve', 'connect']
  private enrolled = false

  async start(): Promise<void> {
    await this.startGateway('serve')
    await this.startConnector()
  }

  private async startConnector(): Promise<void> {
    if (this.enrolled) {
      this.run('connect')
    } else {
      const { code } = await this.owner.call<{ code: string }>('/v1/t3/connect-sessions', {})
      this.run('connect', '--no-keychain', '--server', address, '--code', code, '--project', this.project)
      this.enrolled = true
    }
    await this.awaitLaptop()
  }

  async restart(target: string): Promise<void> {
    await (target === 'serve' ? this.startGateway('serve') : this.startConnector())
  }
}
