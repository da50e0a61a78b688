import './UnavailableAgents.css'
import type { ReactNode } from 'react'
import type { CatalogueHarness } from '../api/schema'
import { plural } from '../lib/text'

/** Says why each agent that cannot run cannot. It is open when none can. */
export function UnavailableAgents({ agents }: { agents: CatalogueHarness[] }): ReactNode {
  const unavailable = agents.filter(({ available }) => !available)
  if (unavailable.length === 0) return null
  return (
    <details className="unavailable-agents" open={unavailable.length === agents.length}>
      <summary className="small muted">{plural(unavailable.length, 'agent')} cannot run here</summary>
      <dl className="small">
        {unavailable.map(({ instanceId, label, unavailableReason }) => (
          <div key={instanceId}>
            <dt>{label}</dt>
            <dd className="muted">{unavailableReason}</dd>
          </div>
        ))}
      </dl>
    </details>
  )
}
