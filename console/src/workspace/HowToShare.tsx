import type { ReactNode } from 'react'

/** How a machine comes to have a project. */
export function HowToShare(): ReactNode {
  return (
    <>
      On the machine, share a folder with <code>agentctl project add DIR</code>, or add one in T3 Code.
    </>
  )
}

/** How to go on from the simulated workspace. */
export function HowToUseRealAgents(): ReactNode {
  return (
    <>
      To use Claude Code, Codex or an ACP agent, run <code>agentctl up --project DIR</code> with a folder to share. Or start T3 Code, and
      run <code>agentctl up</code> again.
    </>
  )
}
