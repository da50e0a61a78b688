import { createElement, type ReactNode } from 'react'
import type { CardProps } from './Frame'
import { kindOf } from './registry'

/** One thing that waits. Its height changes only when its own owner asks, so that the cards below stay where they are. */
export function Card(card: CardProps): ReactNode {
  return createElement(kindOf(card.item).Card, card)
}
