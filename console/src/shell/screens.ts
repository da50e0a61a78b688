// Every screen, once. The router and the navigation come from these lists.
import { CalendarClock, LayoutList, MessagesSquare, Search, Settings, type LucideIcon } from 'lucide-react'
import type { ComponentType } from 'react'
import { BoardScreen } from '../board/BoardScreen'
import { onDemand } from '../ui/onDemand'

export interface Destination {
  path: string
  title: string
  icon: LucideIcon
  /** The screens that belong to it. Any other is under Settings. */
  within?: string[]
}

const settings: Destination = { path: '/settings', title: 'Settings', icon: Settings }

/** The sidebar and the tab bar. settings/sections.ts lists what Settings leads to. */
export const destinations: Destination[] = [
  { path: '/', title: 'Board', icon: LayoutList, within: ['/away', '/install'] },
  { path: '/threads', title: 'Threads', icon: MessagesSquare, within: ['/thread', '/new', '/latest', '/archived'] },
  { path: '/schedules', title: 'Schedules', icon: CalendarClock, within: ['/schedule'] },
  { path: '/search', title: 'Search', icon: Search },
  settings,
]

export const destinationOf = (path: string): Destination =>
  destinations.find((to) => to.path === path || to.within?.includes(path)) ?? settings

/** Only the board is in the first download. An address stays when its screen is renamed, since links and QR codes have it. */
export const screens: Record<string, ComponentType> = {
  '/': BoardScreen,
  '/away': onDemand(() => import('../away/AwayScreen')),
  '/rules': onDemand(() => import('../rules/RulesScreen')),
  '/threads': onDemand(() => import('../workspace/ThreadsScreen')),
  '/archived': onDemand(() => import('../workspace/ArchivedScreen')),
  '/thread': onDemand(() => import('../thread/ThreadScreen')),
  '/new': onDemand(() => import('../thread/NewThreadScreen')),
  '/latest': onDemand(() => import('../workspace/OpenLatest')),
  '/search': onDemand(() => import('../search/SearchScreen')),
  '/activity': onDemand(() => import('../activity/ActivityScreen')),
  '/schedules': onDemand(() => import('../schedules/SchedulesScreen')),
  '/schedule': onDemand(() => import('../schedules/ScheduleScreen')),
  '/media': onDemand(() => import('../media/MediaScreen')),
  '/environments': onDemand(() => import('../environments/EnvironmentsScreen')),
  '/connections': onDemand(() => import('../connections/ConnectionsScreen')),
  '/connections/authorized': onDemand(() => import('../connections/AuthorizedScreen')),
  '/connection': onDemand(() => import('../connections/ConnectionScreen')),
  '/devices': onDemand(() => import('../devices/DevicesScreen')),
  '/device': onDemand(() => import('../devices/DeviceScreen')),
  '/claim': onDemand(() => import('../devices/ClaimScreen')),
  '/actions': onDemand(() => import('../actions/ActionsScreen')),
  '/updates': onDemand(() => import('../updates/UpdatesScreen')),
  '/rollout': onDemand(() => import('../updates/RolloutScreen')),
  '/controller': onDemand(() => import('../controller/ControllerScreen')),
  '/health': onDemand(() => import('../health/HealthScreen')),
  '/settings': onDemand(() => import('../settings/SettingsScreen')),
  '/setup': onDemand(() => import('../setup/SetupScreen')),
  '/install': onDemand(() => import('../install/InstallScreen')),
  '/login': onDemand(() => import('../signin/LoginScreen')),
  '/more': onDemand(() => import('../settings/SettingsScreen')),
}
