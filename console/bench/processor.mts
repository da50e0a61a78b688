import { readFileSync } from 'node:fs'

/** The processor time that a process has used. It is known only on Linux, in hundredths of a second. */
export function processorMsOf(pid: number): number {
  const fields = process.platform === 'linux' ? readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)!.split(' ') : []
  return (Number(fields[11]) + Number(fields[12])) * 10
}
