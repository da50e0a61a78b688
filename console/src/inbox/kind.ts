import type { ComponentType } from 'react'
import type { CardProps } from './Frame'

/** All that the console knows of one kind of inbox item. Titles and counts come from the gateway, alike for every kind. */
export interface InboxKind {
  /** Shows an item inside a Frame, and answers it. */
  Card: ComponentType<CardProps>
  /** An item marks its thread "Needs you". Approvals and questions need not, since the thread itself counts them. */
  marksThread: boolean
  /** On its thread, a settled card stays a moment to say what became of it. */
  lingersInThread?: boolean
}
