import './Shell.css'
import { Compass } from 'lucide-react'
import { useEffect, useRef, type ReactNode } from 'react'
import { useLocation } from 'wouter'
import { followEvents } from '../api/feed'
import { useInbox } from '../api/queries'
import { queryClient } from '../api/queryClient'
import { useWide } from '../lib/wide'
import { runOutbox } from '../outbox/sender'
import { LinkButton } from '../ui/Button'
import { Nothing, onDemand } from '../ui/onDemand'
import { Page, usePageTitle } from '../ui/Page'
import { Empty } from '../ui/Status'
import { moveStoredPins } from '../workspace/pins'
import { Crash } from './Crash'
import { noteOpen } from './lastList'
import { Sidebar, TabBar } from './Navigation'
import { usePaletteOpen, usePaletteShortcut } from './paletteState'
import { screens } from './screens'
import { useServiceWorker } from './serviceWorker'

const Palette = onDemand(() => import('./Palette'), Nothing)

/** All that is on the screen once someone has signed in. */
export function Shell(): ReactNode {
  const [path] = useLocation()
  const wide = useWide()
  const paletteOpen = usePaletteOpen()
  const inbox = useInbox()
  const main = useRef<HTMLElement>(null)
  useEffect(followEvents, [])
  useEffect(runOutbox, [])
  useEffect(() => void moveStoredPins(), [])
  useEffect(() => noteOpen(path), [path])
  useEffect(() => () => queryClient.clear(), [])
  // A new screen takes the focus, unless one of its fields has.
  useEffect(() => {
    if (!main.current?.contains(document.activeElement)) main.current?.focus()
  }, [path])
  usePaletteShortcut()
  useServiceWorker(inbox.isFetched, path)
  useWindowTitle(inbox.data?.items.length ?? 0)
  const Screen = screens[path] ?? NotFound
  return (
    <div className="shell">
      {wide && <Sidebar onSkip={() => main.current?.focus()} />}
      <main ref={main} tabIndex={-1}>
        <Crash resetKey={path}>
          <Screen />
        </Crash>
      </main>
      {!wide && path !== '/thread' && path !== '/new' && <TabBar />}
      {paletteOpen && <Palette />}
    </div>
  )
}

function useWindowTitle(waiting: number): void {
  const title = usePageTitle()
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ''}${title ? title + ' · ' : ''}Agent Controller`
    // Only an installed app has an icon to mark.
    if ('setAppBadge' in navigator) navigator.setAppBadge(waiting).catch(() => {})
  }, [title, waiting])
}

function NotFound(): ReactNode {
  return (
    <Page title="Not found">
      <Empty icon={Compass} title="There is no such page" action={<LinkButton to="/">Go to the board</LinkButton>} />
    </Page>
  )
}
