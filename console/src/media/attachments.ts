// What goes with a draft. The bytes wait in IndexedDB until the gateway has them, so that a reload or a tunnel loses no recording.
import { del, get, set } from 'idb-keyval'
import { api, reply } from '../api/client'
import { ownKey } from '../api/credential'
import { newRequestId } from '../lib/requestId'
import { listStored, readStored, useStoredList, writeStored } from '../lib/stored'
import { inBytes } from '../lib/text'
import { underWay } from '../lib/underWay'
import { toast } from '../ui/toast'
import { preparePicture } from './picture'

export interface Attachment {
  /** Also its upload's clientRequestId. */
  id: string
  /** Names its draft. */
  place: string
  kind: 'audio' | 'image'
  name: string
  addedAt: number
  source?: 'browser_recording' | 'browser_camera'
  handoffId?: string
  /** Set once the gateway has it. */
  mediaId?: string
  jobId?: string
  /** A recording's words have been put in the draft. */
  heard?: boolean
  /** Why it cannot be sent. */
  failure?: string
}

type Details = Partial<Omit<Attachment, 'id' | 'place' | 'addedAt'>>

const maxAttachments = 8
/** The most that any gateway takes. */
const maxFileBytes = 10 * 2 ** 20

const prefix = (place: string): string => ownKey(`attachment.${place}.`)
const keyOf = ({ place, id }: Attachment): string => prefix(place) + id

export const useAttachments = (place: string): Attachment[] =>
  useStoredList<Attachment>(prefix(place)).toSorted((a, b) => a.addedAt - b.addedAt)

export const stored = (attachment: Attachment): Attachment | null => readStored<Attachment>(keyOf(attachment))

export function amend(attachment: Attachment, change: Details): void {
  const now = stored(attachment)
  if (now) writeStored(keyOf(attachment), { ...now, ...change })
}

export const bytesOf = ({ id }: Attachment): Promise<Blob | undefined> => get<Blob>(id)
export const dropBytes = ({ id }: Attachment): Promise<void> => del(id)

export function detach(attachment: Attachment): void {
  writeStored(keyOf(attachment), null)
  void dropBytes(attachment)
}

function add(place: string, details: Details, id = newRequestId()): void {
  if (listStored(prefix(place)).length >= maxAttachments)
    throw new Error(`A message takes at most ${maxAttachments} pictures and recordings.`)
  writeStored(prefix(place) + id, { kind: 'image', name: '', ...details, id, place, addedAt: Date.now() } satisfies Attachment)
}

/** Attaches what is in the library already. */
export const attachMedia = (place: string, details: Details & { mediaId: string }): void => add(place, details)

/** Brings back the pictures of a message that is being rewritten. A recording's words are in its text. */
export async function attachAgain(place: string, mediaIds: string[] = []): Promise<void> {
  for (const mediaId of mediaIds) {
    try {
      const { media } = await underWay(reply(api.GET('/v1/media/{mediaId}/record', { params: { path: { mediaId } } })))
      if (media.kind === 'image') attachMedia(place, { mediaId, name: media.originalName ?? 'Picture' })
    } catch (error) {
      toast(`An attachment could not be added again. ${(error as Error).message}`, 'danger')
    }
  }
}

/** Attaches files one by one, and says why of any that cannot be. It reports whether all were. */
export async function attachFiles(place: string, files: File[], details: Details = {}): Promise<boolean> {
  let all = true
  for (const given of files) {
    const id = newRequestId()
    try {
      // Recordings are often labelled by their container, as video.
      const kind = /^(audio|video)\//.test(given.type) ? 'audio' : 'image'
      const file = kind === 'image' ? await underWay(preparePicture(given)) : given
      if (file.size > maxFileBytes) throw new Error(`${file.name} has ${inBytes(file.size)}. The limit is ${inBytes(maxFileBytes)}.`)
      await underWay(set(id, file))
      add(place, { kind, name: file.name, ...details }, id)
    } catch (error) {
      all = false
      void del(id)
      toast((error as Error).message, 'danger')
    }
  }
  return all
}
