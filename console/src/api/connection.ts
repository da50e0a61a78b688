import { create } from 'zustand'

interface Connection {
  /** When the gateway stopped answering, or null while it does. navigator.onLine cannot say: a machine with no network reaches its own. */
  lostAt: number | null
  /** Whether events are arriving on the socket. */
  live: boolean
}

export const useConnection = create<Connection>(() => ({ lostAt: null, live: false }))

export const useOffline = (): boolean => useConnection((connection) => connection.lostAt !== null)
export const isOffline = (): boolean => useConnection.getState().lostAt !== null

export function noteReached(reached: boolean): void {
  if (reached === isOffline()) useConnection.setState({ lostAt: reached ? null : Date.now() })
}
