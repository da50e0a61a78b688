import { useEffect, useRef } from 'react'
import { useConnection } from '../api/connection'
import { useInbox } from '../api/queries'
import { queryClient } from '../api/queryClient'
import { navigate } from '../lib/location'
import { hasUnsaved } from '../lib/stored'
import { isWorkUnderWay } from '../lib/underWay'
import { closeSettled } from '../settings/tray'

/** Installs the worker, once the first screen no longer competes with its downloads. Browsers offer none on plain HTTP. */
export function useServiceWorker(ready: boolean, path: string): void {
  useEffect(() => {
    if (!('serviceWorker' in navigator)) return
    navigator.serviceWorker.onmessage = (message: MessageEvent<{ open: string }>) => navigate(message.data.open.slice(1))
    // Offline, the one that is installed carries on.
    if (ready && import.meta.env.PROD) navigator.serviceWorker.register('/sw.js').catch(() => {})
  }, [ready])
  useNewestConsole(path)
  const { data: inbox, dataUpdatedAt } = useInbox()
  useEffect(() => {
    // The next read of the inbox tries again.
    if (inbox) closeSettled(inbox).catch(() => {})
  }, [inbox, dataUpdatedAt])
}

const wouldLoseWork = (): boolean => hasUnsaved() || isWorkUnderWay() || queryClient.isMutating() > 0

/** A page that stays open would run its first code for ever. It takes an upgraded gateway's at the next change of screen that loses nothing. */
function useNewestConsole(path: string): void {
  const outdated = useRef(false)
  const live = useConnection((connection) => connection.live)
  useEffect(() => {
    if (!('serviceWorker' in navigator)) return
    const workers = navigator.serviceWorker
    let installed = workers.controller !== null
    workers.oncontrollerchange = () => {
      outdated.current = installed
      installed = true
    }
  }, [])
  useEffect(() => {
    if (!live || !('serviceWorker' in navigator)) return
    // An upgrade restarts the gateway, so each new connection is a time to look.
    navigator.serviceWorker
      .getRegistration()
      .then((registration) => registration?.update())
      .catch(() => {})
  }, [live])
  useEffect(() => {
    if (outdated.current && !wouldLoseWork()) location.reload()
  }, [path])
}
