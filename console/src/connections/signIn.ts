// The trip to a service's sign-in page, and back.
import { sha256 } from '@noble/hashes/sha2.js'
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils.js'
import { api, reply } from '../api/client'
import { ownKey } from '../api/credential'
import type { Completion } from '../api/schema'
import { readStored, writeStored } from '../lib/stored'
import { pathOf } from './connections'

export interface Trip {
  /** The route to come back to. */
  back: string
  /** Present only if the button that began the trip said that it grants. */
  card?: { intentId: string; completion: Completion }
}

const key = (): string => ownKey('trip')
const digest = (state: string): string => bytesToHex(sha256(utf8ToBytes(state)))

/** Leaves the console. Of the address, only a hash of its state is kept, which ties the return to this trip. */
export async function signInAtService(connectionId: string, trip: Trip): Promise<void> {
  const body = { intentId: trip.card?.intentId }
  const address = new URL(
    (await reply(api.POST('/v1/connections/{connectionId}/authorize', { ...pathOf(connectionId), body }))).authorizationUrl,
  )
  if (!/^https?:$/.test(address.protocol)) throw new Error('The service’s sign-in page is not a web page.')
  writeStored(key(), { ...trip, digest: digest(address.searchParams.get('state') ?? '') })
  location.assign(address)
}

/** The trip that a return belongs to, if this browser began it. */
export function tripOf(state: string): Trip | undefined {
  const trip = readStored<Trip & { digest: string }>(key())
  return trip?.digest === digest(state) ? trip : undefined
}

export const endTrip = (): void => writeStored(key(), null)
