// The trip to the issuer, and back.
import { sha256 } from '@noble/hashes/sha2.js'
import { bytesToHex, randomBytes, utf8ToBytes } from '@noble/hashes/utils.js'
import { useQuery, type UseQueryResult } from '@tanstack/react-query'
import { bareApi, reply } from '../api/client'
import { setCredential } from '../api/credential'
import type { AuthConfigReply, ProviderSignIn } from '../api/schema'
import { newRequestId } from '../lib/requestId'
import { readStored, writeStored } from '../lib/stored'
import { browserName } from './session'

/** It is the one page that may load Clerk's script. It leaves a token in sessionStorage, and comes back with this state. */
export const clerkPage = '/v1/auth/clerk'
const clerkState = 'clerk'
const clerkToken = 'clerk-token'

interface Trip {
  state: string
  codeVerifier: string
  clientRequestId: string
  /** The route to come back to. */
  back: string
}

const key = 'provider-trip'

export function useAuthConfig(): UseQueryResult<AuthConfigReply> {
  return useQuery({ queryKey: ['authConfig'], queryFn: () => reply(bareApi.GET('/v1/auth/config')), meta: { events: [] } })
}

const base64url = (bytes: Uint8Array): string =>
  btoa(String.fromCharCode(...bytes))
    .replaceAll('+', '-')
    .replaceAll('/', '_')
    .replaceAll('=', '')

/** Leaves the console. */
export async function leaveForIssuer({ clerk }: AuthConfigReply, back: string): Promise<void> {
  const trip = {
    state: clerk.enabled ? clerkState : newRequestId(),
    codeVerifier: bytesToHex(randomBytes(32)),
    clientRequestId: newRequestId(),
    back,
  }
  const body = { state: trip.state, codeChallenge: base64url(sha256(utf8ToBytes(trip.codeVerifier))) }
  const page = clerk.enabled ? clerkPage : (await reply(bareApi.POST('/v1/auth/authorizations', { body }))).authorizationUrl
  writeStored(key, trip)
  location.assign(page)
}

export interface Arrival {
  state: string
  grant: string
  error: string
}

const refusals: Record<string, string> = {
  access_denied: 'The sign-in was cancelled or refused at the identity provider.',
  clerk_unreachable: 'Clerk could not be loaded. Check your connection, and try again.',
}

/** Signs in with what the issuer sent back, if this browser began the trip, and returns the route to open. */
export async function returnFromIssuer({ state, grant, error }: Arrival): Promise<string> {
  const trip = readStored<Trip>(key)
  if (trip?.state !== state) throw new Error('This browser did not begin that sign-in. Start again here.')
  if (error) throw new Error(refusals[error] ?? `The identity provider could not sign you in (${error.slice(0, 60)}).`)
  const proof: Partial<ProviderSignIn> =
    state === clerkState ? { token: sessionStorage.getItem(clerkToken) } : { code: grant, codeVerifier: trip.codeVerifier }
  const body = { ...proof, clientRequestId: trip.clientRequestId, label: browserName() }
  const { secret, token } = await reply(bareApi.POST('/v1/auth/sessions', { body }))
  setCredential({ secret, userId: token.userId })
  sessionStorage.removeItem(clerkToken)
  writeStored(key, null)
  return trip.back
}
