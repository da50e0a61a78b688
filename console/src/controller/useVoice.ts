import { useMutation } from '@tanstack/react-query'
import { reply, retryPassing } from '../api/client'
import type { MediaJobStatus } from '../api/schema'
import { newRequestId } from '../lib/requestId'
import { useTalk, type Talk } from '../media/useTalk'
import { isRefusal, usePoll, type DeviceApi } from './deviceApi'

function asDataURL(file: File): Promise<string> {
  return new Promise((resolve) => {
    const reader = new FileReader()
    reader.onload = () => resolve(reader.result as string)
    reader.readAsDataURL(file)
  })
}

interface Voice extends Talk {
  transcription: MediaJobStatus | undefined
  note: string | undefined
  clearNote: () => void
}

/** Push-to-talk as a controller does it: upload, then follow the transcription while the gateway transcribes and sends. */
export function useVoice(device: DeviceApi, onRecorded: () => void): Voice {
  const { mutate, data, error, isPending, reset } = useMutation({
    retry: retryPassing,
    mutationFn: async ({ recording, clientRequestId }: { recording: File; clientRequestId: string }) =>
      reply(
        device.POST('/v1/device/media', {
          body: { clientRequestId, kind: 'audio', dataBase64: await asDataURL(recording) },
        }),
      ),
    meta: { showsOwnError: true },
  })
  const transcriptionId = data?.job?.jobId ?? ''
  const followed = usePoll(
    ['transcription', transcriptionId],
    transcriptionId ? 2000 : null,
    () => device.GET('/v1/device/media/jobs/{jobId}', { params: { path: { jobId: transcriptionId } } }),
    // One that waits for a review or a hold is decided elsewhere.
    ({ job: transcription }) => transcription.milestone === 'sent' || transcription.milestone === 'failed',
  )
  const transcription = isRefusal(followed.error) ? undefined : (followed.data?.job ?? data?.job ?? undefined)
  const note = isPending
    ? 'Uploading'
    : (error?.message ??
      (transcription ? [transcription.label, transcription.error ?? transcription.transcript].filter(Boolean).join(': ') : undefined))
  const talk = useTalk((recording) => {
    onRecorded()
    mutate({ recording, clientRequestId: newRequestId() })
  })
  return { ...talk, transcription, note, clearNote: reset }
}
