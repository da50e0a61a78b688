// What an agent can do. One that states no capabilities is T3 Code's, which has every mode.
import type { CatalogueHarness, ProtocolCapabilities, ProtocolModelSelection, ProtocolThread } from '../api/schema'

export const capabilitiesOf = (
  agents: CatalogueHarness[],
  model: ProtocolModelSelection | null | undefined,
): ProtocolCapabilities | undefined => agents.find(({ instanceId }) => instanceId === model?.instanceId)?.capabilities

/** The wanted mode, or else the first that is offered. */
export const modeAmong = (offered: string[] | undefined, wanted: string): string =>
  !offered || offered.includes(wanted) ? wanted : (offered[0] ?? wanted)

export function defaultModelOf({ instanceId, models }: CatalogueHarness): ProtocolModelSelection | undefined {
  const model = models.find(({ isDefault }) => isDefault) ?? models[0]
  return model && { instanceId, model: model.slug }
}

const agentIdOf = (thread: ProtocolThread): string | undefined => (thread.modelSelection as ProtocolModelSelection | null)?.instanceId

export const agentOf = (thread: ProtocolThread, agents: CatalogueHarness[]): CatalogueHarness | undefined =>
  agents.find(({ instanceId }) => instanceId === agentIdOf(thread))

/** Those that could be given one of the thread's prompts instead. */
export function otherAgents(thread: ProtocolThread, agents: CatalogueHarness[]): CatalogueHarness[] {
  const own = agentIdOf(thread)
  return agents.filter(({ instanceId, available, models }) => available && instanceId !== own && models.length > 0)
}

/** A thread of T3 Code can change to another of its providers. Any other keeps its agent. */
export function agentsFor(thread: ProtocolThread, agents: CatalogueHarness[]): CatalogueHarness[] {
  const own = agentIdOf(thread)
  return agents.filter(({ host, instanceId }) => (thread.host === 'local' ? instanceId === own : host !== 'local'))
}
