import type { UseQueryOptions } from '@tanstack/react-query'
import { api, reply } from '../api/client'
import type { Dependencies } from '../api/schema'

/** What would be affected by removing a machine. A dialog that asks about that reads it afresh. */
export function dependenciesQuery(environmentId: string): UseQueryOptions<Dependencies> {
  const params = { path: { environmentId } }
  return {
    queryKey: ['dependencies', environmentId],
    queryFn: async () => (await reply(api.GET('/v1/t3/environments/{environmentId}/dependencies', { params }))).dependencies,
    gcTime: 0,
  }
}
