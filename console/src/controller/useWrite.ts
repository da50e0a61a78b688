import { useMutation } from '@tanstack/react-query'
import { reply, retryPassing } from '../api/client'
import { refreshQueries } from '../api/queryClient'
import type { Outcome, RanAction } from '../api/schema'
import { newRequestId } from '../lib/requestId'
import { isRefusal, usePoll, type DeviceApi } from './deviceApi'

export type Write = (clientRequestId: string) => Promise<{ data?: object }>

interface Writer {
  /** After a lost reply, a write of the same subject is a repeat, which runs nothing twice. */
  write: (subject: string, call: Write) => void
  note: string
  clearNote: () => void
}

const outcomeWords: Record<Outcome['status'], string> = {
  approval_required: 'Held for approval',
  queued: 'The gateway has it',
  dispatched: 'Sent',
  completed: 'Done',
  failed: 'Failed',
  cancelled: 'Cancelled',
  rejected: 'Rejected',
  blocked: 'Refused',
  unknown: 'Outcome unknown',
}

/** Makes one write at a time, follows its command or macro to the end, and says in a few words how it stands. */
export function useWrite(device: DeviceApi): Writer {
  const { mutate, data, error, isPending, variables, reset } = useMutation({
    mutationFn: ({ call, id }: { subject: string; call: Write; id: string }): Promise<Partial<RanAction>> => reply(call(id)),
    retry: retryPassing,
    onSettled: () => refreshQueries('controller'),
    meta: { showsOwnError: true },
  })
  const outcomeId = data?.macro?.runId ?? data?.command?.macroRunId ?? data?.command?.id ?? ''
  // A hold that another caller sent cannot be followed, and gets no note.
  const outcome = usePoll(
    ['outcome', outcomeId],
    outcomeId ? 2000 : null,
    () => device.GET('/v1/device/outcomes/{outcomeId}', { params: { path: { outcomeId } } }),
    (read) => read.outcome.ended,
  ).data?.outcome

  function write(subject: string, call: Write): void {
    const repeat = error && !isRefusal(error) && variables.subject === subject
    if (!isPending) mutate({ subject, call, id: repeat ? variables.id : newRequestId() })
  }

  const standing = outcome ? [outcomeWords[outcome.status], outcome.reason].filter(Boolean).join(': ') : ''
  return { write, note: isPending ? 'Sending…' : (error?.message ?? standing), clearNote: reset }
}
