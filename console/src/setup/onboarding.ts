import { useMutation, useQuery, type UseMutationResult, type UseQueryResult } from '@tanstack/react-query'
import { api, reply } from '../api/client'
import { refreshQueries, showSaved } from '../api/queryClient'
import type { paths } from '../api/schema'

type Route = paths['/v1/onboarding']
export type Progress = Route['get']['responses'][200]['content']['application/json']
export type Change = NonNullable<Route['put']['requestBody']>['content']['application/json']

export interface StepProps extends Progress {
  save: (change: Change) => void
}

const queryKey = ['onboarding']

export function useOnboarding(): UseQueryResult<Progress> {
  return useQuery({
    queryKey,
    queryFn: () => reply(api.GET('/v1/onboarding')),
    staleTime: 0,
    // A device's first call causes no event.
    refetchInterval: 5000,
    meta: { events: ['state.changed', 'command.updated', 't3.snapshot'] },
  })
}

export function useSaveOnboarding(): UseMutationResult<Progress, Error, Change> {
  return useMutation({
    mutationFn: (body: Change) => reply(api.PUT('/v1/onboarding', { body })),
    onSuccess: async (saved) => {
      await showSaved(queryKey, saved)
      refreshQueries('session')
    },
    scope: { id: 'onboarding' },
  })
}
