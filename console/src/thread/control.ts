import { useMutation, type UseMutationResult } from '@tanstack/react-query'
import { api, reply } from '../api/client'
import { refreshQueries } from '../api/queryClient'
import type { ProtocolThread, Submitted } from '../api/schema'
import type { ThreadPlace } from '../lib/location'
import { toast } from '../ui/toast'

/** Takes back a command, by its id, unless it has started. */
export function useWithdraw(): UseMutationResult<Submitted, Error, string> {
  return useMutation({
    mutationFn: (commandId: string) => reply(api.POST('/v1/commands/{commandId}/withdraw', { params: { path: { commandId } } })),
    onSuccess: ({ command: { status, result } }) => {
      if (status === 'completed' || (status === 'dispatched' && !result?.waitingInT3)) toast('Too late: it has started.', 'attention')
      refreshQueries('threadCommands')
    },
  })
}

/** Some terminals can be interrupted and stopped only at their keyboard. */
export const canInterrupt = ({ terminal }: ProtocolThread): boolean => terminal?.interrupts ?? true

/** Interrupt ends the turn, and with its id no other. Stop also ends the agent's session, and cancels what is queued. */
export function control(place: ThreadPlace, action: 'interrupt' | 'stop', turnId = ''): (clientRequestId: string) => Promise<Submitted> {
  return (clientRequestId) =>
    reply(api.POST('/v1/intents', { body: { ...place, clientRequestId, intent: { type: 'session_control', action, turnId } } }))
}
