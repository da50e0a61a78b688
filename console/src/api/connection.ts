import { create } from 'zustand'

interface Connection {
  /** When the gateway stopped answering, or null while it does. navigator.onLine cannot say: a machine with no network reaches its own. */
  lostAt: number | null
  /** Whether events are arriving on the socket. */
  live: boolean
  /** Whether the last reply said that the gateway cannot store anything. */
  diskFull: boolean
}

export const useConnection = create<Connection>(() => ({ lostAt: null, live: false, diskFull: false }))

export const useOffline = (): boolean => useConnection((connection) => connection.lostAt !== null)
export const isOffline = (): boolean => useConnection.getState().lostAt !== null

export function noteReached(reached: boolean): void {
  if (reached === isOffline()) useConnection.setState({ lostAt: reached ? null : Date.now() })
}

export const useDiskFull = (): boolean => useConnection((connection) => connection.diskFull)
export const isDiskFull = (): boolean => useConnection.getState().diskFull

export function noteDisk(response: Response): void {
  const diskFull = response.headers.has('X-Gateway-Disk-Full')
  if (diskFull !== isDiskFull()) useConnection.setState({ diskFull })
}
