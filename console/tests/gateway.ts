// The real binary, with a home of its own and a simulated T3.
import { expect } from '@playwright/test'
import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

const binary = join(import.meta.dirname, '../../bin/agentctl')

const factoryToken = 'token-of-the-factory'

export class Program {
  output = ''
  child
  exited

  constructor(args, env) {
    this.child = spawn(binary, args, { env })
    this.exited = once(this.child, 'close').then(([code]) => code)
    for (const stream of [this.child.stdout, this.child.stderr]) stream.setEncoding('utf8').on('data', (text) => (this.output += text))
  }

  /** Waits for a pattern, and returns its last group. */
  async prints(pattern) {
    await expect.poll(() => this.output, { intervals: [25] }).toMatch(pattern)
    return pattern.exec(this.output).at(-1)
  }

  async kill() {
    this.child.kill('SIGKILL')
    await this.exited
  }
}

export class Gateway {
  home = mkdtempSync(join(tmpdir(), 'console-test-'))
  programs = []
  url = ''
  link = ''
  token = ''
  server
  /** The simulated workspace's first thread. */
  place

  constructor(
    readonly command,
    readonly settings,
  ) {}

  run(...args) {
    const program = new Program(args, {
      HOME: this.home,
      PATH: this.home,
      TAILSCALE_APP: this.home,
      AGENT_CONTROLLER_CONFIG_DIR: this.home,
      T3CODE_HOME: join(this.home, 't3'),
      FACTORY_TOKEN: factoryToken,
      ...this.settings,
    })
    this.programs.push(program)
    return program
  }

  /** A second start keeps the address and the data. */
  async start() {
    this.server = this.run(...this.command, '--addr', this.url ? new URL(this.url).host : '127.0.0.1:0')
    this.url = await this.server.prints(/The gateway is at (\S+)\n/)
    if (this.token) return
    this.link = await this.server.prints(/(http\S+sign-in\S+)\n/)
    this.token = JSON.parse(await this.run('token', 'create', '--json', '--label', 'Tests').prints(/\{.*\n\}/s)).secret
    const [environment] = (await this.call('GET', '/v1/t3/environments')).environments
    if (!environment) return
    const threads = async () => (await this.call('GET', `/v1/t3/environments/${environment.id}/snapshot`)).snapshot.threads
    await expect.poll(threads).toHaveLength(2)
    const { id: threadId, projectId } = (await threads()).find((thread) => thread.runtimeMode === 'approval-required')
    this.place = { environmentId: environment.id, threadId, projectId }
  }

  async close() {
    await Promise.all(this.programs.map((program) => program.kill()))
    rmSync(this.home, { recursive: true })
  }

  async call(method, path, body?, headers: object = { Authorization: `Bearer ${this.token}` }) {
    const response = await fetch(this.url + path, {
      method,
      headers,
      body: body instanceof Buffer ? body : JSON.stringify(body),
    })
    const answer = await response.json()
    expect(response.ok, JSON.stringify(answer)).toBe(true)
    return answer
  }

  /** Makes an unclaimed controller, which calls as itself. */
  async manufacture(label, hardwareModel = 'e213-esp32-s3r8') {
    const unit = await this.call('POST', '/v1/factory/devices', { label, hardwareModel }, { Authorization: `Bearer ${factoryToken}` })
    const call = (method, path, body?) => this.call(method, path, body, { 'x-device-id': unit.device.id, 'x-device-secret': unit.secret })
    return { ...unit, id: unit.device.id, call }
  }

  async publish(version) {
    const headers = { Authorization: `Bearer ${factoryToken}`, 'Content-Type': 'application/octet-stream' }
    return (await this.call('POST', `/v1/factory/firmware/releases/upload?version=${version}`, Buffer.from(version), headers)).release
  }

  async intend(intent, place = this.place) {
    return (await this.call('POST', '/v1/intents', { ...place, clientRequestId: randomUUID(), intent })).command
  }

  prompt(text, place = this.place) {
    return this.intend({ type: 'agent_prompt', text }, place)
  }

  /** Starts a thread, and waits until its agent is blocked. */
  async block(title, text) {
    const place = await this.launch(title, text)
    await expect.poll(async () => (await this.inbox()).map((item) => item.threadId)).toContain(place.threadId)
    return place
  }

  async launch(title, text) {
    const { environmentId, projectId } = this.place
    const { threadId } = await this.call('POST', `/v1/t3/environments/${environmentId}/threads`, { projectId, title, text })
    return { environmentId, threadId }
  }

  async inbox() {
    return (await this.call('GET', '/v1/inbox')).items
  }

  async commands(type) {
    return (await this.call('GET', '/v1/commands')).commands.filter((command) => command.intent.type === type)
  }

  /** What the thread's host has recorded. */
  async said(role, { environmentId, threadId } = this.place) {
    const { messages } = await this.call('GET', `/v1/t3/environments/${environmentId}/threads/${threadId}/messages`)
    return messages.filter((entry) => entry.role === role && entry.kind === 'message').map((entry) => entry.text)
  }

  threadRoute({ environmentId, threadId } = this.place) {
    return `/thread?environment=${environmentId}&id=${threadId}`
  }
}
