// The virtual controller's side of the device API. It sends the device's own credential, never the owner's.
import { useQuery, type UseQueryResult } from '@tanstack/react-query'
import createClient, { type Client } from 'openapi-fetch'
import { ApiError, clientOptions, reply } from '../api/client'
import { ownKey } from '../api/credential'
import type { paths } from '../api/schema'

export interface Identity {
  id: string
  secret: string
  /** The secret that is to replace it, stored before the gateway hears of it. */
  next?: { secret: string; rotationId: string; credentialVersion: number }
}

export const identityKey = (): string => ownKey('controller')

export type DeviceApi = Client<paths>

export const deviceApi = ({ id, secret }: Identity): DeviceApi =>
  createClient<paths>({ ...clientOptions, headers: { ...clientOptions.headers, 'x-device-id': id, 'x-device-secret': secret } })

export const isRefusal = (error: Error | null): error is ApiError => error instanceof ApiError && !error.passing

/** A device hears none of the owner's events, so it polls. It may read 120 times a minute. A refusal also ends a poll with until. */
export function usePoll<T>(
  key: unknown[],
  everyMs: number | null,
  read: () => Promise<{ data?: T }>,
  until?: (data: T) => boolean,
): UseQueryResult<T> {
  return useQuery({
    queryKey: ['controller', ...key],
    queryFn: () => reply(read()),
    enabled: everyMs !== null,
    refetchInterval: ({ state: { data, error } }) => {
      const ended = until && (isRefusal(error) || (data && until(data)))
      return ended ? false : (everyMs ?? false)
    },
    gcTime: 0,
    retry: false,
    meta: { events: [] },
  })
}
