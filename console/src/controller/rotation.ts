// Replaces the virtual controller's secret when its owner asks, in the steps that firmware takes.
import { bytesToHex, randomBytes } from '@noble/hashes/utils.js'
import { ApiError, reply } from '../api/client'
import { readStored, writeStored } from '../lib/stored'
import { deviceApi, identityKey, isRefusal, type Identity } from './deviceApi'

const stored = (): Identity | null => readStored<Identity>(identityKey())

/** Sends a heartbeat, and takes a rotation as far as it goes. Cut off at any point, it goes on at the next call. */
export async function heartbeat(): Promise<{ data: null }> {
  await finishRotation()
  const identity = stored()
  if (!identity) return { data: null }
  const body = { hardwareModel: 'virtual', features: ['microphone'] }
  const { device } = await reply(deviceApi(identity).POST('/v1/device/heartbeat', { body }))
  const { id, state, purpose, pendingCredentialVersion } = device.credentialRotation
  // Another tab may have begun meanwhile.
  const untouched = stored()?.secret === identity.secret && !stored()?.next
  if (state === 'pending' && purpose === 'rotate' && id && pendingCredentialVersion && untouched) {
    const next = { rotationId: id, credentialVersion: pendingCredentialVersion, secret: bytesToHex(randomBytes(32)) }
    writeStored(identityKey(), { ...identity, next })
    await finishRotation()
  }
  return { data: null }
}

async function finishRotation(): Promise<void> {
  const identity = stored()
  if (!identity?.next) return
  const { secret, ...step } = identity.next
  const renewed = { id: identity.id, secret }
  const acknowledge = (): Promise<unknown> => deviceApi(renewed).POST('/v1/device/credentials/ack', { body: step })
  const settle = (kept: Identity): void => {
    if (stored()?.next?.secret === secret) writeStored(identityKey(), kept)
  }
  try {
    // Only the acknowledgement can say whether an earlier try got through.
    await acknowledge().catch(async (error: unknown) => {
      if (!(error instanceof ApiError) || error.status !== 401) throw error
      await deviceApi(identity).POST('/v1/device/credentials/stage', { body: { ...step, secret } })
      await acknowledge()
    })
    settle(renewed)
  } catch (error) {
    if (!isRefusal(error as Error)) throw error
    settle({ id: identity.id, secret: identity.secret })
  }
}
