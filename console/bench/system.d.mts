// What we use of the agents' benchmark, which is not part of this project.

export interface Running {
  pid: number
  parent: number
  cpuMs: number
  pss: number
}

export function until<Value>(
  check: () => Value | Promise<Value>,
  limitMs?: number,
  gapMs?: number,
): Promise<Exclude<Value, false | undefined>>
/** The processes of Claude Code, and all the others. */
export function agents(): Running[]
export function own(): Running[]
export function killEverything(): Promise<void>
