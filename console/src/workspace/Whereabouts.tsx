import './Whereabouts.css'
import type { ReactNode } from 'react'
import { useEnvironments } from '../api/queries'

/** By instanceId. Any other agent goes by the name that its owner gave it. */
const agentNames = new Map([
  ['claude-code', 'Claude Code'],
  ['claudeAgent', 'Claude Code'],
  ['codex', 'Codex'],
  ['codex-cli', 'Codex'],
  ['gemini-cli', 'Gemini CLI'],
  ['opencode', 'OpenCode'],
  ['opencode-cli', 'OpenCode'],
])

interface WhereaboutsProps {
  project?: string
  branch?: string
  agent?: string
  machine: string
}

/** Where a thread runs, on one line. Its machine is named only where there are several. */
export function Whereabouts({ project, branch, agent = '', machine }: WhereaboutsProps): ReactNode {
  const several = (useEnvironments().data?.length ?? 0) > 1
  const names = [project, branch, agentNames.get(agent) ?? agent, several && machine].filter(Boolean)
  return (
    <span className="whereabouts grow" title={names.join(' · ')}>
      {names.map((name, index) => (
        <bdi key={index} className="one-line">
          {name}
        </bdi>
      ))}
    </span>
  )
}
