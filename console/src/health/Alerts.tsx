import type { ReactNode } from 'react'
import type { InsightAlert } from '../api/schema'
import { inWords } from '../lib/text'
import { List, Row } from '../ui/List'
import { Badge, Notice } from '../ui/Status'
import type { Tone } from '../ui/tone'

const tones: Record<InsightAlert['severity'], Tone> = { critical: 'danger', warning: 'attention', info: 'info' }

/** Where each can be mended, by its id or else its subject. */
const places: Record<string, string> = {
  'command.awaiting_approval': '/',
  command: '/activity?view=commands',
  environment: '/environments',
  device: '/devices',
  media: '/media',
}

export function Alerts({ alerts, complete }: { alerts: InsightAlert[]; complete: boolean }): ReactNode {
  if (alerts.length === 0) return complete && <Notice tone="success">No alerts.</Notice>
  return (
    <List>
      {alerts.map(({ id, severity, title, detail }) => (
        <Row key={id} title={title} detail={detail} to={places[id] ?? places[id.replace(/\..*/, '')]}>
          <Badge tone={tones[severity]}>{inWords(severity)}</Badge>
        </Row>
      ))}
    </List>
  )
}
