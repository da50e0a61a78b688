// What an agent can do. One that states no capabilities is T3 Code's, which has every mode.
import type { CatalogueHarness, ProtocolCapabilities, ProtocolModelSelection, ProtocolThread } from '../api/schema'

export const capabilitiesOf = (
  agents: CatalogueHarness[],
  model: ProtocolModelSelection | null | undefined,
): ProtocolCapabilities | undefined => agents.find(({ instanceId }) => instanceId === model?.instanceId)?.capabilities

/** The wanted mode, or else the first that is offered. */
export const modeAmong = (offered: string[] | undefined, wanted: string): string =>
  !offered || offered.includes(wanted) ? wanted : (offered[0] ?? wanted)

/** A thread of T3 Code can change to another of its providers. Any other keeps its agent. */
export function agentsFor(thread: ProtocolThread, agents: CatalogueHarness[]): CatalogueHarness[] {
  const own = (thread.modelSelection as ProtocolModelSelection | null)?.instanceId
  return agents.filter(({ host, instanceId }) => (thread.host === 'local' ? instanceId === own : host !== 'local'))
}
