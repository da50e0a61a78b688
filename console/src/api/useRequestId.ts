import { useRef } from 'react'
import { newRequestId } from '../lib/requestId'
import { ApiError } from './client'

type WithRequestId = <T>(call: (clientRequestId: string) => Promise<T>) => Promise<T>

/** Gives a call the same clientRequestId until it has been done, so that pressing again after a lost reply does nothing twice. */
export function useRequestId(): WithRequestId {
  const id = useRef<string>(undefined)
  return async (call) => {
    try {
      const result = await call((id.current ??= newRequestId()))
      id.current = undefined
      return result
    } catch (error) {
      // Its command has ended, and this id would only bring the same refusal again.
      if (error instanceof ApiError && 'command' in error.details) id.current = undefined
      throw error
    }
  }
}
