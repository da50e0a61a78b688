// Leaves five sessions alone for a quarter of an hour. It takes the place of the agents' benchmark's main program.
import { setTimeout as pause } from 'node:timers/promises'
import { turn } from './model.mjs'
import { subjects } from './subjects.mjs'
import { agents, killEverything, own, until } from './system.mjs'

const sessions = 5
const settleMs = 5000
const idleMs = 15 * 60_000
const lookEveryMs = 1000

async function measure(name: string): Promise<object> {
  const subject = new subjects[name]!()
  await subject.start()
  for (let opened = 0; opened < sessions; opened++) {
    const { text, end } = turn('echo')
    await subject.open(text)
    await until(() => subject.events.some(({ raw }) => raw.includes(end)))
  }
  await pause(settleMs)
  const before = new Map(own().map(({ pid, cpuMs }) => [pid, cpuMs]))
  // A process that ends meanwhile counts as it was last seen.
  const spent = new Map<number, number>()
  for (const began = performance.now(); performance.now() - began < idleMs;) {
    await pause(lookEveryMs)
    for (const { pid, cpuMs } of own()) spent.set(pid, cpuMs - (before.get(pid) ?? 0))
  }
  return {
    own_cpu_ms: [...spent.values()].reduce((total, ms) => total + ms, 0),
    own_pss_mib: own().reduce((total, { pss }) => total + pss, 0),
    agents_left: agents().length,
  }
}

const report: Record<string, object> = {}
for (const name of process.argv.slice(2)) {
  console.error(`${name}: idle`)
  report[name] = await measure(name)
  await killEverything()
}
process.stdout.write(JSON.stringify(report), () => process.exit(0))
