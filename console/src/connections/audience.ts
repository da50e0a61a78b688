import type { GrantView } from '../api/schema'
import { useWorkspaces } from '../workspace/workspaces'

export type Audience = Pick<GrantView, 'scope' | 'environmentId' | 'projectId'>

/** Says in words which threads a grant is for. */
export function useAudienceWords(): (audience: Audience) => string {
  const { workspaces, loading } = useWorkspaces()
  return ({ scope, environmentId, projectId }) => {
    if (scope === 'account') return 'Every thread, on every machine'
    const workspace = workspaces.find(({ environment }) => environment.id === environmentId)
    const machine = workspace?.environment.label ?? (loading ? 'a machine' : 'a removed machine')
    if (scope === 'environment') return `Every thread on ${machine}`
    return `Threads of ${workspace?.projects.find(({ id }) => id === projectId)?.title ?? 'one project'}, on ${machine}`
  }
}
