// The load for the comparison with HAPI, whose own is driven from Node.js too. e2e/bench gives it a
// Setup on standard input, and reads its figures. docs/reference/performance.md has the method.
import assert from 'node:assert'
import { randomUUID } from 'node:crypto'
import { json } from 'node:stream/consumers'
import { setTimeout as pause } from 'node:timers/promises'
import { Client } from './client.mjs'
import { Laptop, type Enrolment, type Prompt } from './laptop.mjs'
import { processorMsOf } from './processor.mjs'

interface Setup {
  address: string
  pid: number
  authorization: string
  laptops: Enrolment[]
}

interface Sent {
  to: Enrolment
  arrived: (at: number) => void
  commandId?: string
}

interface Phase {
  perSecond: number
  p50: number
  p95: number
  /** Processor time for each operation. */
  driverMs: number
  gatewayMs: number
}

const callers = 32
const promptBytes = 200
const counts = { warmUp: 200, oneByOne: 500, prompts: 5000, reads: 20_000 }
const phaseLimitMs = 20_000
/** The gateway posts an unanswered prompt again after 3 s. */
const stragglersMs = 3500

const setup = (await json(process.stdin)) as Setup
const owner = new Client(setup.address, setup.authorization)
const sent = new Map<string, Sent>()
let repeats = 0

function receive(at: Enrolment, { requestId, threadId, payload }: Prompt): void {
  const prompt = sent.get(payload.text)
  assert(prompt?.to === at && threadId === at.threadId, 'a prompt was changed, or went astray')
  if (prompt.commandId) repeats++
  assert.equal((prompt.commandId ??= requestId), requestId, 'one prompt came as two commands')
  prompt.arrived(performance.now())
}

async function send({ enrolment: to }: Laptop): Promise<number> {
  const clientRequestId = randomUUID()
  const text = `${clientRequestId} `.padEnd(promptBytes - 1, 'run the suite again ') + '.'
  const arrival = new Promise<number>((arrived) => sent.set(text, { to, arrived }))
  const began = performance.now()
  await owner.call('/v1/intents', {
    clientRequestId,
    environmentId: to.environmentId,
    threadId: to.threadId,
    intent: { type: 'agent_prompt', text },
  })
  return (await arrival) - began
}

async function read({ enrolment: { environmentId, threadId } }: Laptop): Promise<number> {
  const began = performance.now()
  const reply = await owner.call<{ thread: { id: string }; stale: boolean }>(`/v1/t3/environments/${environmentId}/threads/${threadId}`)
  assert(reply.thread.id === threadId && !reply.stale, 'a read showed the wrong state')
  return performance.now() - began
}

/** A route that reads no record shows what the driver and HTTP alone allow. */
async function readNothing(): Promise<number> {
  const began = performance.now()
  await owner.call('/health')
  return performance.now() - began
}

function processorMs(): { driver: number; gateway: number } {
  const { user, system } = process.cpuUsage()
  return { driver: (user + system) / 1000, gateway: processorMsOf(setup.pid) }
}

/** Each caller starts an operation when its last has ended. */
async function phase(width: number, count: number, operate: (caller: number) => Promise<number>): Promise<Phase> {
  const times: number[] = []
  const began = performance.now()
  const before = processorMs()
  let left = count
  const loop = async (caller: number): Promise<void> => {
    while (left-- > 0 && performance.now() < began + phaseLimitMs) times.push(await operate(caller))
  }
  await Promise.all([...Array(width).keys()].map(loop))
  const seconds = (performance.now() - began) / 1000
  const after = processorMs()
  const sorted = Float64Array.from(times).sort()
  const percentile = (p: number): number => sorted[Math.ceil((sorted.length * p) / 100) - 1]!
  return {
    perSecond: times.length / seconds,
    p50: percentile(50),
    p95: percentile(95),
    driverMs: (after.driver - before.driver) / times.length,
    gatewayMs: (after.gateway - before.gateway) / times.length,
  }
}

const laptops = await Promise.all(
  setup.laptops.map((enrolment) => Laptop.connect(setup.address, enrolment, (prompt) => receive(enrolment, prompt))),
)
const first = laptops[0]!

async function sendAndSettle(): Promise<number> {
  const took = await send(first)
  await first.settled()
  return took
}

await phase(1, counts.warmUp, sendAndSettle)
const oneByOne = await phase(1, counts.oneByOne, sendAndSettle)
const prompts = await phase(callers, counts.prompts, (caller) => send(laptops[caller % laptops.length]!))
await phase(callers, counts.warmUp, () => read(first))
const reads = await phase(callers, counts.reads, () => read(first))
const emptyReads = await phase(callers, counts.reads, readNothing)
await pause(stragglersMs)
process.stdout.write(JSON.stringify({ oneByOne, prompts, reads, emptyReads, sent: sent.size, repeats }), () => process.exit(0))
