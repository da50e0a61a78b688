import { Command } from 'lucide-react'
import type { ReactNode } from 'react'
import { Link, useLocation } from 'wouter'
import { useInbox } from '../api/queries'
import { Button } from '../ui/Button'
import { Nothing, onDemand } from '../ui/onDemand'
import { Count } from '../ui/Status'
import { Crash } from './Crash'
import { paletteKeys, usePaletteOpen } from './paletteState'
import { destinationOf, destinations } from './screens'

const ThreadTree = onDemand(() => import('../workspace/ThreadTree'), Nothing)

function Links(): ReactNode {
  const [path] = useLocation()
  const waiting = useInbox().data?.items.length ?? 0
  return destinations.map((to) => (
    <Link key={to.path} to={to.path} aria-current={to === destinationOf(path) ? 'page' : undefined}>
      <to.icon />
      <span>{to.title}</span>
      {to.path === '/' && <Count of={waiting} noun="waiting" />}
    </Link>
  ))
}

export function Sidebar({ onSkip }: { onSkip: () => void }): ReactNode {
  const [path] = useLocation()
  return (
    <aside className="sidebar" aria-label="Sidebar">
      <button type="button" className="skip" onClick={onSkip}>
        Skip to the page
      </button>
      <div className="brand">
        <img src="/icon.svg" alt="" />
        <span className="grow">Agent Controller</span>
        <Button small icon={Command} label={`Command palette (${paletteKeys})`} onClick={() => usePaletteOpen.setState(true)} />
      </div>
      <nav aria-label="Screens" className="sidebar-screens">
        <Links />
      </nav>
      <div className="sidebar-tree">
        <Crash>{path !== '/threads' && <ThreadTree />}</Crash>
      </div>
    </aside>
  )
}

export function TabBar(): ReactNode {
  return (
    <nav className="tab-bar" aria-label="Screens">
      <Links />
    </nav>
  )
}
